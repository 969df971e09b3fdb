local Cluster = require "spec.cluster.cluster"
local process = require "spec.support.process"
local sched = require "sched"
local support = require "spec.support"

local KILLS = os.getenv "SCHED_VARIANT" == "" and 100 or 20

local APP = [[
  s:define("walk", node.walk)
  s:rate("20ms", node.tick, { name = "pulse" })
  node.feed(s, "5ms")
]]

-- An attempt starts from no earlier than the last checkpoint that was acknowledged, and none starts
-- once a handler has heard of the job's success. Gives the number that resumed from a checkpoint.
local function check_resumptions(cluster)
  local saved, succeeded, resumed = {}, {}, 0
  for _, line in ipairs(cluster:traced()) do
    if line.event == "saved" then
      saved[line.id] = line.detail
    elseif line.event == "succeeded" then
      succeeded[line.id] = true
    elseif line.event == "began" then
      assert.is_nil(succeeded[line.id], line.id .. " ran again after its success")
      assert.is_true(line.detail >= (saved[line.id] or 0), line.id .. " lost a checkpoint")
      resumed = resumed + (line.detail > 0 and 1 or 0)
    end
  end
  return resumed
end

describe("a node that is killed at random moments", function()
  after_each(support.clean_up)

  it("finishes every job that it accepted, on SQLite", function()
    local cluster, app = Cluster.new "SQLite", Cluster.app(APP)
    local life = 0
    while life < KILLS or check_resumptions(cluster) == 0 do
      life = life + 1
      assert.is_true(life < KILLS + 100, "no job was resumed from a checkpoint")
      -- The first lives, and some others, end while the store is being created or recovered.
      local child = cluster:launch("life" .. life, app)
      if life > 10 and math.random(5) > 1 then
        child:expect "up\n"
        cluster:await("saved", #cluster:traced "saved" + 1)
      end
      sched.sleep(math.random() * (life > 10 and 0.04 or 0.02))
      Cluster.kill(child)
    end

    local last = cluster:start("last", app)
    cluster:check_jobs()
    cluster:check_due_times("pulse", 0.02)
    Cluster.stop(last)
    check_resumptions(cluster)
    local path = cluster.url:match "^sqlite:(.*)"
    assert.equal("ok\n", process.run({ "sqlite3", path, "PRAGMA integrity_check" }).stdout)
  end)
end)
