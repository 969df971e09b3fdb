-- A process in which something falls due every 10 µs.
local NO_WORSE = { { "JDK", at_most = 1 } }

return {
  order = 4,
  size = { count = 10000, period = 0.1, seconds = 1, warm_up = 0.5 },
  quick = { count = 1000, seconds = 0.2, warm_up = 0.1 },
  contenders = require "bench.harness.lateness",
  rows = {
    {
      title = "Median lateness, $count tasks at 100 ms, phases spread",
      figure = "median",
      unit = "seconds",
      cpu = true,
      targets = NO_WORSE,
    },
    {
      title = "p99 lateness, the same",
      figure = "p99",
      unit = "seconds",
      cpu = true,
      targets = NO_WORSE,
    },
    { title = "CPU, the same", figure = "cpu", unit = "cores", targets = NO_WORSE },
  },
}
