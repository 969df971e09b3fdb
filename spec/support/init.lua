-- Helpers for specs that drive a scheduler. A spec file calls `after_each(support.clean_up)`.
local cleanup = require "spec.support.cleanup"
local files = require "spec.support.files"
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

-- When each attempt in a task's history started, as by `support.ms`.
function support.starts(task)
  local starts = {}
  for _, entry in ipairs(task:history()) do
    starts[#starts + 1] = entry.started and support.ms(entry.started)
  end
  return starts
end

-- Checks that every due time is accounted for, and gives the counts that are not zero.
function support.counts(handle)
  local stats, counts, sum = handle:stats(), {}, 0
  for _, key in ipairs { "ok", "failed", "cancelled", "skipped", "missed", "pending" } do
    counts[key] = stats[key] ~= 0 and stats[key] or nil
    sum = sum + stats[key]
  end
  assert(stats.due == sum, ("%d were due, but the counts add up to %d"):format(stats.due, sum))
  return counts
end

function support.await_status(job, status)
  support.eventually(function()
    return job:status() == status
  end)
end

-- Waits until a field of `handle:stats()` is `least` or more.
function support.await_count(handle, key, least)
  support.eventually(function()
    return handle:stats()[key] >= least
  end)
end

-- Waits until a key of a shared table has a true value, and returns that.
function support.await_key(shared, key)
  return support.eventually(function()
    return shared:get(key)
  end)
end

-- The code of a call that must have been refused with `nil, message, code`.
function support.refusal(value, message, code)
  assert(value == nil and type(message) == "string", "the call was not refused")
  return code
end

-- A path for `bodies.wait_at`, and a function that lets those bodies through.
function support.gate()
  local path = files.folder() .. "/gate"
  assert(os.execute("mkfifo " .. files.quote(path)))
  local fifo = assert(io.open(path, "r+"))
  local function open()
    if os.remove(path) then
      fifo:close()
    end
  end
  cleanup.defer(open)
  return path, open
end

return support
