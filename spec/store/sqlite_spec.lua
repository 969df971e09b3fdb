local bodies = require "spec.support.bodies"
local files = require "spec.support.files"
local process = require "spec.support.process"
local sched = require "sched"
local stores = require "spec.store.stores"
local support = require "spec.support"

describe("a SQLite store", function()
  local store
  before_each(function()
    store = stores.new("SQLite")
  end)
  after_each(support.clean_up)

  local function refuses(url, pattern)
    assert.error_matches(function()
      sched.new { store = url }
    end, pattern)
  end

  -- Holds the write lock from another process until the returned function is called.
  local function lock()
    local gate, open = support.gate()
    local holder = process.start {
      "sqlite3",
      store.path,
      ".timeout 20000",
      "BEGIN IMMEDIATE",
      (".shell echo locked; cat %s"):format(files.quote(gate)),
    }
    holder:expect("locked")
    return function()
      holder:signal("KILL")
      holder:wait()
      open()
    end
  end

  it("is in WAL mode", function()
    store:node()
    assert.equal("wal", store:sql("PRAGMA journal_mode"))
  end)

  it("takes a relative path as it is written, whatever it looks like", function()
    local folder = files.folder()
    local source = 'require("sched").new({ store = "sqlite:file:a b?mode=ro" }):shutdown()'
    process.output(source, { cwd = folder })
    assert.same({ "file:a b?mode=ro" }, files.list(folder))
  end)

  it("takes sqlite:///PATH, and refuses what is ambiguous or no file", function()
    store:node():submit("job")
    assert.equal(1, #support.scheduler({ store = "sqlite://" .. store.path }):jobs())
    refuses("sqlite://jobs.db", "sqlite:jobs.db for a relative path, or sqlite:/jobs.db")
    refuses("sqlite::memory:", "needs a file")
    refuses("sqlite:", "needs a file")
  end)

  it("names the cause when the file cannot be opened", function()
    refuses(store.url .. "/jobs.db", "jobs.db/jobs.db.*No such file or directory")
    refuses("sqlite:" .. files.folder(), "unable to open")
  end)

  it("refuses a foreign file, and leaves it untouched", function()
    store:sql("CREATE TABLE customers (name)")
    local before = files.read(store.path)
    refuses(store.url, "another program's database")
    assert.equal(before, files.read(store.path))

    local text = ("some notes\n"):rep(100)
    files.write(store.path, text)
    refuses(store.url, "jobs.db: file is not a database")
    assert.equal(text, files.read(store.path))
  end)

  it("refuses a read-only file", function()
    store:node():shutdown()
    assert(os.execute("chmod 444 " .. files.quote(store.path)))
    local source = ("require('sched').new { store = %q }"):format(store.url)
    local words = { process.interpreter(), "-e", source }
    if process.run({ "test", "-w", store.path }).status == 0 then
      words = { "setpriv", "--bounding-set=-dac_override", table.unpack(words) }
    end
    assert.matches("jobs.db: the file is read%-only", process.run(words).stderr)
  end)

  it("says which rock is missing", function()
    local result = process.run_lua(([[
      local sched = require "sched"
      package.cpath = ""
      sched.new { store = %q }
    ]]):format(store.url))
    assert.matches("sched%-sqlite", result.stderr)
  end)

  it("refuses a submit while the file is locked, and accepts it afterwards", function()
    local s = store:real_node { lease = 4 }
    local unlock = lock()
    local job, message, code = s:submit("job")
    assert.same({ nil, "store" }, { job, code })
    assert.matches("jobs.db: database is locked", message)
    assert.same({}, s:jobs())
    unlock()
    assert.is_not_nil(s:submit("job"))
  end)

  it("keeps timers and parked runs going on a worker whose body waits for the lock", function()
    local s, flags = store:real_node { workers = 1 }, sched.shared()
    s:define("save", function(run)
      repeat
        sched.sleep(0.001)
      until flags:get("locked")
      flags:set("saving", true)
      run:save(1)
    end)
    local job = s:submit("save")
    support.await_status(job, "running")
    local unlock = lock()
    flags:set("locked", true)
    support.eventually(function()
      return flags:get("saving")
    end)
    support.await_count(s:rate("1ms", bodies.nap, { input = 0.001 }), "ok", 20)
    assert.equal(1, s:stats().jobs.pending)
    unlock()
    assert.is_true(job:wait(support.PATIENCE))
  end)

  it("never accepts what a full disk kept it from committing", function()
    local script = files.write(
      files.folder() .. "/fill.lua",
      ([[
        local s = require("sched").new { store = %q }
        while true do
          local job, message, code = s:submit("job", ("x"):rep(20000))
          if not job then
            return io.stderr:write(code, " ", message)
          end
          print(job.id)
        end
      ]]):format(store.url)
    )
    local limited = 'trap "" XFSZ; ulimit -f 2000; exec "$0" "$1"'
    local result = process.run { "sh", "-c", limited, process.interpreter(), script }
    assert.matches("^store .*jobs.db: disk I/O error", result.stderr)
    assert.matches("%x\n", result.stdout)
    assert.equal(result.stdout, store:sql("SELECT id FROM sched_queue ORDER BY id") .. "\n")
    assert.equal("ok", store:sql("PRAGMA integrity_check"))
  end)

  it("holds on to an outcome that it cannot write, and shows it only once it has", function()
    local child = store:start([[
      local s = sched.new { store = URL, lease = 1, on_success = function() print "heard" end }
      s:define("job", function() print "ran" end)
      print "up"
      s:run()
    ]])
    child:expect("up")
    store:sql([[
      CREATE TRIGGER no_room BEFORE INSERT ON sched_log BEGIN SELECT RAISE(ABORT, 'no room'); END;
      INSERT INTO sched_queue (name) VALUES ('job')]])
    child:expect("store: [^\n]*no room; trying again")
    assert.equal("up\nran\n", child:stdout())
    store:sql("DROP TRIGGER no_room")
    child:expect("heard")
    child:expect("store: working again")
    assert.equal("up\nran\nheard\n", child:stdout())
  end)
end)
