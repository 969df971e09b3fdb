-- sched run.
local app = require "sched.cli.app"
local exit = require "sched.cli.exit"
local output = require "sched.cli.output"
local sched = require "sched"
local store = require "sched.cli.store"

-- Handlers end the wait for a run made here. This often, the history is read for one made elsewhere.
local SECONDS_BETWEEN_CHECKS = 0.5

---@param options table
---@param settings table more options for sched.new
---@return sched.Scheduler
local function new_scheduler(options, settings)
  settings.store = store.url(options)
  settings.workers, settings.zone, settings.lease = options.workers, options.zone, options.lease
  if options.workers == 0 and (options.once or not settings.store) then
    exit.with(exit.USAGE, "--workers 0 runs nothing: it needs a store, and cannot go with --once")
  end
  -- A scheduler with no store and no work costs nothing, and tells a bad option from a bad store.
  exit.on_error(exit.USAGE, sched.new, { zone = options.zone, lease = options.lease }):shutdown()
  return exit.on_error(settings.store and exit.STORE or exit.USAGE, sched.new, settings)
end

---@param words string[] each NAME or NAME:PARAMETER=TYPE,...
---@return table<string, table<string, string>>
local function submittable_jobs(words)
  local jobs = {}
  for _, word in ipairs(words) do
    local name, parameters = word:match "^(.+):([^:]*=[^:]*)$"
    local types = {}
    for parameter in (parameters or ""):gmatch "[^,]+" do
      local key, kind = parameter:match "^%s*([^=%s]+)%s*=%s*(%S+)%s*$"
      if not key then
        exit.with(exit.USAGE, "--job %s: '%s' should be PARAMETER=TYPE", word, parameter)
      end
      types[key] = kind
    end
    jobs[name or word] = types
  end
  return jobs
end

---@param options table
---@return fun(s: sched.Scheduler)
local function prepare_server(options)
  local found, http = pcall(require, "sched.http")
  if not found then
    exit.with(exit.USAGE, "--http needs the sched-http rock: %s", tostring(http):match "[^\n]*[^\n:]")
  end
  local token = os.getenv "SCHED_HTTP_TOKEN"
  local settings = {
    port = options.http,
    host = options.host,
    token = token ~= "" and token or nil,
    jobs = submittable_jobs(options.job),
  }
  return function(s)
    local server = exit.check(exit.on_error(exit.USAGE, http.serve, s, settings))
    local host = options.host or "127.0.0.1"
    output.remark("serving http://%s:%d/", host:find ":" and "[" .. host .. "]" or host, server.port)
  end
end

---@param task sched.Task
---@param id string
---@return string? status how the run ended, if its last attempt is in the history
local function recorded_status(task, id)
  for _, entry in ipairs(task:history() or {}) do
    local retried = entry.status == "failed" and entry.attempt <= task:info().retries
    if entry.id == id and not retried and entry.reason ~= "interrupted" then
      return entry.status
    end
  end
end

---@param options table
---@param declare fun(s: sched.Scheduler)
---@return integer
local function run_once(options, declare)
  local s <close> = new_scheduler(options, { manual = true, log = true })
  declare(s)
  local task = app.task(s, options.once)
  local id = store.ask(task, "trigger")
  local status, signal
  repeat
    signal = s:run(SECONDS_BETWEEN_CHECKS)
    status = recorded_status(task, id)
  until status or signal
  return exit.of_status(status)
end

---@param options table
---@return integer?
local function run(options)
  if not options.http and (options.host or options.job[1]) then
    exit.with(exit.USAGE, "--host and --job need --http PORT")
  end
  local serve = options.http and prepare_server(options)
  local declare = app.load(options.app)
  if options.once then
    return run_once(options, declare)
  end
  local s <close> = new_scheduler(options, { log = options.log })
  declare(s)
  if serve then
    serve(s)
  end
  s:run()
  local clean, stuck = s:shutdown()
  if not clean then
    exit.with(exit.FAILED, "%s", stuck)
  end
end

return { run = run }
