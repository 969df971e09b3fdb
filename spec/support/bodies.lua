-- Bodies that many specs use. Workers load this module too.
local sched = require "sched"
local socket = require "socket"

local bodies = {}

function bodies.nothing() end

function bodies.echo(_, input)
  return input
end

function bodies.fail()
  error("boom")
end

-- Parks for `duration`: the way to take time on a virtual clock.
function bodies.nap(_, duration)
  sched.sleep(duration)
end

-- Holds its worker in a C call for `seconds` of real time.
function bodies.block(_, seconds)
  socket.sleep(seconds)
end

-- Holds its worker in a C call until `support.gate()`'s gate at `path` is opened.
function bodies.wait_at(_, path)
  local fifo <close> = io.open(path)
  return fifo and fifo:read(1)
end

function bodies.spin()
  while true do
  end
end

-- A value for a `<close>` variable, which calls `action(error)`.
function bodies.closer(action)
  return setmetatable({}, {
    __close = function(_, why)
      action(why)
    end,
  })
end

-- The name of the worker's Lua state.
function bodies.where()
  return tostring(_G)
end

return bodies
