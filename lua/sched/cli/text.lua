-- Makes other people's text fit to be shown.
local terminal = require "sched.cli.terminal"

local text = {}

---Replaces each byte that is not part of a UTF-8 character.
---@param bytes string
---@param replace fun(byte: integer): string
---@return string
function text.repair(bytes, replace)
  local parts, from = {}, 1
  while true do
    local valid, bad = utf8.len(bytes, from)
    if valid then
      return table.concat(parts) .. bytes:sub(from)
    end
    parts[#parts + 1] = bytes:sub(from, bad - 1) .. replace(bytes:byte(bad))
    from = bad + 1
  end
end

---@param byte integer
local function escape_byte(byte)
  return ("\\x%02X"):format(byte)
end

local SHORT_ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param character string
local function escape_character(character)
  local code = utf8.codepoint(character)
  if code < 0x80 then
    return SHORT_ESCAPES[character] or escape_byte(code)
  elseif
    code < 0xA0
    or (0x2028 <= code and code <= 0x202E)
    or (0x2066 <= code and code <= 0x2069)
  then
    -- C1 controls, line separators, and the marks that reorder a line.
    return ("\\u{%X}"):format(code)
  end
end

---One line of valid UTF-8 that cannot steer a terminal.
---@param value any
---@return string
function text.line(value)
  local valid = text.repair(tostring(value), escape_byte)
  return (
    valid:gsub("[\0-\31\127]", escape_character):gsub("[\194\226][\128-\191]+", escape_character)
  )
end

---Like `line`, but keeps line breaks and indents what follows them.
---@param value any
---@param indent string
---@return string
function text.block(value, indent)
  local lines = {}
  for line in (tostring(value):gsub("\t", "  ") .. "\n"):gmatch "(.-)\n" do
    lines[#lines + 1] = text.line(line)
  end
  return table.concat(lines, "\n" .. indent)
end

---@param line string from `text.line`
---@return integer columns
function text.width(line)
  local columns = 0
  for _, code in utf8.codes(line) do
    columns = columns + terminal.columns_of(code)
  end
  return columns
end

---@param line string from `text.line`
---@param columns integer
---@return string start as much of it as fits
function text.cut(line, columns)
  for position, code in utf8.codes(line) do
    columns = columns - terminal.columns_of(code)
    if columns < 0 then
      return line:sub(1, position - 1)
    end
  end
  return line
end

---Hides the password of a database URL that was typed in the wrong place and is quoted back.
---@param message string
---@return string
function text.redact(message)
  local hidden = message:gsub("(postgres%a*:/+[^:/%s]*:)%S*@", "%1***@")
  return (hidden:gsub("([?&]password=)[^&%s]+", "%1***"))
end

return text
