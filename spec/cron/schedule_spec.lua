local cron = require "sched.cron"
local support = require "spec.support"
local tables = require "spec.cron.tables"

local START = support.START

local function in_new_york(expression)
  return assert(cron.parse(expression, { zone = "America/New_York" }))
end

local function assert_raises(part, call, ...)
  local ok, problem = pcall(call, ...)
  assert.is_false(ok)
  assert.matches(part, problem, 1, true)
end

describe("schedule:next", function()
  local MARCH_14, NOVEMBER_1 = 1804982400, 1793491200 -- in 2027 and 2026, at 00:00 UTC

  it("runs a skipped time once, as the clocks go forward", function()
    local expected = ("%d %d"):format(MARCH_14 + 7 * 3600, MARCH_14 + 30 * 3600 + 1800)
    assert.equal(expected, tables.times(in_new_york("30 2 * * *"), MARCH_14 - 12 * 3600, 2))
  end)

  it("runs a repeated time in its first pass only", function()
    local expected = ("%d %d"):format(NOVEMBER_1 + 5 * 3600 + 1800, NOVEMBER_1 + 30 * 3600 + 1800)
    assert.equal(expected, tables.times(in_new_york("30 1 * * *"), NOVEMBER_1, 2))
  end)

  it("follows the real clock through both passes", function()
    local schedule = in_new_york("*/15 * * * * *")
    for instant = NOVEMBER_1 + 5 * 3600, NOVEMBER_1 + 7 * 3600, 15 do
      assert.equal(instant + 15, schedule:next(instant))
    end
  end)

  it("finds the second pass of a schedule's very last hour", function()
    local schedule = in_new_york("0 */30 1 1 11 ? 2026")
    assert.equal(4, select(2, tables.times(schedule, NOVEMBER_1, 9):gsub("%d+", "")))
  end)

  it("ends when every later time falls in a gap", function()
    assert.is_nil(in_new_york("0 * 2 ? 3 SUN#2"):next(START))
  end)

  it("gives an integer later than a fractional or negative instant", function()
    local schedule = in_new_york("* * * * * *")
    assert.equal(tostring(START + 1), tostring(schedule:next(START + 0.999)))
    assert.equal(0, schedule:next(-0.5))
    assert.is_nil(schedule:next(253402300799))
  end)

  it("raises on what is not an instant", function()
    local schedule = in_new_york("@daily")
    for _, instant in ipairs { START * 1000, math.maxinteger, math.mininteger, 0 / 0, math.huge } do
      assert_raises("in seconds", schedule.next, schedule, instant)
    end
    assert_raises("Unix seconds expected", schedule.next, schedule)
    assert_raises("':'", schedule.next, START)
  end)
end)

describe("cron.parse", function()
  it("raises on misuse", function()
    assert_raises("string expected", cron.parse, 5)
    assert_raises("must be a table", cron.parse, "@daily", "UTC")
    for part, options in pairs {
      ["did you mean 'zone'"] = { timezone = "UTC" },
      ["'colour'"] = { colour = "red" },
      ["'zone' must be"] = { zone = 9 },
      ["NUL"] = { zone = "UTC\0x" },
      ["must be a list"] = { except = true },
      ["has the key"] = { except = { ["2027-01-01"] = true } },
      ["must be a string"] = { except = { START } },
      ["is empty"] = { except = { "" } },
    } do
      assert_raises(part, cron.parse, "@daily", options)
    end
  end)
end)

describe("a schedule", function()
  after_each(support.clean_up)

  it("lists what its fields select", function()
    assert.same({
      seconds = { 0 },
      minutes = { 0, 30 },
      hours = { 0, 23 },
      days = { 1 },
      months = { 6 },
      weekdays = { 0 },
      either = true,
      relative = true,
    }, in_new_york("*/30 23-0 1,L JUN 7"):fields())
    assert.same({ 2027, 2029 }, in_new_york("0 0 0 * * ? 2027-2030/2"):fields().years)
  end)

  it("can be captured by a body, and outlives its first handle", function()
    local s, clock = support.virtual()
    local schedule = in_new_york("@daily")
    local job = s:submit(function(_, instant)
      return schedule:next(instant)
    end, START, { delay = 1 })
    schedule = nil
    collectgarbage()
    clock:advance(1)
    assert.same({ true, START + 5 * 3600 }, { job:wait(support.PATIENCE) })
  end)
end)
