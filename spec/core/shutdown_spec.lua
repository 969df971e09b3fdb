local bodies = require "spec.support.bodies"
local sched = require "sched"
local support = require "spec.support"
local usage = require "spec.support.usage"

local PATIENCE, counts, refusal = support.PATIENCE, support.counts, support.refusal

describe("`run`", function()
  local s
  before_each(function()
    s = support.scheduler()
  end)
  after_each(support.clean_up)

  it("returns when no work is left", function()
    assert.is_nil(s:run())
    s:rate("1ms", bodies.nothing, { max_runs = 3 })
    s:submit(bodies.nap, "10ms", {
      on_success = function()
        s:after("1ms", bodies.nothing)
      end,
    })
    assert.is_nil(s:run())
    assert.same({ ok = 5 }, counts(s))
  end)

  it("lasts its whole duration, and leaves the scheduler going", function()
    local before = sched.monotonic()
    assert.is_nil(s:run("30ms"))
    assert.is_true(sched.monotonic() - before >= 0.03)
    assert.is_true(s:submit(bodies.nothing):wait(PATIENCE))
  end)

  it("goes on while a task is paused", function()
    local task = s:rate("1h", bodies.nothing)
    task:pause()
    support.scheduler():after("30ms", function()
      task:cancel()
    end)
    s:run()
    assert.is_true(task:info().ended)
  end)
end)

describe("shutdown", function()
  local s
  before_each(function()
    s = support.scheduler { concurrency = 1 }
  end)
  after_each(support.clean_up)

  it("lets running work end, and cancels what waits", function()
    local cancels, record = support.recorder()
    local gate, open = support.gate()
    local running = s:submit(bodies.wait_at, gate)
    support.await_status(running, "running")
    s:submit(bodies.nothing, nil, { on_cancel = record })
    s:submit(bodies.nothing, nil, { on_cancel = open, delay = "1h" })
    assert.is_true(s:shutdown())
    assert.equal("done", running:status())
    assert.same({ "shutdown" }, support.pluck(cancels, "reason"))
    assert.same({ ok = 1, cancelled = 2 }, counts(s))
  end)

  it("lets a parked run end too", function()
    local job = s:submit(bodies.nap, "50ms")
    support.eventually(function()
      return job:status() ~= "queued"
    end)
    assert.is_true(s:shutdown())
    assert.equal("done", job:status())
  end)

  it("cancels what outlasts the grace", function()
    s:after(0, bodies.spin)
    s:after(0, bodies.nap, { input = "1h", main = true })
    local job = s:submit(bodies.nap, "1h", { retry = 3 })
    support.eventually(function()
      return s:stats().ready == 0 and s:stats().parked == 2
    end)
    assert.is_true(s:shutdown("20ms"))
    assert.same({ cancelled = 3 }, counts(s))
    assert.same({ "shutdown", 0 }, { job:info().reason, s:stats().workers })
  end)

  it("has the scheduler's `grace` by default, also as a `<close>` variable", function()
    local job
    local before = sched.monotonic()
    do
      local scoped <close> = sched.new { grace = "30ms" }
      job = scoped:submit(bodies.nap, "1h")
      support.await_count(scoped, "parked", 1)
    end
    local waited = sched.monotonic() - before
    assert.equal("cancelled", job:status())
    assert.is_true(waited >= 0.03 and waited < PATIENCE)
  end)

  it("does not wait for a retry, or for a run parked on a virtual clock", function()
    local virtual, clock = support.virtual { on_error = bodies.nothing }
    virtual:submit(bodies.nap, "1h")
    virtual:submit(bodies.fail, nil, { retry = 1 })
    clock:advance(0)
    assert.is_true(virtual:shutdown("1d"))
    assert.same({ cancelled = 2 }, counts(virtual))
  end)

  it("can be repeated, and refuses new work", function()
    local task, job = s:rate("1h", bodies.nothing), s:submit(bodies.nothing, nil, { delay = 9 })
    assert.is_true(s:shutdown())
    assert.is_true(s:shutdown())
    assert.equal("stopped", refusal(s:submit(bodies.nothing)))
    assert.equal("stopped", refusal(s:submit_many(bodies.nothing, { 1 })))
    assert.equal("stopped", refusal(s:rate(1, bodies.nothing)))
    assert.equal("stopped", refusal(s:cron("@daily", bodies.nothing)))
    assert.equal("stopped", refusal(job:retry()))
    assert.truthy(refusal(task:trigger()))
    assert.is_nil(s:run("1h"))
  end)

  it("leaves handles readable, even when the scheduler is gone", function()
    local task, job
    do
      local scoped <close> = sched.new()
      task, job = scoped:rate("1h", bodies.nothing), scoped:submit(bodies.echo, "kept")
      job:wait()
      support.await_count(task, "ok", 1)
    end
    collectgarbage()
    assert.same({ true, "kept" }, { job:wait() })
    assert.same({ 1, {}, true }, { #task:history(), task:next(3), task:info().ended })
  end)

  for place, declare in pairs {
    ["a handler"] = function(stop)
      return s:submit(bodies.nothing, nil, { on_success = stop })
    end,
    ["a body"] = function(stop)
      return s:submit(stop)
    end,
    ["a `main` body"] = function(stop)
      return s:submit(stop, nil, { main = true })
    end,
  } do
    it("from " .. place .. " returns at once, and ends `run`", function()
      local returned = sched.shared()
      s:rate("1ms", bodies.nothing)
      local job = declare(function()
        s:shutdown("1h")
        returned:set("refusal", (select(3, s:submit(bodies.nothing))))
      end)
      assert.is_nil(s:run())
      assert.same({ "stopped", "done" }, { returned:get("refusal"), job:status() })
    end)
  end

  it("with a shorter grace hurries one that is under way", function()
    local job = s:submit(function()
      s:shutdown("1h")
      sched.sleep("1h")
    end)
    support.await_count(s, "parked", 1)
    assert.is_true(s:shutdown(0))
    assert.equal("cancelled", job:status())
  end)

  it("wakes another scheduler's run that waits for one of its jobs", function()
    local job, other = s:submit(bodies.nothing, nil, { delay = "1h" }), support.scheduler()
    local waiter = other:submit(function()
      return (select(3, job:wait()))
    end)
    support.await_count(other, "parked", 1)
    s:shutdown()
    assert.same({ true, "shutdown" }, { waiter:wait(PATIENCE) })
  end)

  for way, cycle in pairs {
    ["gives back its threads and descriptors"] = function()
      local scoped <close> = sched.new { workers = 2 }
      scoped:cron("@daily", bodies.nothing)
      scoped:submit(bodies.nap, "100us", { timeout = 9 }):wait()
    end,
    ["is not needed for a scheduler that is dropped with no work left"] = function()
      sched.new():submit(bodies.nothing):wait()
    end,
  } do
    it(way, function()
      cycle()
      local threads, descriptors = usage.threads(), usage.descriptors()
      for _ = 1, 20 do
        cycle()
      end
      assert.is_true(support.eventually(function()
        collectgarbage()
        return usage.threads() <= threads and usage.descriptors() <= descriptors
      end))
    end)
  end
end)
