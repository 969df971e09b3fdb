-- Cron expressions on their own, with no scheduler.

---@class sched.ParseOptions
---@field zone? string an IANA name, "UTC" or an offset such as "+09:00"; default the machine's
---@field dialect? sched.Dialect default: by the number of fields
---@field except? string[]|string dates to leave out, such as "2027-01-01"

---The values that each field selects, in order.
---@class sched.ScheduleFields
---@field seconds integer[]
---@field minutes integer[]
---@field hours integer[]
---@field days integer[] of the month
---@field months integer[]
---@field weekdays integer[] 0 is Sunday, in every dialect
---@field years? integer[] absent if any year will do
---@field either boolean a date needs to match only one of `days` and `weekdays`
---@field relative boolean it also has L, W or #, whose days are in neither list

---A parsed expression. It never changes, and bodies may capture it.
---@class sched.Schedule
---The first due time after `instant`, or nil once the schedule has ended.
---@field next fun(self: sched.Schedule, instant: number): integer?
---The schedule in English.
---@field describe fun(self: sched.Schedule): string
---The zone's name or offset, or nil for the machine's.
---@field zone fun(self: sched.Schedule): string?
---The seconds by which the zone is ahead of UTC.
---@field offset fun(self: sched.Schedule, instant: number): integer
---@field fields fun(self: sched.Schedule): sched.ScheduleFields

---@class sched.cron
---Gives a schedule, or nil and the reason.
---@field parse fun(expression: string, options?: sched.ParseOptions): sched.Schedule?, string?
local cron = require("sched.core").cron

return cron
