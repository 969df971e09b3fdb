local title = "Cost of each job, $in_flight in flight"
local workload = require "bench.harness.scaled"("jobs", "in_flight", title)
workload.size.in_flight = 10000
return workload
