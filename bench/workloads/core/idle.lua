-- Counts how often any thread wakes while the only timer is an hour away.
local java = require "bench.harness.java"
local loops = require "bench.harness.loops"
local probe = require "bench.probe"

local function nothing() end

local function wake_ups(size, run_for)
  run_for(size.warm_up)
  local before = probe.sleeps()
  run_for(size.seconds)
  -- The one sleep that the end of the measurement cuts short is not the library's doing.
  return { wake_ups = math.max(0, probe.sleeps() - before - 1) / size.seconds }
end

local function with_sched(size)
  local s <close> = require("sched").new { workers = 2 }
  assert(s:submit(nothing):wait())
  s:after("1h", nothing)
  return wake_ups(size, function(seconds)
    s:run(seconds)
  end)
end

local function with_luv(size)
  require("luv").new_timer():start(3600000, 0, nothing)
  return wake_ups(size, loops.run_luv)
end

local function with_cqueues(size)
  local cqueues = require "cqueues"
  local loop = cqueues.new():wrap(cqueues.sleep, 3600)
  return wake_ups(size, function(seconds)
    assert(loop:step(seconds))
  end)
end

return {
  order = 7,
  size = { seconds = 1, warm_up = 0.1 },
  quick = { seconds = 0.1 },
  contenders = {
    { name = "sched", run = with_sched },
    { name = "luv", run = with_luv },
    { name = "cqueues", run = with_cqueues },
    { name = "JDK", run = java("Idle", "jdk") },
    { name = "Netty", run = java("Idle", "netty") },
  },
  rows = {
    {
      title = "Wake-ups a second when idle, one far timer",
      figure = "wake_ups",
      unit = "count",
      targets = { { at_most = 0 } },
    },
  },
}
