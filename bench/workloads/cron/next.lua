-- Asks schedules for their next due time, from instants spread over a year.
local java = require "bench.harness.java"
local measure = require "bench.harness.measure"

-- None is due in an hour that the clocks skip or repeat, where Quartz has another rule.
local EXPRESSIONS = {
  "*/10 * 9-17 * * ?",
  "0 */5 6-22 * * ?",
  "0 30 4 * * ?",
  "0 0 9-17 ? * MON-FRI",
  "0 0 0 1,15 * ?",
  "0 15 10 L * ?",
  "0 0 12 ? * FRI#3",
  "0 0 8 15W 3,6,9,12 ?",
}

local function with_sched(size)
  local schedules = {}
  for i, expression in ipairs(EXPRESSIONS) do
    schedules[i] = assert(require("sched.cron").parse(expression, { zone = size.zone }))
  end
  local start, calls = measure.now(), 0
  repeat
    local total = 0
    for _, schedule in ipairs(schedules) do
      for instant = size.first, size.first + size.stride * (size.instants - 1), size.stride do
        total = total + schedule:next(instant) - instant
      end
      calls = calls + size.instants
    end
    assert(total == size.total_wait)
  until measure.now() - start >= size.seconds
  return { rate = calls / (measure.now() - start) }
end

return {
  size = {
    zone = "America/New_York",
    first = 1798761600,
    stride = 31543,
    instants = 1000,
    total_wait = 7394766410, -- from each instant to its due time: both contenders must agree
    seconds = 1,
    warm_up = 2,
  },
  quick = { seconds = 0.05, warm_up = 0.05 },
  contenders = {
    { name = "sched", run = with_sched },
    { name = "Quartz", run = java("QuartzNext", table.unpack(EXPRESSIONS)) },
  },
  rows = {
    {
      title = "Next due time of a cron expression, in New York",
      figure = "rate",
      unit = "per second",
      targets = { { "Quartz", at_least = 30 } },
    },
  },
}
