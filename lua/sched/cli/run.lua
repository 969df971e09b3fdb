-- sched run.
local app = require "sched.cli.app"
local exit = require "sched.cli.exit"
local output = require "sched.cli.output"
local sched = require "sched"
local store = require "sched.cli.store"

local BETWEEN_CHECKS = "25ms"

---@param options table the command line, which overrides the app
---@param settings table the app's options for sched.new
---@return sched.Scheduler
local function new_scheduler(options, settings)
  for _, name in ipairs { "store", "workers", "zone", "lease", "grace", "log" } do
    settings[name] = options[name] or settings[name]
  end
  if settings.workers == 0 and (options.once or not settings.store) then
    exit.with(exit.USAGE, "--workers 0 runs nothing: it needs a store, and cannot go with --once")
  end
  -- Trying the options without the store tells a bad option from a bad store.
  local trial = {}
  for name, value in pairs(settings) do
    trial[name] = value
  end
  trial.store, trial.manual = nil, true
  exit.on_error(exit.USAGE, sched.new, trial):shutdown()
  return exit.on_error(exit.STORE, sched.new, settings)
end

---@param options table
---@param settings table the app's options for the server
---@return fun(s: sched.Scheduler)
local function prepare_server(options, settings)
  local found, http = pcall(require, "sched.http")
  if not found then
    exit.with(exit.USAGE, "--http needs the sched-http rock: %s", http:match "[^\n]*[^\n:]")
  end
  settings.port, settings.host = options.http, options.host or settings.host
  settings.token = options.token or settings.token
  return function(s)
    local server = exit.check(exit.on_error(exit.USAGE, http.serve, s, settings))
    local host = settings.host or "127.0.0.1"
    output.remark(
      "serving http://%s:%d/",
      host:find ":" and "[" .. host .. "]" or host,
      server.port
    )
  end
end

---How a run ended, once this node has no more of the task to do. With a store, another node may
---have claimed the run, and this one may have made up a run that an earlier process left.
---@param task sched.Task
---@param id string
---@param stopped boolean the store is closed
---@return string? status
local function final_status(task, id, stopped)
  local counts = task:stats()
  if counts.pending > 0 then
    return nil
  elseif stopped or not task:info().durable then
    return counts.failed > 0 and "failed" or counts.ok > 0 and "done" or "cancelled"
  end
  for _, entry in ipairs(task:history() or {}) do
    local retried = entry.status == "failed" and entry.attempt <= task:info().retries
    if entry.id == id and not retried and entry.reason ~= "interrupted" then
      return entry.status
    end
  end
end

---@param s sched.Scheduler
---@param name string
---@return integer
local function run_once(s, name)
  local task = app.task(s, name)
  local id = store.ask(task, "trigger")
  local status
  -- Another scheduler does the checking, so that one call of `run` listens for signals throughout.
  local watcher <close> = sched.new()
  watcher:delay(BETWEEN_CHECKS, function()
    status = status or final_status(task, id, false)
    if status then
      s:shutdown()
    end
  end, { main = true })
  s:run()
  return exit.of_status(status or final_status(task, id, true))
end

---@param options table
---@return integer?
local function run(options)
  if options.host and not options.http then
    exit.with(exit.USAGE, "--host needs --http PORT")
  end
  local declare, settings = app.load(options.app)
  local serve = options.http and prepare_server(options, settings.http or {})
  settings.http = nil
  if options.once then
    settings.manual, settings.log = true, settings.log == nil or settings.log
  end
  local s <close> = new_scheduler(options, settings)
  declare(s)
  if options.once then
    return run_once(s, options.once)
  elseif serve then
    serve(s)
  end
  s:run()
  local clean, stuck = s:shutdown()
  if not clean then
    exit.with(exit.FAILED, "%s", stuck)
  end
end

return { run = run }
