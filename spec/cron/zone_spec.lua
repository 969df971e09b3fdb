local cleanup = require "spec.support.cleanup"
local cron = require "sched.cron"
local files = require "spec.support.files"
local process = require "spec.support.process"

local JANUARY, JULY = 1798761600, 1814400000 -- of 2027

-- For each zone, its offsets in hours in January and July, or why it was refused. False stands for
-- the machine's zone. A process of its own has its own environment, and has loaded no zone yet.
local function read_zones(env, zones)
  local script = [[
    for _, zone in ipairs(arg) do
      local options = zone ~= "false" and { zone = zone } or nil
      local s, problem = require("sched.cron").parse("@daily", options)
      print(problem or ("%%g %%g"):format(s:offset(%d) / 3600, s:offset(%d) / 3600))
    end
  ]]
  local lines = {}
  local output = process.output(script:format(JANUARY, JULY), { env = env, args = zones })
  for line in output:gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  assert.equal(#zones, #lines)
  return lines
end

local function machine_zone(env)
  return read_zones(env, { false })[1]
end

-- A zone file. `changes` are pairs of an instant and an index, from 0, into `offsets`.
local function tzif(zone)
  local function block(time_format)
    local changes, leaps = zone.changes or {}, zone.leaps or 0
    local times, indexes, types = "", "", ""
    for _, change in ipairs(changes) do
      times, indexes = times .. time_format:pack(change[1]), indexes .. string.char(change[2])
    end
    for _, offset in ipairs(zone.offsets) do
      types = types .. (">i4BB"):pack(offset, 0, 0)
    end
    local counts = (">I4I4I4I4I4I4"):pack(0, 0, leaps, #changes, #zone.offsets, 1)
    local header = ("c20"):pack(zone.footer and "TZif2" or "TZif") .. counts
    return header
      .. times
      .. indexes
      .. types
      .. ("\0"):rep(1 + leaps * (time_format:packsize() + 4))
  end
  return block(">i4") .. (zone.footer and block(">i8") .. "\n" .. zone.footer .. "\n" or "")
end

local function read_files(contents)
  local folder, names = files.folder(), {}
  for i, content in ipairs(contents) do
    names[i] = "Zone" .. i
    files.write(folder .. "/" .. names[i], content)
  end
  return read_zones({ TZDIR = folder }, names)
end

describe("a cron zone", function()
  after_each(cleanup.run)

  it("is a name or an offset, as people type them", function()
    for typed, expected in pairs {
      ["utc"] = { "UTC", 0 },
      ["Z"] = { "UTC", 0 },
      ["+09:00"] = { "+09:00", 9 },
      ["GMT-8"] = { "-08:00", -8 },
      ["UTC \u{2212}0330"] = { "-03:30", -3.5 },
      ["utc+5:45"] = { "+05:45", 5.75 },
      ["Etc/GMT+8"] = { "Etc/GMT+8", -8 },
      [" america/new york\n"] = { "America/New_York", -5 },
      ["AMERICA/ARGENTINA/SALTA"] = { "America/Argentina/Salta", -3 },
    } do
      local schedule = assert(cron.parse("@daily", { zone = typed }))
      assert.same(expected, { schedule:zone(), schedule:offset(JANUARY) / 3600 })
    end
    assert.is_nil(cron.parse("@daily"):zone())
  end)

  it("comes from the prefix before the option", function()
    assert.equal("Asia/Seoul", cron.parse("CRON_TZ=Asia/Seoul @daily", { zone = "UTC" }):zone())
  end)

  it("is refused if unknown", function()
    for typed, reason in pairs {
      ["Europe/Berln"] = "did you mean 'Europe/Berlin'",
      ["Tokyo"] = "did you mean 'Asia/Tokyo'",
      ["PST"] = "use an IANA name",
      [""] = "unknown time zone ''",
      ["America"] = "unknown time zone",
      ["zone.tab"] = "unknown time zone",
      ["leapseconds"] = "unknown time zone",
      ["+19"] = "-18:00 to +18:00",
      ["+5:3"] = "offset '+5:3'",
      ["UTC+5.5"] = "such as +05:30",
      [("A"):rep(256)] = "255 bytes",
    } do
      local schedule, problem = cron.parse("@daily", { zone = typed })
      assert.is_nil(schedule, typed)
      assert.matches(reason, problem, 1, true)
    end
  end)

  it("never leaves the zone folder", function()
    local folder, content = files.folder(), tzif { offsets = { 3600 } }
    local outside = files.write(folder .. "/Outside", content)
    assert(require("lfs").mkdir(folder .. "/zones"))
    files.write(folder .. "/zones/Inside", content)
    files.write(folder .. "/zones/localtime", content)
    local zones = { "Inside", "../Outside", outside, "localtime" }
    local results = read_zones({ TZDIR = folder .. "/zones" }, zones)
    assert.equal("1 1", results[1])
    for i = 2, #zones do
      assert.matches("unknown time zone", results[i])
    end
  end)

  it("is by default the one in TZ", function()
    assert.equal("-5 -4", machine_zone { TZ = "America/New_York" })
    assert.equal("-7 -6", machine_zone { TZ = "AAA7BBB" })
    assert.equal("8 8", machine_zone { TZ = "GMT-8" })
    assert.matches("TZ environment.*'Mars/Olympus'", machine_zone { TZ = "Mars/Olympus" })
    assert.matches("cannot read.*/absent", machine_zone { TZ = files.folder() .. "/absent" })
    assert.matches("not a regular file", machine_zone { TZ = files.folder() })
  end)

  it("is the system's if TZ is not set", function()
    local date = process.run({ "date", "-d", "@" .. JANUARY, "+%z" }, { env = { TZ = false } })
    local sign, hours, minutes = date.stdout:match("(.)(%d%d)(%d%d)")
    local offset = tonumber(sign .. "1") * (tonumber(hours) + tonumber(minutes) / 60)
    assert.equal(offset, tonumber(machine_zone({ TZ = false }):match("%S+")))
  end)

  it("asks for tzdata if the database is missing, and still knows UTC and offsets", function()
    for _, folder in ipairs { files.folder(), files.folder() .. "/absent" } do
      local env = { TZDIR = folder, TZ = "Asia/Tokyo" }
      local results = read_zones(env, { "Europe/Berlin", false, "UTC", "+02:00" })
      assert.matches("'Europe/Berlin'.*install tzdata", results[1])
      assert.matches("'Asia/Tokyo'.*install tzdata", results[2])
      assert.same({ "0 0", "2 2" }, { results[3], results[4] })
    end
  end)
end)

describe("a zone file", function()
  after_each(cleanup.run)

  it("may be of the first version, or have only a rule or only transitions", function()
    local changes = { { JANUARY + 1, 1 } }
    assert.same(
      { "1 3", "1 3", "1 2" },
      read_files {
        tzif { offsets = { 3600, 10800 }, changes = changes },
        tzif { offsets = { 3600, 10800 }, changes = changes, footer = "" },
        tzif { offsets = { 3600 }, footer = "CET-1CEST,M3.5.0,M10.5.0/3" },
      }
    )
  end)

  it("is refused wherever it is cut", function()
    local whole, parts = files.read("/usr/share/zoneinfo/Asia/Tokyo"), {}
    for length = 0, #whole - 1 do
      parts[#parts + 1] = whole:sub(1, length)
    end
    for _, result in ipairs(read_files(parts)) do
      assert.matches("Zone%d+ is damaged: .*cut short", result)
    end
  end)

  it("is refused with what is wrong in it", function()
    for reason, content in pairs {
      ["no TZif header"] = ("text\n"):rep(20),
      ["cut short"] = "TZif2" .. ("\255"):rep(100),
      ["larger than"] = ("\0"):rep(1024 * 1024 + 1),
      ["does not list"] = tzif { offsets = { 0 }, changes = { { 0, 1 } } },
      ["out of range"] = tzif { offsets = { -0x80000000 } },
      ["out of order"] = tzif { offsets = { 0 }, changes = { { 5, 0 }, { 5, 0 } } },
      ["malformed"] = tzif { offsets = { 0 }, footer = "CET-1CEST,M13.5.0,M10.5.0" },
      ["leap seconds"] = tzif { offsets = { 0 }, leaps = 1, footer = "" },
    } do
      assert.matches(reason, read_files({ content })[1])
    end
  end)
end)
