local bodies = require "spec.support.bodies"
local copy = require "spec.copy.support"
local graphs = require "spec.copy.graphs"
local sched = require "sched"
local support = require "spec.support"

describe("copying", function()
  local s
  before_each(function()
    s = support.scheduler { workers = 1 }
  end)
  after_each(support.clean_up)

  local function echo(value)
    return copy.call(s, bodies.echo, value)
  end

  local function captured(value)
    return copy.call(s, function()
      return value
    end)
  end

  describe("a scalar", function()
    local every_byte = {}
    for byte = 0, 255 do
      every_byte[byte + 1] = string.char(byte)
    end
    local scalars = {
      true,
      false,
      0,
      (1 << 53) + 1,
      math.maxinteger,
      math.mininteger,
      1.0,
      0.1,
      -0.0,
      0 / 0,
      math.huge,
      -math.huge,
      5e-324,
      "",
      "\0",
      table.concat(every_byte),
      table.concat(every_byte):rep(5000),
    }

    local function exactly(value)
      return math.type(value) == "float" and { string.pack("n", value) } or value
    end

    it("is exact as an input, a result, an upvalue and a field", function()
      for _, value in ipairs(scalars) do
        assert.same(exactly(value), exactly(echo(value)))
        assert.same(exactly(value), exactly(captured(value)))
        assert.same(exactly(value), exactly(echo({ field = value }).field))
      end
      assert.is_nil(echo(nil))
      assert.is_nil(captured(nil))
    end)

    it("is exact as a key", function()
      local keyed = { [true] = 1, [false] = 2, [1.5] = 3, [(1 << 53) + 1] = 4, [0] = 5, [-1] = 6 }
      keyed["a\0b"], keyed[("long"):rep(50)], keyed[math.huge] = 7, 8, 9
      assert.same(keyed, echo(keyed))
    end)
  end)

  describe("results", function()
    it("keep their number and their nils", function()
      assert.equal(0, select("#", copy.call(s, bodies.nothing)))
      local results = table.pack(copy.call(s, function()
        return nil, "b", nil, nil
      end))
      assert.same({ nil, "b", n = 4 }, results)
    end)

    it("may be hundreds", function()
      local wanted = {}
      for i = 1, 250 do
        wanted[i] = i % 2 == 0 and { i } or i
      end
      local function spread(_, list)
        return table.unpack(list)
      end
      assert.same(wanted, { copy.call(s, spread, wanted) })
    end)

    it("share what they shared", function()
      local one, other = copy.call(s, function()
        local both = {}
        return both, { both }
      end)
      assert.equal(one, other[1])
    end)
  end)

  describe("a table", function()
    it("keeps its holes, in whatever order it was filled", function()
      local backwards = {}
      for i = 40, 1, -1 do
        backwards[i] = i ~= 30 and i or nil
      end
      local tables = { { 1, nil, 3, nil, nil, 6 }, { nil, 2 }, { 1, x = 2 }, backwards, {} }
      for _, value in ipairs(tables) do
        assert.same(value, echo(value))
      end
    end)

    it("keeps cycles and shared references, through keys too", function()
      local leaf = { "leaf" }
      local root = { leaf, leaf, [leaf] = "by key" }
      root.self, leaf.root = root, root
      local got = echo(root)
      assert.equal(got, got.self)
      assert.equal(got[1], got[2])
      assert.equal(got, got[1].root)
      assert.equal("by key", got[got[1]])
    end)

    it("keeps thousands of shared references apart", function()
      local nodes = {}
      for i = 1, 5000 do
        nodes[i] = { id = i, half = nodes[i // 2] }
      end
      local got = echo(nodes)
      for i = 2, 5000 do
        assert(got[i].id == i and got[i].half == got[i // 2], i)
      end
    end)

    it("keeps its metatable, which objects still share", function()
      local Point = {}
      Point.__index = Point
      function Point:sum()
        return self.x + self.y
      end
      function Point.__add(a, b)
        return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Point)
      end
      local a, b = setmetatable({ x = 1, y = 2 }, Point), setmetatable({ x = 3, y = 4 }, Point)
      local sum, shared = copy.call(s, function()
        return (a + b):sum(), getmetatable(a) == getmetatable(b)
      end)
      assert.same({ 10, true }, { sum, shared })
    end)

    it("is read without calling a metamethod, even if its metatable is locked", function()
      local function trap()
        error("trap")
      end
      local meta = { __index = trap, __newindex = trap, __pairs = trap, __len = trap }
      meta.__metatable = "locked"
      local got = echo(setmetatable({ 1, x = 2 }, meta))
      assert.same({ 1, 2, "locked" }, { got[1], got.x, getmetatable(got) })
    end)
  end)

  describe("a function", function()
    it("may call itself, and its partner", function()
      local is_odd
      local function is_even(n)
        return n == 0 or is_odd(n - 1)
      end
      function is_odd(n)
        return n ~= 0 and is_even(n - 1)
      end
      assert.is_true(copy.call(s, function()
        return is_even(10) and is_odd(7)
      end))
    end)

    it("shares an upvalue with those that shared it, and with no other", function()
      local function counter()
        local n = 0
        return {
          add = function()
            n = n + 1
          end,
          read = function()
            return n
          end,
        }
      end
      local got = echo { counter(), counter() }
      got[1].add()
      assert.same({ 1, 0 }, { got[1].read(), got[2].read() })
    end)

    it("sees the worker's globals, whatever its own environment", function()
      local body = load("return function() return _G, where, type(print) end", "=x", "t", {})()
      copy.call(s, load("where = 'worker'"))
      assert.same({ "worker", "function" }, { select(2, copy.call(s, body)) })
      assert.equal(_G, (copy.call(s, body)))
    end)

    it("keeps its file and lines", function()
      local body = copy.script("\n\nreturn function()\n  error('boom')\nend")
      assert.equal("script.lua:4: boom", (copy.failure(s, body)))
    end)

    it("may have been stripped of them", function()
      local chunk =
        string.dump(load("local n = 2; return function() return math.max(n, 1) end"), true)
      assert.equal(2, copy.call(s, load(chunk)()))
    end)

    it("may have the most upvalues that Lua allows", function()
      local function list(format, first, last, separator)
        local words = {}
        for i = first, last do
          words[#words + 1] = format:format(i, i)
        end
        return table.concat(words, separator)
      end
      local body = copy.script(
        ("%s return (function() %s return function() return %s end end)()"):format(
          list("local u%d = %d", 1, 150, " "),
          list("local u%d = %d", 151, 255, " "),
          list("u%d", 1, 255, " + ")
        )
      )
      assert.equal(255 * 256 // 2, copy.call(s, body))
    end)
  end)

  describe("a body", function()
    it("starts each run from the values that it was declared with", function()
      local count, seen = 0, {}
      local function count_up()
        count = count + 1
        return count
      end
      local function append()
        seen[#seen + 1] = true
        return #seen
      end
      for _ = 1, 3 do
        assert.equal(1, copy.call(s, count_up, nil, { unchecked = true }))
        assert.equal(1, copy.call(s, append, nil, { unchecked = true }))
      end
    end)

    it("is copied afresh when anything that it captures has changed", function()
      local value, settings = 1, { size = 1 }
      local function inner()
        return value
      end
      local function by_value()
        return inner()
      end
      local function by_field()
        return settings.size
      end
      for _, changed in ipairs { 1, 1, 2, 2.0, "2", false, 1 } do
        value, settings.size = changed, changed
        for _, body in ipairs { by_value, by_field } do
          local got = copy.call(s, body)
          assert.same({ changed, math.type(changed) }, { got, math.type(got) })
        end
      end
    end)

    it("is never taken for another, on the same line or at a freed address", function()
      for i = 1, 300 do
        local one, other =
          copy.script(("return function() return %d end, function() return -%d end"):format(i, i))
        assert.same({ i, -i }, { copy.call(s, one), (copy.call(s, other)) })
        collectgarbage(i % 10 == 0 and "collect" or "step")
      end
    end)
  end)

  it("keeps the shape of random tangles of tables and closures", function()
    math.randomseed(1)
    for _ = 1, 300 do
      local bytes = {}
      for i = 1, math.random(400) do
        bytes[i] = math.random(0, 255)
      end
      local tangle = graphs.build(string.char(table.unpack(bytes)))
      graphs.assert_copy(tangle, echo(tangle))
    end
  end)

  it("passes handles and the standard files by reference", function()
    local shared = sched.shared()
    local got = captured { shared, io.stdin, io.stdout, io.stderr, [shared] = "by key" }
    assert.equal(shared, got[1])
    assert.equal("by key", got[got[1]])
    assert.same({ io.stdin, io.stdout, io.stderr }, { table.unpack(got, 2) })
    assert.is_true(copy.call(s, function(_, file)
      return file == io.stderr
    end, io.stderr))
  end)

  describe("refuses", function()
    local file
    before_each(function()
      file = io.tmpfile()
    end)
    after_each(function()
      file:close()
    end)

    it("a captured file by its path, with the way out", function()
      local cfg = { log = file }
      local why = copy.refusal(s, function()
        return cfg
      end)
      copy.assert_has(why, "upvalue 'cfg'.log is a file", "in the body", "main = true")
    end)

    it("what a helper captures, by the way to it", function()
      local thread = coroutine.create(print)
      local function helper()
        return thread
      end
      local why = copy.refusal(s, function()
        return helper()
      end)
      copy.assert_has(why, "upvalue 'helper' -> upvalue 'thread' is a coroutine")
    end)

    it("an input by its path", function()
      local tcp <close> = setmetatable({ require("socket").tcp4() }, {
        __close = function(self)
          self[1]:close()
        end,
      })
      for path, input in pairs {
        ["input is a file"] = file,
        ["input.rows[2].file is a file"] = { rows = { {}, { file = file } } },
        ['input["two words"][7] is a file'] = { ["two words"] = { [7] = file } },
        ['input["\\xFF\\x00"] is a file'] = { ["\255\0"] = file },
        ["input[true] is a file"] = { [true] = file },
        ["input.<key> is a file"] = { [file] = 1 },
        ["input.<metatable>.__index is a file"] = setmetatable({}, { __index = file }),
        ["input[1] is a userdata (tcp{master})"] = { tcp[1] },
        ["input is a C function"] = ("text"):gmatch("."),
      } do
        copy.assert_has(copy.refusal(s, bodies.echo, input), path)
      end
    end)

    it("a result, which fails the job", function()
      local why, reason = copy.failure(s, function()
        return 1, { coroutine.create(print) }
      end)
      copy.assert_has(why, "result #2[1] is a coroutine")
      assert.equal("result", reason)
    end)
  end)
end)
