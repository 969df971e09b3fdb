-- What must be undone when a spec ends, however it ends.
local cleanup = {}

local pending = {}

function cleanup.defer(undo)
  pending[#pending + 1] = undo
end

-- Undoes everything, the latest first, and then raises the first error.
function cleanup.run()
  local first_error
  while #pending > 0 do
    local ok, why = xpcall(table.remove(pending), debug.traceback)
    first_error = first_error or not ok and why
  end
  if first_error then
    error(first_error, 0)
  end
end

return cleanup
