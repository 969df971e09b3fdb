-- Drives the dashboard in headless Chromium. Each spec sets up a scheduler on the virtual clock and
-- plays one scene of browser.cjs. Screenshots are left in build/screenshots.
local bodies = require "spec.support.bodies"
local client = require "spec.http.client"
local export = require("spec.http.bodies").export
local process = require "spec.support.process"
local socket = require "socket"
local support = require "spec.support"

local MARKUP = '<img src=x onerror="document.title=1">&amp;/é'

-- A scene prints "do NAME" to have `cues[NAME]` called here.
local function play(scene, api, cues)
  local child = process.start(
    { "node", "spec/http/browser.cjs", scene, api.url },
    { seconds = 100 }
  )
  local position = 1
  while not child:stdout():find("^end\n", position) and socket.gettime() < child.deadline do
    local cue, after = child:stdout():match("^do (%S+)\n()", position)
    if cue then
      position = after
      cues[cue]()
    elseif child:stderr() ~= "" then
      break
    end
    socket.sleep(0.01)
  end
  assert(child:wait().status == 0, child:stderr())
end

describe("the dashboard #browser", function()
  local s, clock

  before_each(function()
    s, clock = support.virtual { name = "shop", on_error = bodies.nothing }
    s:define("export", export)
    s:rate(10, bodies.nap, { name = "poll", input = 0.25 })
  end)
  after_each(support.clean_up)

  it("shows what is healthy, in light and dark and at phone width", function()
    s:rate(20, bodies.fail, { name = "sync" })
    s:rate(20, function(run)
      assert(run.due ~= support.START + 20)
    end, { name = "mail" })
    s:cron("30 2 * * *", bodies.nothing, { name = "nightly" })
    s:delay(30, bodies.nothing, { name = "long-" .. ("name"):rep(30) }):pause()
    s:submit("export", { total = 100 }, { owner = "kim" })
    s:submit(bodies.fail, nil, { name = "invoice" })
    clock:advance(45)
    play("glance", client.serve(s), {
      submit = function()
        s:submit("export", { total = 1 }, { delay = "1h" })
      end,
    })
  end)

  it("has buttons that work, by keyboard too", function()
    s:rate("1h", bodies.fail, { name = "sync" })
    clock:advance(1)
    play("buttons", client.serve(s, { jobs = { export = { total = "integer" } } }), {
      tick = function()
        clock:advance(1)
      end,
    })
    local job = s:jobs()[1]:info()
    assert.same({ "kim", "done", 2 }, { job.owner, job.status, job.total })
    assert.same({ ok = 2 }, support.counts(s:task("poll")))
    assert.same({ failed = 2 }, support.counts(s:task("sync")))
  end)

  it("keeps markup as text, obeys no other origin, and works with a token or a proxy", function()
    local task = s:rate(10, function(run)
      error(run.name, 0)
    end, { name = MARKUP })
    s:define(MARKUP, function(run)
      run:progress(1, 2, run.name)
      bodies.nap(run, 100)
    end)
    s:submit(MARKUP, nil, { owner = MARKUP })
    clock:advance(1)
    local api, server =
      client.serve(s, { token = "s3cret", jobs = { [MARKUP] = { [MARKUP] = "string" } } })
    play("guarded", api, {
      close = function()
        server:close()
      end,
    })
    assert.is_true(task:info().paused)
    assert.equal(2, #s:jobs())
  end)
end)
