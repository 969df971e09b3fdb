-- A process that is asleep whenever its one task falls due.
return {
  order = 3,
  size = { count = 1, period = 0.01, seconds = 1.5, warm_up = 0.5 },
  quick = { seconds = 0.2, warm_up = 0.1 },
  contenders = require "bench.harness.lateness",
  rows = {
    {
      title = "Median lateness, one task at 10 ms",
      figure = "median",
      unit = "seconds",
      cpu = true,
      targets = { { "JDK", at_most = 0.5 } },
    },
    { title = "p99 lateness, the same", figure = "p99", unit = "seconds", cpu = true },
    {
      title = "Runs that began early, the same",
      figure = "early",
      unit = "count",
      targets = { { at_most = 0 } },
    },
  },
}
