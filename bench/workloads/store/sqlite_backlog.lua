local measure = require "bench.harness.measure"
local stored = require "bench.harness.stored"

-- The backlog has every kind of row that a claim might have to step over: jobs that are not yet
-- due, older ones that this node has not defined, and ones that it may run next. The clock stops
-- before those run out, counting what is claimed ahead.
local function with_backlog(field)
  return function(size)
    local sched = require "sched"
    local url, eighth = "sqlite:" .. stored.sqlite_path(), size[field] // 8
    local submitter = stored.node { store = url, workers = 0, queue = 2 * size[field] }
    local batch = eighth // 25
    stored.submit(submitter, "bench", eighth, batch, { delay = "1d", priority = 1 })
    stored.submit(submitter, "elsewhere", eighth, batch)
    stored.submit(submitter, "bench", 6 * eighth, batch)
    submitter:shutdown()
    assert(os.execute("sync"))
    local s = stored.node { store = url }
    s:define("bench", function() end)
    local stopwatch = measure.stopwatch()
    repeat
      sched.sleep(0.001)
    until s:stats().jobs.ok >= size.count
    return { each = stopwatch() / s:stats().jobs.ok }
  end
end

return {
  order = 2,
  size = { count = 2000, large = 1000000, small = 10000 },
  quick = { count = 200, large = 10000, small = 1000 },
  contenders = {
    { name = "sched", run = with_backlog "large" },
    { name = "short queue", run = with_backlog "small" },
  },
  rows = {
    {
      title = "SQLite: claim and finish a job, $large waiting against $small",
      figure = "each",
      unit = "seconds",
      targets = { { "short queue", at_most = 1.25 } },
    },
  },
}
