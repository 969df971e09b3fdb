-- Three seconds of sched: the three kinds of task, a skipped overlap and a handled error.
local sched = require "sched"

local started = sched.now()
local function say(name, text)
  print(("%4.1f s  %-9s %s"):format(sched.now() - started, name, text))
end

-- Handlers run here, in the main Lua state.
local s = sched.new {
  on_success = function(event)
    say(event.name, event.result)
  end,
  on_skip = function(event)
    say(event.name, "skipped: its last run is still going")
  end,
  on_error = function(event)
    say(event.name, "failed: " .. event.message)
  end,
}

-- Bodies run on worker threads. They share data through a table like this one.
local counters = sched.shared()

s:rate("500ms", function()
  return "beat " .. counters:incr("beats")
end, { name = "heartbeat" })

s:delay("600ms", function()
  local count = counters:incr("syncs")
  sched.sleep("200ms") -- frees the worker meanwhile
  if count == 2 then
    error("the server hung up", 0)
  end
  return "in sync"
end, { name = "sync" })

s:cron("* * * * * *", function()
  sched.sleep("1200ms") -- longer than the second between its due times
  return "report written"
end, { name = "report" })

s:run("3s")
s:shutdown() -- lets the running bodies finish

local stats = s:stats()
print(("%d ok, %d failed, %d skipped"):format(stats.ok, stats.failed, stats.skipped))
