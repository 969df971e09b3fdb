local cleanup = require "spec.support.cleanup"
local tree = require "spec.install.tree"

describe("the five rocks #install", function()
  local checkout, rocks, empty

  before_each(function()
    -- checkout_spec.lua builds with the default flags; this one saves the time.
    checkout, empty = tree.snapshot(), tree.new('variables = { CFLAGS = "-O0 -fPIC" }')
    rocks = empty.home .. "/rocks"
    empty:run({ "make", "rocks", "ROCKS_DIR=" .. rocks }, checkout)
  end)
  after_each(cleanup.run)

  local function install_all(suffix)
    for _, rock in ipairs(tree.ROCKS) do
      empty:luarocks { "install", ("%s/%s-scm-1.%s"):format(rocks, rock, suffix) }
    end
    empty:check_core()
    empty:check_addons()
  end

  it("install from packed rocks, with the checkout gone", function()
    empty:run { "rm", "-rf", checkout }
    install_all("src.rock")
  end)

  it("install from a git URL", function()
    empty:run({ "git", "rm", "-rq", "." }, checkout)
    install_all("rockspec")
  end)
end)
