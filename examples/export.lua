-- Exports rows to a CSV file with a progress bar. Ctrl-C cancels it and leaves no partial file.
--
--   lua5.4 export.lua FILE [ROWS]
local sched = require "sched"

local path, rows = arg[1], math.tointeger(tonumber(arg[2] or "3000000") or -1)
if not path or not rows or rows < 1 then
  io.stderr:write("usage: export.lua FILE [ROWS]\n")
  os.exit(2)
end

local function export(run)
  local partial = path .. ".part"
  local file <close> = assert(io.open(partial, "w"))
  -- A failure or a cancel reaches `__close` as an error, even in the middle of the loop.
  local _ <close> = setmetatable({}, {
    __close = function(_, why)
      if why then
        os.remove(partial)
      end
    end,
  })
  assert(file:write("id,customer,amount\n"))
  for id = 1, rows do
    assert(file:write(("%d,customer %d,%.2f\n"):format(id, id % 977, id % 10000 / 100)))
    if id % 10000 == 0 or id == rows then
      run:progress(id, rows)
    end
  end
  assert(file:flush())
  assert(os.rename(partial, path))
end

local function draw(event)
  local filled = event.processed * 40 // event.total
  local bar = ("#"):rep(filled) .. ("."):rep(40 - filled)
  io.stderr:write(("\r[%s] %d of %d"):format(bar, event.processed, event.total))
end

-- With no grace, the shutdown that Ctrl-C starts cancels at once.
local s = sched.new { grace = 0, on_progress = draw, on_error = function() end }
local job = s:submit(export, nil, { cancel_grace = 0 })
s:run()
io.stderr:write("\n")

local done, why = job:wait()
if done then
  print(("wrote %d rows to %s"):format(rows, path))
else
  io.stderr:write(job:status() == "cancelled" and "cancelled" or why, "\n")
  os.exit(job:status() == "cancelled" and 130 or 1)
end
