local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local files = require "spec.support.files"
local gated_export = require("spec.http.bodies").gated_export
local postgres = require "spec.support.postgres"
local process = require "spec.support.process"
local sched = require "sched"
local socket = require "socket"
local support = require "spec.support"

local expect = client.expect

local JOBS = { export = { total = "integer", gate = "string" }, broken = {} }
local STORES = {
  SQLite = function()
    return "sqlite:" .. files.folder() .. "/jobs.db"
  end,
  PostgreSQL = function()
    return postgres.shared():database()
  end,
}

after_each(support.clean_up)

for kind, new_store in pairs(STORES) do
  describe("a node that only serves a " .. kind .. " store", function()
    local worker, front, api

    before_each(function()
      local store = new_store()
      worker = support.scheduler { store = store, on_error = bodies.nothing }
      worker:define("export", gated_export)
      worker:define("broken", bodies.fail)
      front = support.scheduler { store = store, workers = 0 }
      api = client.serve(front, { jobs = JOBS })
    end)

    it("follows a job that another node runs", function()
      local gate = sched.shared(kind)
      local url = "/jobs/" .. api:submit("name=export&owner=kim&total=2&gate=" .. kind)
      expect(409, api:post("/jobs?name=broken&owner=kim"))
      local stream = api:stream(url .. "/events")
      gate:set("row", 1)
      local midway = stream:await("processed", 1)
      assert.same(
        { "RUNNING", true, "string" },
        { midway.status, midway.durable, type(midway.node) }
      )
      assert.equal(1, api:read(url).processed)
      gate:set("row", 2)
      assert.equal("DONE", stream:last().status)
      assert.equal("rows: 2", api:get(url .. "/result").body)
      assert.equal(midway.node, api:read("/history?owner=kim")[1].node)
    end)

    it("cancels and retries jobs that were submitted elsewhere", function()
      local stalled = worker:submit("export", { total = 1, gate = "never" })
      local broken = worker:submit("broken")
      assert.is_false((broken:wait()))
      support.await_status(stalled, "running")
      expect(200, api:post("/jobs/" .. stalled.id .. "/cancel"))
      support.await_status(stalled, "cancelled")
      assert.equal("CANCELLED", api:read("/jobs/" .. stalled.id).status)

      assert.matches("boom", api:read("/jobs?status=FAILED")[1].error)
      expect(200, api:post("/jobs/" .. broken.id .. "/retry"))
      assert.equal("FAILED", api:stream("/jobs/" .. broken.id .. "/events"):last().status)
      assert.equal(2, #api:read("/history?name=broken"))
    end)

    it("shows and commands the tasks of other nodes", function()
      worker:rate("1h", bodies.nothing, { name = "poll", initial_delay = "1h" })
      local shown = api:read("/tasks")[1]
      assert.same({ "poll", true, false }, { shown.name, shown.durable, shown.declared })
      local run_id = expect(200, api:post("/tasks/poll/trigger")).runId
      local run = support.eventually(function()
        return api:read("/tasks/poll?runs=5").runs[1]
      end)
      assert.same({ run_id, "DONE" }, { run.id, run.status })
      assert.equal(60, expect(200, api:post("/tasks/poll/reschedule?schedule=1m")).period)
      assert.is_true(expect(200, api:post("/tasks/poll/pause")).paused)
      assert.is_true(worker:task("poll"):info().paused)
    end)

    it("ends the stream of a job that stays queued when it shuts down", function()
      local job = front:submit("export", {}, { delay = "1h" })
      local stream = api:stream("/jobs/" .. job.id .. "/events")
      support.eventually(function()
        return api:read("/stats").queued == 1
      end)
      assert(front:shutdown())
      assert.equal("QUEUED", stream:last().status)
    end)
  end)
end

describe("a store in trouble", function()
  it("holds up no stream, and requests that pile up behind it are refused", function()
    local database = postgres.shared()
    local url = database:database()
    local s = support.scheduler { store = url }
    local api, gate = client.serve(s, { jobs = { broken = {} } }), sched.shared("blocked")
    local job = s:submit(gated_export, { total = 2, gate = "blocked" })
    local stream = api:stream("/jobs/" .. job.id .. "/events")

    local tables = database:sql(
      url,
      [[
      SELECT string_agg(format('%I.%I', schemaname, relname), ',') FROM pg_stat_user_tables]]
    )
    local lock = ("BEGIN; LOCK %s; SELECT pg_sleep(100)"):format(tables)
    process.start({ database.programs .. "/psql", "-X", "-d", url, "-c", lock }, { seconds = 100 })
    local sleeper = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    support.eventually(function()
      return database:sql(url, "SELECT count(*) " .. sleeper) == "1"
    end)
    local function unlock()
      database:sql(url, "SELECT pg_terminate_backend(pid) " .. sleeper)
    end
    support.defer(unlock)

    local links = {}
    for i = 1, 12 do
      links[i] = api:connect()
      links[i]:send(api:text("POST", "/jobs"))
    end
    gate:set("row", 2)
    assert.equal("DONE", stream:last().status)
    assert.is_true(api:read("/stats").stored)
    assert.equal(200, api:get("/metrics").status)
    assert(socket.select(links, nil, support.PATIENCE)[1], "no request was refused")
    unlock()

    local statuses = { [202] = 0, [503] = 0 }
    for _, link in ipairs(links) do
      local status = client.read_reply(link).status
      statuses[status] = statuses[status] + 1
    end
    assert(statuses[503] > 0)
    assert.equal(statuses[202], #api:read("/jobs?name=broken"))
  end)

  it("makes /health and submits a 503 until it is back", function()
    local database = postgres.shared()
    local s = support.scheduler { store = database:database(), workers = 0 }
    local api = client.serve(s, { jobs = { broken = {} } })
    assert.equal("UP", api:read("/health").status)
    database:stop()
    local health = api:get("/health")
    assert.equal("DOWN", expect(503, health).status)
    assert.not_matches(postgres.PASSWORD, health.body, 1, true)
    assert.equal("store", expect(503, api:post("/jobs")).code)
    database:start()
    support.eventually(function()
      return api:get("/health").status == 200
    end)
    api:submit()
  end)
end)
