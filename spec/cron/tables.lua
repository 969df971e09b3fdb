-- The tab-separated tables of cases in this folder.
local tables = {}

local function cells_of(line)
  local cells = {}
  for cell in (line .. "\t"):gmatch("([^\t]*)\t") do
    cells[#cells + 1] = cell
  end
  return cells
end

-- The rows of NAME.tsv, each keyed by the names in the header.
function tables.rows(name)
  local rows, header = {}, nil
  for line in io.lines("spec/cron/" .. name .. ".tsv") do
    if header then
      local row = {}
      for i, cell in ipairs(cells_of(line)) do
        row[header[i]] = cell
      end
      rows[#rows + 1] = row
    else
      header = cells_of(line)
    end
  end
  assert(#rows > 0, name .. ".tsv has no rows")
  return rows
end

-- Up to `count` due times after an instant, as the tables write them.
function tables.times(schedule, instant, count)
  local times = {}
  while instant and #times < count do
    instant = schedule:next(instant)
    times[#times + 1] = instant
  end
  return #times > 0 and table.concat(times, " ") or "-"
end

return tables
