/* A worker's life: its own Lua state, and one slice after another. On the worker's thread. */
#ifndef SCHED_VM_WORK_H
#define SCHED_VM_WORK_H

#include "vm/state.h"

/* `open_module` opens "sched" in the new state. */
void work_in_lua(worker *w, lua_CFunction open_module);

#endif
