-- sched retry, cancel, pause, resume, trigger and reschedule.
local exit = require "sched.cli.exit"
local output = require "sched.cli.output"
local store = require "sched.cli.store"

local control = {}

---@param options table
---@param record table for scripts
---@param format string for people
---@param ... any
local function report(options, record, format, ...)
  if options.json then
    output.json(record)
  else
    output.line(format, ...)
  end
end

---@param s sched.Scheduler
---@param target string
---@return sched.Job?
---@return sched.Task?
local function find(s, target)
  local job = store.ask(s, "job", target)
  local task = not job and store.ask(s, "task", target) or nil
  if not job and not task then
    exit.with(exit.NOT_FOUND, "there is no job or task '%s'", target)
  end
  return job, task
end

---@param options table
function control.retry(options)
  local s <close> = store.open(options)
  local name, id = options.target, options.run_id
  if id then
    store.ask(store.task(s, name), "retry", id)
    report(options, { name = name, id = id }, "run %s of %s is queued again", id, name)
    return
  end
  local job = find(s, name)
    or exit.with(
      exit.USAGE,
      "'%s' is a task: add the id of a failed run, from `sched history`",
      name
    )
  store.ask(job, "retry")
  report(options, job:info(), "job %s is queued again", job.id)
end

---@param options table
function control.cancel(options)
  local s <close> = store.open(options)
  local job, task = find(s, options.target)
  if job then
    store.ask(job, "cancel")
    local info = job:info()
    report(
      options,
      info,
      "job %s is %s",
      job.id,
      info.cancelling and "being cancelled" or info.status
    )
  elseif task then
    store.ask(task, "cancel", { running = options.running })
    report(options, task:info(), "task %s is cancelled", task.name)
  end
end

for verb, state in pairs { pause = "paused", resume = "resumed" } do
  ---@param options table
  control[verb] = function(options)
    local s <close> = store.open(options)
    local task = store.task(s, options.task)
    store.ask(task, verb)
    report(options, task:info(), "task %s is %s", task.name, state)
  end
end

---@param options table
function control.trigger(options)
  local s <close> = store.open(options)
  local id = store.ask(store.task(s, options.task), "trigger")
  report(options, { name = options.task, id = id }, "run %s of %s is triggered", id, options.task)
end

---@param options table
function control.reschedule(options)
  local s <close> = store.open(options)
  local task = store.task(s, options.task)
  store.ask(task, "reschedule", options.schedule)
  local info = task:info()
  report(options, info, "task %s is rescheduled: %s", task.name, info.description)
end

return control
