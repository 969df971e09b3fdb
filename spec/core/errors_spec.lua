local bodies = require "spec.support.bodies"
local process = require "spec.support.process"
local sched = require "sched"
local support = require "spec.support"

local START, counts = support.START, support.counts

-- The stderr of a script that has `s`, a scheduler on the virtual `clock`.
local function stderr_of(options, source)
  local prelude = [[
    local sched = require "sched"
    local clock, options = sched.virtual_clock(%d), %s
    options.clock = clock
    local s = sched.new(options)
  ]]
  return (select(2, process.output(prelude:format(START, options) .. source)))
end

local function occurrences(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

describe("a body that raises", function()
  local s, clock, errors
  before_each(function()
    local record
    errors, record = support.recorder()
    s, clock = support.virtual { on_error = record }
  end)
  after_each(support.clean_up)

  it("fails that run only, and the handler has the traceback", function()
    local function deep_inside()
      error("boom")
    end
    local task = s:rate("100ms", function(run)
      if math.abs(run.due - START - 0.2) < 0.01 then
        deep_inside()
      end
    end)
    clock:advance(0.95)
    assert.same({ ok = 9, failed = 1 }, counts(task))
    assert.same({ "error" }, support.pluck(errors, "reason"))
    assert.matches("errors_spec.lua:%d+: boom$", errors[1].error)
    assert.equal(errors[1].error, errors[1].message)
    assert.matches("deep_inside", errors[1].traceback)
  end)

  local function raise(value)
    return function()
      error(value)
    end
  end

  for what, case in pairs {
    ["a table"] = { raise { code = 1 }, error = { code = 1 }, message = "table" },
    ["a number"] = { raise(42), error = 42, message = "42" },
    ["nil"] = { raise(nil), message = "nil" },
    ["false"] = { raise(false), error = false, message = "false" },
    ["an object with __tostring"] = {
      function()
        error(setmetatable({ text = "no route" }, {
          __tostring = function(self)
            return self.text
          end,
        }))
      end,
      error = { text = "no route" },
      message = "no route",
    },
    ["an object whose __tostring raises"] = {
      function()
        error(setmetatable({}, { __tostring = error }))
      end,
      error = {},
      message = ".",
    },
    ["a value that cannot be copied"] = {
      function()
        error(io.tmpfile())
      end,
      message = "file",
    },
    ["a stack overflow"] = {
      function()
        local function down()
          return 1 + down()
        end
        return down()
      end,
      message = "stack overflow",
    },
    ["an overflow of the C stack"] = {
      function()
        local function down()
          return (("x"):gsub(".", down))
        end
        return down()
      end,
      message = "overflow",
    },
    ["an error in clean-up"] = {
      function()
        local _ <close> = bodies.closer(bodies.fail)
        error("first")
      end,
      message = "boom",
    },
    ["a yield of its own"] = {
      function()
        coroutine.yield()
      end,
      message = "yield",
    },
    ["a call of os.exit"] = {
      function()
        os.exit(3)
      end,
      message = "os.exit",
    },
  } do
    it(("is reported for %s, and runs again with its guard free"):format(what), function()
      local task = s:rate("1s", case[1], { guard = "db", overlap = "skip" })
      clock:advance(1)
      assert.same({ failed = 2 }, counts(task))
      assert.matches(case.message, errors[2].message)
      if case.error ~= nil then
        assert.same(case.error, errors[2].error)
      end
    end)
  end

  it("has its `<close>` variables closed with the error", function()
    local seen = sched.shared()
    s:submit(function()
      local _ <close> = bodies.closer(function(why)
        seen:set("error", why)
      end)
      error({ code = 9 })
    end)
    clock:advance(0)
    assert.same({ code = 9 }, seen:get("error"))
  end)

  it("is heard by the scheduler's handler whatever kind of work it is", function()
    s:rate("1h", bodies.fail, { name = "rate" })
    s:delay("1h", bodies.fail, { name = "delay", initial_delay = 1 })
    s:after(2, bodies.fail, { name = "after" })
    s:at(START + 3, bodies.fail, { name = "at" })
    s:submit(bodies.fail, nil, { name = "job", delay = 4 })
    s:after(5, bodies.fail, { name = "main", main = true })
    s:cron("* * * * *", bodies.fail, { name = "cron" })
    clock:advance(60)
    local names = support.pluck(errors, "name")
    assert.same({ "rate", "delay", "after", "at", "job", "main", "cron" }, names)
  end)
end)

describe("stderr", function()
  after_each(support.clean_up)

  it("gets an error that no handler gets, once, with its name and traceback", function()
    local text = stderr_of(
      "{}",
      [[
      s:after(1, function() error("boom") end, { name = "poll" })
      clock:advance(2)
    ]]
    )
    assert.equal(1, occurrences(text, "boom"), text)
    assert.matches("poll.*script.lua:%d+: boom.*stack traceback", text)
  end)

  it("stays empty when a handler gets the error", function()
    local source = 's:after(1, function() error("boom") end) clock:advance(2)'
    for _, key in ipairs { "on_error", "on_give_up", "log" } do
      assert.equal("", stderr_of("{ " .. key .. " = function() end }", source), key)
    end
  end)

  it("gets a handler's own error, and the schedule and other handlers go on", function()
    local text = stderr_of(
      '{ on_success = function() io.stderr:write("heard\\n") end }',
      [[
      s:rate(1, function() end, { on_success = function() error("in handler") end })
      clock:advance(2)
    ]]
    )
    assert.same({ 3, 3 }, { occurrences(text, "in handler"), occurrences(text, "heard") })
  end)

  it("gets one warning for a task whose results cannot be copied", function()
    local text = stderr_of(
      "{}",
      [[
      local task = s:rate(1, io.tmpfile, { name = "writer", retry = 3, on_success = type })
      clock:advance(4)
      assert(task:stats().ok == 5)
    ]]
    )
    assert.equal(1, occurrences(text, "writer"), text)
  end)

  it("gets, at exit, the errors whose events nobody collected", function()
    local _, text = process.output [[
      local s = require("sched").new { on_error = function() end }
      local job = s:submit(function() error("boom") end)
      while job:status() ~= "failed" do require("socket").sleep(0.01) end
    ]]
    assert.matches("boom", text)
  end)

  it("gets them in time from a process that never collects events #long", function()
    local child = process.start_lua [[
      local s = require("sched").new { on_error = function() end }
      s:submit(function() error("boom") end)
      require("socket").sleep(60)
    ]]
    assert.truthy(child:expect("boom"))
  end)

  describe("with `log = true`", function()
    local function log_of(source)
      return stderr_of("{ log = true }", source)
    end

    it("gets one line for each run, with its outcome and name", function()
      local text = log_of [[
        local function nap(_, seconds) sched.sleep(seconds) end
        s:after(0, nap, { name = "quick", input = 1, slow = 2 })
        s:after(2, nap, { name = "heavy", input = 3, slow = 2, guard = "db" })
        s:after(3, nap, { name = "second", input = 1, guard = "db", overlap = "skip" })
        s:after(6, function() error("boom") end, { name = "broken", on_error = function() end })
        clock:advance(10)
      ]]
      assert.equal(4, occurrences(text, "\n"), text)
      assert.matches("OK[^\n]*quick.*SKIP[^\n]*second.*FAIL[^\n]*broken[^\n]*boom", text)
      assert.matches("SLOW[^\n]*heavy", text)
    end)

    it("keeps names and errors from forging lines or driving the terminal", function()
      local text = log_of [[
        local hostile = "a\nOK b\r\27[2J\7\u{9b}"
        s:after(0, function() error(hostile .. "\0end") end, {
          name = hostile .. "%s%n",
          on_error = function() end,
        })
        s:submit(function() end, nil, { name = "naïve", owner = hostile, delay = 1 })
        clock:advance(1)
      ]]
      assert.equal(2, occurrences(text, "%c"), text)
      assert.not_matches("\u{9b}", text)
      assert.matches("%%s%%n.*naïve", text)
    end)
  end)

  it("gets no terminal codes from an error that nobody handles", function()
    local text = stderr_of(
      "{}",
      [[
      s:after(0, function() error("a\27[2J\rb") end, { name = "c\27[2J" })
      clock:advance(0)
    ]]
    )
    assert.matches("%[2J", text)
    assert.not_matches("[\27\r]", text)
  end)
end)
