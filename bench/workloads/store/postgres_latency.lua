local stored = require "bench.harness.stored"

local function ours(size)
  return stored.latency(stored.postgres(), size)
end

-- pg-boss polls, twice a second at most, so it is not here.
return {
  order = 4,
  size = { count = 300, warm_up = 100, pause = 0.005 },
  quick = { count = 20, warm_up = 5 },
  contenders = { { name = "sched", run = ours }, stored.peer("graphile-worker 0.16", "latency") },
  rows = {
    {
      title = "PostgreSQL: submit to start, median",
      figure = "p50",
      unit = "seconds",
      targets = { { "graphile-worker 0.16", at_most = 1 } },
    },
    { title = "PostgreSQL: submit to start, 99th percentile", figure = "p99", unit = "seconds" },
  },
}
