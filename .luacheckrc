std = "lua54"
max_line_length = 100
codes = true

-- The interface of a body is fixed, whether or not it uses `run`.
ignore = { "212/run", "212/self" }

files["spec"] = { std = "+busted" }

-- These files hold only declarations, for editors.
files["lua/**/meta.lua"] = { unused = false, unused_args = false, ignore = { "241" } }
