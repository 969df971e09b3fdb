-- sched next.
local cron = require "sched.cron"
local exit = require "sched.cli.exit"
local output = require "sched.cli.output"

local LAST_INSTANT = 253402214400 -- the last day of the year 9999

---@param year integer
---@param month integer
---@param day integer
---@return integer days since 1970-01-01
local function days_since_epoch(year, month, day)
  local march_year, months_since_march = month <= 2 and year - 1 or year, (month + 9) % 12
  local leap_days = march_year // 4 - march_year // 100 + march_year // 400
  return march_year * 365 + leap_days + (153 * months_since_march + 2) // 5 + day - 719469
end

---@param word string Unix seconds, or an ISO 8601 date and time; without an offset, in the zone
---@param schedule sched.Schedule
---@return integer?
local function parse_time(word, schedule)
  if word:find "^%d+$" then
    return math.tointeger(tonumber(word))
  end
  local date, clock, zone = word:upper():match "^(%d%d%d%d%-%d%d%-%d%d)[T ]?([%d:]*) ?(.*)$"
  local stamp = date and date .. " " .. clock .. ("00:00:00"):sub(#clock + 1) or ""
  local year, month, day, hour, minute, second = stamp:match "^(%d+)-(%d+)-(%d+) (%d%d):(%d%d):(%d%d)$"
  if not year then
    return nil
  end
  local days = days_since_epoch(tonumber(year, 10), tonumber(month, 10), tonumber(day, 10))
  local wall = ((days * 24 + tonumber(hour, 10)) * 60 + tonumber(minute, 10)) * 60 + tonumber(second, 10)
  if os.date("!%Y-%m-%d %H:%M:%S", wall) ~= stamp then
    return nil
  elseif zone == "" then
    return wall - schedule:offset(wall - schedule:offset(wall))
  end
  local sign, hours, minutes = (zone == "Z" and "+00:00" or zone):match "^([+-])(%d%d):?(%d%d)$"
  return sign and wall - tonumber(sign .. 60, 10) * (tonumber(hours, 10) * 60 + tonumber(minutes, 10))
end

---@param format string for the date and time, which the offset follows
---@param instant integer
---@param schedule sched.Schedule
---@return string
local function local_time(format, instant, schedule)
  local offset = schedule:offset(instant)
  local minutes = math.abs(offset) // 60
  return os.date("!" .. format, instant + offset)
    .. ("%s%02d:%02d"):format(offset < 0 and "-" or "+", minutes // 60, minutes % 60)
end

---@param options table
---@return sched.Schedule
local function parse_schedule(options)
  local schedule, problem = exit.on_error(
    exit.USAGE,
    cron.parse,
    table.concat(options.expression, " "),
    { zone = options.zone, dialect = options.dialect }
  )
  local hint = #options.expression > 1 and "\nPut it in quotes, or the shell expands each *." or ""
  return schedule or exit.with(exit.USAGE, "%s%s", problem, hint)
end

---@param options table
local function show_next(options)
  local schedule = parse_schedule(options)
  ---@type integer?
  local instant = os.time()
  if options.after then
    instant = parse_time(options.after, schedule)
    if not instant or instant < 0 or instant > LAST_INSTANT then
      exit.with(exit.USAGE, "--after takes a time such as 2027-03-13T12:00, not '%s'", options.after)
    end
  end
  local times = {}
  while instant and #times < options.count do
    instant = schedule:next(instant)
    times[#times + 1] = instant
  end
  if options.json then
    output.json { description = schedule:describe(), zone = schedule:zone(), next = times }
    return
  end
  output.line("%s", schedule:describe())
  for _, time in ipairs(times) do
    output.line("  %s", local_time("%a %Y-%m-%d %H:%M:%S ", time, schedule))
  end
  if not instant then
    output.line "  and never again"
  end
end

return { next = show_next }
