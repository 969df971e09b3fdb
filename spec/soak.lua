-- A long mixed load from two states. It fails if memory, threads or descriptors grow, or if the
-- counts do not add up. Linux only.
local argparse = require "argparse"
local sched = require "sched"
local usage = require "spec.support.usage"
local workload = require "spec.support.workload"

local parser = argparse("make soak ARGS=...", "Runs a mixed load and watches for leaks.")
parser:option("--minutes", "How long to run.", "20", tonumber)
parser:option("--rate", "Operations a second from each state.", "500", tonumber)
parser:option("--seed", "Seed of the operations.", "1", tonumber)
local arguments = parser:parse()

local SAMPLES, MOST_WORKERS = 20, 8
local ledger, endings = sched.shared(), 0

local s = sched.new {
  workers = { max = MOST_WORKERS },
  queue = 1000,
  log = function(event)
    endings = endings + (workload.is_ending(event) and 1 or 0)
  end,
}

local function drive(_, seed)
  math.randomseed(seed)
  local operate = workload.driver(s, ledger, function()
    ledger:incr("owed")
  end)
  while not ledger:get("stop") do
    for _ = 1, 10 do
      operate()
    end
    sched.sleep(10 / arguments.rate)
  end
end

local drivers = sched.new { workers = 1 }
local jobs = {
  drivers:submit(drive, arguments.seed),
  drivers:submit(drive, -arguments.seed, { main = true }),
}

io.stdout:setvbuf("line")
print("minutes       due  pending  resident MB  threads  descriptors")
local samples = {}
for i = 1, SAMPLES do
  sched.sleep(arguments.minutes * 60 / SAMPLES)
  collectgarbage()
  local stats = s:stats()
  local megabytes, threads, descriptors =
    usage.resident_bytes() / 1e6, usage.threads(), usage.descriptors()
  samples[i] = { megabytes = megabytes, threads = threads, descriptors = descriptors }
  local row = "%7.1f %9d %8d %12.1f %8d %12d"
  print(
    row:format(
      i * arguments.minutes / SAMPLES,
      stats.due,
      stats.pending,
      megabytes,
      threads,
      descriptors
    )
  )
end

ledger:set("stop", true)
for _, job in ipairs(jobs) do
  assert(job:wait(60))
end
assert(s:shutdown(1))

local function peak(figure, first, last)
  local most = 0
  for i = first, last do
    most = math.max(most, samples[i][figure])
  end
  return most
end

-- The last quarter against the first half. The slack is for a pool that is larger at that moment.
local SLACK = { megabytes = 4, threads = MOST_WORKERS, descriptors = 3 * MOST_WORKERS }
for figure, slack in pairs(SLACK) do
  local early, late = peak(figure, 1, SAMPLES // 2), peak(figure, SAMPLES * 3 // 4, SAMPLES)
  assert(late <= early + slack, ("%s grew from %s to %s"):format(figure, early, late))
end

local n = s:stats()
assert(n.pending == 0, "runs are pending after the shutdown")
assert(n.jobs.due == ledger:get("owed") and n.jobs.due == endings, "a job did not end exactly once")
assert(not ledger:get("violations"), "two runs were inside one guard or owner")
local summary = "%d due = %d ok + %d failed + %d cancelled + %d skipped + %d missed; nothing grew"
print(summary:format(n.due, n.ok, n.failed, n.cancelled, n.skipped, n.missed))
