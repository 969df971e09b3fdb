local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local support = require "spec.support"

local START, expect, pluck = support.START, client.expect, support.pluck

describe("tasks over HTTP", function()
  local s, clock, api

  before_each(function()
    s, clock = support.virtual { name = "billing", workers = 2, on_error = bodies.nothing }
    api = client.serve(s)
  end)
  after_each(support.clean_up)

  it("show their schedule, next run and recent runs", function()
    s:rate(10, bodies.nap, { name = "poll", input = 2 })
    s:cron("30 2 * * *", bodies.nothing, { name = "nightly" })
    s:after(100, bodies.nothing)
    clock:advance(15)

    local poll = api:read("/tasks/poll?runs=5")
    assert.same({ "rate", 10, START + 20 }, { poll.kind, poll.period, poll.next })
    assert.equal(s:task("poll"):info().description, poll.description)
    assert.same({ START, START + 10 }, pluck(poll.runs, "due"))
    assert.same({ 2, 2 }, pluck(poll.runs, "duration"))
    assert.same(
      { 2, 2, START + 12 },
      { poll.counts.ok, poll.counts.duration.mean, poll.counts.lastSuccess }
    )
    assert.same({ START + 10 }, pluck(api:read("/tasks/poll?runs=1").runs, "due"))

    local nightly = api:read("/tasks/nightly")
    assert.same(
      { "30 2 * * *", "UTC", START + 9000 },
      { nightly.expression, nightly.zone, nightly.next }
    )
    local all = api:read("/tasks?runs=1")
    assert.equal(3, #all)
    assert.matches("lua:%d+", all[3].name)
    assert.is_nil(all[3].url)
    assert.equal(1, #api:read("/tasks?limit=1"))
  end)

  it("can be paused, resumed and triggered", function()
    local task = s:rate(10, bodies.nothing, { name = "poll" })
    clock:advance(0)
    assert.is_true(expect(200, api:post("/tasks/poll/pause")).paused)
    clock:advance(35)
    assert.same({ ok = 1 }, support.counts(task))
    assert.is_false(expect(200, api:post("/tasks/poll/resume")).paused)
    local run_id = expect(200, api:post("/tasks/poll/trigger")).runId
    clock:advance(0)
    assert.same({ ok = 2 }, support.counts(task))
    assert.equal(run_id, task:history()[2].id)
  end)

  it("can be rescheduled", function()
    s:rate(10, bodies.nothing, { name = "poll" })
    s:cron("0 1 * * *", bodies.nothing, { name = "nightly" })
    local function reschedule(name, options)
      return api:post("/tasks/" .. name .. "/reschedule", options)
    end
    assert.equal(300, expect(200, api:post("/tasks/poll/reschedule?schedule=5+minutes")).period)
    assert.equal(0.25, expect(200, reschedule("poll", { json = { schedule = 0.25 } })).period)
    assert.equal(
      START + 7200,
      expect(200, reschedule("nightly", { form = "schedule=0+2+*+*+*" })).next
    )
    for _, schedule in ipairs { "soon", "", -1, 0, 1e300, true } do
      local refusal = expect(400, reschedule("poll", { json = { schedule = schedule } }))
      assert.matches("parameter 'schedule'", refusal.error)
    end
    assert.matches(
      "'schedule'.*61",
      expect(400, reschedule("nightly", { form = "schedule=61+*+*+*+*" })).error
    )
    assert.equal(0.25, api:read("/tasks/poll").period)
  end)

  it("log their failures, which can be retried", function()
    s:rate(60, bodies.fail, { name = "sync" })
    clock:advance(1)
    s:submit(bodies.nothing, nil, { name = "once", owner = "kim" })
    clock:advance(1)
    assert.same({ "job", "task" }, pluck(api:read("/history"), "kind"))
    assert.same({ "once" }, pluck(api:read("/history?owner=kim"), "name"))
    local failure = api:read("/history?status=FAILED")[1]
    assert.matches("boom", failure.error)
    assert.matches("bodies.lua:%d+: in ", failure.traceback)

    expect(200, api:post("/tasks/sync/runs/" .. failure.id .. "/retry"))
    clock:advance(0)
    local entries = api:read("/history?name=sync")
    assert.same({ START, START }, pluck(entries, "due"))
    assert.same({ START + 2, START }, pluck(entries, "started"))
    expect(404, api:post("/tasks/sync/runs/999999/retry"))
    assert.matches("id must be", expect(400, api:post("/tasks/sync/runs/last/retry")).error)
  end)

  it("are reached by their url whatever their name", function()
    for _, name in ipairs { "a/pause", "50% + ?#&", "é\r\n<b>", "caf\xE9", ("é"):rep(127) } do
      local task = s:after(100, bodies.nothing, { name = name })
      expect(200, api:post(api:read("/tasks")[1].url .. "/pause"))
      assert.is_true(task:info().paused, name)
      task:cancel()
    end
  end)

  it("are not found by another name", function()
    assert.matches("nope", expect(404, api:get("/tasks/nope")).error)
    local verbs = { "pause", "resume", "trigger", "reschedule?schedule=1s", "runs/1/retry" }
    for _, verb in ipairs(verbs) do
      assert.matches("nope", expect(404, api:post("/tasks/nope/" .. verb)).error)
    end
  end)

  it("are counted in the node's figures", function()
    s:rate(10, bodies.nap, { name = "poll", input = 5 })
    s:submit(bodies.nothing, nil, { delay = 60 })
    clock:advance(11)
    local stats = api:read("/stats")
    assert.same({ "billing", START + 11, 2 }, { stats.name, stats.now, stats.maxWorkers })
    assert.same({ 1, 1, 1 }, { stats.queued, stats.parked, stats.tasks })
    assert.same({ 1, 1, 1 }, { stats.taskRuns.ok, stats.taskRuns.pending, stats.jobs.pending })
    assert.equal(s:metrics(), api:get("/metrics").body)
  end)
end)
