return require "bench.harness.scaled"("timers", "count", "Cost of each timer, among $count")
