local bodies = require "spec.support.bodies"
local copy = require "spec.copy.support"
local process = require "spec.support.process"
local support = require "spec.support"

local LEDGER = [[
local ledger = { state = tostring(_G), defaults = { size = 1 }, tools = {} }
local calls = 0
function ledger.count() calls = calls + 1; return calls end
function ledger.tools.state() return ledger.state end
ledger.Account = {}
ledger.Account.__index = ledger.Account
function ledger.Account:state() return ledger.state end
return ledger
]]

describe("copying a module", function()
  local s
  before_each(function()
    s = support.scheduler { workers = 1 }
  end)
  after_each(support.clean_up)

  local function ledger_module()
    copy.modules { ledger = LEDGER }
    return require "ledger"
  end

  it("loads it afresh, from the caller's package.path", function()
    local ledger = ledger_module()
    ledger.added = true
    local state, added = copy.call(s, function()
      return ledger.state, ledger.added
    end)
    assert.equal(copy.call(s, bodies.where), state)
    assert.is_nil(added)
  end)

  it("names its functions, whose state lasts as long as the worker", function()
    local count = ledger_module().count
    assert.equal(1, count())
    assert.equal(1, copy.call(s, count))
    assert.equal(
      2,
      copy.call(s, function()
        return count()
      end)
    )
  end)

  it("names its classes, their methods, and groups of functions", function()
    local ledger = ledger_module()
    local account, method = setmetatable({}, ledger.Account), ledger.Account.state
    local tools = ledger.tools
    local where = copy.call(s, bodies.where)
    local states = copy.call(s, function()
      return { account:state(), method(), tools.state() }
    end)
    assert.same({ where, where, where }, states)
    assert.equal(ledger.Account, getmetatable(copy.call(s, bodies.echo, account)))
  end)

  it("copies its data, and functions that the program put in it, as they are", function()
    local ledger = ledger_module()
    ledger.defaults.size = 2
    function ledger.hook()
      return "hooked"
    end
    local defaults, hook = ledger.defaults, ledger.hook
    assert.same(
      { 2, "hooked" },
      copy.call(s, function()
        return { defaults.size, hook() }
      end)
    )
  end)

  it("copies a global function, and one added to a standard library", function()
    copy.global("twice", function(_, n)
      return 2 * n
    end)
    assert.equal(8, copy.call(s, _G.twice, 4))
    rawset(string, "twice", _G.twice)
    support.defer(function()
      rawset(string, "twice", nil)
    end)
    assert.equal(8, copy.call(s, rawget(string, "twice"), 4))
  end)

  it("notices one that was loaded, or loaded again, since the last copy", function()
    copy.modules { settings = "return { size = 1 }" }
    for _ = 1, 3 do
      copy.call(s, bodies.echo, {})
      package.loaded.settings = nil
      collectgarbage()
      local settings = require "settings"
      assert.equal(settings, copy.call(s, bodies.echo, settings))
    end
  end)

  it("prefers the name that has a file to an alias", function()
    local ledger = ledger_module()
    package.loaded.a = ledger
    support.defer(function()
      package.loaded.a = nil
    end)
    assert.equal(ledger, copy.call(s, bodies.echo, ledger))
  end)

  it("takes one that is a function", function()
    copy.modules { solo = "local n = 0; return function() n = n + 1; return n end" }
    local solo = require "solo"
    assert.same({ 1, 2 }, { copy.call(s, solo), (copy.call(s, solo)) })
  end)

  it("finds a C function that it gained after it was loaded", function()
    copy.modules {
      lazy = [[return setmetatable({}, { __index = function(self, key)
        self[key] = string.gmatch(key, "."); return self[key] end })]],
    }
    local lazy = require "lazy"
    copy.call(s, bodies.echo, lazy)
    local letters = lazy.xyz
    assert.equal(
      "x",
      copy.call(s, function()
        return letters()
      end)
    )
  end)

  it("loads it in the caller when a result names it", function()
    copy.modules { ledger = LEDGER }
    local account = copy.call(s, function()
      return setmetatable({}, require("ledger").Account)
    end)
    assert.equal(require("ledger").Account, getmetatable(account))
  end)

  it("follows package.path as it changes, and keeps what init added", function()
    local path = package.path
    local folder = copy.modules { from_init = "return 'init'" }
    package.path = path
    s = support.scheduler {
      workers = 1,
      init = function()
        package.path = folder .. "/?.lua;" .. package.path
      end,
    }
    local function find(_, name)
      return (require(name))
    end
    for _, name in ipairs { "first", "second" } do
      copy.modules { [name] = "return ..." }
      assert.equal(name, copy.call(s, find, name))
    end
    assert.equal("init", copy.call(s, find, "from_init"))

    copy.modules { withdrawn = "return true" }
    copy.call(s, find, "first")
    package.path = path
    copy.assert_has(copy.failure(s, find, "withdrawn"), "module 'withdrawn' not found")
  end)

  it("follows package.cpath", function()
    local cpath = package.cpath
    support.defer(function()
      package.cpath = cpath
    end)
    package.cpath = cpath .. ";/opt/extra/?.so"
    assert.equal(
      package.cpath,
      copy.call(s, function()
        return package.cpath
      end)
    )
  end)

  it("fails the run, and no other, if the worker cannot load it", function()
    local folder = copy.modules { ledger = LEDGER }
    local ledger = require "ledger"
    os.remove(folder .. "/ledger.lua")
    copy.assert_has(copy.failure(s, ledger.count), "module 'ledger' not found")
    assert.equal(1, copy.call(s, bodies.echo, 1))
  end)

  it("is stopped by a timeout, for a body or an input", function()
    copy.modules { endless = "while true do end" }
    local endless = {}
    package.loaded.endless = endless
    local function captures()
      return endless
    end
    for body, input in pairs { [captures] = 1, [bodies.echo] = endless } do
      local ok, _, reason = s:submit(body, input, { timeout = "20ms" }):wait(support.PATIENCE)
      assert.same({ false, "timeout" }, { ok, reason })
    end
  end)

  it("says so if the worker's lacks the function", function()
    copy.modules { plugins = "local m = {}; function m.add() function m.late() end end; return m" }
    local plugins = require "plugins"
    plugins.add()
    copy.assert_has(copy.failure(s, plugins.late), "plugins.late was sent by name", "init")
  end)

  it("fails if it makes a scheduler or an unnamed shared table as it loads", function()
    copy.modules {
      unnamed = "return { require('sched').shared() }",
      named = "return { require('sched').shared('named in a module') }",
      scheduling = "return { require('sched').new() }",
    }
    local function find(_, name)
      return require(name)[1]
    end
    copy.assert_has(copy.failure(s, bodies.echo, require "unnamed"), "give it a name")
    copy.assert_has(copy.failure(s, find, "scheduling"), "sched.new", "module")
    assert.equal(require("named")[1], copy.call(s, find, "named"))
    assert.is_userdata(copy.call(s, function()
      return require("sched").shared()
    end))
  end)

  describe("from a library", function()
    it("gives the worker's own standard functions", function()
      local functions = { print, require, math.random, coroutine.wrap, os.exit, string, next }
      assert.is_true(copy.call(s, function()
        local own = { print, require, math.random, coroutine.wrap, os.exit, string, next }
        for i in ipairs(own) do
          assert(functions[i] == own[i], i)
        end
        return true
      end))
      assert.same(functions, copy.call(s, bodies.echo, functions))
    end)

    it("gives them to a body that a main body declares, whenever it took them", function()
      local before, during, job = coroutine.wrap, nil, nil
      local function body()
        return before == coroutine.wrap and during == coroutine.wrap
      end
      s:submit(function()
        during = coroutine.wrap
        job = s:submit(body)
      end, nil, { main = true }):wait(support.PATIENCE)
      assert.same({ true, true }, { job:wait(support.PATIENCE) })
      assert.is_true(copy.call(s, body))
    end)

    it("gives them to a body that is declared after the main body that took them", function()
      local output = process.output [[
        local s, resume = require("sched").new(), nil
        s:submit(function() resume = coroutine.resume end, nil, { main = true }):wait()
        print(s:submit(function() return resume == coroutine.resume end):wait())
      ]]
      assert.equal("true\ttrue\n", output)
    end)

    it("works for LuaSocket, whose Lua half extends its C half", function()
      local socket = require "socket"
      local gettime = socket.gettime
      assert.same(
        { "function", "number" },
        copy.call(s, function()
          return { type(socket.bind), type(gettime()) }
        end)
      )
    end)

    it("works for Penlight's objects, and for a class made with it here", function()
      local List, class = require "pl.List", require "pl.class"
      local Animal = class()
      function Animal:speak()
        return self.name .. " speaks"
      end
      local Cat = class(Animal)
      function Cat:_init(name)
        self.name = name
      end
      local list, cat = List { 3, 1, 2 }, Cat("Tom")
      local sorted, said, is_animal = copy.call(s, function()
        return list:sorted(), Cat("Kit"):speak(), cat:is_a(Animal)
      end)
      assert.equal(List, getmetatable(sorted))
      assert.same({ "1,2,3", "Kit speaks", true }, { sorted:join(","), said, is_animal })
    end)

    it("keeps the identity of a marker such as JSON's null", function()
      local json = require "dkjson"
      assert.equal(json.null, copy.call(s, bodies.echo, { json.null })[1])
    end)

    it("works for busted's assert", function()
      local check = assert
      copy.assert_has(
        tostring(copy.call(s, function()
          return select(2, pcall(check.same, { 1 }, { 2 }))
        end)),
        "Expected objects to be the same"
      )
    end)
  end)
end)
