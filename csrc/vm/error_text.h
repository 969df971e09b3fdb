/* Any error value as text, for message handlers. Both may run out of memory. */
#ifndef SCHED_VM_ERROR_TEXT_H
#define SCHED_VM_ERROR_TEXT_H

#include <lua.h>

/* Pushes and returns the text of the value at `index`, whatever its metamethods do. */
const char *push_error_text(lua_State *L, int index, size_t *length);
/* Pushes and returns the text at the top, followed by the stack from `level`. */
const char *push_traceback(lua_State *L, int level, size_t *length);

#endif
