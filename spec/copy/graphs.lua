-- Builds tangled values from arbitrary bytes, and compares a value with its copy.
local graphs = {}

local LEAVES =
  { true, false, 0, -0.0, 0 / 0, 1.0, math.mininteger, "", "\0", print, io.stdout, math }

-- Two functions that share the upvalue `a`.
local function closures(a, b)
  return function()
    return a, b
  end, function(new)
    a = new
  end
end

-- A list of values. Each step makes one, or ties some of those made so far together.
function graphs.build(bytes)
  local made, position = { {} }, 0
  local function byte()
    position = position + 1
    return bytes:byte(position) or 0
  end
  local function any()
    return made[#made - byte() % #made]
  end
  local function add(...)
    table.move({ ... }, 1, select("#", ...), #made + 1, made)
  end
  local function is_own_table(value)
    return type(value) == "table" and value ~= math
  end
  local steps = {
    function()
      add(LEAVES[byte() % #LEAVES + 1])
    end,
    function()
      add(byte() - 8)
    end,
    function()
      add(string.char(byte()):rep(byte()))
    end,
    function()
      add({}, { any(), any(), any() })
    end,
    function()
      add(closures(any(), any()))
    end,
    function()
      local target, key, value = any(), any(), any()
      if is_own_table(target) and (type(key) == "string" or math.type(key) == "integer") then
        rawset(target, key, byte() < 200 and value or nil)
      end
    end,
    function()
      local target, meta = any(), any()
      if is_own_table(target) and is_own_table(meta) then
        setmetatable(target, meta)
      end
    end,
    function()
      local target = any()
      if type(target) == "function" and target ~= print then
        debug.setupvalue(target, 1, any())
      end
    end,
  }
  while position < #bytes and #made < 400 do
    steps[byte() % #steps + 1]()
  end
  return { any(), any(), any() }
end

-- Raises unless the two have the same content and the same sharing, and share nothing themselves.
function graphs.assert_copy(original, copy)
  local partners = {}
  local function is_new(a, b)
    assert(partners[a] == nil or partners[a] == b, "something that was shared no longer is")
    assert(partners[b] == nil or partners[b] == a, "something has become shared")
    local new = partners[a] == nil
    partners[a], partners[b] = b, a
    return new
  end
  local function compare(a, b)
    assert(type(a) == type(b) and math.type(a or 0) == math.type(b or 0), "the types differ")
    if math.type(a or 0) == "float" then
      assert(string.pack("n", a) == string.pack("n", b), "the floats differ")
    elseif type(a) ~= "table" and type(a) ~= "function" or a == math or a == print then
      assert(a == b, "the values differ")
    elseif is_new(a, b) then
      assert(a ~= b, "it was not copied")
      for i = 1, type(a) == "function" and debug.getinfo(a, "u").nups or 0 do
        is_new(debug.upvalueid(a, i), debug.upvalueid(b, i))
        compare(select(2, debug.getupvalue(a, i)), (select(2, debug.getupvalue(b, i))))
      end
      for key, value in next, type(a) == "table" and a or {} do
        compare(value, rawget(b, key))
      end
      for key in next, type(b) == "table" and b or {} do
        assert(rawget(a, key) ~= nil, "a key was added")
      end
      compare(getmetatable(a), getmetatable(b))
    end
  end
  compare(original, copy)
end

return graphs
