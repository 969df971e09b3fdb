local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local export = require("spec.http.bodies").export
local json = require "dkjson"
local socket = require "socket"
local support = require "spec.support"

local expect = client.expect

after_each(support.clean_up)

describe("a job over HTTP", function()
  local s, clock, api

  before_each(function()
    s, clock = support.virtual { queue = 2, concurrency = 1 }
    s:define("export", export)
    api = client.serve(s, { jobs = { export = { total = "integer" } } })
  end)

  it("is accepted, shows its progress and gives its result", function()
    local reply = api:post("/jobs?name=export&owner=kim&total=3")
    local accepted = expect(202, reply)
    assert.equal("/jobs/" .. accepted.id, accepted.statusUrl)
    assert.equal(accepted.statusUrl, reply.headers.location)

    clock:advance(2)
    assert.same({
      id = accepted.id,
      name = "export",
      owner = "kim",
      status = "RUNNING",
      processed = 2,
      total = 3,
      message = "row 2",
      attempt = 1,
      cancelling = false,
      durable = false,
      submitted = support.START,
      due = support.START,
      started = support.START,
    }, api:read(accepted.statusUrl))
    assert.matches("is RUNNING", expect(409, api:get(accepted.statusUrl .. "/result")).error)

    clock:advance(1)
    assert.equal(support.START + 3, api:read(accepted.statusUrl).finished)
    local download = api:get(accepted.statusUrl .. "/result")
    assert.equal("row\n1\n2\n3\n", download.body)
    assert.equal(
      ('attachment; filename="export-%s"'):format(accepted.id),
      download.headers["content-disposition"]
    )
  end)

  it("is refused for an owner who has one, and when the queue is full", function()
    local id = api:submit("owner=kim&total=9")
    clock:advance(0)
    local duplicate = expect(409, api:post("/jobs?owner=kim&total=1"))
    assert.equal("duplicate", duplicate.code)
    assert.matches(id, duplicate.error)
    api:submit("total=1")
    api:submit("total=1")
    local full = api:post("/jobs?total=1")
    assert.equal("queue_full", expect(503, full).code)
    assert.equal("1", full.headers["retry-after"])
  end)

  it("can be cancelled and retried", function()
    local running, queued = api:submit("total=2"), api:submit("total=1")
    clock:advance(1)
    local cancelled = expect(200, api:post("/jobs/" .. queued .. "/cancel"))
    assert.same({ "CANCELLED", 0 }, { cancelled.status, cancelled.processed })
    assert.equal("conflict", expect(409, api:post("/jobs/" .. running .. "/retry")).code)
    assert.equal("QUEUED", expect(200, api:post("/jobs/" .. queued .. "/retry")).status)
    expect(200, api:post("/jobs/" .. running .. "/cancel"))
    clock:advance(1)
    assert.same({ "cancelled", "done" }, { s:job(running):status(), s:job(queued):status() })
  end)

  it("shows why it failed", function()
    local job = s:submit(bodies.fail)
    clock:advance(0)
    local shown = api:read("/jobs/" .. job.id)
    assert.same({ "FAILED", "error" }, { shown.status, shown.reason })
    assert.matches("boom", shown.error)
    assert.matches("bodies.lua:%d+: in ", shown.traceback)
    assert.matches("is FAILED", expect(409, api:get("/jobs/" .. job.id .. "/result")).error)
  end)

  it("is listed, newest first, by name, owner and status", function()
    local first = api:submit("owner=kim&total=1")
    clock:advance(1)
    local second = api:submit("owner=lee&total=5")
    clock:advance(1)
    for query, ids in pairs {
      [""] = { second, first },
      ["limit=1"] = { second },
      ["owner=kim"] = { first },
      ["status=RUNNING"] = { second },
      ["status=done&name=export&owner="] = { first },
      ["name=other"] = {},
    } do
      assert.same(ids, support.pluck(api:read("/jobs?" .. query), "id"), query)
    end
    assert.matches("'status'.*RUNNING", expect(400, api:get("/jobs?status=busy")).error)
    assert.matches("'limit'.*1 to 1000", expect(400, api:get("/jobs?limit=0")).error)
    assert.matches("'ownr'.*'owner'", expect(400, api:get("/jobs?ownr=kim")).error)
  end)

  it("is not found by an id that is not its own", function()
    for _, id in ipairs { "1", ("0"):rep(32), ("f"):rep(500), "%ff" } do
      for _, route in ipairs { "", "/events", "/result" } do
        expect(404, api:get("/jobs/" .. id .. route))
      end
      expect(404, api:post("/jobs/" .. id .. "/cancel"))
      expect(404, api:post("/jobs/" .. id .. "/retry"))
    end
    expect(400, api:get("/jobs/" .. api:submit("total=1") .. "%00"))
  end)

  it("has an id that says nothing about the one before", function()
    local previous
    for _ = 1, 20 do
      local id, differences = api:submit("total=0"), 0
      clock:advance(0)
      for i = 1, #id do
        differences = differences + (previous and id:byte(i) == previous:byte(i) and 0 or 1)
      end
      assert(differences >= 16, ("%s came after %s"):format(id, previous))
      previous = id
    end
  end)
end)

