local cleanup = require "spec.support.cleanup"
local tree = require "spec.install.tree"

describe("the five packed rocks #install", function()
  after_each(cleanup.run)

  it("install and work, with the checkout gone", function()
    local installed = tree.from_rocks("src.rock")
    installed:check_core()
    installed:check_addons()
  end)
end)
