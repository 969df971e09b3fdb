local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local files = require "spec.support.files"
local http = require "sched.http"
local openapi = require "spec.http.openapi"
local process = require "spec.support.process"
local socket = require "socket"
local support = require "spec.support"

local expect = client.expect

after_each(support.clean_up)

local function is_listening(port)
  local link = socket.connect("127.0.0.1", port)
  return link ~= nil and link:close() == 1
end

describe("http.serve", function()
  it("raises at the caller's line, naming the cause", function()
    local s = support.virtual()
    s:define("export", bodies.nothing)
    for message, options in pairs {
      ["option 'port' is missing"] = {},
      ["option 'port' must be an integer from 0 to 65535, not 70000"] = { port = 70000 },
      ["unknown option 'tokn'; did you mean 'token'?"] = { port = 0, tokn = "x" },
      ["option 'token' must be printable"] = { port = 0, token = "" },
      ["option 'heartbeat' must be a duration"] = { port = 0, heartbeat = 0 },
      ["option 'idle_timeout': "] = { port = 0, idle_timeout = "soon" },
      ["with no scheme, port or *"] = { port = 0, allowed_hosts = { "jobs.example:443" } },
      ["option 'jobs' must be a table such as"] = { port = 0, jobs = { "export" } },
      ["lists 'exprot', which s:define has not named"] = { port = 0, jobs = { exprot = {} } },
      ["no parameter may be called 'owner'"] = {
        port = 0,
        jobs = { export = { owner = "string" } },
      },
      ["jobs.export.n has the unknown type 'interger'; did you mean 'integer'?"] = {
        port = 0,
        jobs = { export = { n = "interger?" } },
      },
    } do
      local _, why = pcall(function()
        http.serve(s, options)
      end)
      assert.matches("^spec/http/server_spec.lua:%d+: ", why)
      assert.matches(message, why, 1, true)
    end
    assert.error_matches(function()
      http.serve { port = 0 }
    end, "the first argument must be a scheduler")
  end)

  it("refuses a port that is taken, and a scheduler that has shut down", function()
    local s = support.virtual()
    local api = client.serve(s)
    local server, why, code = http.serve(s, { port = api.port })
    assert.same({ nil, "system" }, { server, code })
    assert.matches("cannot listen on 127.0.0.1 port " .. api.port, why)
    s:shutdown()
    assert.equal("stopped", support.refusal(http.serve(s, { port = 0 })))
  end)

  it("serves until it is closed, whatever becomes of its handle", function()
    local s = support.virtual()
    local dropped, closed = http.serve(s, { port = 0 }).port
    do
      local server <close> = http.serve(s, { port = 0 })
      closed = server.port
      server:close()
    end
    collectgarbage()
    assert.same({ true, false }, { is_listening(dropped), is_listening(closed) })
    s:shutdown()
    assert.is_false(is_listening(dropped))
  end)

  it("keeps s:run() going when there is no work, until it is closed", function()
    local child = process.start_lua [[
      local s = require("sched").new()
      local server
      s:define("close", function() server:close() end, { main = true })
      server = require("sched.http").serve(s, { port = 0, jobs = { close = {} } })
      print(server.port)
      s:run()
    ]]
    local api = client.new(child:expect("^(%d+)\n"))
    socket.sleep(0.1)
    api:submit()
    assert.equal(0, child:wait().status, child:stderr())
  end)

  it("answers requests that come together on one connection, in order", function()
    local api = client.serve((support.virtual()))
    local link = api:connect()
    link:send(
      api:text("GET", "/jobs")
        .. api:text("POST", "/nope", { form = "a=1" })
        .. api:text("HEAD", "/")
        .. api:text("GET", "/health/")
    )
    assert.same({}, expect(200, client.read_reply(link)))
    expect(404, client.read_reply(link))
    expect(200, client.read_reply(link, "HEAD"))
    assert.same({ status = "UP" }, expect(200, client.read_reply(link)))
  end)

  it("closes while requests are in flight", function()
    local s = support.virtual()
    for _ = 1, 10 do
      local api, server = client.serve(s)
      local links = {}
      for i = 1, 20 do
        links[i] = api:connect()
        links[i]:send(api:text("GET", "/history"):rep(5))
      end
      expect(200, client.read_reply(links[1]))
      server:close()
      for _, link in ipairs(links) do
        assert.not_equal("timeout", select(2, link:receive("*a")))
      end
    end
  end)

  for name, ending in pairs {
    ["the end of the script"] = "",
    ["an error"] = "error('the end')",
    ["os.exit"] = "os.exit(0)",
    ["os.exit that closes the state"] = "os.exit(0, true)",
  } do
    it("lets the process end with streams open, at " .. name, function()
      local result = process.run_lua([[
        local s = require("sched").new()
        local server = require("sched.http").serve(s, { port = 0 })
        local job = s:submit(function() end, nil, { delay = "1h" })
        links = {}
        for i = 1, 20 do
          links[i] = assert(require("socket").connect("127.0.0.1", server.port))
          links[i]:send(("GET /jobs/%s/events HTTP/1.1\r\nHost: localhost\r\n\r\n"):format(job.id))
          assert(links[i]:receive() == "HTTP/1.1 200 OK")
        end
        print "open"
      ]] .. ending)
      assert.same(
        { "open\n", name == "an error" and 1 or 0 },
        { result.stdout, result.status },
        result.stderr
      )
    end)
  end
end)

