-- Workloads that compare sched with itself on a tenth of the load.

--- Runs sched's part of a core workload with `size[field]` as given, and at a tenth of that.
---@param workload string
---@param field string
---@param title string
---@return table definition
return function(workload, field, title)
  local definition = dofile(("bench/workloads/core/%s.lua"):format(workload))
  local function divided_by(divisor)
    return function(size)
      size[field] = size[field] // divisor
      return { cost = 1 / definition.contenders[1].run(size).rate }
    end
  end
  local tenth = "sched, a tenth as many"
  return {
    order = 9,
    size = definition.size,
    quick = definition.quick,
    contenders = {
      { name = "sched", run = divided_by(1) },
      { name = tenth, run = divided_by(10) },
    },
    rows = {
      { title = title, figure = "cost", unit = "seconds", targets = { { tenth, at_most = 1.5 } } },
    },
  }
end
