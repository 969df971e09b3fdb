-- What the event loops of the peers lack.
local loops = {}

--- Runs luv's loop for a while.
---@param seconds number
function loops.run_luv(seconds)
  local uv = require "luv"
  local timer = uv.new_timer()
  uv.update_time()
  timer:start(math.ceil(seconds * 1000), 0, uv.stop)
  uv.run()
  timer:close()
end

return loops
