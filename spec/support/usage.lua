-- What this process holds, as Linux reports it.
local files = require "spec.support.files"

local usage = {}

local function status(field)
  return tonumber(files.read("/proc/self/status"):match(field .. ":%s*(%d+)"))
end

function usage.resident_bytes()
  return status("VmRSS") * 1024
end

function usage.threads()
  return status("Threads")
end

function usage.descriptors()
  return #files.list("/proc/self/fd")
end

return usage
