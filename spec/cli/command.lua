-- Runs bin/sched as a user would.
local assert = require "luassert"
local dkjson = require "dkjson"
local files = require "spec.support.files"
local process = require "spec.support.process"

local command = {}

local function in_plain_environment(env)
  local all = { TZ = "UTC", SCHED_STORE = false, SCHED_HTTP_TOKEN = false }
  for name, value in pairs(env or {}) do
    all[name] = value
  end
  return { env = all, seconds = 60 }
end

local function program(words)
  return { process.interpreter(), files.absolute "bin/sched", table.unpack(words) }
end

-- `words` are the arguments; `words.env` adds to the environment.
function command.start(words)
  return process.start(program(words), in_plain_environment(words.env))
end

-- The stdout and stderr of a command that must end with `status`.
function command.ends(status, words)
  local result = command.start(words):wait()
  assert.equal(status, result.status, result.stdout .. result.stderr)
  return result.stdout, result.stderr
end

function command.output(words)
  return command.ends(0, words)
end

function command.json(words)
  table.insert(words, "--json")
  return (assert(dkjson.decode((command.output(words)))))
end

-- Checks the status, that stderr has `message` and no traceback, and that stdout is empty.
function command.refuses(status, message, words)
  local stdout, stderr = command.ends(status, words)
  assert.equal("", stdout)
  assert.matches(message, stderr, 1, true)
  assert.not_matches("traceback", stderr)
  return stderr
end

-- Runs a shell line, in which %s stands for the command.
function command.in_shell(line, words)
  local quoted = {}
  for i, word in ipairs(program(words)) do
    quoted[i] = files.quote(word)
  end
  local env = { COMMAND = table.concat(quoted, " "), SHELL = "/bin/sh" }
  return process.run({ "sh", "-c", line:format(env.COMMAND) }, in_plain_environment(env))
end

-- All that the command shows on a terminal of so many columns.
function command.on_terminal(columns, words)
  local line = ('script -qec "stty cols %d; $COMMAND" /dev/null'):format(columns)
  return command.in_shell(line, words).stdout
end

-- The path of an app whose function is `body`. `settings` is the source of its options.
function command.app(body, settings)
  local source = 'local sched = require "sched"\nreturn function(s)\n%s\nend, %s'
  return files.write(files.folder() .. "/app.lua", source:format(body, settings or "nil"))
end

function command.new_store()
  return "sqlite:" .. files.folder() .. "/jobs.db"
end

return command
