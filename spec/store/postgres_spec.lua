local bodies = require "spec.support.bodies"
local files = require "spec.support.files"
local postgres = require "spec.support.postgres"
local process = require "spec.support.process"
local sched = require "sched"
local stores = require "spec.store.stores"
local support = require "spec.support"

describe("a PostgreSQL store", function()
  local store, server
  before_each(function()
    store = stores.new("PostgreSQL")
    server = store.server
  end)
  after_each(support.clean_up)

  local function complaint(url)
    local opened, message = pcall(sched.new, { store = url })
    assert.is_false(opened)
    return message
  end

  it("takes postgres:// too", function()
    store:node():submit("job")
    assert.equal(
      1,
      #support.scheduler({ store = store.url:gsub("^postgresql", "postgres") }):jobs()
    )
  end)

  it("names the cause when it cannot connect, and never the password", function()
    local place = ("127.0.0.1:%d/postgres"):format(server.port)
    for url, cause in pairs {
      ["postgresql://sched:hunter2@" .. place] = "password authentication failed",
      ["postgresql://" .. place .. "?user=sched&password=hunter2"] = "authentication failed",
      ["postgresql://sched:hunter2%zz@" .. place] = "%% as %%25",
      ["postgresql://sched:a@hunter2@" .. place] = "@ as %%40",
      ["postgresql://sched:hunter2/b@" .. place] = "/ as %%2F",
      ["postgresql://sched:hunter2@" .. place .. "?colour=red"] = "unknown option",
      ["postgresql://sched:hunter2@[::1/postgres"] = "not of the form",
      ["postgresql://sched:hunter2"] = "not of the form",
    } do
      local message = complaint(url)
      assert.matches(cause, message)
      assert.not_matches("hunter2", message)
    end
    assert.matches('database "absent" does not exist', complaint(server:url("absent")))
  end)

  it("refuses a database that could not hold every text", function()
    store:sql("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    assert.matches("encoding is LATIN1, but must be UTF8", complaint(server:url("latin")))
  end)

  it("lives beside an application's tables, in the schema that the URL picks", function()
    store:sql("CREATE TABLE customers (name text); CREATE SCHEMA jobs")
    store:node({ store = store.url .. "?options=-csearch_path%3Djobs" }):submit("job")
    assert.same({}, store:node():jobs())
    assert.equal("1", store:sql("SELECT count(*) FROM jobs.sched_queue"))
  end)

  it("is woken by a notification, not by its poll", function()
    -- psql prints the notifications that it has got.
    store:real_node()
    local heard = store:sql("LISTEN sched; INSERT INTO sched_queue (name) VALUES ('other')")
    assert.matches('Asynchronous notification "sched"', heard)

    local child = store:start([[
      local s = sched.new { store = URL, lease = "1h" }
      s:define("job", function() end)
      s:run()
    ]])
    local s = store:real_node { workers = 0 }
    -- With a poll every few seconds, these would take far longer than a spec may.
    for _ = 1, 100 do
      assert.is_true(s:submit("job"):wait(support.PATIENCE), child:stderr())
    end
  end)

  it("refuses while the server is down, and then goes on", function()
    local child = store:start([[
      local s = sched.new { store = URL }
      s:define("job", function() return "made" end)
      assert(s:submit("job"):wait())
      print "up"
      s:run()
    ]])
    child:expect("up")
    local s = store:real_node { workers = 0 }
    server:stop("immediate")
    local _, message, code = s:submit("job")
    assert.equal("store", code)
    assert.matches("PostgreSQL: connection to server .* failed", message)
    child:expect("store: PostgreSQL: [^\n]*; trying again")
    server:start()
    assert.same({ true, "made" }, { s:submit("job"):wait(support.PATIENCE) })
    child:expect("store: working again")
    assert.not_matches(postgres.PASSWORD, message .. child:stderr() .. s:metrics(), nil, true)
  end)

  it("does not notice a connection that was closed while idle", function()
    local s = store:real_node { workers = 0 }
    store:sql([[
      SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'sched']])
    assert.is_not_nil(s:submit("job"))
  end)

  it("stops a guarded run, and no other, when its lease runs out in an outage", function()
    local child = store:start([[
      local s = sched.new { store = URL, lease = "500ms" }
      local flags = sched.shared()
      s:define("job", function(run, label)
        print(label .. " began " .. run.attempt)
        local _ <close> = setmetatable({}, { __close = function() flags:set("stopped", true) end })
        repeat sched.sleep(0.01) until flags:get("stopped")
        print(label .. " ended " .. run.attempt)
      end)
      local plain, guarded = s:submit("job", "plain"), s:submit("job", "guarded", { guard = "g" })
      assert(plain:wait() and guarded:wait())
      s:shutdown()
    ]])
    child:expect("plain began")
    child:expect("guarded began")
    server:stop("immediate")
    child:expect("plain ended 1")
    server:start()
    assert.equal(0, child:wait().status, child:stderr())
    assert.matches("guarded ended 2", child:stdout())
    local outcomes = stores.outcomes(store:real_node())
    table.sort(outcomes)
    assert.same({ "cancelled lease", "done", "done" }, outcomes)
  end)

  describe("whose answer to a commit is lost", function()
    local relay, folder, url
    before_each(function()
      folder = files.folder()
      relay = process.start_file("spec/store/relay.lua", { args = { server.port, folder } })
      url = store.url:gsub(":%d+/", ":" .. relay:expect("port (%d+)\n") .. "/")
        .. "?sslmode=disable"
    end)

    it("says so to a submitter", function()
      local s = store:real_node { store = url }
      files.write(folder .. "/after", "in doubt")
      local _, message, code = s:submit("job", "in doubt")
      assert.equal("store", code)
      assert.matches("during the commit, which may have succeeded", message)
    end)

    for what, marker in pairs { ["a claim"] = "the input", ["an outcome"] = "THE INPUT" } do
      it("finds out, and runs and reports a job once: " .. what, function()
        store:real_node():submit("job", "the input")
        files.write(folder .. "/after", marker)
        local output = process.output(([[
          local sched = require "sched"
          local s = sched.new { store = %q, on_success = function(e) print(e.result) end }
          s:define("job", function(_, text) print "ran"; return text:upper() end)
          repeat s:run("10ms") until s:stats().ok == 1
          s:shutdown()
        ]]):format(url))
        relay:expect("cut")
        assert.equal("ran\nTHE INPUT\n", output)
        assert.same({ "done" }, stores.outcomes(store:real_node()))
      end)
    end
  end)

  it("skips a row that another transaction has locked", function()
    local s = store:real_node()
    local locked, free = s:submit("echo", 1), s:submit("echo", 2)
    local holder = process.start {
      server.programs .. "/psql",
      store.url,
      "-c",
      ("BEGIN; SELECT 'locked' FROM sched_queue WHERE id = '%s' FOR UPDATE"):format(locked.id),
      "-c",
      ("\\! echo holding; cat %s"):format(files.quote((support.gate()))),
    }
    holder:expect("holding")
    s:define("echo", bodies.echo)
    assert.is_true(free:wait(support.PATIENCE))
    assert.equal("queued", locked:status())
  end)
end)
