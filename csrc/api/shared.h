/* sched.shared: tables that every Lua state sees. Any thread; each table has a lock of its own,
 * under which no Lua call is made and no value is released. */
#ifndef SCHED_API_SHARED_H
#define SCHED_API_SHARED_H

#include <lua.h>

/* The Lua function sched.shared(name). */
int api_shared(lua_State *L);

#endif