describe("/health", function()
  it("is degraded while a worker is stuck", function()
    local s = support.scheduler { on_stuck = bodies.nothing }
    local api, gate, open = client.serve(s), support.gate()
    -- A job that times out before it has reached the C call is not stuck, so another follows it.
    local job
    support.eventually(function()
      if not job or job:status() == "failed" then
        job = s:submit(bodies.wait_at, gate, { timeout = 0.1, on_error = bodies.nothing })
      end
      return s:stats().stuck == 1
    end)
    assert.equal("DEGRADED", api:read("/health").status)
    open()
    support.eventually(function()
      return api:read("/health").status == "UP"
    end)
  end)

  it("is a 503 during shutdown, when jobs are refused but can be read", function()
    local s = support.scheduler()
    s:define("ping", bodies.nothing)
    local api, gate, open = client.serve(s, { jobs = { ping = {} } }), support.gate()
    local job = s:submit(bodies.wait_at, gate)
    support.await_status(job, "running")
    s:submit(function()
      s:shutdown()
    end)
    support.eventually(function()
      return api:read("/stats").stopping
    end)
    assert.equal("STOPPING", expect(503, api:get("/health")).status)
    assert.equal("stopped", expect(503, api:post("/jobs")).code)
    assert.equal("RUNNING", api:read("/jobs/" .. job.id).status)
    open()
  end)
end)

describe("the OpenAPI file", function()
  it("has the routes and the query parameters that the server has", function()
    local routes, described = require("sched.http.core").routes(), {}
    for path, operations in pairs(openapi.document.paths) do
      for method, operation in pairs(operations) do
        if method ~= "parameters" then
          local route, names = method:upper() .. " " .. path, {}
          for i, parameter in ipairs(operation.parameters or {}) do
            names[i] = openapi.resolve(parameter).name
          end
          described[route] = routes[route] ~= false and names
        end
      end
    end
    assert.same(routes, described)
  end)

  it("is served, as is each file of the dashboard", function()
    local api = client.serve((support.virtual()))
    local folder = "lua/sched/http/"
    assert.equal(files.read(folder .. "openapi.yaml"), api:get("/openapi.yaml").body)
    for _, name in ipairs(files.list(folder .. "dashboard")) do
      local path = name == "index.html" and "/" or "/dashboard/" .. name
      assert.equal(files.read(folder .. "dashboard/" .. name), api:get(path).body)
    end
  end)
end)
