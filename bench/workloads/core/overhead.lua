-- What a body pays for being stoppable.
local cpu_bound = require "bench.harness.cpu_bound"

return {
  order = 10,
  size = { count = 1, steps = 50000000 },
  quick = { steps = 2000000 },
  contenders = {
    { name = "sched", run = cpu_bound.on_workers(2, { timeout = "1h" }) },
    { name = "plain Lua", run = cpu_bound.in_plain_lua },
  },
  rows = {
    {
      title = "One CPU-bound body with a timeout set",
      figure = "each",
      unit = "seconds",
      targets = { { "plain Lua", at_most = 1.05 } },
    },
  },
}
