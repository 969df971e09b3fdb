-- Loads an app: a Lua file that returns function(s), and perhaps a table of options.
local exit = require "sched.cli.exit"

local app = {}

---Reads and runs the file. Modules beside it can be required, in workers too.
---@param path string
---@return fun(s: sched.Scheduler) declare
---@return table settings options for sched.new, and under `http` those for the server
function app.load(path)
  local chunk, problem = loadfile(path, "t")
  if not chunk then
    exit.with(exit.USAGE, "%s", problem)
  end
  ---@cast chunk function
  local folder = path:match "^(.*)/" or "."
  package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(folder, folder, package.path)
  local declare, settings = exit.on_error(exit.USAGE, chunk)
  if type(declare) ~= "function" then
    exit.with(exit.USAGE, "%s must end with `return function(s) ... end`", path)
  elseif settings ~= nil and type(settings) ~= "table" then
    exit.with(exit.USAGE, "what %s returns after its function must be a table of options", path)
  end
  return function(s)
    exit.on_error(exit.USAGE, declare, s)
  end, settings or {}
end

---@param s sched.Scheduler
---@return sched.Task[] tasks those that the app declared, without others in the store
function app.tasks(s)
  local declared = {}
  for _, task in ipairs(exit.check(s:tasks())) do
    declared[#declared + 1] = task:info().declared and task or nil
  end
  return declared
end

---@param s sched.Scheduler
---@param name string
---@return sched.Task
function app.task(s, name)
  local names = {}
  for _, task in ipairs(app.tasks(s)) do
    if task:info().named then
      if task.name == name then
        return task
      end
      names[#names + 1] = task.name
    end
  end
  local known = #names > 0 and "it has " .. table.concat(names, ", ")
    or "none of its tasks has a name"
  return exit.with(exit.NOT_FOUND, "the app declares no task '%s'; %s", name, known)
end

return app
