-- A shop's background work behind the dashboard and the job API: `make serve`.
--
--   curl -d name=export -d owner=kim -d total=20 localhost:18086/jobs
--   curl -N localhost:18086/jobs/ID/events
--   curl -OJ localhost:18086/jobs/ID/result
local http = require "sched.http"
local sched = require "sched"

-- Stands in for a call to another service.
local function call(milliseconds)
  sched.sleep(milliseconds * (0.6 + 0.8 * math.random()) / 1000)
end

local function export(run, input)
  local lines = { "order,amount" }
  for order = 1, input.total do
    call(150)
    lines[#lines + 1] = ("%d,%.2f"):format(order, math.random() * 100)
    run:progress(order, input.total, "writing order " .. order)
  end
  return table.concat(lines, "\n") .. "\n"
end

local function send_invoice(run, input)
  call(400)
  if not input.to:find("@") then
    error(("'%s' is not an email address"):format(input.to))
  end
  return { sent = input.to }
end

local function sync_stock()
  call(250)
  error("the warehouse answered 502 Bad Gateway")
end

local function work_for(run, milliseconds)
  call(milliseconds)
end

-- The dashboard shows the failures, so they need not go to stderr as well.
local s <close> = sched.new { name = "shop", queue = 100, on_error = function() end }

s:rate("1s", work_for, { name = "poll-orders", input = 120 })
s:delay("2s", work_for, { name = "refresh-prices", input = 600 })
s:rate("5s", sync_stock, { name = "sync-stock" })
s:cron("*/3 * * * * *", work_for, { name = "flush-metrics", input = 15 })
s:cron(
  "30 2 * * MON-FRI",
  work_for,
  { name = "nightly-report", input = 2000, zone = "Europe/Berlin" }
)

s:define("export", export)
s:define("send-invoice", send_invoice)
s:submit("send-invoice", { to = "kim@example.org" })
s:submit("send-invoice", { to = "lee.example.org" })
s:submit("export", { total = 400 }, { owner = "accounts" })

local server = assert(http.serve(s, {
  port = tonumber(arg[1] or 18086),
  jobs = { export = { total = "integer" }, ["send-invoice"] = { to = "string" } },
}))
io.stderr:write(
  "The dashboard is at ",
  server.url,
  "\nCtrl-C lets running jobs end; a second cancels them.\n"
)
s:run()
