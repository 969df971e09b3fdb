-- sched next.
local cron = require "sched.cron"
local exit = require "sched.cli.exit"
local output = require "sched.cli.output"
local re = require "re"

-- A date, then a time and an offset if they are given.
local ISO_8601 = re.compile [[
  time   <- {| date ([Tt ] clock)? ' '? offset? !. |}
  date   <- {:year: two two :} '-' {:month: two :} '-' {:day: two :}
  clock  <- {:hour: [0-9] [0-9]? :} ':' {:minute: two :} (':' {:second: two :} ('.' [0-9]+)?)?
  offset <- {:zone: [Zz] -> 'UTC' / [+-] two ':'? two :}
  two    <- [0-9] [0-9]
]]

---@param word string Unix seconds, or an ISO 8601 time, which without an offset is in `zone`
---@param zone string?
---@return integer?
local function parse_time(word, zone)
  local time = ISO_8601:match(word)
  if not time then
    -- Fewer digits are likely a date, and more are likely milliseconds.
    return word:find "^%d%d%d%d%d%d%d%d%d%d?$" and math.tointeger(tonumber(word))
  end
  -- As a schedule that is due once, it gets the calendar and the zone's rules.
  local clock = ("%s %s %s"):format(time.second or 0, time.minute or 0, time.hour or 0)
  local expression = ("%s %s %s ? %s"):format(clock, time.day, time.month, time.year)
  local once = cron.parse(expression, { zone = time.zone or zone })
  return once and once:next(-2 * 86400)
end

---@param instant integer
---@param schedule sched.Schedule
---@return string
local function local_time(instant, schedule)
  local offset = schedule:offset(instant)
  local minutes = math.abs(offset) // 60
  return os.date("!%a %Y-%m-%d %H:%M:%S ", instant + offset)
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
  local after = not options.after and os.time()
    or parse_time(options.after, schedule:zone())
    or exit.with(
      exit.USAGE,
      "--after takes a time such as 2027-03-13T12:00, not '%s'",
      options.after
    )
  local times = {}
  for i = 1, options.count do
    times[i] = schedule:next(times[i - 1] or after)
    if not times[i] then
      break
    end
  end
  if options.json then
    output.json { description = schedule:describe(), zone = schedule:zone(), next = times }
    return
  end
  output.line("%s", schedule:describe())
  for _, time in ipairs(times) do
    output.line("  %s", local_time(time, schedule))
  end
  if #times < options.count then
    output.line "  and never again"
  end
end

return { next = show_next }
