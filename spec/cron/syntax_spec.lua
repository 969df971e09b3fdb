local cron = require "sched.cron"
local tables = require "spec.cron.tables"

local START = 1798761600 -- Friday 2027-01-01 00:00:00 UTC

local function parse(expression, dialect)
  return assert(cron.parse(expression, { zone = "UTC", dialect = dialect }))
end

local function dates(schedule, count)
  return (
    tables.times(schedule, START - 1, count):gsub("%d+", function(time)
      return os.date("!%m-%d", tonumber(time))
    end)
  )
end

local function assert_refused(expression, options, ...)
  local schedule, problem = cron.parse(expression, options)
  assert.is_nil(schedule, expression)
  for _, part in ipairs { ... } do
    assert.matches(part, problem, 1, true)
  end
end

describe("cron syntax", function()
  it("steps through weekdays as each dialect does", function()
    for field, expected in pairs {
      ["*/2"] = { "0246", "0135", "0246" },
      ["1/2"] = { "0135", "0135", "0246" },
      ["SUN/2"] = { "0246", "0", "0246" },
      ["FRI-TUE/2"] = { "025", "025", "025" },
      ["7-2"] = { "012", "012", "016" },
      ["SUN-SUN"] = { "0", "0123456", "0" },
    } do
      for i, dialect in ipairs { "unix", "spring", "quartz" } do
        local schedule = parse((i > 1 and "0 " or "") .. "0 9 ? * " .. field, dialect)
        assert.equal(expected[i], table.concat(schedule:fields().weekdays), field .. " " .. dialect)
      end
    end
  end)

  it("keeps W inside the month, and skips a month without that day", function()
    assert.equal("05-03", dates(parse("0 0 1W 5 *"), 1))
    assert.equal("01-29 03-31 05-31 07-30", dates(parse("0 0 31W * *"), 4))
    assert.equal("01-01 03-01 05-03", dates(parse("0 0 L-30W * *"), 3))
  end)

  it("gives both readings of six fields that Spring and Quartz disagree on", function()
    assert_refused("0 0 9 ? * 2", nil, "Tuesday in Spring", "Monday in Quartz", "name", "dialect")
    assert_refused("0 0 9 ? * 6L", nil, "last Saturday in Spring", "last Friday in Quartz")
    assert_refused("0 0 9 ? * MON/2", nil, "Sunday, Monday, Wednesday and Friday in Spring")
    assert_refused("0 0 9 ? * L", nil, 'dialect = "quartz"')
    for _, weekday in ipairs { "MON", "1-7", "0", "?" } do
      assert.same(parse("0 0 9 * * " .. weekday):fields(), parse("0 0 9 ? * " .. weekday):fields())
    end
  end)

  it("reads what people paste", function()
    for typed, clean in pairs {
      ['"0 9 * * 1"'] = "0 9 * * 1",
      ["\u{201c} 0 9 * * 1 \u{201d}"] = "0 9 * * 1",
      ["0\u{a0}9\u{202f}* * 1\u{2212}5\r\n"] = "0 9 * * 1-5",
      ["０ ９ ＊／２ ＊ １，３"] = "0 9 */2 * 1,3",
      ["\u{202a}0 9 \u{2217} * 1\u{3001}3\u{202c}"] = "0 9 * * 1,3",
      ["0 9 * Sept, oct Weds, Fridays"] = "0 9 * 9,10 3,5",
      ["0 9 lw april fridayl"] = "0 9 LW 4 5L",
      ["cron_tz = 'UTC'\n@Weekly"] = "0 0 * * 0",
    } do
      assert.same(parse(clean):fields(), parse(typed):fields(), typed)
    end
    assert.same({ 0 }, parse("0 0 9 ? * 1", " Quartz"):fields().weekdays)
  end)

  it("names the field, the text and what is allowed", function()
    for expression, parts in pairs {
      ["61 * * * * *"] = { "second field '61'", "0 to 59", "seconds first" },
      ["1,2-70 * * * *"] = { "minute field '1,2-70'", "in '2-70'", "0 to 59" },
      ["0 9am * * *"] = { "hour field '9am'", "'am' is out of place", "0 to 23" },
      ["0 0 L-31 * *"] = { "day of month field 'L-31'", "up to 30" },
      ["0 0 1 März *"] = { "month field 'März'", "JAN to DEC" },
      ["0 0 0 ? * 0 *"] = { "weekday field '0'", "1 to 7 (1 is Sunday)" },
      ["0 0 0 1 1 ? 2030-2028"] = { "year field '2030-2028'", "ends before", "1970 to 2199" },
      ["*/4294967296 * * * *"] = { "minute field", "a step from 1" },
      ["0, 30 9 * * *"] = { "space after a comma" },
      ["0 9 * * *\0\27\255"] = { "'*\\x00\\x1B\\xFF'" },
      ["0 9 * *"] = { "has 4 fields", "needs 5" },
      ["0 0 12 * * * *"] = { "exactly one", "?" },
      ["0 0 31 2 *"] = { "can never fire" },
      ["@every 5m"] = { "rate task" },
      ["@reboot"] = { "runs once" },
      ["@dayly"] = { "'@dayly'", "@daily" },
    } do
      assert_refused(expression, nil, table.unpack(parts))
    end
    assert_refused("0 9 * * *", { dialect = "spring" }, "has 5 fields", "spring dialect has 6")
    assert_refused("0 9 * * *", { dialect = "quarts" }, "did you mean 'quartz'")
  end)

  it("takes 1,024 bytes and no more", function()
    assert.same({ 1 }, parse(("1,"):rep(507) .. "01 * * * *"):fields().minutes)
    assert_refused(("1,"):rep(508) .. "1 * * * *", nil, "1,024 bytes", "1025")
  end)

  it("keeps the reason, and whole characters, when it shortens a long field", function()
    local _, problem = cron.parse("0 0 1 x" .. ("é"):rep(500) .. " *")
    assert.matches("JAN to DEC", problem)
    assert.is_truthy(utf8.len(problem))
  end)
end)

describe("cron's except option", function()
  local function daily(except)
    return assert(cron.parse("@daily", { zone = "UTC", except = except }))
  end

  it("leaves out dates, in any order", function()
    assert.equal("01-02 01-05", dates(daily { "2027/1/4", "2027-01-01", " 2027.01.03\r" }, 2))
    assert.equal("01-02", dates(daily("2027-01-01"), 1))
    assert.equal("01-01", dates(daily {}, 1))
  end)

  it("goes by the date in the schedule's zone", function()
    local schedule = cron.parse("0 5 * * *", { zone = "+09:00", except = { "2027-01-02" } })
    assert.equal(START + 44 * 3600, schedule:next(START))
  end)

  it("refuses what is not clearly a date", function()
    assert_refused("@daily", { except = { "01/02/2027" } }, "'01/02/2027'", "year, month and day")
    assert_refused("@daily", { except = { "2027-01-01T09:00" } }, "year, month and day")
    assert_refused("@daily", { except = { "2027-02-29" } }, "'2027-02-29'", "no such day")
  end)
end)
