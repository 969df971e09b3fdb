-- Ten million empty runs fall due each second, and those that end are counted.
local java = require "bench.harness.java"
local loops = require "bench.harness.loops"
local measure = require "bench.harness.measure"

local PERIOD = 0.001

local function runs_per_second(size, run_for, runs_so_far)
  run_for(size.seconds / 5)
  local before, stopwatch = runs_so_far(), measure.stopwatch()
  run_for(size.seconds)
  local runs = runs_so_far() - before
  local seconds, cpu = stopwatch()
  assert(runs > 0)
  return { rate = runs / seconds, cpu = cpu }
end

local function with_sched(size)
  local s <close> = require("sched").new { workers = 2 }
  local function nothing() end
  for _ = 1, size.count do
    s:rate(PERIOD, nothing)
  end
  return runs_per_second(size, function(seconds)
    s:run(seconds)
  end, function()
    local stats = s:stats()
    assert(stats.failed == 0)
    return stats.ok
  end)
end

local function with_luv(size)
  local uv, runs = require "luv", 0
  local function count()
    runs = runs + 1
  end
  for _ = 1, size.count do
    uv.new_timer():start(0, PERIOD * 1000, count)
  end
  -- Without this the loop would sleep for a millisecond after each pass.
  uv.new_idle():start(function() end)
  return runs_per_second(size, loops.run_luv, function()
    return runs
  end)
end

local function with_cqueues(size)
  local cqueues, runs = require "cqueues", 0
  local loop = cqueues.new()
  for _ = 1, size.count do
    loop:wrap(function()
      while true do
        runs = runs + 1
        cqueues.sleep(PERIOD)
      end
    end)
  end
  return runs_per_second(size, function(seconds)
    assert(loop:loop(seconds))
  end, function()
    return runs
  end)
end

return {
  order = 2,
  size = { count = 10000, seconds = 1, warm_up = 0.7 },
  quick = { seconds = 0.1, warm_up = 0.1 },
  contenders = {
    { name = "sched", run = with_sched },
    { name = "luv", run = with_luv },
    { name = "cqueues", run = with_cqueues },
    { name = "JDK", run = java("Runs", "jdk"), threads = { 1, 2 } },
    { name = "Netty", run = java("Runs", "netty") },
  },
  rows = {
    {
      title = "Empty runs of $count tasks at 1 ms",
      figure = "rate",
      unit = "per second",
      cpu = true,
      targets = { { "luv", at_least = 2 }, { "JDK", at_least = 1.5 }, { "Netty", at_least = 1 } },
    },
  },
}
