/* `print` for workers. Lua's own writes a line in pieces, which those of other threads split. */
#ifndef SCHED_VM_PRINT_H
#define SCHED_VM_PRINT_H

#include <lua.h>

/* Replaces it in a state that has the standard libraries. May raise. */
void print_open(lua_State *L);

#endif
