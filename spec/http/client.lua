-- A small HTTP client for a server on loopback. It sends exactly what it is told to.
local http = require "sched.http"
local json = require "dkjson"
local openapi = require "spec.http.openapi"
local socket = require "socket"
local support = require "spec.support"

local Client = {}
Client.__index = Client

local client = { escape = require("socket.url").escape }

-- Serves `s` on a free port until the spec ends. Gives a client of it, and the server.
function client.serve(s, options)
  options = options or {}
  options.port = 0
  local server = assert(http.serve(s, options))
  support.defer(function()
    server:close()
  end)
  return client.new(server.port), server
end

function client.new(port)
  return setmetatable({ port = port, url = "http://127.0.0.1:" .. port }, Client)
end

function Client:connect()
  local link = assert(socket.connect("127.0.0.1", self.port))
  link:settimeout(support.PATIENCE)
  support.defer(function()
    link:close()
  end)
  return link
end

-- Options: `headers` (false leaves one out), `body`, and `json` or `form` for a body of that type.
function Client:text(method, target, options)
  options = options or {}
  local body = options.body or options.form or options.json
  body = type(body) == "table" and json.encode(body) or body
  local headers = {
    Host = "127.0.0.1:" .. self.port,
    ["Content-Length"] = body and #body,
    ["Content-Type"] = options.json and "application/json"
      or options.form and "application/x-www-form-urlencoded",
  }
  for name, value in pairs(options.headers or {}) do
    headers[name] = value
  end
  local lines = { ("%s %s HTTP/1.1"):format(method, target) }
  for name, value in pairs(headers) do
    lines[#lines + 1] = value and name .. ": " .. value or nil
  end
  return table.concat(lines, "\r\n") .. "\r\n\r\n" .. (body or "")
end

-- The first line and the headers, by lower-case name, of a request or a reply.
function client.read_head(link)
  local first, headers = assert(link:receive()), {}
  while true do
    local name, value = assert(link:receive()):match("^([^:]+): *(.*)$")
    if not name then
      return first, headers
    end
    name = name:lower()
    headers[name] = headers[name] and headers[name] .. ", " .. value or value
  end
end

-- Gives { status, headers, body, json }. The body of an event stream is left to be read.
function client.read_reply(link, method)
  local first, headers = client.read_head(link)
  local length = method ~= "HEAD" and tonumber(headers["content-length"]) or 0
  local body = length > 0 and assert(link:receive(length)) or ""
  return {
    status = tonumber(first:match("^HTTP/1.%d (%d+)")),
    headers = headers,
    body = body,
    json = headers["content-type"] == "application/json" and json.decode(body) or nil,
  }
end

function Client:request(method, target, options)
  local link = self:connect()
  assert(link:send(self:text(method, target, options)))
  local reply = client.read_reply(link, method)
  link:close()
  openapi.check(method, target, reply)
  return reply
end

function Client:get(target, options)
  return self:request("GET", target, options)
end

function Client:post(target, options)
  return self:request("POST", target, options)
end

-- The JSON of a reply that must have this status.
function client.expect(status, reply)
  if reply.status ~= status then
    error(("expected %d, got %d: %s"):format(status, reply.status, reply.body), 2)
  end
  return reply.json
end

function Client:read(target)
  return client.expect(200, self:get(target))
end

-- The id of a job that must be accepted.
function Client:submit(query, options)
  return client.expect(202, self:post("/jobs?" .. (query or ""), options)).id
end

local Stream = {}
Stream.__index = Stream

function Client:stream(target)
  local link = self:connect()
  assert(link:send(self:text("GET", target)))
  local reply = client.read_reply(link)
  client.expect(200, reply)
  openapi.check("GET", target, reply)
  return setmetatable({ link = link, headers = reply.headers, unread = "" }, Stream)
end

-- The text of the next event or comment; nil if the stream has ended as it should.
function Stream:block()
  local last = self.unread:find("\n\n", 1, true)
  while not last do
    local size = assert(tonumber(assert(self.link:receive()), 16))
    self.unread = self.unread .. assert(self.link:receive(size + 2)):sub(1, size)
    if size == 0 then
      assert(self.unread == "", "the stream ended inside an event")
      return nil
    end
    last = self.unread:find("\n\n", 1, true)
  end
  local block = self.unread:sub(1, last - 1)
  self.unread = self.unread:sub(last + 2)
  return block
end

-- The next job, or nil at the end.
function Stream:next()
  local deadline, block = socket.gettime() + support.PATIENCE
  repeat
    assert(socket.gettime() < deadline, "only heartbeats came")
    block = self:block()
  until not (block and block:find("^:"))
  if block then
    local data = assert(block:match("^data: ([^\r\n]*)$"), block)
    openapi.check_json(data, openapi.document.components.schemas.Job)
    return (json.decode(data))
  end
end

-- The first job from here on whose `key` is `value`.
function Stream:await(key, value)
  for job in self.next, self do
    if job[key] == value then
      return job
    end
  end
  error(("the stream ended before %s was %s"):format(key, value), 2)
end

-- Reads to the end, and gives the last job.
function Stream:last()
  local last
  for job in self.next, self do
    last = job
  end
  return last
end

return client
