-- The command's exit codes, and the way to leave with one.
local exit = {
  OK = 0,
  FAILED = 1,
  USAGE = 2,
  NOT_FOUND = 3,
  REFUSED = 4,
  STORE = 5,
  CANCELLED = 6,
  INTERRUPTED = 130,
}

---@class sched.cli.Exit
---@field code integer
---@field message string
local Exit = {}

---Ends the command with a message and no traceback.
---@param code integer
---@param format string
---@param ... any
---@return any never
function exit.with(code, format, ...)
  error(setmetatable({ code = code, message = format:format(...) }, Exit))
end

---@param raised any
---@return boolean
function exit.requested(raised)
  return getmetatable(raised) == Exit
end

---Whether this is what the Lua interpreter raises on Ctrl-C.
---@param raised any
---@return boolean
function exit.is_interrupt(raised)
  return type(raised) == "string" and raised:find "interrupted!$" ~= nil
end

local BY_REFUSAL = { not_found = exit.NOT_FOUND, store = exit.STORE }

---Passes on what the library returned, unless it is a refusal.
---@generic T
---@param result T?
---@param message string?
---@param code string?
---@return T
function exit.check(result, message, code)
  if result == nil and message then
    exit.with(BY_REFUSAL[code] or exit.REFUSED, "%s", message)
  end
  return result
end

---Calls a library function with the user's arguments, so that what it raises is the user's mistake.
---@param code integer
---@param call function
---@param ... any
---@return any ...
function exit.on_error(code, call, ...)
  local results = table.pack(pcall(call, ...))
  if not results[1] and exit.is_interrupt(results[2]) then
    error(results[2], 0)
  elseif not results[1] then
    exit.with(code, "%s", results[2])
  end
  return table.unpack(results, 2, results.n)
end

---@param status string? how a job or a task's run ended, if it has
---@return integer
function exit.of_status(status)
  return ({ done = exit.OK, failed = exit.FAILED })[status] or exit.CANCELLED
end

return exit
