local Cluster = require "spec.cluster.cluster"
local postgres = require "spec.support.postgres"
local sched = require "sched"
local support = require "spec.support"

local LEASE = 1
local ROUNDS = tonumber(os.getenv "ROUNDS") or os.getenv "SCHED_VARIANT" == "" and 2 or 1

local APP = [[
  s:define("walk", node.walk)
  s:rate("50ms", node.tick, { name = "pulse" })
  s:cron("* * * * * *", node.tick, { name = "second" })
  node.feed(s, "30ms")
]]

describe("three nodes on PostgreSQL", function()
  after_each(support.clean_up)

  it("lose no job and record one outcome for each due time, under random faults", function()
    local cluster, app, children = Cluster.new "PostgreSQL", Cluster.app(APP), {}

    local function start(i)
      children[i] = cluster:start("node" .. i, app, { "--lease=" .. LEASE })
    end
    local function kill(i)
      Cluster.kill(children[i])
      start(i)
    end
    local function freeze(seconds, meanwhile)
      return function(i)
        children[i]:signal "STOP"
        sched.sleep(seconds)
        if meanwhile then
          meanwhile(i % 3 + 1)
        end
        children[i]:signal "CONT"
      end
    end
    local function restart(mode)
      return function()
        postgres.shared():restart(mode)
      end
    end
    local function replace(i)
      Cluster.stop(children[i])
      start(i)
    end

    local function has_been_interrupted()
      return assert(cluster:client():history { name = "walk", status = "failed" })[1] ~= nil
    end

    for i = 1, 3 do
      start(i)
    end
    local round = 0
    while round < ROUNDS or not has_been_interrupted() do
      round = round + 1
      assert.is_true(round < ROUNDS + 5, "no fault interrupted a job")
      local faults = { kill, kill, kill, kill, replace, restart "fast", restart "immediate" }
      table.insert(faults, freeze(LEASE * 1.5, kill))
      table.insert(faults, freeze(LEASE * math.random()))
      table.insert(faults, freeze(0, restart "immediate"))
      while #faults > 0 do
        cluster:await("saved", #cluster:traced "saved" + 1)
        sched.sleep(math.random() * 0.1)
        table.remove(faults, math.random(#faults))(math.random(3))
      end
    end

    cluster:check_jobs()
    cluster:check_due_times("pulse", 0.05)
    cluster:check_due_times("second", 1)
    Cluster.stop(table.unpack(children))
  end)
end)
