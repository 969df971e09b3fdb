-- A job's whole life as a user of curl sees it, against a server in a process of its own.
local files = require "spec.support.files"
local json = require "dkjson"
local process = require "spec.support.process"
local support = require "spec.support"

local APP = [[
  local sched = require "sched"
  local s = sched.new { queue = 1, concurrency = 1 }
  s:define("export", require("spec.http.bodies").gated_export)
  local gate = sched.shared "gate"
  s:rate("1h", function() gate:incr("row", 5) end, { name = "allow-five" })
  local jobs = { export = { total = "integer", gate = "string" } }
  print(require("sched.http").serve(s, { port = 0, jobs = jobs }).url)
  print(s:run())
]]

local function start_curl(...)
  return process.start { "curl", "--disable", "--silent", "--show-error", "--noproxy", "*", ... }
end

-- Gives the status, the JSON and the headers.
local function curl(...)
  local result = start_curl("--include", ...):wait()
  assert.equal(0, result.status, result.stderr)
  local headers, body = result.stdout:match("^(.-)\r\n\r\n(.*)$")
  return tonumber(headers:match("^%S+ (%d+)")), json.decode(body), headers
end

describe("curl", function()
  after_each(support.clean_up)

  it("submits, polls, follows, cancels and downloads, and the server exits cleanly", function()
    local app = process.start_lua(APP, { seconds = 100 })
    local url = app:expect("^(http://%S+)/\n")
    local jobs = url .. "/jobs?gate=gate"

    local status, accepted, headers = curl("-X", "POST", jobs .. "&name=export&owner=kim&total=15")
    assert.equal(202, status)
    assert.matches("Location: " .. accepted.statusUrl, headers)
    local job = url .. accepted.statusUrl
    local midway = support.eventually(function()
      local _, info = curl(job)
      return info.processed == 5 and info
    end)
    assert.same({ "RUNNING", 15 }, { midway.status, midway.total })
    assert.equal(409, (curl(job .. "/result")))
    assert.equal(409, (curl("-d", "owner=kim", "-d", "total=1", jobs)))

    local _, queued = curl("-F", "owner=lee", "-F", "total=15", jobs)
    local full, _, full_headers = curl("-d", '{"owner": "max", "input": {"total": 1}}', jobs)
    assert.equal(503, full)
    assert.matches("Retry%-After: %d", full_headers)
    local _, cancelled = curl("-X", "POST", url .. queued.statusUrl .. "/cancel")
    assert.same({ "CANCELLED", 0 }, { cancelled.status, cancelled.processed })

    local events = start_curl("--no-buffer", job .. "/events")
    events:expect('"processed":5')
    curl("-X", "POST", url .. "/tasks/allow-five/trigger")
    events:expect('"processed":10')
    curl("-X", "POST", url .. "/tasks/allow-five/trigger")
    assert.equal(0, events:wait().status)
    local last = json.decode(events:stdout():match("data: ([^\n]*)\n\n$"))
    assert.same({ "DONE", 15 }, { last.status, last.processed })

    local folder = files.folder()
    start_curl("--output-dir", folder, "-OJ", job .. "/result"):wait()
    assert.equal("rows: 15", files.read(folder .. "/export-" .. accepted.id))

    -- One job runs and one waits, each with a stream open, as the signal comes.
    local _, running = curl("-d", "total=20", jobs)
    local following = start_curl("--no-buffer", url .. running.statusUrl .. "/events")
    following:expect('"processed":15')
    local _, waiting = curl("-d", "total=1", jobs)
    local awaiting = start_curl("--no-buffer", url .. waiting.statusUrl .. "/events")
    awaiting:expect("QUEUED")
    app:signal("TERM")
    assert.equal(0, awaiting:wait().status)
    app:signal("TERM")
    assert.equal(0, following:wait().status)
    assert.matches("CANCELLED", awaiting:stdout())
    assert.matches("CANCELLED", following:stdout())
    assert.same({ 0, "" }, { app:wait().status, app:stderr() })
  end)

  it("reaches the example that `make serve` runs", function()
    local app = process.start_file("examples/serve.lua", { args = { "0" }, seconds = 100 })
    local url = app:expect("(http://%S+)/\n")
    local _, accepted = curl("-d", "name=export&owner=me&total=2", url .. "/jobs")
    assert.matches("DONE", start_curl(url .. accepted.statusUrl .. "/events"):wait().stdout)
    app:signal("INT")
    support.eventually(function()
      return curl(url .. "/health") == 503
    end)
    app:signal("INT")
    assert.equal(0, app:wait().status, app:stderr())
  end)
end)
