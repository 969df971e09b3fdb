-- An app for the `sched` command:
--
--   sched run examples/app.lua --store sqlite:jobs.db --log
--   sched submit export '{"rows": 50}' --wait --store sqlite:jobs.db
--   sched run examples/app.lua --once nightly
--   sched kubernetes examples/app.lua --image example.org/app:1
local sched = require "sched"

local function export(run, input)
  for row = (run.saved or 0) + 1, input.rows do
    sched.sleep "20ms"
    run:progress(row, input.rows)
    run:save(row)
  end
  return { exported = input.rows }
end

local function nightly()
  print "The nightly report is sent."
end

local function declare(s)
  s:define("export", export, { retry = 2 })
  s:cron("30 4 * * *", nightly, { name = "nightly", timeout = "10m", retry = 2 })
end

return declare, {
  zone = "Europe/Berlin",
  http = { jobs = { export = { rows = "integer" } } },
}
