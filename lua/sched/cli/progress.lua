-- A job's progress bar on stderr: redrawn in place on a terminal, and a line at a time in a log.
local output = require "sched.cli.output"
local sched = require "sched"
local text = require "sched.cli.text"
local width = require "sched.cli.width"

local BAR_COLUMNS = 24
local LINE_COLUMNS = 79 -- a line that wraps cannot be redrawn
local SECONDS_BETWEEN_LOG_LINES = 1

---@class sched.cli.Progress
---@field package on_terminal boolean
---@field package shown string?
---@field package shown_at number
---@field package shown_status string?
local Progress = {}
Progress.__index = Progress

---@param info table from job:info()
---@return string
local function render(info)
  local parts = { info.cancelling and "cancelling" or info.status }
  if info.processed and info.total and info.total > 0 then
    local share = math.max(0, math.min(1, info.processed / info.total))
    local filled = math.floor(share * BAR_COLUMNS)
    local bar = ("#"):rep(filled) .. ("."):rep(BAR_COLUMNS - filled)
    table.insert(parts, 1, ("[%s] %3d%%"):format(bar, math.floor(share * 100)))
  end
  parts[#parts + 1] = output.progress(info)
  parts[#parts + 1] = info.attempt > 1 and ("(attempt %d)"):format(info.attempt) or nil
  parts[#parts + 1] = info.message and text.line(info.message)
  return table.concat(parts, " ")
end

---@param line string
---@return string
local function fit(line)
  local used = 0
  for position, character in line:gmatch("()(" .. utf8.charpattern .. ")") do
    used = used + width(character)
    if used > LINE_COLUMNS then
      return line:sub(1, position - 1)
    end
  end
  return line .. (" "):rep(LINE_COLUMNS - used)
end

---@param info table from job:info()
function Progress:show(info)
  local line, now = render(info), sched.monotonic()
  if line == self.shown then
    return
  elseif self.on_terminal then
    io.stderr:write("\r" .. fit(line))
  elseif info.status ~= self.shown_status or now - self.shown_at >= SECONDS_BETWEEN_LOG_LINES then
    io.stderr:write(line .. "\n")
  else
    return
  end
  self.shown, self.shown_at, self.shown_status = line, now, info.status
end

function Progress:__close()
  if self.on_terminal and self.shown then
    io.stderr:write "\n"
  end
end

---@return sched.cli.Progress
return function()
  return setmetatable({ on_terminal = os.execute "test -t 2" == true, shown_at = 0 }, Progress)
end
