/* The Lua interpreter of the sanitizer builds: `lua [-e CHUNK]... [SCRIPT [ARGUMENT]...]`.
 * A sanitizer has to be linked into the program. Preloading it instead would pass it on to every
 * shell and server that a spec starts. */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int add_traceback(lua_State *L) {
  luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
  return 1;
}

static int run_command_line(lua_State *L) {
  int count = (int)lua_tointeger(L, 1);
  char **words = lua_touserdata(L, 2);
  int script = 1;
  while (script + 1 < count && strcmp(words[script], "-e") == 0) script += 2;

  luaL_openlibs(L);
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushstring(L, words[i]);
    lua_rawseti(L, -2, script < count ? i - script : i);
  }
  lua_setglobal(L, "arg");

  for (int i = 2; i < script; i += 2) {
    if (luaL_loadbuffer(L, words[i], strlen(words[i]), "=(command line)")) return lua_error(L);
    lua_call(L, 0, 0);
  }
  if (script == count) return 0;
  if (luaL_loadfile(L, strcmp(words[script], "-") == 0 ? NULL : words[script])) return lua_error(L);
  luaL_checkstack(L, count, "too many arguments");
  for (int i = script + 1; i < count; i++) lua_pushstring(L, words[i]);
  lua_call(L, count - script - 1, 0);
  return 0;
}

int main(int count, char **words) {
  lua_State *L = luaL_newstate();
  if (!L) return EXIT_FAILURE;
  lua_pushcfunction(L, add_traceback);
  lua_pushcfunction(L, run_command_line);
  lua_pushinteger(L, count);
  lua_pushlightuserdata(L, words);
  int status = lua_pcall(L, 2, 0, 1);
  if (status != LUA_OK) fprintf(stderr, "%s: %s\n", words[0], lua_tostring(L, -1));
  lua_close(L);
  return status == LUA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
