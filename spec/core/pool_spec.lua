local bodies = require "spec.support.bodies"
local process = require "spec.support.process"
local sched = require "sched"
local support = require "spec.support"

local PATIENCE, counts = support.PATIENCE, support.counts

describe("the pool", function()
  after_each(support.clean_up)

  -- Holds `count` workers until the function that it returns is called.
  local function occupy(s, count)
    local gate, open = support.gate()
    for _ = 1, count do
      support.await_status(s:submit(bodies.wait_at, gate), "running")
    end
    return open
  end

  it("starts no worker before there is work", function()
    local stats = support.scheduler():stats()
    assert.same({ 0, 64 }, { stats.workers, stats.max_workers })
  end)

  it("of one worker falls behind a blocked body, and then catches up", function()
    local s = support.scheduler { workers = 1 }
    local open = occupy(s, 1)
    local task = s:rate("20ms", bodies.nothing, { max_runs = 8 })
    sched.sleep("160ms")
    assert.same({ 0, 1 }, { task:stats().ok, s:stats().busy })
    open()
    s:run()
    assert.same({ ok = 8 }, counts(task))
    assert.is_true(task:stats().late.max >= 0.16)
  end)

  for name, workers in pairs { ["of four workers"] = 4, ["by default"] = false } do
    it(name .. " keeps a task going beside blocked bodies", function()
      local s = support.scheduler { workers = workers or nil }
      occupy(s, 3)
      support.await_count(s:rate("5ms", bodies.nothing), "ok", 10)
      assert.equal(3, #s:jobs { status = "running" })
    end)
  end

  it("grows when work waits behind a long computation", function()
    local s = support.scheduler()
    support.await_status(s:submit(bodies.spin, nil, { cancel_grace = 0 }), "running")
    assert.is_true(s:submit(bodies.nothing):wait(PATIENCE))
  end)

  it("starts a run that may block away from the parked ones", function()
    -- A run that is already late starts anywhere, so a busy machine may need a few tries.
    support.eventually(function()
      local s, seen = support.scheduler(), sched.shared()
      s:submit(function()
        seen:set("sleeper", bodies.where())
        sched.sleep("1h")
      end)
      support.await_count(s, "parked", 1)
      local _, where = s:submit(bodies.where):wait(PATIENCE)
      s:shutdown(0)
      return where ~= seen:get("sleeper")
    end)
  end)

  it("grows no further than its most", function()
    local s = support.scheduler { workers = { max = 3 } }
    local open = occupy(s, 3)
    local job = s:submit(bodies.nothing)
    sched.sleep("50ms")
    local stats = s:stats()
    assert.same({ "queued", 3, 3, 1 }, { job:status(), stats.workers, stats.busy, stats.ready })
    open()
    assert.is_true(job:wait(PATIENCE))
  end)

  it("counts jobs as ready from the moment that they are submitted", function()
    local s = support.scheduler { workers = 1 }
    occupy(s, 1)
    for count = 1, 20 do
      s:submit(bodies.nothing)
      assert.equal(count, s:stats().ready)
    end
  end)

  it("shrinks to its least when idle, but keeps a worker with a parked run #long", function()
    local s = support.scheduler { workers = { min = 2, max = 8 } }
    local open = occupy(s, 5)
    local parked = s:submit(bodies.nap, "1h")
    support.await_count(s, "parked", 1)
    s:rate("10ms", bodies.nothing)
    open()
    support.eventually(function()
      return s:stats().workers == 2
    end, 60)
    assert.equal("running", parked:status())
  end)

  it("keeps a worker's globals from run to run, apart from the caller's", function()
    local s = support.scheduler { workers = 1 }
    local function visit()
      _G.visits = (rawget(_G, "visits") or 0) + 1
      return _G.visits
    end
    s:submit(visit, nil, { unchecked = true }):wait()
    assert.same({ true, 2 }, { s:submit(visit, nil, { unchecked = true }):wait() })
    assert.is_nil(rawget(_G, "visits"))
  end)

  it("runs `init` once in each worker, before its first body", function()
    local inits = sched.shared()
    local s = support.scheduler {
      workers = 3,
      init = function()
        package.loaded.connection = inits:incr("count")
      end,
    }
    occupy(s, 2)
    local job = s:submit(function()
      return package.loaded.connection
    end)
    assert.truthy(select(2, job:wait(PATIENCE)))
    support.eventually(function()
      return inits:get("count") == 3
    end)
    s:submit(bodies.nothing):wait()
    assert.equal(3, inits:get("count"))
  end)

  it("lets a body read a global that `init` sets, though the caller has it too", function()
    assert.equal("true\tworker\n", (process.output [[
      database = "caller"
      local s = require("sched").new { init = function() database = "worker" end }
      print(s:submit(function() return database end):wait())
    ]]))
  end)

  it("fails a run with the error of `init`, and tries `init` again for the next", function()
    local tries = sched.shared()
    local s = support.scheduler {
      workers = 1,
      on_error = bodies.nothing,
      init = function()
        assert(tries:get("database"), "database is down")
      end,
    }
    local ok, why = s:submit(bodies.nothing):wait(PATIENCE)
    assert.is_false(ok)
    assert.matches("database is down", why)
    tries:set("database", true)
    assert.is_true(s:submit(bodies.nothing):wait(PATIENCE))
  end)

  it("lets a body make and use a scheduler of its own", function()
    local job = support.scheduler():submit(function()
      local inner <close> = sched.new()
      local heard
      inner
        :submit(bodies.echo, "inner", {
          on_success = function(event)
            heard = event.result
          end,
        })
        :wait()
      return heard
    end)
    assert.same({ true, "inner" }, { job:wait(PATIENCE) })
  end)

  describe("with `max_memory`", function()
    local s
    before_each(function()
      s = support.scheduler { workers = 1, max_memory = 4 << 20, on_error = bodies.nothing }
    end)

    for what, body in pairs {
      ["one huge string"] = function()
        return #("x"):rep(1 << 30)
      end,
      ["a growing list"] = function()
        local list = {}
        while true do
          list = { list }
        end
      end,
    } do
      it("fails a run that makes " .. what .. ", and no other", function()
        local parked = s:submit(bodies.nap, "100ms")
        for _ = 1, 3 do
          assert.equal("memory", select(3, s:submit(body):wait(PATIENCE)))
        end
        assert.is_true(parked:wait(PATIENCE))
        assert.same({ true, "small" }, { s:submit(bodies.echo, "small"):wait(PATIENCE) })
      end)
    end

    it("fails a run whose input does not fit", function()
      assert.equal("memory", select(3, s:submit(bodies.echo, ("x"):rep(8 << 20)):wait(PATIENCE)))
    end)

    it("does not count garbage", function()
      local job = s:submit(function()
        local kept = ("x"):rep(1 << 20)
        for i = 1, 200 do
          local _ = kept .. i
        end
      end)
      assert.is_true(job:wait(PATIENCE))
    end)

    it("fails runs cleanly however small it is", function()
      for bytes = 1000, 61000, 3000 do
        local tiny = support.scheduler { max_memory = bytes, on_error = bodies.nothing }
        local ok, why = tiny:submit(bodies.echo, ("x"):rep(bytes)):wait(PATIENCE)
        assert.is_false(ok)
        assert.matches("not enough memory", why)
      end
    end)
  end)
end)
