return {
  order = 6,
  size = { count = 15000, in_flight = 1, warm_up = 0.5 },
  quick = { count = 500, warm_up = 0.1 },
  contenders = require "bench.harness.jobs",
  rows = {
    {
      title = "One job at a time, mean round trip",
      figure = "each",
      unit = "seconds",
      cpu = true,
      targets = { { "luv", at_most = 0.5 } },
    },
  },
}
