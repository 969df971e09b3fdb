local client = require "spec.http.client"
local files = require "spec.support.files"
local http = require "sched.http"
local json = require "dkjson"
local process = require "spec.support.process"
local socket = require "socket"
local support = require "spec.support"

local Receiver = {}
Receiver.__index = Receiver

local function receiver()
  local listener = assert(socket.bind("127.0.0.1", 0))
  listener:settimeout(support.PATIENCE)
  support.defer(function()
    listener:close()
  end)
  local url = ("http://127.0.0.1:%d/hooks/s3cret"):format(select(2, listener:getsockname()))
  return setmetatable({ listener = listener, url = url }, Receiver)
end

-- Takes one post, and answers it with `status` unless that is nil.
function Receiver:take(status, header)
  local link = assert(self.listener:accept())
  link:settimeout(support.PATIENCE)
  local line, headers = client.read_head(link)
  local body = assert(link:receive(tonumber(headers["content-length"])))
  local post = { line = line, headers = headers, body = body, at = socket.gettime(), link = link }
  post.message = json.decode(body)
  if status then
    local reply = "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: 2\r\n%s\r\nok"
    link:send(reply:format(status, header and header .. "\r\n" or ""))
    link:close()
  end
  return post
end

-- Runs a script that has `post(name)`, which sends an event of that name.
local function start(to, options, script)
  local prelude = [[
    local hook = require("sched.http").webhook(%q, %s)
    local function post(name) hook { type = "slow", kind = "job", name = name } end
  ]]
  return process.start_lua(prelude:format(to.url, options) .. script, { env = { no_proxy = "*" } })
end

describe("a webhook", function()
  after_each(support.clean_up)

  it("posts a failure as text, even as the process ends", function()
    local to = receiver()
    local child = start(
      to,
      "nil",
      [[
      local s = require("sched").new { name = "billing", on_give_up = hook }
      s:submit(function() error("<!channel> *a* & <http://x|y> \xFF\0.", 0) end, nil,
        { name = "<@U1>", owner = "kim" }):wait()
      os.exit(3)
    ]]
    )
    local post = to:take(200)
    assert.equal("POST /hooks/s3cret HTTP/1.1", post.line)
    assert.equal("application/json", post.headers["content-type"])
    local text = post.message.text
    assert.matches(
      "^%[billing%] Job &lt;@U1&gt; failed and will not be tried again %(id %w+, owner kim",
      text
    )
    assert.matches("\n&lt;!channel&gt; *a* &amp; &lt;http://x|y&gt; \u{FFFD}", text, 1, true)
    assert.matches("script.lua:%d+", text)
    assert.not_matches("[<>]", text)
    assert.is_false(post.message.mrkdwn)
    assert.same({ 3, "" }, { child:wait().status, child:stderr() })
  end)

  it("cuts a long message between characters", function()
    local to = receiver()
    start(to, "nil", 'hook { type = "error", name = "x", message = "a" .. ("€"):rep(30000) }')
    local text = to:take(200).message.text
    assert.matches("€…$", text)
    assert(#text < 4000)
  end)

  it("retries in order, no sooner than Retry-After says", function()
    local to = receiver()
    local child = start(to, "{ retry_delay = 0.05 }", 'post "first"; post "second"')
    local posts = { to:take(500), to:take(503), to:take(429, "Retry-After: 1"), to:take(204) }
    for i, least in ipairs { 0.05, 0.1, 1 } do
      assert.equal("Job first is slow", posts[i + 1].message.text)
      assert(posts[i + 1].at - posts[i].at >= least, "retry " .. i .. " came early")
    end
    assert.equal("Job second is slow", to:take(200).message.text)
    assert.same({ 0, "" }, { child:wait().status, child:stderr() })
  end)

  it("takes Retry-After as a date, and for later messages too", function()
    local to = receiver()
    start(to, "{ retries = 0 }", 'post "first"; post "second"')
    local first = to:take()
    local allowed = os.time() + 2
    first.link:send(os.date("!HTTP/1.1 429 X\r\nRetry-After: %a, %d %b %Y %T GMT\r\n\r\n", allowed))
    first.link:close()
    local second = to:take(200)
    assert.equal("Job second is slow", second.message.text)
    assert(second.at >= allowed - 0.05)
  end)

  it("gives up after its retries, and at once on a refusal or a redirect", function()
    local to, elsewhere = receiver(), receiver()
    local child = start(to, "{ retries = 1, retry_delay = 0.001 }", 'post "a"; post "b"; post "c"')
    to:take(500)
    to:take(502)
    assert.matches("Job b", to:take(404).message.text)
    assert.matches("Job c", to:take(307, "Location: " .. elsewhere.url).message.text)
    local stderr = child:wait().stderr
    assert.matches("webhook 127.0.0.1: gave up after attempt 2: status 502", stderr)
    assert.matches("attempt 1: status 404.*attempt 1: status 307", stderr)
    assert.not_matches("s3cret", stderr)
  end)

  it("times out", function()
    local child =
      start(receiver(), "{ timeout = 0.05, retries = 1, retry_delay = 0.01 }", 'post "a"')
    assert.matches("gave up after attempt 2: Timeout", child:wait().stderr)
  end)

  it("that gets no answer holds up neither its caller nor another URL", function()
    local silent, prompt = receiver(), receiver()
    local other = ('require("sched.http").webhook(%q) { type = "slow", name = "b" }'):format(
      prompt.url
    )
    local child = start(silent, "{ timeout = 60 }", 'post "a"; ' .. other)
    local unanswered = silent:take()
    assert.matches("Job b", prompt:take(200).message.text)
    unanswered.link:send("HTTP/1.1 204 X\r\n\r\n")
    assert.equal("", child:wait().stderr)
  end)

  it("keeps 1,000 messages, and reports those that it could not send", function()
    local to = receiver()
    local child = start(to, "nil", 'for i = 1, 1200 do post(i) end; print "posted"')
    child:expect("posted")
    to:take(429, "Retry-After: 600")
    assert.matches("1000 messages are waiting.*messages not sent: 1200", child:wait().stderr)
  end)

  it("posts from a forked child, but not its parent's messages #no_tsan #no_asan", function()
    local to = receiver()
    local script = 'post "parent"; if not require "spec.fork"() then post "child" end'
    local child = start(to, "nil", script)
    local texts = { to:take(200).message.text, to:take(200).message.text }
    table.sort(texts)
    assert.matches("child.*parent", table.concat(texts))
    assert.same({ 0, "" }, { child:wait().status, child:stderr() })
  end)

  it("refuses what is not an HTTP URL, without showing it", function()
    local path = files.folder() .. "/s3cret"
    for _, url in ipairs { "file://" .. path, "127.0.0.1/s3cret", "http://", "" } do
      local _, why = pcall(function()
        http.webhook(url)
      end)
      assert.matches("^spec/http/webhook_spec.lua:%d+: .*whole http:// or https:// URL$", why)
    end
    assert.error_matches(function()
      http.webhook(os.getenv("SCHED_NOT_SET"))
    end, "URL must be a string, not nil")
    assert.error_matches(function()
      http.webhook(receiver().url, { retry = 1 })
    end, "unknown option 'retry'")
  end)
end)