describe("a job's result", function()
  local function download(body, name)
    local s, clock = support.virtual()
    local job = s:submit(body, nil, { name = name })
    clock:advance(0)
    return client.serve(s):get("/jobs/" .. job.id .. "/result"), job.id
  end

  it("keeps every byte of a string", function()
    local reply = download(function()
      return ("\0\255<html>\r\n"):rep(200000)
    end)
    assert.equal("application/octet-stream", reply.headers["content-type"])
    assert.is_true(reply.body == ("\0\255<html>\r\n"):rep(200000))
  end)

  it("is JSON otherwise, with exact numbers", function()
    local reply = download(function()
      return { math.maxinteger, 0.1 + 0.2 }
    end)
    assert.equal("[9223372036854775807,0.30000000000000004]", reply.body)
    assert.matches('%.json"$', reply.headers["content-disposition"])
    assert.equal("null", download(bodies.nothing).body)
    reply = download(function()
      return "a", nil, 3
    end)
    assert.equal('["a",null,3]', reply.body)
  end)

  it("is refused by path if JSON cannot hold it", function()
    local reply = download(function()
      return { handler = print }
    end)
    assert.matches("result.handler", expect(406, reply).error)
  end)

  it("has a file name that the job's name cannot break", function()
    local reply, id = download(bodies.nothing, '../a"\r\nX-Evil: é')
    assert.equal(
      ('attachment; filename="___a___X-Evil____-%s.json"'):format(id),
      reply.headers["content-disposition"]
    )
  end)
end)

