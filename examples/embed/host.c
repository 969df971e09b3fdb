/* A C program that embeds Lua. It gives each of many requests a Lua state of its own, runs a script
 * in it, and closes it. It needs to know nothing of sched: lua_close cancels what the script left
 * running and ends its threads.
 *
 *   make embed        builds it, and runs `host examples/embed/request.lua 1000`
 */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Calls the script with the request's number, and adds the integer that it returns to `sum`. */
static bool serve(const char *script, long request, lua_Integer *sum) {
  lua_State *L = luaL_newstate();
  if (!L) return false;
  luaL_openlibs(L);

  int status = luaL_loadfile(L, script);
  if (status == LUA_OK) {
    lua_pushinteger(L, request);
    status = lua_pcall(L, 1, 1, 0);
  }
  if (status == LUA_OK) {
    *sum += lua_tointeger(L, -1);
  } else {
    fprintf(stderr, "request %ld: %s\n", request, luaL_tolstring(L, -1, NULL));
  }

  lua_close(L);
  return status == LUA_OK;
}

int main(int argc, char **argv) {
  char *end = NULL;
  long requests = argc == 3 ? strtol(argv[2], &end, 10) : 0;
  if (requests < 1 || *end != '\0') {
    fprintf(stderr, "usage: %s SCRIPT REQUESTS\n", argv[0]);
    return EXIT_FAILURE;
  }

  lua_Integer sum = 0;
  for (long request = 1; request <= requests; request++) {
    if (!serve(argv[1], request, &sum)) return EXIT_FAILURE;
  }
  printf("opened and closed %ld states; their answers add up to " LUA_INTEGER_FMT "\n", requests,
         sum);
  return EXIT_SUCCESS;
}
