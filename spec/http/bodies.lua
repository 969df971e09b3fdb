-- Bodies that the HTTP specs share. Workers load this module too.
local sched = require "sched"

local bodies = {}

-- Takes a second for each row, and gives a CSV file.
function bodies.export(run, input)
  local lines = { "row" }
  for row = 1, input.total do
    sched.sleep(1)
    lines[#lines + 1] = row
    run:progress(row, input.total, "row " .. row)
  end
  return table.concat(lines, "\n") .. "\n"
end

-- Gets as far as the shared table `name` allows with its key "row", in real time.
function bodies.gated_export(run, input)
  local gate = sched.shared(input.gate)
  for row = 1, input.total do
    while (gate:get("row") or 0) < row do
      sched.sleep(0.005)
    end
    run:progress(row, input.total)
  end
  return "rows: " .. input.total
end

return bodies
