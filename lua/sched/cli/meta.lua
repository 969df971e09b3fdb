---@meta sched.cli.terminal
-- The types of the command's C module, for editors. Nothing loads this file.
-- luacheck: no unused args

local terminal = {}

---@param code_point integer
---@return integer columns that the character takes on a terminal
function terminal.columns_of(code_point) end

---@param file file*
---@return integer? columns nil unless the file is a terminal
function terminal.width(file) end

---Calls a function, during which all that is written to stdout goes to stderr.
---@param call function
---@param ... any
---@return any result
function terminal.divert_stdout(call, ...) end

return terminal
