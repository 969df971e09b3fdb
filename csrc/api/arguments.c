#include "api/arguments.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "addon/records.h"
#include "time/duration.h"

int raise_wrong_type(lua_State *L, int index, const char *what, const char *expected) {
  return luaL_error(L, "%s must be %s, not %s", what, expected,
                    lua_isnone(L, index) ? "nothing" : luaL_typename(L, index));
}

static nanos check_seconds(lua_State *L, int index, const char *what) {
  lua_Number seconds = lua_tonumber(L, index);
  if (isnan(seconds)) luaL_error(L, "%s is not a number (NaN)", what);
  if (seconds < 0) luaL_error(L, "%s is negative: %f", what, seconds);
  if (seconds > nanos_to_seconds(LONGEST_DURATION))
    luaL_error(L, "%s is longer than 100 years: %f seconds", what, seconds);
  nanos whole = (nanos)seconds;
  return whole * SECOND + (nanos)((seconds - (lua_Number)whole) * 1e9 + 0.5);
}

nanos check_duration(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) == LUA_TNUMBER) return check_seconds(L, index, what);
  if (lua_type(L, index) != LUA_TSTRING)
    raise_wrong_type(L, index, what, "a duration (seconds, or text such as \"200ms\")");
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  nanos duration = 0;
  failure why;
  if (!duration_parse(text, length, &duration, &why)) luaL_error(L, "%s: %s", what, why.message);
  return duration;
}

nanos optional_duration(lua_State *L, int index, const char *what, nanos absent) {
  return lua_isnoneornil(L, index) ? absent : check_duration(L, index, what);
}

/* A float holds a Unix time to a quarter of a microsecond, so anything finer is noise. */
nanos check_instant(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TNUMBER)
    raise_wrong_type(L, index, what, "an instant (Unix seconds, as from os.time)");
  lua_Number seconds = lua_tonumber(L, index);
  if (!(seconds >= 0 && seconds < nanos_to_seconds(LATEST_INSTANT)))
    luaL_error(L, "%s must be an instant in Unix seconds, from 1970 until 2200, not %f", what,
               seconds);
  nanos whole = (nanos)seconds;
  return whole * SECOND + (nanos)((seconds - (lua_Number)whole) * 1e6 + 0.5) * MICROSECOND;
}

int64_t check_count(lua_State *L, int index, const char *what, int64_t least, int64_t most) {
  if (lua_type(L, index) != LUA_TNUMBER) raise_wrong_type(L, index, what, "a whole number");
  int whole;
  lua_Integer count = lua_tointegerx(L, index, &whole);
  if (most == SCHED_UNLIMITED && lua_tonumber(L, index) == HUGE_VAL) return most;
  if (whole && count >= least && count <= most) return count;
  const char *given = luaL_tolstring(L, index, NULL);
  if (most == SCHED_UNLIMITED)
    luaL_error(L, "%s must be a whole number of %I or more, not %s", what, (lua_Integer)least,
               given);
  return luaL_error(L, "%s must be a whole number from %I to %I, not %s", what, (lua_Integer)least,
                    (lua_Integer)most, given);
}

const char *check_text(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING) raise_wrong_type(L, index, what, "a string");
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (strlen(text) != length) luaL_error(L, "%s contains a NUL byte", what);
  return text;
}

const char *check_name(lua_State *L, int index, const char *what) {
  const char *name = check_text(L, index, what);
  if (!*name) luaL_error(L, "%s is empty", what);
  if (lua_rawlen(L, index) > SCHED_LONGEST_NAME)
    luaL_error(L, "%s is longer than %d bytes", what, SCHED_LONGEST_NAME);
  return name;
}

int check_choice(lua_State *L, int index, const char *what, const char *const *choices) {
  const char *given = check_text(L, index, what);
  for (int i = 0; choices[i]; i++)
    if (strcasecmp(given, choices[i]) == 0) return i;
  luaL_Buffer all;
  luaL_buffinit(L, &all);
  for (int i = 0; choices[i]; i++) {
    lua_pushfstring(L, "%s\"%s\"", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    luaL_addvalue(&all);
  }
  luaL_pushresult(&all);
  return luaL_error(L, "%s must be %s, not \"%s\"", what, lua_tostring(L, -1), given);
}

void check_function(lua_State *L, int index, const char *what) {
  if (lua_isfunction(L, index)) return;
  if (lua_isnone(L, index) || luaL_getmetafield(L, index, "__call") == LUA_TNIL)
    raise_wrong_type(L, index, what, "a function");
  lua_pop(L, 1);
}

size_t check_list(lua_State *L, int index, const char *what) {
  if (!lua_istable(L, index)) raise_wrong_type(L, index, what, "a list");
  lua_Integer count = 0, last = 0, packed = -1;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    lua_Integer key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0 &&
        lua_isinteger(L, -1) && (packed = lua_tointeger(L, -1)) >= 0)
      continue;
    if (key < 1)
      luaL_error(L, "%s must be a list, but has the key %s", what, luaL_tolstring(L, -2, NULL));
    count++;
    if (key > last) last = key;
  }
  if (packed >= last) return (size_t)packed;
  if (count != last) luaL_error(L, "%s must be a list, but has a nil before [%I]", what, last);
  return (size_t)count;
}

int reply_failure(lua_State *L, const failure *why) {
  if (!why->code) return luaL_error(L, "%s", why->message);
  luaL_pushfail(L);
  lua_pushstring(L, why->message);
  lua_pushstring(L, why->code);
  return 3;
}

int reply_verdict(lua_State *L, bool ok, const failure *why) {
  if (!ok) return reply_failure(L, why);
  lua_pushboolean(L, true);
  return 1;
}

int reply_timeout(lua_State *L) {
  luaL_pushfail(L);
  lua_pushliteral(L, "timeout");
  return 2;
}
