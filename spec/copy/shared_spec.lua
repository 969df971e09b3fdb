local copy = require "spec.copy.support"
local sched = require "sched"
local support = require "spec.support"

describe("a shared table", function()
  local t
  before_each(function()
    t = sched.shared()
  end)
  after_each(support.clean_up)

  -- Runs the body in four jobs at once.
  local function race(body)
    local s, jobs = support.scheduler { workers = 4 }, {}
    for i = 1, 4 do
      jobs[i] = assert(s:submit(body))
    end
    for _, job in ipairs(jobs) do
      assert(job:wait(support.PATIENCE))
    end
  end

  it("is the same in every state if it has a name, and new if it has none", function()
    sched.shared("by name"):set("from", "host")
    collectgarbage()
    assert.equal(
      "host",
      copy.call(support.scheduler(), function()
        return sched.shared("by name"):get("from")
      end)
    )
    assert.equal(sched.shared("by name"), sched.shared("by name"))
    assert.not_equal(sched.shared("by name"), sched.shared("by another"))
    assert.not_equal(t, sched.shared())
  end)

  it("holds copies", function()
    local row = { id = 1, inner = sched.shared() }
    t:set("row", row)
    row.id = 2
    t:get("row").id = 3
    assert.same({ 1, row.inner }, { t:get("row").id, t:get("row").inner })
    t:set("false", false)
    assert.is_false(t:get("false"))
    assert.is_nil(t:get("absent"))
  end)

  it("tells keys apart as a Lua table does", function()
    local keys, listed =
      { 1, "1", 1.5, true, false, "", "a\0b", "a", math.huge, ("k"):rep(9000) }, {}
    for i, key in ipairs(keys) do
      t:set(key, i)
    end
    t:set(1.0, 1)
    assert.equal(#keys, #t:keys())
    for _, key in ipairs(t:keys()) do
      listed[t:get(key)] = key
    end
    assert.same(keys, listed)
    for _, key in ipairs(keys) do
      t:set(key, nil)
    end
    assert.same({}, t:keys())
  end)

  it("adds as Lua does, from 0", function()
    assert.same({ 1, 6, 4 }, { t:incr("n"), t:incr("n", 5), t:incr("n", -2) })
    assert.equal("integer", math.type(t:get("n")))
    assert.equal(4.5, t:incr("n", 0.5))
    t:set("n", math.maxinteger)
    assert.equal(math.mininteger, t:incr("n"))
  end)

  it("swaps only the value that is expected", function()
    assert.is_false(t:cas("k", false, 1))
    assert.is_true(t:cas("k", nil, 1))
    assert.is_false(t:cas("k", nil, 2))
    assert.is_false(t:cas("k", "1", 2))
    assert.is_true(t:cas("k", 1.0, "text"))
    assert.is_true(t:cas("k", "text", nil))
    assert.same({}, t:keys())
  end)

  it("compares tables by content for a swap", function()
    local value = { 0 / 0, inner = { sched.shared(), print }, n = 1 }
    value.self = value
    t:set("k", value)
    for _, change in ipairs { { n = 2 }, { extra = 1 }, { inner = { sched.shared(), print } } } do
      local other = t:get("k")
      other[next(change)] = select(2, next(change))
      assert.is_false(t:cas("k", other, "wrong"))
    end
    assert.is_true(t:cas("k", t:get("k"), "right"))
    assert.equal("right", t:get("k"))
  end)

  it("loses no update among workers", function()
    t:set("totals", { n = 0 })
    race(function()
      for _ = 1, 1000 do
        t:incr("n")
        repeat
          local old = t:get("totals")
        until t:cas("totals", old, { n = old.n + 1 })
      end
    end)
    assert.same({ 4000, { n = 4000 } }, { t:get("n"), t:get("totals") })
  end)

  it("gives whole values and keys while others change them", function()
    race(function()
      for i = 1, 1000 do
        t:set(i % 7, i % 3 > 0 and { i, ("x"):rep(i) } or nil)
        local got = t:get((i + 1) % 7)
        assert(got == nil or got[1] == #got[2])
        assert(#t:keys() <= 7)
      end
    end)
  end)

  it("is freed without recursion at the end of a long chain", function()
    for _ = 1, 100000 do
      local outer = sched.shared()
      outer:set("inner", t)
      t = outer
    end
    collectgarbage()
    local watched = setmetatable({ t }, { __mode = "v" })
    t = nil
    collectgarbage()
    assert.is_nil(watched[1])
  end)

  for statement, cause in pairs {
    ["t:get()"] = "string, number or boolean expected",
    ["t:set({}, 1)"] = "got table",
    ["t:set(0 / 0, 1)"] = "NaN",
    ["t:set(('k'):rep(1 << 21), 1)"] = "at most 1048576 bytes",
    ["t:set('k')"] = "value expected",
    ["t:set('k', { coroutine.create(print) })"] = "value[1] is a coroutine",
    ["t:incr('k')"] = "cannot add to 'k': its value is not a number",
    ["t:incr('n', '1')"] = "number expected",
    ["t:cas('k', 'kept')"] = "value expected",
    ["t:cas('f', t:get('f'), 1)"] = "cannot compare functions",
    ["t:cas('keyed', t:get('keyed'), 1)"] = "a table as a key",
    ["t.get('k')"] = "':'",
    ["t.k = 1"] = "t:set(key, value)",
    ["sched.shared({})"] = "string expected",
    ["sched.shared('a\\0b')"] = "zero byte",
    ["sched.shared(('n'):rep(256))"] = "at most 255 bytes",
  } do
    it("refuses " .. statement, function()
      t:set("k", "kept")
      t:set("f", function() end)
      t:set("keyed", { [{}] = 1 })
      local ok, why = pcall(copy.script, "local sched, t = ...\n" .. statement, sched, t)
      assert.is_false(ok)
      copy.assert_has(why, "script.lua:2:", cause)
      assert.same({ "kept", 3 }, { t:get("k"), #t:keys() })
    end)
  end
end)
