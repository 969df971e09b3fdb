-- A daemon that totals the files dropped into a folder, and writes a report by the calendar.
--
--   lua5.4 inbox.lua FOLDER [CRON]        (needs LuaFileSystem)
--
-- Each NAME.txt holds one amount on each line; write it under another name and then rename it.
-- It becomes NAME.txt.done, or NAME.txt.bad. SIGTERM or Ctrl-C lets the file in hand finish.
local lfs = require "lfs"
local sched = require "sched"

local folder, expression = arg[1], arg[2] or "* * * * *"
if not folder or lfs.attributes(folder, "mode") ~= "directory" then
  io.stderr:write("usage: inbox.lua FOLDER [CRON]\n")
  os.exit(2)
end

local totals = sched.shared()

local function sum_of(path)
  local sum = 0
  for line in io.lines(path) do
    if line:find("%S") then
      sum = sum + (tonumber(line) or error(("%s: %q is not an amount"):format(path, line), 0))
    end
  end
  return sum
end

local function import(_, path)
  if not lfs.attributes(path) then
    return -- it was listed just before an earlier job renamed it
  end
  local ok, sum = pcall(sum_of, path)
  assert(os.rename(path, path .. (ok and ".done" or ".bad")))
  if not ok then
    error(sum, 0)
  end
  totals:incr("files")
  totals:incr("amount", sum)
end

local function write_report()
  local path = folder .. "/report"
  local file = assert(io.open(path .. ".new", "w"))
  assert(
    file:write(("%d files, total %s\n"):format(totals:incr("files", 0), totals:incr("amount", 0)))
  )
  assert(file:close())
  assert(os.rename(path .. ".new", path))
end

local s = sched.new {
  on_error = function(event)
    io.stderr:write(event.name, " failed: ", (event.message:gsub("%c", "?")), "\n")
  end,
}

-- Imports and reports share a guard, so a report never counts half a file.
s:define("import", import, { guard = "totals", timeout = "1m" })
s:cron(expression, write_report, { name = "report", guard = "totals" })

s:delay("200ms", function()
  for name in lfs.dir(folder) do
    if name:find("%.txt$") then
      -- With its name as the owner, a file that is already queued is refused.
      s:submit("import", folder .. "/" .. name, { owner = name })
    end
  end
end, { name = "poll" })

local signal = s:run()
write_report()
print("stopped by " .. signal)
