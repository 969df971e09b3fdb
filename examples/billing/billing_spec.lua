-- Tests a year of the schedule in a few milliseconds. From this folder: busted billing_spec.lua
-- luacheck: std +busted
local billing = require "billing"
local sched = require "sched"

local NEW_YEAR_2027 = 1798761600

describe("invoices", function()
  local clock, s, sent

  before_each(function()
    clock, sent = sched.virtual_clock(NEW_YEAR_2027), {}
    s = sched.new {
      clock = clock,
      on_success = function()
        sent[#sent + 1] = os.date("!%b %d %H:%M", math.floor(sched.now()))
      end,
      on_error = function() end,
    }
  end)

  after_each(function()
    s:shutdown()
  end)

  it("go out on the last weekday of each month, through daylight saving", function()
    billing.schedule(s, function() end)
    clock:advance("365d")
    assert.same({
      "Jan 29 08:00",
      "Feb 26 08:00",
      "Mar 31 07:00",
      "Apr 30 07:00",
      "May 31 07:00",
      "Jun 30 07:00",
      "Jul 30 07:00",
      "Aug 31 07:00",
      "Sep 30 07:00",
      "Oct 29 07:00",
      "Nov 30 08:00",
      "Dec 31 08:00",
    }, sent)
  end)

  it("outlast a mail server that is down for two hours", function()
    local task = billing.schedule(s, function(due)
      assert(sched.now() >= due + 2 * 3600, "connection refused")
    end)
    clock:advance("31d")
    assert.same({ "Jan 29 11:00" }, sent)
    assert.equal(2, task:stats().retries)
  end)
end)
