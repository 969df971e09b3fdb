local cpu_bound = require "bench.harness.cpu_bound"

return {
  order = 8,
  size = { count = 100, steps = 1000000 },
  quick = { count = 4 },
  contenders = {
    { name = "sched", run = cpu_bound.on_workers(2) },
    { name = "sched, 1 worker", run = cpu_bound.on_workers(1) },
  },
  rows = {
    {
      title = "CPU-bound jobs on 2 workers",
      figure = "rate",
      unit = "per second",
      cpu = true,
      targets = { { "sched, 1 worker", at_least = 1.9 } },
    },
  },
}
