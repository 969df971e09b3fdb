-- An application's schedule: invoices go out at 09:00 in Berlin on each month's last weekday.
local billing = {}

--- Declares the task on `s`. `send(due)` runs on a worker, and raises if it fails.
function billing.schedule(s, send)
  return s:cron("0 9 LW * *", function(run)
    return send(run.due)
  end, {
    name = "invoices",
    zone = "Europe/Berlin",
    retry = { times = 3, delay = "1h" },
  })
end

return billing
