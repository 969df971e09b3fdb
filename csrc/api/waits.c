/* sched.sleep and sched.poll. */
#include <limits.h>
#include <string.h>

#include "api/api.h"
#include "vm/pause.h"
#include "vm/stop.h"

/* The stack has the deadline. */
static int keep_sleeping(lua_State *L, int status, lua_KContext context) {
  (void)context;
  vm *v = vm_of(L);
  awaited what = {.deadline = lua_tointeger(L, 1)};
  if (status == LUA_OK) pause_once(L, v, &what, keep_sleeping);
  while (!pause_expired(v, NULL, what.deadline)) pause_once(L, v, &what, keep_sleeping);
  stop_check(L, v);
  return 0;
}

int api_sleep(lua_State *L) {
  nanos deadline = pause_deadline(vm_of(L), NULL, check_duration(L, 1, "the time to sleep"));
  lua_settop(L, 0);
  lua_pushinteger(L, deadline);
  return keep_sleeping(L, LUA_OK, 0);
}

static int check_descriptor(lua_State *L) {
  bool has_fields = lua_istable(L, 1) || luaL_getmetafield(L, 1, "__index") != LUA_TNIL;
  if (lua_type(L, 1) == LUA_TNUMBER) {
    lua_pushvalue(L, 1);
  } else if (!has_fields || (lua_getfield(L, 1, "pollfd") == LUA_TNIL &&
                             lua_getfield(L, 1, "getfd") == LUA_TNIL)) {
    raise_wrong_type(L, 1, "the descriptor", "a number, or an object with getfd or pollfd");
  } else if (lua_isfunction(L, -1)) {
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
  }
  return (int)check_count(L, lua_gettop(L), "the descriptor", 0, INT_MAX);
}

/* The stack has the object, which stays open that way, its descriptor, the events and the deadline.
 */
static int keep_polling(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  vm *v = vm_of(L);
  awaited what = {.descriptor = (int)lua_tointeger(L, 2),
                  .events = (short)lua_tointeger(L, 3),
                  .deadline = lua_tointeger(L, 4)};
  for (;;) {
    stop_check(L, v);
    struct pollfd probe = {.fd = what.descriptor, .events = what.events};
    poll(&probe, 1, 0);
    if (probe.revents & POLLNVAL) return luaL_error(L, "descriptor %d is not open", probe.fd);
    if (probe.revents) return reply_verdict(L, true, NULL);
    if (pause_expired(v, NULL, what.deadline)) return reply_timeout(L);
    pause_once(L, v, &what, keep_polling);
  }
}

int api_poll(lua_State *L) {
  static const char *const modes[] = {"r", "w", "rw", NULL};
  static const short events[] = {POLLIN, POLLOUT, POLLIN | POLLOUT};
  lua_settop(L, 3);
  int descriptor = check_descriptor(L);
  int mode = lua_isnil(L, 2) ? 0 : check_choice(L, 2, "the mode", modes);
  nanos timeout = optional_duration(L, 3, "the timeout", NEVER);
  lua_settop(L, 1);
  lua_pushinteger(L, descriptor);
  lua_pushinteger(L, events[mode]);
  lua_pushinteger(L, pause_deadline(vm_of(L), NULL, timeout));
  return keep_polling(L, LUA_OK, 0);
}
