-- A program that relays connections to a PostgreSQL server on loopback: relay.lua PORT FOLDER.
-- While FOLDER/after exists, the first commit that follows its text on a connection succeeds, but
-- the answer is lost with the connection. The file is then removed.
local socket = require "socket"

local port, folder = tonumber(arg[1]), arg[2]

local function read(name)
  local file <close> = io.open(folder .. "/" .. name)
  return file and file:read("a")
end

local listener = assert(socket.bind("127.0.0.1", 0))
local peer, to_server, marked = {}, {}, {}
io.stdout:setvbuf("no")
print("port " .. select(2, listener:getsockname()))

local function accept()
  local client, server = listener:accept(), assert(socket.connect("127.0.0.1", port))
  peer[client], peer[server], to_server[server] = server, client, true
  for _, connection in ipairs { client, server } do
    connection:setoption("tcp-nodelay", true)
  end
end

local function hang_up(connection)
  for _, each in ipairs { connection, peer[connection] } do
    each:close()
    peer[each] = nil
  end
end

local function pass_on(connection)
  connection:settimeout(0)
  local whole, problem, part = connection:receive(65536)
  local data, marker = whole or part, read("after")
  local other = peer[connection]
  if marker and data:find(marker, 1, true) then
    marked[connection], marked[other] = true, true
  end
  if marker and marked[connection] and to_server[connection] and data:find("COMMIT\0", 1, true) then
    os.remove(folder .. "/after")
    print("cut")
    return hang_up(connection)
  end
  other:settimeout(nil)
  other:send(data)
  if problem == "closed" then
    hang_up(connection)
  end
end

while true do
  local connections = { listener }
  for connection in pairs(peer) do
    connections[#connections + 1] = connection
  end
  for _, connection in ipairs(socket.select(connections)) do
    if connection == listener then
      accept()
    elseif peer[connection] then
      pass_on(connection)
    end
  end
end
