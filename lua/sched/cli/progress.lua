-- A job's progress bar on stderr: redrawn in place on a terminal, and a line at a time in a log.
local output = require "sched.cli.output"
local sched = require "sched"
local terminal = require "sched.cli.terminal"
local text = require "sched.cli.text"

local BAR_COLUMNS = 24
local SECONDS_BETWEEN_LOG_LINES = 1

---@class sched.cli.Progress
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

---@param info table from job:info()
function Progress:show(info)
  local line, now = render(info), sched.monotonic()
  local columns = terminal.width(io.stderr)
  if line == self.shown then
    return
  elseif columns then
    local fitting = text.cut(line, columns - 1) -- a line that wraps cannot be redrawn
    io.stderr:write("\r" .. fitting .. (" "):rep(columns - 1 - text.width(fitting)))
  elseif info.status ~= self.shown_status or now - self.shown_at >= SECONDS_BETWEEN_LOG_LINES then
    io.stderr:write(line .. "\n")
  else
    return
  end
  self.shown, self.shown_at, self.shown_status = line, now, info.status
end

function Progress:__close()
  if self.shown and terminal.width(io.stderr) then
    io.stderr:write "\n"
  end
end

---@return sched.cli.Progress
return function()
  return setmetatable({ shown_at = 0 }, Progress)
end
