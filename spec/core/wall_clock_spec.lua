local bodies = require "spec.support.bodies"
local sched = require "sched"
local support = require "spec.support"

local START, counts = support.START, support.counts
local HOUR, DAY = 3600, 86400

local function utc(instant)
  return os.date("!%m-%d %H:%M:%S", math.floor(instant))
end

local function dues(task)
  local texts = {}
  for _, entry in ipairs(task:history()) do
    texts[#texts + 1] = entry.started and utc(entry.due)
  end
  return texts
end

describe("daylight saving", function()
  after_each(support.clean_up)

  local function in_new_york(expression, from, duration)
    local s, clock = support.virtual({ zone = "America/New_York" }, from)
    local task = s:cron(expression, bodies.nothing)
    clock:advance(duration)
    return task
  end

  it("runs a time that does not exist when the clocks change", function()
    local task = in_new_york("30 2 * * *", START + 71 * DAY + 12 * HOUR, "2d")
    assert.same({ "03-14 07:00:00", "03-15 06:30:00" }, dues(task))
  end)

  it("runs a time that happens twice only once", function()
    assert.same({ "11-01 05:30:00" }, dues(in_new_york("30 1 * * *", START - 61 * DAY, "1d")))
  end)

  it("keeps a frequent schedule going through the repeated hour", function()
    local task = in_new_york("*/15 * * * * *", START - 61 * DAY + 5 * HOUR, "2h")
    assert.same({ ok = 480 }, counts(task))
  end)
end)

describe("when the wall clock jumps", function()
  local s, clock
  before_each(function()
    s, clock = support.virtual()
  end)
  after_each(support.clean_up)

  it("rate, delay, after and sleep do not notice", function()
    local rate, delay = s:rate("1m", bodies.nothing), s:delay("1m", bodies.nothing)
    local after, nap = s:after("9m", bodies.nothing), s:submit(bodies.nap, "9m")
    for _, jump in ipairs { -6 * DAY, 24 * DAY, -24 * DAY } do
      clock:advance("150s")
      clock:set(clock:now() + jump)
    end
    clock:advance("89s")
    assert.same({ {}, "running" }, { counts(after), nap:status() })
    clock:advance("1s")
    assert.same({ { ok = 1 }, "done" }, { counts(after), nap:status() })
    assert.same({ { ok = 10 }, { ok = 10 } }, { counts(rate), counts(delay) })
  end)

  it("`starts` and `ends` stay the instants that they are", function()
    for _, kind in ipairs { "rate", "delay" } do
      s, clock = support.virtual({}, 1000) -- as on a machine that boots without the date
      local begun = s[kind](s, "1m", bodies.nothing, { starts = START - DAY })
      local coming = s[kind](s, "1m", bodies.nothing, { starts = START + 30 })
      local over = s[kind](s, "1m", bodies.nothing, { initial_delay = 1, ends = START - DAY })
      clock:set(START)
      clock:advance(100)
      assert.same({ 0, 60000 }, support.starts(begun))
      assert.same({ 30000, 90000 }, support.starts(coming))
      assert.same({ {}, true }, { counts(over), over:info().ended })
      clock:set(START - HOUR)
      clock:advance("1h")
      assert.same({ ok = 2 }, counts(coming))
    end
  end)

  it("cron follows it back six days", function()
    local task = s:cron("0 * * * *", bodies.nothing)
    clock:advance("90m")
    clock:set(clock:now() - 6 * DAY)
    clock:advance("2h")
    assert.same({ "01-01 01:00:00", "12-26 02:00:00", "12-26 03:00:00" }, dues(task))
  end)

  it("cron follows it forward 24 days and back again", function()
    local task = s:cron("0 * * * *", bodies.nothing)
    clock:advance("30m")
    clock:set(clock:now() + 24 * DAY)
    clock:advance("1m")
    clock:set(clock:now() - 24 * DAY)
    clock:advance("1h")
    assert.same({ "01-25 00:00:00", "01-01 01:00:00" }, dues(task))
  end)

  it("a small step back does not repeat the cron run just made", function()
    local task = s:cron("* * * * *", bodies.nothing)
    clock:advance(60.5)
    clock:set(clock:now() - 2)
    clock:advance(62)
    assert.same({ "01-01 00:01:00", "01-01 00:02:00" }, dues(task))
  end)

  it("a step back of 1 ms does not make cron early", function()
    local task = s:cron("* * * * *", bodies.nothing)
    clock:advance(30)
    clock:set(START + 29.999)
    clock:advance(30)
    assert.same({}, counts(task))
    clock:advance("2ms")
    assert.same({ 60000 }, support.starts(task))
  end)

  it("cron runs once after a suspend, and counts the rest as missed", function()
    local skips, record = support.recorder()
    local task = s:cron("*/5 * * * *", bodies.nothing, { on_skip = record })
    clock:set(START + 2 * HOUR + 1)
    clock:advance(0)
    assert.same({ "01-01 02:00:00" }, dues(task))
    assert.same({ ok = 1, missed = 23 }, counts(task))
    assert.same({ 1, 23, "catch_up" }, { #skips, skips[1].count, skips[1].reason })
  end)

  it("cron makes up as many as `catch_up` says, in order", function()
    local task = s:cron("0 * * * *", bodies.nap, { catch_up = 3, input = 1 })
    clock:set(START + 10 * HOUR + 1)
    clock:advance(10)
    assert.same({ "01-01 08:00:00", "01-01 09:00:00", "01-01 10:00:00" }, dues(task))
  end)

  it("cron drops a run that is later than `max_late`", function()
    local task = s:cron("0 9 * * *", bodies.nothing, { max_late = "10m" })
    clock:set(START + 11 * HOUR)
    clock:advance(0)
    assert.same({ missed = 1 }, counts(task))
  end)

  it("cron counts a year of missed seconds without a long wait", function()
    local task = s:cron("* * * * * *", bodies.nothing)
    clock:set(START + 365 * DAY)
    clock:advance(0)
    assert.same({ ok = 1, missed = 365 * DAY - 1 }, counts(task))
  end)

  it("tasks and jobs set for an instant follow it", function()
    local task = s:at(START + HOUR, bodies.nothing)
    local job = s:submit(bodies.nothing, nil, { at = START + HOUR })
    clock:set(START - DAY)
    clock:advance("2h")
    assert.same({ {}, "queued" }, { counts(task), job:status() })
    clock:set(START + HOUR)
    clock:advance(0)
    assert.same({ { ok = 1 }, "done" }, { counts(task), job:status() })
  end)

  it("bodies and handlers see the jump in `now` but not in `monotonic`", function()
    local heard
    local job = s:submit(
      function()
        local wall, steady = sched.now(), sched.monotonic()
        sched.sleep(10)
        return sched.now() - wall, sched.monotonic() - steady
      end,
      nil,
      {
        on_success = function()
          heard = sched.now()
        end,
      }
    )
    clock:advance(0)
    clock:set(START + 100)
    clock:advance(20)
    assert.same({ true, 110, 10 }, { job:wait(0) })
    assert.equal(START + 110, heard)
  end)
end)
