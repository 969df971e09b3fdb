local bodies = require "spec.support.bodies"
local sched = require "sched"
local support = require "spec.support"

describe("a worker that is held up", function()
  after_each(support.clean_up)

  it("leaves its share of the work to one that is never idle", function()
    for earlier_tasks = 0, 1 do
      local s = support.scheduler { workers = 2 }
      for _ = 1, earlier_tasks do
        s:after("1h", bodies.nothing)
      end
      local behind = s:rate("1ms", bodies.block, { input = 0.002, catch_up = 5 })
      support.await_count(behind, "ok", 5)
      local gate, open = support.gate()
      support.await_status(s:submit(bodies.wait_at, gate), "running")
      assert.is_true(s:submit(bodies.nothing):wait(support.PATIENCE))
      open()
      s:shutdown(0)
    end
  end)

  describe("by a sleep on a virtual clock", function()
    local function nap(_, seconds)
      sched.sleep(seconds)
      return sched.now() - support.START
    end

    local function nap_without_yielding(_, seconds)
      string.gsub("x", ".", function()
        sched.sleep(seconds)
      end)
    end

    it("makes the runs that are parked on it late", function()
      local s, clock = support.virtual { workers = 1 }
      local parked = s:submit(nap, 1)
      s:submit(nap_without_yielding, 2)
      clock:advance(1.5)
      assert.equal("running", parked:status())
      clock:advance(10)
      assert.same({ true, 2 }, { parked:wait(0) })
    end)

    it("makes new runs late, if the pool cannot grow", function()
      local s, clock = support.virtual { workers = 1 }
      s:submit(nap_without_yielding, 2)
      local waiting, unwanted = s:submit(nap, 1), s:submit(nap, 1)
      clock:advance(1)
      assert.is_true(unwanted:cancel())
      clock:advance(10)
      assert.same({ true, 3 }, { waiting:wait(0) })
    end)

    it("does not make new runs late, if it can", function()
      local s, clock = support.virtual()
      s:submit(nap_without_yielding, 2)
      local other = s:submit(nap, 1)
      clock:advance(10)
      assert.same({ true, 1 }, { other:wait(0) })
    end)
  end)

  it("by a loop is freed, though the body has caught a stray yield", function()
    local job = support.scheduler({ signals = false }):submit(function()
      pcall(coroutine.yield)
      bodies.spin()
    end, nil, { timeout = "50ms" })
    assert.equal("timeout", select(3, job:wait(support.PATIENCE)))
  end)
end)
