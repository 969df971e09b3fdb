-- Temporary folders and whole files.
local cleanup = require "spec.support.cleanup"
local lfs = require "lfs"

local files = {}

-- `text` as one word of a shell command.
function files.quote(text)
  return "'" .. tostring(text):gsub("'", [['\'']]) .. "'"
end

function files.absolute(path)
  return path:sub(1, 1) == "/" and path or lfs.currentdir() .. "/" .. path
end

-- An empty folder that lasts until the spec ends.
function files.folder()
  local pipe <close> = assert(io.popen("mktemp -d"))
  local path = assert(pipe:read("l"), "mktemp failed")
  cleanup.defer(function()
    os.execute("rm -rf " .. files.quote(path))
  end)
  return path
end

function files.exists(path)
  return lfs.attributes(path) ~= nil
end

-- The content, or nil if there is no such file.
function files.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a")
end

function files.write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

-- The sorted names in a folder that match `pattern`.
function files.list(path, pattern)
  local names = {}
  for name in lfs.dir(path) do
    if name ~= "." and name ~= ".." and name:find(pattern or "") then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

return files
