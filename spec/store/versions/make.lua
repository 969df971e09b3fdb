-- Writes this version's databases for spec/store/schema_spec.lua. Run it from the root after
-- `make`, with LUA_PATH='lua/?.lua;lua/?/init.lua;;' and LUA_CPATH='build/?.so;;'.
-- The files of a released version are never written again.
local bodies = require "spec.support.bodies"
local files = require "spec.support.files"
local process = require "spec.support.process"
local sched = require "sched"
local stores = require "spec.store.stores"
local support = require "spec.support"

local function fill(store)
  local s = store:node()
  s:define("echo", bodies.echo)
  s:define("flaky", bodies.fail)
  s:define("bytes", function()
    return "\0\255"
  end)
  s:define("fail", function()
    error { code = 7 }
  end)
  s:define("walk", function(run)
    run:save { step = 3 }
    run:progress(3, 5, "walking")
    sched.sleep("1h")
  end)
  s:submit("echo", { rows = 20 }, { owner = "done" })
  s:submit("bytes", nil, { owner = "bytes" })
  s:submit("fail", nil, { owner = "failed" })
  s:submit("flaky", nil, { retry = { times = 1, delay = "5m" }, guard = "g", priority = 2 })
  local saved = s:submit("walk", nil, { owner = "saved" })
  s:submit("echo", "after", { owner = "needs", needs = { saved } })
  s:cron("0 1 * * *", bodies.nothing, { name = "nightly", zone = "Europe/Paris" })
    :reschedule("0 2 * * *")
  s:rate("1h", bodies.nothing, { name = "paused", initial_delay = 30 }):pause()
  store.clock:advance(1)
  assert(s:shutdown(0))
  store:sql([[
    UPDATE sched_queue SET node = 'host:1:0' WHERE node IS NOT NULL;
    UPDATE sched_log SET node = 'host:1:0' WHERE node IS NOT NULL]])
  return "spec/store/versions/"
    .. store:sql("SELECT value FROM sched_counters WHERE name = 'version'")
end

local sqlite = stores.new("SQLite")
local path = fill(sqlite) .. ".sqlite"
sqlite:sql("VACUUM")
files.write(path, files.read(sqlite.path))

local postgres = stores.new("PostgreSQL")
path = fill(postgres) .. ".sql"
local dump = process.run { postgres.server.programs .. "/pg_dump", "--no-owner", postgres.url }
assert(dump.status == 0, dump.stderr)
-- Without comments, and without the commands that only recent versions of psql know.
files.write(
  path,
  (
    dump.stdout
      :gsub("%f[^\n%z]%-%-[^\n]*", "")
      :gsub("\n\\u?n?restrict [^\n]*", "")
      :gsub("\n\n+", "\n")
      :gsub("^\n", "")
  )
)
support.clean_up()
