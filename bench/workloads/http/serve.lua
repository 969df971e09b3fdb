-- Status reads by wrk, alone and then beside open event streams, while a 10 ms task runs.
local measure = require "bench.harness.measure"
local process = require "spec.support.process"
local socket = require "socket"

-- Opens a stream for each job, says so, and reads each to its final status. Until the jobs end,
-- their events wait in the sockets' buffers.
local LISTENER = [[
  local socket, links = require "socket", {}
  local request = "GET /jobs/%s/events HTTP/1.0\r\n\r\n"
  for i = 2, #arg do
    local link = assert(socket.connect("127.0.0.1", arg[1]))
    assert(link:send(request:format(arg[i])))
    assert(link:receive():find(" 200 "), "a stream was refused")
    links[#links + 1] = link
  end
  print "open"
  for _, link in ipairs(links) do
    assert(link:receive("*a"):find('"RUNNING".*"DONE"'), "a stream lost its job")
  end
]]

local function nothing() end

local function reads_per_second(url, seconds)
  local report = process.run { "wrk", "--threads=1", "--connections=32", "-d" .. seconds, url }
  local clean = not (report.stdout:find("Non-2xx", 1, true) or report.stdout:find("errors"))
  assert(report.status == 0 and clean, report.stdout .. report.stderr)
  return tonumber(report.stdout:match("Requests/sec:%s*(%S+)"))
end

local function with_sched(size)
  assert(os.execute("prlimit --pid $PPID --nofile=8192:"))
  local sched = require "sched"
  local s <close> = sched.new { workers = 2, keep = { jobs = size.streams } }
  local server = assert(require("sched.http").serve(s, { port = 0 }))
  local flags = sched.shared()
  local function report_progress(run, period)
    local step = 0
    repeat
      step = step + 1
      run:progress(step, 1000, "working")
      sched.sleep(period)
    until flags:get("enough")
  end

  local ids = {}
  for i = 1, size.streams do
    ids[i] = assert(s:submit(report_progress, size.period)).id
  end
  local url = server.url .. "jobs/" .. ids[1]
  local figures = { rate = reads_per_second(url, size.seconds) }

  local task, started = s:rate("10ms", nothing), measure.now()
  local listener = process.start_lua(LISTENER, { args = { server.port, table.unpack(ids) } })
  listener:expect("open")
  figures.loaded_rate = reads_per_second(url, size.seconds)
  socket.sleep(size.period)
  figures.memory = measure.resident()
  local elapsed, stats = measure.now() - started, task:stats()
  assert(stats.due >= 0.9 * elapsed / 0.01, "the task stopped falling due")
  figures.missed, figures.late = stats.missed + stats.skipped, stats.late.max

  flags:set("enough", true)
  assert(listener:wait().status == 0, listener:stderr())
  return figures
end

local READS = { { at_least = 20000 } }

return {
  size = { streams = 2000, seconds = 3, period = 1 },
  quick = { streams = 50, seconds = 1, period = 0.1 },
  contenders = { { name = "sched", run = with_sched } },
  rows = {
    { title = "Status reads over HTTP", figure = "rate", unit = "per second", targets = READS },
    {
      title = "The same with $streams event streams open",
      figure = "loaded_rate",
      unit = "per second",
      targets = READS,
    },
    {
      title = "The whole process's memory under that load",
      figure = "memory",
      unit = "bytes",
      targets = { { at_most = 100e6 } },
    },
    {
      title = "Runs that a 10 ms task misses under that load",
      figure = "missed",
      unit = "count",
      targets = { { at_most = 0 } },
    },
    { title = "Its worst lateness", figure = "late", unit = "seconds" },
  },
}
