local cleanup = require "spec.support.cleanup"
local command = require "spec.cli.command"
local files = require "spec.support.files"
local support = require "spec.support"

local TASKS = [[
  s:rate("1ms", function() print "the wrong task" end, { name = "other" })
  s:cron("@yearly", function() print "sent" end, { name = "report" })
  s:cron("@yearly", function(run)
    print(run.attempt)
    assert(run.attempt == 3, "not yet")
  end, { name = "shaky", retry = { times = 2, delay = "10ms" } })
  s:cron("@yearly", function(run)
    print(run.attempt)
    error "broken"
  end, { name = "broken", retry = { times = 1, delay = "10ms" } })
  s:cron("@yearly", function() while true do end end, { name = "endless", timeout = "20ms" })
]]

describe("sched run --once", function()
  after_each(cleanup.run)

  for _, stored in ipairs { false, true } do
    describe(stored and "with a store" or "with no store", function()
      local function once(name)
        local env = { SCHED_STORE = stored and command.new_store() }
        return { "run", command.app(TASKS), "--once", name, env = env }
      end

      it("runs that task alone", function()
        assert.equal("sent\n", (command.ends(0, once "report")))
      end)

      it("retries it", function()
        assert.equal("1\n2\n3\n", (command.ends(0, once "shaky")))
      end)

      it("exits with 1 once the last attempt has failed or timed out", function()
        local stdout, stderr = command.ends(1, once "broken")
        assert.equal("1\n2\n", stdout)
        assert.matches("app.lua:%d+: broken", stderr)
        assert.matches("timeout", select(2, command.ends(1, once "endless")))
      end)

      it("lists the tasks when the name is wrong", function()
        assert.matches("report", command.refuses(3, "no task 'raport'", once "raport"))
      end)
    end)
  end

  it("logs each attempt in the store", function()
    local store = command.new_store()
    command.ends(0, { "run", command.app(TASKS), "--once", "shaky", "--store", store })
    local history = command.json { "history", "--store", store }
    assert.same({ "done", "failed", "failed" }, support.pluck(history, "status"))
    assert.same({ "shaky", "shaky", "shaky" }, support.pluck(history, "name"))
  end)

  it("exits with 6 when another process holds the task's guard", function()
    local flag, store = files.folder() .. "/flag", command.new_store()
    local app = command.app(([[
      for _, name in ipairs { "first", "second" } do
        s:cron("@yearly", function(run, flag)
          io.stderr:write("holding\n")
          repeat sched.sleep "5ms" until io.open(flag)
        end, { name = name, input = %q, guard = "ledger", overlap = "skip" })
      end
    ]]):format(flag))
    local holder = command.start { "run", app, "--once=first", "--store", store }
    holder:expect "holding"
    local _, stderr = command.ends(6, { "run", app, "--once=second", "--store", store })
    assert.not_matches("holding", stderr)
    files.write(flag, "")
    assert.equal(0, holder:wait().status)
  end)

  describe("when its process is signalled", function()
    local flag, words

    before_each(function()
      flag = files.folder() .. "/flag"
      local app = command.app(([[
        s:cron("@yearly", function(run, flag)
          io.stderr:write("run ", run.id, " began\n")
          repeat sched.sleep "5ms" until io.open(flag)
          assert(run.id == "1", "only the first run works")
        end, { name = "report", input = %q, overlap = "queue" })
        s:submit(function() io.stderr:write "up\n" end, nil, { main = true })
      ]]):format(flag))
      words = { "run", app, "--once=report", "--store", command.new_store() }
    end)

    it("gives the outcome of a run that ends within the grace", function()
      local child = command.start(words)
      child:expect "run 1 began"
      child:expect "up\n"
      child:signal "TERM"
      files.write(flag, "")
      assert.equal(0, child:wait().status)
    end)

    it("exits with 6 when the grace is too short", function()
      local child = command.start { "run", "--grace=10ms", table.unpack(words, 2) }
      child:expect "run 1 began"
      child:expect "up\n"
      child:signal "TERM"
      assert.equal(6, child:wait().status)
    end)

    it("leaves the run to the next process, which then makes its own", function()
      local child = command.start(words)
      child:expect "run 1 began"
      child:signal "KILL"
      child:wait()
      files.write(flag, "")
      assert.matches("run 1 began.*run 2 began", select(2, command.ends(1, words)))
    end)
  end)

  it("gives the outcome of a run that a resident node may claim", function()
    local store = command.new_store()
    local app = command.app [[
      s:cron("@yearly", function()
        error "broken"
      end, { name = "broken", retry = { times = 1, delay = "10ms" } })
      io.stderr:write "declared\n"
    ]]
    command.start({ "run", app, "--store", store }):expect "declared"
    for run = 1, 3 do
      command.ends(1, { "run", app, "--once=broken", "--store", store })
      assert.equal(2 * run, #command.json { "history", "--store", store })
    end
  end)
end)
