local Cluster = require "spec.cluster.cluster"
local sched = require "sched"
local support = require "spec.support"

local function nodes_in(lines)
  local nodes = {}
  for _, line in ipairs(lines) do
    nodes[line.node] = true
  end
  return nodes
end

for _, kind in ipairs { "SQLite", "PostgreSQL" } do
  describe("several processes on " .. kind, function()
    local cluster

    -- They all meet an empty store at once.
    local function start_three(body)
      local app, children = Cluster.app(body), {}
      for i, name in ipairs { "a", "b", "c" } do
        children[i] = cluster:launch(name, app)
      end
      for _, child in ipairs(children) do
        child:expect "up\n"
      end
      return table.unpack(children)
    end

    before_each(function()
      cluster = Cluster.new(kind)
    end)
    after_each(support.clean_up)

    it("run each due time and job once, whatever their zones, while one only submits", function()
      local hour = os.date("!*t").hour
      local declare = ([[
        s:define("walk", node.walk)
        s:cron("* * %d,%d * * *", node.tick, { name = "second", zone = "UTC" })
      ]]):format(hour, (hour + 1) % 24)
      local work, feed = Cluster.app(declare), Cluster.app(declare .. 'node.feed(s, "10ms")')
      local children = {
        cluster:start("tokyo", work, { env = { TZ = "Asia/Tokyo" } }),
        cluster:start("denver", work, { env = { TZ = "America/Denver" } }),
        cluster:start("delhi", feed, { "--workers=0", env = { TZ = "Asia/Kolkata" } }),
      }
      cluster:await("ticked", 2)
      support.eventually(function()
        local nodes = nodes_in(cluster:await("began", 100))
        return nodes.tokyo and nodes.denver
      end)
      assert.equal(0, cluster:check_jobs())
      cluster:check_due_times("second", 1)
      Cluster.stop(table.unpack(children))
      cluster:check_nothing_ran_twice()
      assert.same({ tokyo = true, denver = true }, nodes_in(cluster:traced "began"))
      assert.is_nil(nodes_in(cluster:traced "ticked").delhi)
    end)

    it("never overlap under one guard", function()
      local children = {
        start_three [[
          s:define("inside", function(run)
            node.trace("entered", run.id, 0)
            sched.sleep "2ms"
            node.trace("left", run.id, 0)
          end, { guard = "ledger" })
          s:delay("1ms", "inside", { name = "task of " .. node.NAME })
          for _ = 1, 10 do assert(s:submit "inside") end
        ]],
      }
      cluster:await("succeeded", 30)
      support.eventually(function()
        local nodes = nodes_in(cluster:traced "left")
        return nodes.a and nodes.b and nodes.c
      end)
      Cluster.stop(table.unpack(children))
      local holder
      for _, line in ipairs(cluster:traced()) do
        if line.event == "entered" then
          assert.is_nil(holder, "two runs held the guard")
          holder = line.id
        elseif line.event == "left" then
          holder = nil
        end
      end
    end)

    it("accept one job for each owner", function()
      Cluster.stop(start_three [[
        for owner = 1, 50 do
          local job, message, code = s:submit("later", nil, { owner = "owner" .. owner })
          assert(job or code == "duplicate", message)
          node.trace(job and "accepted" or "refused", owner, 0)
        end
      ]])
      assert.same({ 50, 100 }, { #cluster:traced "accepted", #cluster:traced "refused" })
      assert.equal(50, #cluster:client():jobs { limit = 1000 })
    end)

    it("take over the job of one that is killed", function()
      local app = Cluster.app 's:define("hold", node.hold)'
      local first = cluster:start("first", app, { "--lease=2" })
      local job = assert(cluster:client():submit "hold")
      cluster:await("began", 1)
      local second = cluster:start("second", app)
      cluster:raise "second"
      Cluster.kill(first)
      assert.same({ true, "second" }, { job:wait(support.PATIENCE) })
      assert.equal(2, job:info().attempt)
      Cluster.stop(second)
    end)

    it("keep the lease through a graceful shutdown that outlasts it", function()
      local app, lease = Cluster.app 's:define("hold", node.hold)', 2
      local leaving = cluster:start("leaving", app, { "--lease=" .. lease })
      local job = assert(cluster:client():submit "hold")
      cluster:await("began", 1)
      local staying = cluster:start("staying", app, { "--lease=" .. lease })
      cluster:raise "staying"
      leaving:signal "TERM"
      sched.sleep(2 * lease)
      cluster:raise "leaving"
      assert.same({ true, "leaving" }, { job:wait(support.PATIENCE) })
      assert.equal(0, leaving:wait().status)
      Cluster.stop(staying)
      cluster:check_nothing_ran_twice()
    end)
  end)
end
