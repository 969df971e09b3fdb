-- Runs sched and its peers on the same work, in turn, and prints medians, ratios and targets.
-- Start it with `make bench ARGS=...`, which builds what it needs and sets the environment.
local argparse = require "argparse"
local report = require "bench.harness.report"
local trial = require "bench.harness.trial"
local workloads = require "bench.harness.workloads"

local function positive_integer(text)
  local number = math.tointeger(tonumber(text) or 0)
  if number and number > 0 then
    return number
  end
  return nil, ("'%s' is not a whole number above 0"):format(text)
end

local parser = argparse("bench/run.lua", "Compares sched with its peers.")
parser
  :argument("workloads", "Groups or names, such as core, timers or scale. Default: all.")
  :args "*"
parser:flag("--list", "List the workloads and their contenders.")
parser:flag("--quick", "Use small sizes and one round: a check, not a measurement.")
parser:option("--rounds", "How often each contender runs. Default: 3."):convert(positive_integer)
parser:option("--only", "Run only the contenders whose names start with this."):count "*"
parser:option("--without", "Leave out the contenders whose names start with this."):count "*"
parser:flag("--markdown", "End with a Markdown table of all rows.")
parser:option("--trial", "Run one contender of one workload in this process, as for a profiler.")
local options = parser:parse()

local function starts_with_any(name, prefixes)
  for _, prefix in ipairs(prefixes) do
    if name:lower():sub(1, #prefix) == prefix:lower() then
      return true
    end
  end
  return false
end

local function contenders_of(workload)
  local wanted = {}
  for _, contender in ipairs(workload.contenders) do
    local included = #options.only == 0 or starts_with_any(contender.label, options.only)
    if included and not starts_with_any(contender.label, options.without) then
      wanted[#wanted + 1] = contender
    end
  end
  return wanted
end

-- Gives each contender's list of figures. One that fails is reported, and is then left out.
local function measure(workload)
  local results, failed = {}, {}
  for _ = 1, options.rounds or (options.quick and 1 or 3) do
    for _, contender in ipairs(contenders_of(workload)) do
      local figures = not failed[contender] and trial.spawn(workload, contender, options.quick)
      if figures then
        results[contender] = results[contender] or {}
        table.insert(results[contender], figures)
      elseif not failed[contender] then
        io.stderr:write(("FAILED: %s of %s\n"):format(contender.label, workload.name))
        failed[contender], results[contender] = true, nil
      end
    end
  end
  return results, not next(failed)
end

local chosen, why = workloads.choose(options.workloads, options.quick)
if not chosen then
  parser:error(why)
end

if options.list then
  for _, workload in ipairs(chosen) do
    local labels = {}
    for i, contender in ipairs(workload.contenders) do
      labels[i] = contender.label
    end
    print(("%-22s %s"):format(workload.name, table.concat(labels, ", ")))
  end
  return
end

if options.trial then
  for _, contender in ipairs(#chosen == 1 and chosen[1].contenders or {}) do
    if contender.label == options.trial then
      trial.run(contender)
      os.exit(true) -- without closing the state, which luv does not survive with open handles
    end
  end
  parser:error("--trial takes one workload and one of its contenders: see --list")
end

io.stdout:setvbuf("line")
local all_rows, all_ran = {}, true
for _, workload in ipairs(chosen) do
  local results, ran = measure(workload)
  all_ran = all_ran and ran
  for _, row in ipairs(report.summarize(workload, results)) do
    print(report.text(row))
    all_rows[#all_rows + 1] = row
  end
end
if not all_ran then
  io.stderr:write("Some contenders failed. `make deps bench` installs the peers.\n")
end
if options.markdown then
  print(report.markdown(all_rows))
end
print(report.totals(all_rows))
os.exit(all_ran and #all_rows > 0)
