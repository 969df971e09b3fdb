local cleanup = require "spec.support.cleanup"
local tree = require "spec.install.tree"

describe("the five rockspecs with a git URL #install", function()
  after_each(cleanup.run)

  it("install what is committed there, and it works", function()
    local installed = tree.from_rocks("rockspec", true)
    installed:check_core()
    installed:check_addons()
  end)
end)