describe("the parameters of a job", function()
  local s, api

  before_each(function()
    s = support.scheduler()
    s:define("echo", bodies.echo)
    s:define("ping", bodies.echo)
    s:define("secret", bodies.echo)
    local types = { n = "integer", x = "number?", text = "string?", on = "boolean?", t = "table?" }
    api = client.serve(s, { jobs = { echo = types, ping = {} } })
  end)

  local function input(query, options)
    return select(2, assert(s:job(api:submit(query, options)):wait()))
  end

  local function refusal(query, options)
    return expect(400, api:post("/jobs?" .. query, options)).error
  end

  local function multipart(...)
    local body = ""
    for _, field in ipairs { ... } do
      local part = '--cut\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
      body = body .. part:format(field:match("^(.-)=(.*)$"))
    end
    local headers = { ["Content-Type"] = "multipart/form-data; boundary=cut" }
    return { body = body .. "--cut--\r\n", headers = headers }
  end

  it("are listed", function()
    local definitions = api:read("/definitions")
    assert.same({ "echo", "ping" }, support.pluck(definitions, "name"))
    assert.same({ name = "n", type = "integer", required = true }, definitions[1].parameters[1])
    assert.same({ name = "on", type = "boolean", required = false }, definitions[1].parameters[2])
  end)

  it("are the same from a query, a form and JSON", function()
    local wanted = { n = 20, x = 0.5, text = "a b&é+", on = true, t = { 1, { k = "v" } } }
    local pairs = "name=echo&n=20&x=0.5&text=a+b%26%C3%A9%2B&on=true&t="
      .. client.escape '[1,{"k":"v"}]'
    local document = json.encode { name = "echo", input = wanted }
    assert.same(wanted, input(pairs))
    assert.same(wanted, input("", { form = pairs }))
    assert.same(wanted, input("", { form = pairs .. "\r\n" }))
    assert.same(wanted, input("", { json = document }))
    assert.same(wanted, input("", { json = "\u{FEFF}" .. document .. "\r\n" }))
    assert.same(wanted, input("", { form = document }))
    assert.same(wanted, input("name=echo", { json = { input = wanted } }))
    assert.same(
      wanted,
      input("", multipart("name=echo", "n=20", "x=.5", "text=a b&é+", "on=on", 't=[1,{"k":"v"}]'))
    )
    local long = ("long text "):rep(20000)
    assert.is_true(long == input("name=echo", multipart("x=", "text=" .. long, "n=1")).text)
  end)

  it("may be written as people write them", function()
    assert.same({ n = 7, on = false }, input("name=echo&n=+007+&on=No&x=&text=&owner="))
    assert.same({ n = -1, x = 1500 }, input("name=echo&n=-1&x=1.5e3"))
    assert.equal(math.maxinteger, input("name=echo&n=9223372036854775807").n)
    assert.equal("integer", math.type(input("name=echo", { json = '{"input":{"n":20.0}}' }).n))
    assert.same({ n = 1 }, input("name=echo", { json = '{"owner":null,"input":{"n":1,"x":null}}' }))
    assert.same({}, input("", { json = '{"name":"ping","input":[]}' }))
  end)

  it("are refused by name", function()
    for query, message in pairs {
      [""] = "'n' is missing",
      ["n="] = "'n' is missing",
      ["n=ten"] = "'n' must be an integer, not \"ten\"",
      ["n=1.5"] = "'n' must be an integer, not 1.5",
      ["n=1,000"] = "'n' must be an integer",
      ["n=0x10"] = "'n' must be an integer",
      ["n=9223372036854775808"] = "'n' must be an integer",
      ["n=1&n=2"] = "'n' is given twice",
      ["n=1&x=nan"] = "'x' must be a number",
      ["n=1&x=1e999"] = "'x' must be a number",
      ["n=1&on=maybe"] = "'on' must be true or false",
      ["n=1&t=5"] = "'t' must be a JSON object or array",
      ["n=1&t=%7B"] = "'t' is not valid JSON",
      ["n=1&text=%FF"] = "'text' must be UTF-8",
      ["n=1&owner=a%00b"] = "'owner' must be UTF-8 text with no NUL",
      ["n=1&owner=" .. ("k"):rep(256)] = "'owner' is longer than 255 bytes",
      ["n=1&txet=a"] = "unknown parameter 'txet'; did you mean 'text'?",
    } do
      assert.matches(message, refusal("name=echo&" .. query), 1, true)
    end
    for document, message in pairs {
      ['{"input":{"n":"1"}}'] = "'n' must be an integer, not \"1\"",
      ['{"input":{"n":1,"text":5}}'] = "'text' must be a string, not 5",
      ['{"input":{"n":1,"owner":"kim"}}'] = "unknown parameter 'owner'",
      ['{"input":{"n":1,"n":2}}'] = "duplicate object key",
      ['{"input":{"n":1},"owner":7}'] = "'owner' must be a string",
      ['{"input":7}'] = "'input' must be an object",
      ['{"total":1}'] = "unknown parameter 'total'; expected name, owner, input",
      ['{"name":"echo"}'] = "'name' is given twice",
      ['{"owner":"\\u0000"}'] = "holds a NUL",
      ['{\n"input":}'] = "at line 2",
      ["[1]"] = "must be a JSON object",
    } do
      assert.matches(message, refusal("name=echo", { json = document }), 1, true)
    end
    assert.matches("not valid JSON", refusal("name=echo", { form = '// note\n{"input":{"n":1}}' }))
    assert.matches("'n' is given twice", refusal("name=echo", multipart("n=1", "n=2")))
    local cut = multipart("n=1", "text=abc")
    cut.body = cut.body:sub(1, -14)
    assert.matches("not a whole multipart form", refusal("name=echo", cut))
    local xml = { body = "<n>1</n>", headers = { ["Content-Type"] = "text/xml" } }
    assert.matches("text/xml", expect(415, api:post("/jobs?name=echo", xml)).error)
    assert.same({}, s:jobs())
  end)

  it("cannot name a job that is not listed, or carry code", function()
    assert.matches("'name' must be a job that", refusal("name=secret"))
    assert.matches("'name' is missing", refusal("n=1"))
    assert.matches("'body'", refusal("name=ping&body=return+1"))
    assert.matches("lists no jobs", expect(400, client.serve(s):post("/jobs?name=echo")).error)
    assert.equal("return 1", input("name=echo&n=1&text=return+1").text)
  end)

  it("stay text when they are shown", function()
    local owner = '"}\r\n\r\ndata: <b>é'
    assert.equal(
      owner,
      api:read("/jobs/" .. api:submit("name=ping&owner=" .. client.escape(owner))).owner
    )
    local job = s:submit("ping", nil, { owner = "caf\xE9" })
    assert.equal("caf\u{FFFD}", api:read("/jobs/" .. job.id).owner)
  end)

  it("are taken while the main state is outside the scheduler", function()
    local url, deadline = "/jobs/" .. api:submit("name=ping"), os.time() + support.PATIENCE
    while api:read(url).status ~= "DONE" do
      assert(os.time() < deadline, "the job never ran")
      socket.sleep(0.005)
    end
  end)
end)
