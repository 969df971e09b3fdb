--- A scheduler and job runner. The types of the whole API are in `meta.lua`, beside this file.
---@type sched
local sched = require "sched.core"

return sched
