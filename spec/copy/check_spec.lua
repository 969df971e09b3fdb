local copy = require "spec.copy.support"
local sched = require "sched"
local support = require "spec.support"

-- The statement under test goes on line 9.
local SCRIPT = [[
local shared, db = ...
local count, seen, insert = 0, { 1, 2 }, table.insert
local cfg = { stats = { n = 0 }, db = db, a = { b = { c = { d = { e = {} } } } } }
local function bump() count = count + 1 end
local util = { bump = bump, pure = function() return 1 end }
local object = setmetatable({}, { __index = setmetatable({}, { __index = util }) })
local guarded = setmetatable({ x = 0 }, { __newindex = error })
return function(run, x)
  %s
end
]]

-- More constants than an instruction can name, and more lines than a step can span.
local MANY_CONSTANTS = {}
for i = 1, 300 do
  MANY_CONSTANTS[i] = ("x = 'constant %d';"):format(i)
end
MANY_CONSTANTS = table.concat(MANY_CONSTANTS)

describe("the check of a body", function()
  local s
  before_each(function()
    s = support.scheduler { workers = 1 }
    copy.modules { db = "return { pool = {} }" }
  end)
  after_each(support.clean_up)

  local function body_with(statement)
    return copy.script(SCRIPT:format(statement), sched.shared(), (require "db"))
  end

  for _, case in ipairs {
    { "count = count + 1", "local 'count' at script.lua:9" },
    { "seen = {}", "local 'seen'" },
    { "seen[#seen + 1] = x", "field of the captured table 'seen' at script.lua:9" },
    { "seen[1] = x", "'seen'" },
    { "seen.last = x", "'seen'" },
    { "seen[x and 1 or 2] = x or 0", "'seen'" },
    { "x, seen.last = 1, 2", "'seen'" },
    { "function seen.method() end", "'seen'" },
    { "cfg.stats.n = cfg.stats.n + 1", "'cfg'" },
    { "cfg[x].n = 1", "'cfg'" },
    { "cfg.a.b.c.d.e.f = 1", "'cfg'" },
    { "cfg.db = nil", "'cfg'" },
    { "guarded.x = 1", "'guarded'" },
    { "table.insert(seen, x)", "table.insert on the captured table 'seen' at script.lua:9" },
    { "table.insert(seen, x or tostring(x))", "'seen'" },
    { "table.insert(cfg.stats, 1, x)", "'cfg'" },
    { "insert(seen, x)", "table.insert" },
    { "return table.remove(seen)", "table.remove" },
    { "rawset(seen, 1, x)", "rawset" },
    { "for i = 1, 2 do if x then seen[i] = i end end", "'seen'" },
    { "pcall(function() return function() count = 1 end end)", "'count' at script.lua:9" },
    { "bump()", "'count' at script.lua:4" },
    { "util.bump()", "'count' at script.lua:4" },
    { "object:bump()", "'count' at script.lua:4" },
  } do
    it("refuses " .. case[1], function()
      local why = copy.refusal(s, body_with(case[1]))
      copy.assert_has(why, case[2], "sched.shared()", "return value", "main = true")
    end)
  end

  for _, statement in ipairs {
    "return count + #seen + cfg.stats.n",
    "local count = count; count = count + 1",
    "local own = {}; own[1] = seen; table.insert(own, seen); rawset(own, seen, 1)",
    "local own = { seen, cfg.stats }; own.x = 1",
    "local own = seen; own = {}; own[1] = 1",
    "local alias = seen; alias[1] = 1; table.insert(alias, 1)",
    "(x and seen or {}).x = 1",
    "({ seen })[1] = 1",
    "local n = 0; pcall(function() n = n + 1 end)",
    "local table = { insert = rawlen }; table.insert(seen)",
    "return table.concat(seen), select('#', seen), util.pure(), object.pure()",
    "db.conn = db.conn or {}",
    "db.pool[1] = 1; table.insert(db.pool, 1)",
    "cfg.db.conn = 1",
    "shared:incr('n')",
    "connection = connection or {}; connection.used = true",
    "_G.connection = 1",
  } do
    it("accepts " .. statement, function()
      assert.no_error(function()
        copy.call(s, body_with(statement))
      end)
    end)
  end

  it("gives the right line and name in a very long function", function()
    copy.global("LIMIT", 1)
    local start = MANY_CONSTANTS .. ("\n"):rep(500)
    copy.assert_has(copy.refusal(s, body_with(start .. "seen.x = 1")), "'seen' at script.lua:509")
    copy.assert_has(copy.refusal(s, body_with(start .. "x = LIMIT")), "'LIMIT' at script.lua:509")
    copy.assert_has(copy.refusal(s, body_with(start .. "object:bump()")), "'count'")
    copy.assert_has(copy.refusal(s, body_with(start .. "table.insert(seen, 1)")), "table.insert")
  end)

  it("reads stripped code", function()
    local chunk = string.dump(load("local n = 0; return function() n = n + 1 end"), true)
    copy.assert_has(copy.refusal(s, load(chunk)()), "in stripped code")
  end)

  it("is turned off by unchecked, for that call alone", function()
    local body = body_with("count = count + 1; return count")
    assert.equal(1, copy.call(s, body, nil, { unchecked = true }))
    copy.assert_has(copy.refusal(s, body), "'count'")
  end)

  it("reads the __call of a body that is a table", function()
    local body = setmetatable({}, { __call = body_with("count = 1") })
    copy.assert_has(copy.refusal(s, body), "'count'")
  end)

  it("reads init too, and offers only what init can do", function()
    local ok, why = pcall(sched.new, { init = body_with("count = 1") })
    assert.is_false(ok)
    copy.assert_has(why, "init assigns to the captured local 'count'", "use a global")
    assert.is_nil(why:find("unchecked"))
  end)

  it("judges each closure by what it captures", function()
    local function writing_to(target)
      return function()
        target.x = 1
      end
    end
    for _ = 1, 2 do
      copy.call(s, writing_to(require "db"))
      copy.assert_has(copy.refusal(s, writing_to {}), "'target'")
    end
  end)

  describe("for globals", function()
    for _, statement in ipairs {
      "return LIMIT",
      "return LIMIT.size",
      "return _G.LIMIT",
      "LIMIT = LIMIT + 1",
      "return pcall(function() return LIMIT end)",
    } do
      it("refuses " .. statement .. " once this state has it", function()
        local body = body_with(statement)
        s:submit(body):wait(support.PATIENCE)
        copy.global("LIMIT", 10)
        copy.assert_has(copy.refusal(s, body), "global 'LIMIT' at script.lua:9", "init")
      end)
    end

    it("refuses one that only busted has", function()
      local why = copy.refusal(s, function()
        return describe
      end)
      copy.assert_has(why, "global 'describe'")
    end)

    it("accepts one that the body sets first", function()
      copy.global("LIMIT", 10)
      assert.equal(5, copy.call(s, body_with("LIMIT = 5; return LIMIT")))
    end)

    it("accepts one that a strict environment raises for", function()
      local strict = setmetatable({}, { __index = error })
      assert.is_nil(copy.call(s, load("return undeclared", "=strict", "t", strict)))
    end)

    for _, setup in ipairs {
      "return function() LIMIT = 5 end",
      "return function() _G.LIMIT = 5 end",
      "return function() rawset(_G, 'LIMIT', 5) end",
      "local function set() LIMIT = 5 end; return function() set() end",
      "return function() require 'defines' end",
      "return require('setup').run",
    } do
      it("accepts one from the init of: " .. setup, function()
        copy.modules { defines = "LIMIT = 5", setup = "return { run = function() LIMIT = 5 end }" }
        copy.global("LIMIT", 10)
        local body = body_with("return LIMIT")
        local prepared = support.scheduler { workers = 1, init = copy.script(setup) }
        assert.equal(5, copy.call(prepared, body))
        copy.assert_has(copy.refusal(s, body), "'LIMIT'")
      end)
    end

    it("refuses one that init does not set", function()
      copy.global("LIMIT", 10)
      s = support.scheduler { init = load("pool = require('db').pool; pool.LIMIT = 1") }
      copy.assert_has(copy.refusal(s, body_with("return LIMIT")), "'LIMIT'")
    end)
  end)
end)
