-- Helpers for the specs about copying.
local files = require "spec.support.files"
local support = require "spec.support"

local copy = {}

local function results(ok, ...)
  if not ok then
    error("the job failed: " .. tostring((...)), 3)
  end
  return ...
end

-- What a body returns on a worker of `s`.
function copy.call(s, body, input, options)
  return results(assert(s:submit(body, input, options)):wait(support.PATIENCE))
end

-- The error of a body that must fail on a worker, and the reason.
function copy.failure(s, body, input)
  local ok, why, reason = assert(s:submit(body, input)):wait(support.PATIENCE)
  assert(ok == false, "the job did not fail")
  return why, reason
end

-- The message with which `s` must refuse a job.
function copy.refusal(s, body, input, options)
  local ok, why = pcall(s.submit, s, body, input, options)
  assert(not ok, "the job was accepted")
  return why
end

function copy.assert_has(text, ...)
  for _, part in ipairs { ... } do
    if not text:find(part, 1, true) then
      error(("%q is not in: %s"):format(part, text), 2)
    end
  end
end

-- Saves modules, given as source text by name, and puts them on package.path until the spec ends.
function copy.modules(sources)
  local folder, path = files.folder(), package.path
  package.path = folder .. "/?.lua;" .. path
  for name, source in pairs(sources) do
    files.write(("%s/%s.lua"):format(folder, name), source)
  end
  support.defer(function()
    package.path = path
    for name in pairs(sources) do
      package.loaded[name] = nil
    end
  end)
  return folder
end

-- Sets a global of this state until the spec ends.
function copy.global(name, value)
  rawset(_G, name, value)
  support.defer(function()
    rawset(_G, name, nil)
  end)
end

-- Runs source text as the file script.lua, and returns what it does.
function copy.script(source, ...)
  return assert(load(source, "@script.lua"))(...)
end

return copy
