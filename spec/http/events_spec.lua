local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local export = require("spec.http.bodies").export
local sched = require "sched"
local support = require "spec.support"

local expect = client.expect

describe("an event stream", function()
  local s, clock

  before_each(function()
    s, clock = support.virtual { on_error = bodies.nothing }
  end)
  after_each(support.clean_up)

  local function events(api, job)
    return api:stream("/jobs/" .. job.id .. "/events")
  end

  it("pushes each change, and ends with the final status", function()
    -- With no heartbeat to wake it, only a push can.
    local api = client.serve(s, { heartbeat = "1h" })
    local job = s:submit(export, { total = 3 }, { delay = 5 })
    local stream = events(api, job)
    assert.equal("no", stream.headers["x-accel-buffering"])
    assert.equal("QUEUED", stream:next().status)
    clock:advance(5)
    stream:await("status", "RUNNING")
    for row = 1, 2 do
      clock:advance(1)
      assert.same(api:read("/jobs/" .. job.id), stream:await("processed", row))
    end
    clock:advance(1)
    assert.equal(3, stream:await("status", "DONE").processed)
    assert.is_nil(stream:next())
  end)

  it("of a job that has ended is that one event, and leaves the connection usable", function()
    local api, job = client.serve(s), s:submit(bodies.fail)
    clock:advance(0)
    local stream = events(api, job)
    assert.equal("FAILED", stream:next().status)
    assert.is_nil(stream:next())
    stream.link:send(api:text("GET", "/health"))
    expect(200, client.read_reply(stream.link))
  end)

  it("goes on through retries", function()
    local job = s:submit(bodies.fail, nil, { retry = 1 })
    local stream = events(client.serve(s), job)
    clock:advance(0)
    assert.equal("QUEUED", stream:await("reason", "error").status)
    clock:advance(1)
    local last = stream:last()
    assert.same({ "FAILED", 2 }, { last.status, last.attempt })
  end)

  it("has a heartbeat, and outlasts the idle timeout", function()
    local job = s:submit(bodies.nothing, nil, { delay = 5 })
    local stream = events(client.serve(s, { heartbeat = "100ms", idle_timeout = "1.5s" }), job)
    stream:next()
    for _ = 1, 16 do
      assert.equal(": heartbeat", stream:block())
    end
    job:cancel()
    assert.equal("CANCELLED", stream:last().status)
  end)

  it("keeps a message inside its event", function()
    local message = '\n\ndata: {"status":"DONE"}\r\revent: x\n' .. ("é"):rep(20000)
    local job = s:submit(function(run)
      run:progress(1, 2, message)
      sched.sleep(1)
    end)
    clock:advance(0)
    assert.is_true(message == events(client.serve(s), job):next().message)
  end)

  it("can follow several jobs", function()
    local api = client.serve(s)
    local short, long = s:submit(export, { total = 1 }), s:submit(export, { total = 3 })
    local stream = api:stream(("/events?jobs=%s,%s"):format(short.id, long.id))
    clock:advance(1)
    assert.equal(short.id, stream:await("status", "DONE").id)
    clock:advance(2)
    assert.equal(long.id, stream:await("status", "DONE").id)
    assert.is_nil(stream:next())

    assert.matches("'jobs' is missing", expect(400, api:get("/events?jobs=,")).error)
    expect(404, api:get("/events?jobs=" .. short.id .. "," .. long.id .. "0"))
    assert.matches(
      "more than 100",
      expect(400, api:get("/events?jobs=" .. (short.id .. ","):rep(101))).error
    )
  end)

  it("is one of hundreds that all get the final status", function()
    local api, jobs, streams = client.serve(s), {}, {}
    for i = 1, 256 do
      jobs[i] = i <= 128 and s:submit(export, { total = 2 }) or jobs[1]
      streams[i] = events(api, jobs[i])
    end
    clock:advance(2)
    for i, stream in ipairs(streams) do
      local last = stream:last()
      assert.same({ jobs[i].id, "DONE" }, { last.id, last.status })
    end
  end)

  it("that is not read holds up nobody, and skips to the end #no_tsan", function()
    local api, rounds, jobs = client.serve(s), 4, {}
    for i = 1, 100 do
      jobs[i] = s:submit(function(run)
        for round = 1, rounds do
          run:progress(round, rounds, ("\1"):rep(10000)) -- 60 kB of JSON
          sched.sleep(1)
        end
        run:progress(rounds, rounds, "")
      end)
    end
    local stalled = api:stream("/events?jobs=" .. table.concat(support.pluck(jobs, "id"), ","))
    local prompt = events(api, jobs[100])
    for round = 1, rounds do
      clock:advance(round == 1 and 0 or 1)
      prompt:await("processed", round)
    end
    clock:advance(1)
    assert.equal("DONE", prompt:last().status)

    local large, done = 0, 0
    for block in stalled.block, stalled do
      large = large + (#block > 60000 and 1 or 0)
      done = done + (block:find('"status":"DONE"', 1, true) and 1 or 0)
    end
    assert.equal(100, done)
    assert(large < 100 * (rounds - 1), large .. " states were kept for it")
  end)

  it("whose client has left is closed", function()
    local api = client.serve(s, { heartbeat = "20ms", max_connections = 1 })
    local stream = events(api, s:submit(bodies.nothing, nil, { delay = 5 }))
    expect(503, api:get("/health"))
    stream.link:close()
    support.eventually(function()
      return api:get("/health").status == 200
    end)
  end)

  it("ends with the job's cancellation when the scheduler shuts down", function()
    local api = client.serve(s)
    local running = events(api, s:submit(export, { total = 9 }))
    local queued = events(api, s:submit(export, { total = 9 }, { delay = 60 }))
    clock:advance(1)
    assert(s:shutdown(0))
    for _, stream in ipairs { running, queued } do
      local last = stream:last()
      assert.same({ "CANCELLED", "shutdown" }, { last.status, last.reason })
    end
  end)

  it("ends when the server closes, and the job goes on", function()
    local api, server = client.serve(s)
    local job = s:submit(export, { total = 2 })
    local stream = events(api, job)
    clock:advance(1)
    server:close()
    assert.equal(1, stream:last().processed)
    clock:advance(1)
    assert.equal("done", job:status())
  end)
end)
