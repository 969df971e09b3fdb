-- The times in the tables come from cronsim 2.7, Spring 6.2.19 and Quartz 2.3.2 and 2.5.2 on tzdata
-- 2026f, each confirmed by a day-by-day search. Rows noted `brute-only` rest on that search alone.
local cron = require "sched.cron"
local tables = require "spec.cron.tables"

local function unescape(text)
  return assert(load('return "' .. text .. '"'))()
end

describe("the cron tables", function()
  for _, name in ipairs { "unix", "spring", "quartz", "dst" } do
    it("give the times of " .. name .. ".tsv", function()
      local wrong = {}
      for _, row in ipairs(tables.rows(name)) do
        local schedule, problem = cron.parse(row.expr, { dialect = row.dialect, zone = row.zone })
        local times = problem or tables.times(schedule, tonumber(row.after_epoch), 5)
        if times ~= row.next_epochs then
          wrong[#wrong + 1] = ("%s in %s: %s, not %s"):format(
            row.expr,
            row.zone,
            times,
            row.next_epochs
          )
        end
      end
      assert.equal("", table.concat(wrong, "\n"))
    end)
  end

  it("need a dialect only where Spring and Quartz differ", function()
    for _, name in ipairs { "unix", "spring", "quartz" } do
      for _, row in ipairs(tables.rows(name)) do
        local schedule, problem = cron.parse(row.expr, { zone = row.zone })
        if schedule then
          assert.equal(
            row.next_epochs,
            tables.times(schedule, tonumber(row.after_epoch), 5),
            row.expr
          )
        else
          assert.matches("dialect", problem)
          assert.matches("^%S+ %S+ %S+ %S+ %S+ %S+$", row.expr)
          assert.matches("?", row.expr, 1, true)
        end
      end
    end
  end)

  it("refuse invalid.tsv", function()
    for _, row in ipairs(tables.rows("invalid")) do
      local schedule, problem = cron.parse(row.expr, { dialect = row.dialect, zone = "UTC" })
      assert.is_nil(schedule, row.expr)
      assert.is_string(problem)
    end
  end)

  it("read typed.tsv like the clean expressions", function()
    for _, row in ipairs(tables.rows("typed")) do
      local typed = assert(cron.parse(unescape(row.typed)))
      local clean = assert(cron.parse(row.clean, { zone = row.note:match("zone=(%S+)") }))
      assert.equal(
        tables.times(clean, 1798761600, 20),
        tables.times(typed, 1798761600, 20),
        row.typed
      )
    end
  end)
end)
