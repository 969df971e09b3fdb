-- Bodies that only compute: `size.count` of them, each of `size.steps` steps.
local measure = require "bench.harness.measure"

local cpu_bound = {}

local function body(_, steps)
  local sum = 0
  for i = 1, steps do
    sum = sum + (i * i) % 7
  end
  return sum
end

local function timed(size, run_all)
  local expected = body(nil, size.steps)
  local stopwatch = measure.stopwatch()
  run_all(expected)
  local seconds, cpu = stopwatch()
  return { rate = size.count / seconds, each = seconds / size.count, cpu = cpu }
end

--- A contender's `run` function, which submits the bodies as jobs.
---@param workers integer
---@param options? sched.JobOptions
---@return fun(size: table): table<string, number>
function cpu_bound.on_workers(workers, options)
  return function(size)
    local s <close> = require("sched").new { workers = workers }
    return timed(size, function(expected)
      local jobs = {}
      for i = 1, size.count do
        jobs[i] = assert(s:submit(body, size.steps, options))
      end
      for _, job in ipairs(jobs) do
        assert(select(2, job:wait()) == expected)
      end
    end)
  end
end

--- Calls the bodies directly.
---@param size table
---@return table<string, number>
function cpu_bound.in_plain_lua(size)
  return timed(size, function(expected)
    for _ = 1, size.count do
      assert(body(nil, size.steps) == expected)
    end
  end)
end

return cpu_bound
