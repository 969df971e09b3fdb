/* coroutine.resume, wrap and close, as bodies get them. They behave as Lua's own, but pass a park
 * outwards unseen, and let a stop follow the body into its coroutines. */
#ifndef SCHED_VM_COROUTINES_H
#define SCHED_VM_COROUTINES_H

#include <lua.h>
#include <stdbool.h>

/* After standard_learn. May raise. */
void coroutines_open(lua_State *L);
/* Puts ours into the state's coroutine library, or Lua's own back. Any others that the program has
 * put there stay. Needs five free slots; never raises. */
void coroutines_replace(lua_State *L, bool with_ours);

#endif
