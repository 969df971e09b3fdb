-- A random mix of operations on a scheduler, for the stress spec and the soak. Any state may drive
-- it. "violations" in the shared `ledger` counts the times that two runs were inside one guard or
-- owner at once.
local bodies = require "spec.support.bodies"
local sched = require "sched"

local workload = {}

local function pick(list)
  return list[math.random(#list)]
end

local function maybe(odds, value)
  return math.random(odds) == 1 and value or nil
end

local function moment()
  return math.random() * 0.003 + 1e-5
end

local ACTS = {
  returns = function(run)
    run:progress(1, 1, "done")
    return { run.id, ("x"):rep(200) }
  end,
  raises = function(run)
    run:save(run.attempt)
    error({ attempt = run.attempt })
  end,
  sleeps = function()
    sched.sleep(moment())
  end,
  ["sleeps in a coroutine"] = function()
    pcall(coroutine.wrap(sched.sleep), moment())
  end,
  blocks = function()
    bodies.block(nil, moment() / 4)
  end,
  waits = function(_, input)
    return input.other and input.other:wait(moment())
  end,
  spins = bodies.spin,
}
local USUAL_ACTS = { "returns", "raises", "sleeps", "sleeps in a coroutine", "blocks", "waits" }

function workload.body(run, input)
  local ledger, key, mark = input.ledger, input.exclusive, run.id .. "/" .. run.attempt
  if key then
    ledger:set(key, mark)
  end
  local result = ACTS[input.act](run, input)
  if key and ledger:get(key) ~= mark then
    ledger:incr("violations")
  end
  return result
end

local function work(ledger, other)
  local act = maybe(200, "spins") or pick(USUAL_ACTS)
  local options = {
    guard = maybe(4, "guard" .. math.random(3)),
    timeout = act == "spins" and moment() or maybe(4, moment()),
    slow = maybe(8, moment()),
    cancel_grace = pick { 0, 0.001 },
    retry = maybe(3, { times = math.random(2), delay = moment() }),
    priority = maybe(4, math.random(-2, 2)),
  }
  options.overlap = options.guard and pick { "queue", "queue", "skip", "replace" }
  return { ledger = ledger, act = act, other = other, exclusive = options.guard }, options
end

local function submit(s, ledger, other)
  local input, options = work(ledger, other)
  -- Jobs with no options take a faster way in.
  if input.act ~= "spins" and math.random(3) == 1 then
    input.exclusive = nil
    return s:submit(workload.body, input)
  end
  options.owner = maybe(4, "owner" .. math.random(4))
  options.delay = maybe(5, moment())
  options.needs = maybe(8, { other })
  input.exclusive = input.exclusive or options.owner
  return s:submit(workload.body, input, options)
end

local function declare(s, ledger)
  local input, options = work(ledger)
  options.input, options.catch_up = input, math.random(0, 3)
  options.max_late, options.jitter = maybe(4, moment()), maybe(4, moment())
  if math.random(8) == 1 then
    return s:cron("* * * * * *", workload.body, options)
  end
  return s[pick { "rate", "delay", "after" }](s, moment() * 20, workload.body, options)
end

local function check_counts(handle)
  local n = handle:stats()
  local sum = n.ok + n.failed + n.cancelled + n.skipped + n.missed + n.pending
  assert(n.due == sum and n.pending >= 0, ("%d due, but %d accounted for"):format(n.due, sum))
end

local function command(task)
  local verb = pick { "pause", "resume", "resume", "trigger", "reschedule", "retry", "next" }
  if verb == "reschedule" then
    task:reschedule(task:info().kind == "cron" and "*/2 * * * * *" or moment() * 20)
  elseif verb == "retry" then
    local entry = task:history()[1]
    local _ = entry and task:retry(entry.id)
  else
    task[verb](task)
  end
  check_counts(task)
end

-- Gives a function that does one random operation. `owed(job)` hears of each ending that is owed.
function workload.driver(s, ledger, owed)
  local jobs, tasks = {}, {}
  return function()
    local roll, slot = math.random(100), math.random(16)
    local job, task = jobs[slot], tasks[slot % 4]
    if roll <= 50 or not job then
      local new = submit(s, ledger, job)
      if new then
        jobs[slot] = new
        owed(new)
      end
    elseif roll <= 62 then
      job:cancel()
    elseif roll <= 70 then
      local _ = job:retry() and owed(job)
    elseif roll <= 75 then
      job:wait(moment() / 4)
    elseif roll <= 78 then
      -- Other drivers' jobs too.
      for _, found in ipairs(s:jobs { status = "running", limit = 1 }) do
        found:cancel()
      end
    elseif roll <= 80 then
      assert(#s:metrics() > 0 and s:history { limit = 3 } and job:info())
    elseif roll <= 85 or not task then
      local _ = task and task:cancel { running = math.random(2) == 1 }
      tasks[slot % 4] = declare(s, ledger)
    else
      command(task)
    end
    check_counts(s)
  end
end

-- Whether an event is the last of a job.
function workload.is_ending(event)
  local kind = event.type
  return event.kind == "job" and (kind == "success" or kind == "give_up" or kind == "cancel")
end

return workload
