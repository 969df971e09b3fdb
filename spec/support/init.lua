-- Helpers for specs that drive a scheduler. A spec file calls `after_each(support.clean_up)`.
local cleanup = require "spec.support.cleanup"
local sched = require "sched"

local support = {
  defer = cleanup.defer,
  clean_up = cleanup.run,
  START = 1798761600, -- where a virtual clock starts: Friday 2027-01-01 00:00:00 UTC
  PATIENCE = 20, -- seconds to wait for what should happen at once, even under a sanitizer
}

-- A scheduler that is shut down when the spec ends.
function support.scheduler(options)
  local s = sched.new(options)
  cleanup.defer(function()
    s:shutdown(0)
  end)
  return s
end

-- The same on a new virtual clock, with cron in UTC. Returns the scheduler and the clock.
function support.virtual(options, instant)
  local all = { clock = sched.virtual_clock(instant or support.START), zone = "UTC" }
  for key, value in pairs(options or {}) do
    all[key] = value
  end
  return support.scheduler(all), all.clock
end

-- Runs handlers until `condition()` gives a true value, and returns that.
function support.eventually(condition, seconds)
  local deadline = sched.monotonic() + (seconds or support.PATIENCE)
  repeat
    local value = condition()
    if value then
      return value
    end
    sched.sleep(0.002)
  until sched.monotonic() > deadline
  error("the condition never came true", 2)
end

-- A list, and a handler that appends to it.
function support.recorder()
  local events = {}
  return events, function(event)
    events[#events + 1] = event
  end
end

-- The list of each item's `field`.
function support.pluck(items, field)
  local values = {}
  for i, item in ipairs(items) do
    values[i] = item[field]
  end
  return values
end

-- Milliseconds from the start of a virtual clock to an instant.
function support.ms(instant)
  return math.floor((instant - support.START) * 1000 + 0.5)
end

return support
