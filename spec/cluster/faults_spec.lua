local Cluster = require "spec.cluster.cluster"
local command = require "spec.cli.command"
local postgres = require "spec.support.postgres"
local sched = require "sched"
local support = require "spec.support"

describe("a cluster on PostgreSQL", function()
  local cluster

  before_each(function()
    cluster = Cluster.new "PostgreSQL"
  end)
  after_each(support.clean_up)

  it("reports that the database is down, and then goes on with nothing lost", function()
    local child = cluster:start(
      "a",
      Cluster.app [[
        s:define("hold", node.hold)
        s:define("walk", node.walk)
        s:rate("50ms", node.tick, { name = "pulse" })
        node.feed(s, "20ms")
      ]]
    )
    local held = assert(cluster:client():submit "hold")
    support.await_status(held, "running")
    cluster:await("succeeded", 5)

    postgres.shared():stop "immediate"
    child:expect "up\n.*store"
    cluster:raise "a"
    assert.equal("store", support.refusal(cluster:client():submit "hold"))
    local complaint = command.refuses(5, "refused", { "jobs", "--store", cluster.url })
    sched.sleep "500ms"
    postgres.shared()

    assert.same({ true, "a" }, { held:wait(support.PATIENCE) })
    assert.equal(1, held:info().attempt)
    cluster:await("accepted", #cluster:traced "accepted" + 5)
    cluster:check_jobs()
    cluster:check_due_times("pulse", 0.05)
    Cluster.stop(child)
    assert.not_matches(postgres.PASSWORD, child:stderr() .. complaint, 1, true)
  end)

  -- A sanitizer must be the first library of its process, and so must libfaketime.
  it("runs each due time once on nodes whose clocks differ #no_asan #no_tsan", function()
    local app = Cluster.app [[
      local function tick(run)
        assert(sched.now() - os.getenv "FAKETIME" >= run.due, "the run is early")
        node.tick(run)
      end
      s:rate("40ms", tick, { name = "pulse" })
      s:cron("* * * * * *", tick, { name = "second" })
      node.trace("skewed", "by", sched.now() - io.popen("env -u LD_PRELOAD date +%s.%N"):read "n")
    ]]
    local children = {}
    for i, skew in ipairs { "-0.5", "+0.5", "+0" } do
      local env = {
        LD_PRELOAD = "/usr/$LIB/faketime/libfaketimeMT.so.1",
        FAKETIME = skew,
        FAKETIME_DONT_FAKE_MONOTONIC = 1,
      }
      children[i] = cluster:start("node" .. skew, app, { env = env })
    end
    assert.is_true(cluster:traced("skewed")[1].detail <= -0.5, "the clock was not set back")
    cluster:await("ticked", 60)
    cluster:check_due_times("pulse", 0.04)
    cluster:check_due_times("second", 1)
    Cluster.stop(table.unpack(children))
    cluster:check_nothing_ran_twice()
    for _, entry in ipairs(cluster:client():history { status = "done", limit = 1000 }) do
      assert.is_true(entry.started >= entry.due, "the log has a run start before it was due")
    end
  end)

  describe("with a node that was frozen past its lease", function()
    local frozen, heir, job

    before_each(function()
      local app = Cluster.app [[
        s:define("hold", function(run)
          local _ <close> = setmetatable({}, {
            __close = function() node.trace("ended", run.id, run:cancelled() and 1 or 0) end,
          })
          return node.hold(run)
        end)
      ]]
      frozen = cluster:start("frozen", app, { "--lease=1.5" })
      job = assert(cluster:client():submit "hold")
      cluster:await("began", 1)
      heir = cluster:start("heir", app)
      frozen:signal "STOP"
      assert.equal("heir", cluster:await("began", 2)[2].node)
    end)

    local function check_only_the_heir_counts()
      cluster:raise "frozen"
      cluster:raise "heir"
      assert.same({ true, "heir" }, { job:wait(support.PATIENCE) })
      Cluster.stop(heir)
      local later = assert(cluster:client():submit "hold")
      assert.same({ true, "frozen" }, { later:wait(support.PATIENCE) })
      Cluster.stop(frozen)
      assert.same({ "heir", "frozen" }, support.pluck(cluster:traced "succeeded", "node"))
      assert.same({ "failed", "done" }, support.pluck(cluster:runs("hold")[job.id], "status"))
    end

    it("cancels its run", function()
      frozen:signal "CONT"
      local ended = cluster:await("ended", 1)[1]
      assert.same({ "frozen", 1 }, { ended.node, ended.detail })
      check_only_the_heir_counts()
    end)

    it("refuses its result", function()
      cluster:raise "frozen"
      frozen:signal "CONT"
      cluster:await("ended", 1)
      assert.same({ nil, "timeout" }, { job:wait "200ms" })
      check_only_the_heir_counts()
    end)
  end)
end)
