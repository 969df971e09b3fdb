local workload = require "bench.harness.scaled"("runs", "count", "Cost of each run, $count tasks")
-- With a tenth of these, more still falls due than the workers can serve.
workload.size.count = 100000
return workload
