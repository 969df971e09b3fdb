-- SEED=n repeats another mix of operations, though the threads interleave as they like.
local sched = require "sched"
local support = require "spec.support"
local workload = require "spec.support.workload"

local FIRST_SEED = tonumber(os.getenv("SEED")) or 1
local OPERATIONS = 1500

describe("racing submits, cancels, timeouts, retries and shutdown from four states", function()
  after_each(support.clean_up)

  it("ends every job of a stream that a shutdown cuts off", function()
    local drivers = support.scheduler { workers = 2 }
    for round = 1, 20 do
      local s, ran = support.scheduler { workers = 2 }, sched.shared()
      local function count()
        ran:incr("n")
      end
      local streams = drivers:submit_many(function()
        local accepted = 0
        repeat
          local job, _, code = s:submit(count)
          accepted = accepted + (job and 1 or 0)
        until code == "stopped"
        return accepted
      end, { 1, 2 })
      support.await_count(s, "ok", round * 10)
      assert.is_true(s:shutdown())
      local accepted = select(2, streams[1]:wait()) + select(2, streams[2]:wait())
      local stats = s:stats()
      assert.same({ accepted, accepted }, { stats.due, stats.ok + stats.cancelled })
      assert.equal(stats.ok, ran:get("n"))
    end
  end)

  for round, options in ipairs {
    { workers = 1 },
    { workers = 4, queue = 20 },
    { concurrency = 3, keep = { jobs = 2, runs = 1 } },
    { workers = { max = 6 } },
  } do
    local seed = FIRST_SEED + round - 1

    it("ends every accepted job exactly once, with seed " .. seed, function()
      local ledger, owed, ended = sched.shared(), sched.shared(), {}
      function options.log(event)
        if workload.is_ending(event) then
          ended[event.id] = (ended[event.id] or 0) + 1
        end
      end
      local s = support.scheduler(options)

      -- The first to get far enough shuts down, under the feet of the others.
      local function drive(_, own_seed)
        math.randomseed(own_seed)
        local operate = workload.driver(s, ledger, function(job)
          owed:incr(job.id)
        end)
        for i = 1, OPERATIONS do
          operate()
          if i == OPERATIONS - 100 then
            s:shutdown(math.random() * 0.01)
          end
        end
      end
      local drivers =
        support.scheduler({ workers = 3 }):submit_many(drive, { -seed, seed << 8, seed << 16 })
      drive(nil, seed)
      for _, driver in ipairs(drivers) do
        assert.same({ true }, { driver:wait(120) })
      end
      assert.same({ true }, { s:shutdown() })

      local total, stats = 0, s:stats()
      for _, id in ipairs(owed:keys()) do
        assert.equal(owed:get(id), ended[id], "endings of job " .. id)
        total, ended[id] = total + ended[id], nil
      end
      assert.same({}, ended)
      assert.same({ total, 0, 0, 0 }, { stats.jobs.due, stats.pending, stats.queued, stats.parked })
      assert.is_true(stats.jobs.ok > 0 and stats.jobs.failed > 0 and stats.jobs.cancelled > 0)
      assert.is_nil(ledger:get("violations"))
    end)
  end
end)
