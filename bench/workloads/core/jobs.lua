return {
  order = 5,
  size = { count = 500000, in_flight = 1000, warm_up = 0.7 },
  quick = { count = 20000, warm_up = 0.1 },
  contenders = require "bench.harness.jobs",
  rows = {
    {
      title = "Small jobs, $in_flight in flight, results checked",
      figure = "rate",
      unit = "per second",
      cpu = true,
      targets = { { "luv", at_least = 2 }, { "JDK", at_least = 1 } },
    },
  },
}
