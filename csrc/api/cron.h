/* The module sched.cron. Any state, on the thread that runs it. */
#ifndef SCHED_API_CRON_H
#define SCHED_API_CRON_H

#include <lua.h>

/* Pushes the module's table. */
void api_open_cron(lua_State *L);
/* Pushes and returns the text that cron_options wants for the `except` option at `index`, which is
 * a list of dates or one date. Raises on anything else. */
const char *api_cron_except(lua_State *L, int index);

#endif
