-- Clocks and gauges that all the Lua contenders share, so that none is measured by its own.
local probe = require "bench.probe"

local measure = {}

--- Monotonic seconds.
---@type fun(): number
measure.now = probe.now

--- The value below which `fraction` of the values lie. Sorts the list.
---@param values number[]
---@param fraction number
---@return number
function measure.percentile(values, fraction)
  assert(#values > 0, "nothing was measured")
  table.sort(values)
  local place = (#values - 1) * fraction + 1
  local low, high = values[math.floor(place)], values[math.ceil(place)]
  return low + (high - low) * (place % 1)
end

--- Starts a stopwatch. Calling it gives the seconds since, and the cores that the process used.
---@return fun(): number, number
function measure.stopwatch()
  local start, start_cpu = probe.now(), os.clock()
  return function()
    local seconds = probe.now() - start
    return seconds, (os.clock() - start_cpu) / seconds
  end
end

--- The bytes that the process has in memory, after a full collection.
---@return integer
function measure.resident()
  collectgarbage()
  local status <close> = assert(io.open("/proc/self/status"))
  return assert(tonumber(status:read("a"):match("VmRSS:%s*(%d+) kB"))) * 1024
end

--- A list whose slots are already in memory, so that filling it adds nothing to `resident`.
---@param count integer
---@return any[]
function measure.slots(count)
  local list = {}
  for i = 1, count do
    list[i] = false
  end
  return list
end

return measure
