-- The contenders of the lateness workloads: `size.count` tasks, each due every `size.period`, with
-- their phases spread evenly. A body's first act is to read the clock and note how late it is.
local java = require "bench.harness.java"
local loops = require "bench.harness.loops"
local measure = require "bench.harness.measure"
local probe = require "bench.probe"

local now, record = probe.now, probe.record

-- Nothing is due until all tasks have been declared.
local LEAD = 0.1

local function first_due(size, start, task)
  return start + LEAD + size.period * (task - 1) / size.count
end

local function observe(size, run_for, stop)
  run_for(LEAD + size.period)
  local warm_up, stopwatch = probe.recorded(), measure.stopwatch()
  run_for(size.seconds)
  local _, cpu = stopwatch()
  if stop then
    stop()
  end
  local samples, early = probe.samples_after(warm_up), 0
  local expected = size.count * size.seconds / size.period
  assert(#samples > expected / 2, ("only %d runs of %.0f"):format(#samples, expected))
  for _, late in ipairs(probe.samples_after(0)) do
    early = early + (late < 0 and 1 or 0)
  end
  local median, p99 = measure.percentile(samples, 0.5), measure.percentile(samples, 0.99)
  return { median = median, p99 = p99, early = early, cpu = cpu }
end

local function with_sched(size)
  local sched = require "sched"
  local s, start = sched.new { workers = 2 }, now()
  local function body(run)
    probe.record(sched.now() - run.due)
  end
  for task = 1, size.count do
    s:rate(size.period, body, { initial_delay = math.max(0, first_due(size, start, task) - now()) })
  end
  return observe(size, function(seconds)
    s:run(seconds)
  end, function()
    assert(s:shutdown() and s:stats().failed == 0)
  end)
end

-- luv's repeating timers drift, so each run sets the next for the first millisecond not too early.
local function with_luv(size)
  local uv, start = require "luv", now()
  for task = 1, size.count do
    local timer, due = uv.new_timer(), first_due(size, start, task)
    local function body()
      record(now() - due)
      due = due + size.period
      timer:start(math.max(0, math.ceil(due * 1000) - uv.now()), 0, body)
    end
    timer:start(math.ceil(due * 1000) - uv.now(), 0, body)
  end
  return observe(size, loops.run_luv)
end

local function with_cqueues(size)
  local cqueues, start = require "cqueues", now()
  local loop = cqueues.new()
  for task = 1, size.count do
    loop:wrap(function()
      for due = first_due(size, start, task), math.huge, size.period do
        cqueues.sleep(math.max(0, due - now()))
        record(now() - due)
      end
    end)
  end
  return observe(size, function(seconds)
    assert(loop:loop(seconds))
  end)
end

local function with_raw_sleep(size)
  local due = first_due(size, now(), 1)
  return observe(size, function(seconds)
    local deadline = now() + seconds
    while due < deadline do
      if now() < due then
        probe.sleep_until(due)
      end
      record(now() - due)
      due = due + size.period / size.count
    end
  end)
end

return {
  { name = "sched", run = with_sched },
  { name = "luv", run = with_luv },
  { name = "cqueues", run = with_cqueues },
  { name = "JDK", run = java("Lateness", "jdk"), threads = { 1, 2 } },
  { name = "Netty", run = java("Lateness", "netty") },
  { name = "raw sleep", run = with_raw_sleep },
}
