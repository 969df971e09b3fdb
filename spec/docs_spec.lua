-- Runs the Lua blocks of the README and the manual, each as a script of its own in an empty folder.
--
-- A comment on the line before a block changes that:
--   <!-- spec: continues -->  the block goes on from the one before it, in the same script
--   <!-- spec: serves -->     it runs until it is signalled, so it gets SIGTERM once it is up
--   <!-- spec: file NAME -->  it is saved as NAME for the later blocks of the page
--   <!-- spec: busted -->     it is a busted spec
--   <!-- spec: compiles -->   it needs something that a spec cannot give, so it is only compiled
--
-- A comment `--> text` in a block is a line that the script must print, in that order.
local cleanup = require "spec.support.cleanup"
local files = require "spec.support.files"
local process = require "spec.support.process"

-- Sends the script SIGTERM from inside `s:run()`, when it is certain to be listening.
local STOP_WHEN_UP = [[
local sched = require "sched"
local any <close> = sched.new()
local methods = debug.getmetatable(any).__index
local run = methods.run
function methods.run(s, ...)
  s:after("200ms", function()
    io.popen("kill -s TERM $PPID"):close()
  end, { main = true })
  return run(s, ...)
end
dofile("script.lua")
]]

local function scripts_of(page)
  local scripts, block, previous, number = {}, nil, "", 0
  for line in io.lines(page) do
    number = number + 1
    if block and line:find("^%s*```") then
      block = nil
    elseif block then
      block.source = block.source .. line .. "\n"
    elseif line:find("^%s*```lua%s*$") then
      local mode, name = previous:match("<!%-%- spec: (%a+) ?(%S*) %-%->")
      if mode ~= "continues" then
        scripts[#scripts + 1] = { line = number, mode = mode or "ends", name = name, source = "" }
      end
      block = scripts[#scripts]
    end
    previous = line:find("%S") and line or previous
  end
  return scripts
end

local function single_spaced(text)
  return (text:gsub("[ \t]+", " "))
end

local function check_run(script, words, folder)
  local result = process.run({ process.interpreter(), table.unpack(words) }, { cwd = folder })
  assert.equal(0, result.status, result.stdout .. result.stderr)
  local printed, position = "\n" .. single_spaced(result.stdout), 1
  for line in script.source:gmatch("%-%-> ([^\n]*)") do
    local _, last = printed:find("\n" .. single_spaced(line) .. "\n", position, true)
    position = assert(last, ("%q is not in the output:%s%s"):format(line, printed, result.stderr))
  end
end

local CHECKS = {
  ends = function(script, folder)
    check_run(script, { "script.lua" }, folder)
  end,
  serves = function(script, folder)
    files.write(folder .. "/stop_when_up.lua", STOP_WHEN_UP)
    check_run(script, { "stop_when_up.lua" }, folder)
  end,
  busted = function(script, folder)
    check_run(script, { files.absolute(arg[0]), "script.lua" }, folder)
  end,
}

local pages = files.read("README.md") and { "README.md" } or {}
for _, name in ipairs(files.list("docs", "%.md$")) do
  pages[#pages + 1] = "docs/" .. name
end

for _, page in ipairs(pages) do
  describe(page, function()
    after_each(cleanup.run)

    local saved = {}
    for _, script in ipairs(scripts_of(page)) do
      it("has working code at line " .. script.line, function()
        assert(load(script.source, "=" .. page))
        if script.mode == "file" then
          saved[script.name] = script.source
        elseif script.mode ~= "compiles" then
          local folder = files.folder()
          for name, source in pairs(saved) do
            files.write(folder .. "/" .. name, source)
          end
          files.write(folder .. "/script.lua", script.source)
          assert(CHECKS[script.mode], "unknown kind of block")(script, folder)
        end
      end)
    end

    it("links to files that exist", function()
      for target in files.read(page):gmatch("%]%(([%w_./-]+)[#)]") do
        assert(files.exists((page:match("^.*/") or "") .. target), target .. " does not exist")
      end
    end)
  end)
end
