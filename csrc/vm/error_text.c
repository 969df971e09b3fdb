#include "vm/error_text.h"

#include <lauxlib.h>

enum { MOST_FIELDS = 8, LONGEST_IN_TRACEBACK = 4096 };

static int is_plain(lua_State *L, int index) {
  int type = lua_type(L, index);
  return type == LUA_TSTRING || type == LUA_TNUMBER || type == LUA_TBOOLEAN;
}

/* "table { code = 7 }" tells more than an address. */
static void push_fields(lua_State *L) {
  int count = 0;
  lua_pushliteral(L, "table {");
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    if (!is_plain(L, -2) || !is_plain(L, -1) || ++count > MOST_FIELDS) continue;
    lua_pushvalue(L, 2);
    lua_pushstring(L, count > 1 ? ", " : " ");
    luaL_tolstring(L, 3, NULL);
    lua_pushliteral(L, " = ");
    luaL_tolstring(L, 4, NULL);
    lua_concat(L, 5);
    lua_replace(L, 2);
  }
  lua_pushstring(L, count > MOST_FIELDS ? ", ... }" : " }");
  lua_concat(L, 2);
}

static int describe(lua_State *L) {
  if (lua_istable(L, 1) && luaL_getmetafield(L, 1, "__tostring") == LUA_TNIL)
    push_fields(L);
  else
    luaL_tolstring(L, 1, NULL);
  return 1;
}

const char *push_error_text(lua_State *L, int index, size_t *length) {
  lua_pushvalue(L, index);
  if (lua_type(L, -1) != LUA_TSTRING) {
    lua_pushcfunction(L, describe);
    lua_insert(L, -2);
    if (lua_pcall(L, 1, 1, 0) != LUA_OK) {
      lua_pop(L, 1);
      lua_pushfstring(L, "a %s whose __tostring fails", luaL_typename(L, index));
    }
  }
  return lua_tolstring(L, -1, length);
}

const char *push_traceback(lua_State *L, int level, size_t *length) {
  size_t size;
  const char *text = lua_tolstring(L, -1, &size);
  /* A long message must not crowd the stack out. It is cut between characters. */
  if (size > LONGEST_IN_TRACEBACK)
    for (size = LONGEST_IN_TRACEBACK; size && (text[size] & 0xC0) == 0x80;) size--;
  lua_pushlstring(L, text, size);
  lua_pushliteral(L, "\n");
  luaL_traceback(L, L, NULL, level);
  lua_concat(L, 3);
  return lua_tolstring(L, -1, length);
}
