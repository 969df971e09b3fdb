-- Adds timers that are due in an hour, a millisecond apart, keeps their handles, and then cancels
-- them in order. The time includes whatever a library puts off until its loop runs.
local java = require "bench.harness.java"
local measure = require "bench.harness.measure"

local function nothing() end

local function add_and_cancel(size, add_all, cancel_all)
  local handles = measure.slots(size.count)
  local before = measure.resident()
  local adding = measure.stopwatch()
  add_all(handles)
  local seconds = adding()
  local bytes = measure.resident() - before
  local cancelling = measure.stopwatch()
  cancel_all(handles)
  seconds = seconds + cancelling()
  return { rate = size.count / seconds, bytes = bytes / size.count }
end

local function with_sched(size)
  local s <close> = require("sched").new { workers = 2 }
  return add_and_cancel(size, function(tasks)
    for i = 1, #tasks do
      tasks[i] = s:after(3600 + i / 1000, nothing)
    end
    assert(s:stats().tasks == #tasks)
  end, function(tasks)
    for i = 1, #tasks do
      tasks[i]:cancel()
    end
    assert(s:stats().tasks == 0)
  end)
end

local function with_luv(size)
  local uv = require "luv"
  return add_and_cancel(size, function(timers)
    for i = 1, #timers do
      local timer = uv.new_timer()
      timer:start(3600000 + i, 0, nothing)
      timers[i] = timer
    end
    assert(uv.loop_alive())
  end, function(timers)
    for i = 1, #timers do
      timers[i]:close()
    end
    assert(not uv.run("nowait"))
  end)
end

-- A timer that can be cancelled is, in cqueues, a coroutine that waits for a condition.
local function with_cqueues(size)
  local loop, condition = require("cqueues").new(), require "cqueues.condition"
  return add_and_cancel(size, function(conditions)
    for i = 1, #conditions do
      conditions[i] = condition.new()
      loop:wrap(conditions[i].wait, conditions[i], 3600 + i / 1000)
    end
    assert(loop:step(0) and loop:count() == #conditions)
  end, function(conditions)
    for i = 1, #conditions do
      conditions[i]:signal()
    end
    assert(loop:loop())
  end)
end

return {
  order = 1,
  size = { count = 1000000 },
  quick = { count = 20000 },
  contenders = {
    { name = "sched", run = with_sched },
    { name = "luv", run = with_luv },
    { name = "cqueues", run = with_cqueues },
    { name = "JDK", run = java("Timers", "jdk"), threads = { 1, 2 } },
    { name = "Netty", run = java("Timers", "netty") },
  },
  rows = {
    {
      title = "Add $count timers, then cancel them in order",
      figure = "rate",
      unit = "per second",
      targets = { { "luv", at_least = 3 }, { "JDK", at_least = 1.5 } },
    },
    {
      title = "Memory per pending timer",
      figure = "bytes",
      unit = "bytes",
      targets = { { "luv", at_most = 0.5 } },
    },
  },
}
