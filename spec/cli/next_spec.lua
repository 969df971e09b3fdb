local cleanup = require "spec.support.cleanup"
local command = require "spec.cli.command"
local cron = require "sched.cron"

describe("sched next", function()
  after_each(cleanup.run)

  it("describes a schedule and shows its times in its zone", function()
    local zone = "America/New_York"
    local shown =
      command.output { "next", "30 2 * * *", "--zone", zone, "--after=2027-03-13", "-n3" }
    assert.equal(cron.parse("30 2 * * *", { zone = zone }):describe() .. [[

  Sat 2027-03-13 02:30:00 -05:00
  Sun 2027-03-14 03:00:00 -04:00
  Mon 2027-03-15 02:30:00 -04:00
]], shown)
  end)

  it("gives five times from now as JSON", function()
    local before = os.time()
    local times = command.json({ "next", "* * * * * *" }).next
    assert.is_true(before < times[1] and times[1] <= os.time() + 1)
    assert.same({ times[1], times[1] + 1, times[1] + 2, times[1] + 3, times[1] + 4 }, times)
  end)

  it("says when a schedule ends", function()
    local shown = command.output { "next", "0 0 0 1 1 ? 2030", "--after", "2029-01-01" }
    assert.matches("\n  Tue 2030-01-01 00:00:00 +00:00\n  and never again\n", shown, 1, true)
  end)

  it("reads --after as people write it", function()
    for _, word in ipairs {
      "1804939200",
      "2027-03-13T12:00Z",
      "2027-03-13t12:00:00.250z",
      "2027-03-13 21:00",
      "2027-03-13 7:00 -0500",
      "2027-03-13T17:30:00+05:30",
    } do
      local words = { "next", "* * * * * *", "--zone", "Asia/Tokyo", "--after", word }
      assert.equal(1804939201, command.json(words).next[1], word)
    end
  end)

  it("refuses a time that is ambiguous or does not exist", function()
    for _, word in ipairs {
      "03/04/2027",
      "2027-02-29",
      "2027-03-13T25:00",
      "20270313",
      "1804939200000",
    } do
      command.refuses(2, "--after takes a time", { "next", "@daily", "--after", word })
    end
  end)

  it("follows --dialect", function()
    local words = { "next", "0 0 9 ? * 2", "--after", "2027-01-01" }
    command.refuses(2, "dialect", words)
    assert.matches(
      "  Mon ",
      (command.output { "next", "--dialect=Quartz", table.unpack(words, 2) })
    )
    assert.matches(
      "  Tue ",
      (command.output { "next", "--dialect=spring", table.unpack(words, 2) })
    )
  end)

  it("names what is wrong with an expression or a zone", function()
    command.refuses(2, "61", { "next", "61 * * * *" })
    command.refuses(2, "Mars/Olympus", { "next", "@daily", "--zone", "Mars/Olympus" })
    command.refuses(2, "Put it in quotes", { "next", "0", "README.md", "bin", "csrc", "docs" })
  end)
end)
