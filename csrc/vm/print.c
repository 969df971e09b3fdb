#include "vm/print.h"

#include <lauxlib.h>
#include <stdio.h>

static int print_whole_line(lua_State *L) {
  int count = lua_gettop(L);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  for (int i = 1; i <= count; i++) {
    if (i > 1) luaL_addchar(&line, '\t');
    luaL_tolstring(L, i, NULL);
    luaL_addvalue(&line);
  }
  luaL_addchar(&line, '\n');
  fwrite(luaL_buffaddr(&line), 1, luaL_bufflen(&line), stdout);
  fflush(stdout);
  return 0;
}

void print_open(lua_State *L) {
  lua_register(L, "print", print_whole_line);
}
