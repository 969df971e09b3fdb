local cleanup = require "spec.support.cleanup"
local process = require "spec.support.process"

describe("the benchmarks of the stores #long", function()
  after_each(cleanup.run)

  it("measure sched in every row", function()
    local words = { process.interpreter(), "bench/run.lua", "store", "--quick", "--only=sched" }
    local result = process.run(words, { seconds = 100 })
    assert.equal(0, result.status, result.stderr)
    assert.equal(5, select(2, result.stdout:gsub("\n  sched  +%d", "")))
  end)
end)
