local cron = require "sched.cron"

local DESCRIPTIONS = {
  ["* * * * * *"] = "Every second",
  ["*/15 * * * *"] = "Every 15 minutes",
  ["*/25 * * * *"] = "At minutes 0, 25 and 50 of every hour",
  ["@hourly"] = "Every hour",
  ["0 */2 * * *"] = "Every 2 hours",
  ["5 * * * * *"] = "At second 5 of every minute",
  ["*/10 5 * * * *"] = "Every 10 seconds during minute 5 of every hour",
  ["5 1-9 9,18 * * *"] = "At second 5 of minutes 1 through 9 of hours 9 and 18",
  ["*/5 22-2 * * *"] = "Every 5 minutes during hours 0 through 2, 22 and 23",
  ["0 9-17 * * *"] = "Every hour from 09:00 to 17:00",
  ["*/15 9-17 * * 1-5"] = "Every 15 minutes from 09:00 to 17:45 on Monday through Friday",
  ["15 30 2,14 * * ?"] = "At 02:30:15 and 14:30:15 every day",
  ["@yearly"] = "At 00:00 on the 1st of January",
  ["0 9 * * 0,6"] = "At 09:00 on Saturday and Sunday",
  ["0 9 * * FRI-MON"] = "At 09:00 on Friday through Monday",
  ["0 9 * * SUN-THU"] = "At 09:00 on Sunday through Thursday",
  ["0 9 */2 * *"] = "At 09:00 on odd days of the month",
  ["0 9 1-31 * 5"] = "At 09:00 every day",
  ["0 9 12,22 * 5"] = "At 09:00 on the 12th and the 22nd of the month and also on Friday",
  ["0 0 9 13 6 5"] = "At 09:00 on the 13th of the month when that falls on Friday, in June",
  ["0 9 L,L-2 2 *"] = "At 09:00 on the last day and the 3rd to last day of February",
  ["0 9 15W,LW * *"] = "At 09:00 on the weekday nearest the 15th and the last weekday of the month",
  ["0 9 * * 5#3,1L"] = "At 09:00 on the third Friday and the last Monday of the month",
  ["0 0 9 * * ? 2027-2030,2040"] = "At 09:00 every day in 2027 through 2030 and 2040",
  ["0 0 9 * * ? 2028-2060/4"] = "At 09:00 every day in one year in 4 from 2028 through 2060",
  ["TZ=Asia/Seoul @daily"] = "At 00:00 every day (Asia/Seoul)",
}

describe("schedule:describe", function()
  for expression, description in pairs(DESCRIPTIONS) do
    it("says " .. expression, function()
      assert.equal(description, assert(cron.parse(expression)):describe())
    end)
  end

  it("lists the dates left out, or the first of many", function()
    local except = { "2027-12-25", "2027-01-01", "2027-01-01" }
    assert.equal(
      "Every hour, except on 2027-01-01 and 2027-12-25",
      cron.parse("@hourly", { except = except }):describe()
    )
    for year = 2028, 3027 do
      except[#except + 1] = year .. "-01-01"
    end
    local description = cron.parse("@hourly", { except = except }):describe()
    assert.matches("2034-01-01 and 993 later dates", description, 1, true)
  end)
end)
