/* A home state's turn: handlers and `main` bodies run here, and the state waits here. For a state
 * that has a home, outside `main` bodies. Nothing here raises. */
#ifndef SCHED_VM_HOST_H
#define SCHED_VM_HOST_H

#include "vm/state.h"

/* Does the work that there is now, and not what that makes. Inside a handler it runs no other.
 * False if there was none. */
bool host_pump(lua_State *L, vm *v);
/* Frees what the engine has let go of. A pump does this too. */
void host_sweep(lua_State *L, vm *v);

/* Waits for work, for `job` to end if it is given, or until a real `deadline`; or less. True if a
 * signal came. */
bool host_doze(vm *v, run *job, nanos deadline);
/* Ends a call that pumped: a foreign loop's descriptor is left readable only if there is work. */
void host_leave(vm *v);

#endif
