-- The contenders of the job workloads: `size.count` jobs that each double a number, with
-- `size.in_flight` of them under way at any time. Every result is checked.
local java = require "bench.harness.java"
local measure = require "bench.harness.measure"

local function timed(size, run_jobs)
  run_jobs(math.max(size.count // 10, size.in_flight))
  local stopwatch = measure.stopwatch()
  run_jobs(size.count)
  local seconds, cpu = stopwatch()
  return { rate = size.count / seconds, each = seconds / size.count, cpu = cpu }
end

local function submit_and_wait(size, s)
  local in_flight, jobs = size.in_flight, {}
  local function double(_, n)
    return 2 * n
  end
  return timed(size, function(count)
    for n = 1, count + in_flight do
      local slot = n % in_flight + 1
      if n > in_flight then
        local done, result = jobs[slot]:wait()
        assert(done and result == 2 * (n - in_flight))
      end
      jobs[slot] = n <= count and assert(s:submit(double, n))
    end
  end)
end

local function with_sched(size)
  local s <close> = require("sched").new { workers = 2 }
  return submit_and_wait(size, s)
end

local function with_bare_handles(size)
  return submit_and_wait(size, require("bench.probe").bare_handles())
end

local function with_luv(size)
  local uv = require "luv"
  uv.os_setenv("UV_THREADPOOL_SIZE", tostring(size.threads))
  local work, unsent, finished
  local function send()
    if unsent > 0 then
      work:queue(unsent)
      unsent = unsent - 1
    end
  end
  work = uv.new_work(function(n)
    return n, 2 * n
  end, function(n, result)
    assert(result == 2 * n)
    finished = finished + 1
    send()
  end)
  return timed(size, function(count)
    unsent, finished = count, 0
    for _ = 1, size.in_flight do
      send()
    end
    uv.run()
    assert(finished == count)
  end)
end

return {
  { name = "sched", run = with_sched },
  { name = "luv", run = with_luv, threads = { 1, 2 } },
  { name = "JDK", run = java("Jobs"), threads = { 1, 2 } },
  { name = "bare handles", run = with_bare_handles },
}
