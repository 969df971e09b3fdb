/* A Lua module for specs: `fork()` gives nothing in the child, and the child's exit status (or 128
 * plus its signal) in the parent, once the child has ended. */
#include <lauxlib.h>
#include <lua.h>
#include <sys/wait.h>
#include <unistd.h>

static int fork_and_wait(lua_State *L) {
  int status = 0;
  pid_t child = fork();
  if (child == 0) return 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return luaL_error(L, "cannot fork");
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  return 1;
}

__attribute__((visibility("default"))) int luaopen_spec_fork(lua_State *L) {
  lua_pushcfunction(L, fork_and_wait);
  return 1;
}
