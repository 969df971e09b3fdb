/* The module bench.probe: what the benchmarks need of the system and Lua lacks. Any thread. */
#include <errno.h>
#include <lauxlib.h>
#include <lua.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

enum { MOST_SAMPLES = 1 << 21 };

/* One list for the whole process, so that every worker's state adds to the same. */
static _Atomic double samples[MOST_SAMPLES];
static atomic_int sample_count;

static int now(lua_State *L) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec * 1e-9);
  return 1;
}

/* The best that a sleeping thread can do: an absolute deadline, and no timer slack. */
static int sleep_until(lua_State *L) {
  double deadline = luaL_checknumber(L, 1);
  struct timespec time = {.tv_sec = (time_t)deadline};
  time.tv_nsec = (long)((deadline - (double)time.tv_sec) * 1e9);
  prctl(PR_SET_TIMERSLACK, 1UL);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) continue;
  return 0;
}

/* How often the threads of this process have gone to sleep. */
static int sleeps(lua_State *L) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  lua_pushinteger(L, usage.ru_nvcsw);
  return 1;
}

static int record(lua_State *L) {
  double value = luaL_checknumber(L, 1);
  int place = atomic_fetch_add(&sample_count, 1);
  if (place >= MOST_SAMPLES) return luaL_error(L, "too many samples");
  atomic_store_explicit(&samples[place], value, memory_order_relaxed);
  return 0;
}

static int recorded(lua_State *L) {
  lua_pushinteger(L, atomic_load(&sample_count));
  return 1;
}

/* A list of the samples after the first `skipped`. Nothing may be recording meanwhile. */
static int samples_after(lua_State *L) {
  lua_Integer skipped = luaL_checkinteger(L, 1);
  int count = atomic_load(&sample_count);
  luaL_argcheck(L, skipped >= 0, 1, "is negative");
  lua_newtable(L);
  for (lua_Integer i = skipped; i < count && i < MOST_SAMPLES; i++) {
    lua_pushnumber(L, samples[i]);
    lua_rawseti(L, -2, i - skipped + 1);
  }
  return 1;
}

static int collect_handle(lua_State *L) {
  (void)L;
  return 0;
}

static int submit_nothing(lua_State *L) {
  *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), 0) = 2 * lua_tointeger(L, 3);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  return 1;
}

static int wait_for_nothing(lua_State *L) {
  lua_pushboolean(L, 1);
  lua_pushinteger(L, *(lua_Integer *)lua_touserdata(L, 1));
  return 2;
}

/* Has `submit`, whose handles have `wait` and a finalizer, and does no more than double the input:
 * what such an interface costs in Lua itself. */
static int bare_handles(lua_State *L) {
  lua_newtable(L);
  luaL_newlib(L,
              ((luaL_Reg[]){{"__gc", collect_handle}, {"wait", wait_for_nothing}, {NULL, NULL}}));
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pushcclosure(L, submit_nothing, 1);
  lua_setfield(L, -2, "submit");
  return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_probe(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"now", now},
      {"sleep_until", sleep_until},
      {"sleeps", sleeps},
      {"record", record},
      {"recorded", recorded},
      {"samples_after", samples_after},
      {"bare_handles", bare_handles},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
