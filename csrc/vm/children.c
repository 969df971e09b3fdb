#include "vm/children.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems have it */

typedef struct child_stream {
  luaL_Stream stream;
  pid_t child;
} child_stream;

/* The child gets `from`, unless that is negative, as its descriptor `to`. False sets errno. */
static bool spawn_shell(const char *command, int from, int to, pid_t *child) {
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t actions;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_init(&actions);
  char *arguments[] = {"sh", "-c", (char *)command, NULL};
  int error = from < 0 ? 0 : posix_spawn_file_actions_adddup2(&actions, from, to);
  if (!error) error = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = error;
  return !error;
}

static int await_child(lua_State *L, pid_t child) {
  int status;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) return luaL_fileresult(L, false, NULL);
  errno = 0;
  return luaL_execresult(L, status);
}

static int execute(lua_State *L) {
  const char *command = luaL_optstring(L, 1, NULL);
  if (!command) {
    lua_pushboolean(L, true);
    return 1;
  }
  pid_t child;
  return spawn_shell(command, -1, -1, &child) ? await_child(L, child)
                                              : luaL_fileresult(L, false, NULL);
}

static int close_child_stream(lua_State *L) {
  child_stream *s = lua_touserdata(L, 1);
  fclose(s->stream.f);
  return await_child(L, s->child);
}

static int open_child_stream(lua_State *L) {
  const char *command = luaL_checkstring(L, 1), *mode = luaL_optstring(L, 2, "r");
  luaL_argcheck(L, strcmp(mode, "r") == 0 || strcmp(mode, "w") == 0, 2, "invalid mode");
  child_stream *s = lua_newuserdatauv(L, sizeof *s, 0);
  *s = (child_stream){0};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  int ends[2], ours = *mode == 'w', theirs = !ours; /* which is also the child's descriptor */
  if (pipe2(ends, O_CLOEXEC) != 0) return luaL_fileresult(L, false, command);
  FILE *file = fdopen(ends[ours], mode);
  bool spawned = file && spawn_shell(command, ends[theirs], theirs, &s->child);
  int error = errno;
  close(ends[theirs]);
  if (spawned) {
    s->stream = (luaL_Stream){file, close_child_stream};
    return 1;
  }
  if (file)
    fclose(file);
  else
    close(ends[ours]);
  errno = error;
  return luaL_fileresult(L, false, command);
}

static int refuse_exit(lua_State *L) {
  return luaL_error(L, "os.exit would end the whole process: return, or shut the scheduler down");
}

static void replace(lua_State *L, const char *library, const char *name, lua_CFunction function) {
  lua_getglobal(L, library);
  lua_pushcfunction(L, function);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

void children_open(lua_State *L) {
  replace(L, "os", "execute", execute);
  replace(L, "os", "exit", refuse_exit);
  replace(L, "io", "popen", open_child_stream);
}
