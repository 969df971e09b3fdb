/* os.execute, io.popen and os.exit for workers. Lua's own would end the process, make all of it
 * ignore Ctrl-C, or hand a worker's blocked signals on to the child. */
#ifndef SCHED_VM_CHILDREN_H
#define SCHED_VM_CHILDREN_H

#include <lua.h>

/* Replaces them in a state that has the standard libraries. May raise. */
void children_open(lua_State *L);

#endif
