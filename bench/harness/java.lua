-- Peers on the JVM, from bench/java. A class gets the fields of `size` as system properties, and
-- prints its figures with Bench.report.
local trial = require "bench.harness.trial"

--- A contender's `run` function.
---@param class string
---@param ... string arguments of its `main`
---@return fun(size: table): table<string, number>
return function(class, ...)
  local arguments = { class, ... }
  return function(size)
    -- A heap that never has to grow, and the collector with the best throughput.
    local words = { "java", "-Xms1g", "-XX:+UseParallelGC", "-cp", os.getenv("BENCH_CLASSPATH") }
    for name, value in pairs(size) do
      words[#words + 1] = ("-D%s=%s"):format(name, value)
    end
    table.move(arguments, 1, #arguments, #words + 1, words)
    return assert(trial.figures_of(words), class .. " failed")
  end
end
