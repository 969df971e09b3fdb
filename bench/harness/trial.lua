-- One measurement of one contender. Each has a process of its own, so that none inherits another's
-- heap or threads, and hands its figures back as lines of `figure NAME NUMBER`.
local cleanup = require "spec.support.cleanup"
local files = require "spec.support.files"

local trial = {}

--- Measures in this process, and prints the figures.
---@param contender bench.Contender
function trial.run(contender)
  local ok, figures = xpcall(contender.run, debug.traceback, contender.size)
  cleanup.run()
  assert(ok, figures)
  for name, value in pairs(figures) do
    print(("figure %s %.9g"):format(name, value))
  end
end

--- Runs a command, and gives the figures that it printed, or nil if it failed.
---@param words (string|number)[]
---@return table<string, number>?
function trial.figures_of(words)
  local line = { "exec" }
  for _, word in ipairs(words) do
    line[#line + 1] = files.quote(word)
  end
  local pipe, figures = assert(io.popen(table.concat(line, " "))), {}
  for name, value in pipe:read("a"):gmatch("figure (%S+) (%S+)\n") do
    figures[name] = assert(tonumber(value), name .. " is not a number")
  end
  return pipe:close() and next(figures) and figures or nil
end

--- Measures in a new process.
---@param workload bench.Workload
---@param contender bench.Contender
---@param quick? boolean
---@return table<string, number>?
function trial.spawn(workload, contender, quick)
  local words = { arg[-1], arg[0], workload.name, "--trial", contender.label }
  words[#words + 1] = quick and "--quick" or nil
  return trial.figures_of(words)
end

return trial
