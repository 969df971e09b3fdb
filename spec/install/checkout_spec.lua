local cleanup = require "spec.support.cleanup"
local tree = require "spec.install.tree"

describe("luarocks make #install", function()
  after_each(cleanup.run)

  it("installs the core by itself, then each add-on, and removes them again", function()
    local checkout, empty = tree.snapshot(), tree.new()
    empty:luarocks({ "make" }, checkout)
    empty:check_core()
    local library = empty:run { "readelf", "-d", empty.root .. "/lib/lua/5.4/sched/core.so" }
    local needed = library:gsub("%[lib[cm]%.so", ""):gsub("%[libdl", ""):gsub("%[libpthread", "")
    assert.is_nil(needed:match("%[lib[^%]]*"), "the core needs more than the C library")

    for i = 2, #tree.ROCKS do
      empty:luarocks({ "make", "rockspec/addons/" .. tree.ROCKS[i] .. "-scm-1.rockspec" }, checkout)
    end
    empty:run { "rm", "-rf", checkout }
    empty:check_addons()

    for i = #tree.ROCKS, 1, -1 do
      empty:luarocks { "remove", tree.ROCKS[i] }
    end
    assert.equal("", empty:run { "find", empty.root, "-type", "f", "!", "-name", "manifest" })
  end)
end)
