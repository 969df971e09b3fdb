/* Userdata that refers to an object shared between states, and is copied by reference. */
#ifndef SCHED_VM_HANDLE_H
#define SCHED_VM_HANDLE_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>

typedef struct handle_type {
  const char *name; /* "sched.job" */
  void (*retain)(void *object);
  void (*release)(void *object);
  const luaL_Reg *methods;
  const luaL_Reg *metamethods; /* may be NULL; an __index here finds the methods in upvalue 1 */
} handle_type;

typedef struct handle {
  const handle_type *type;
  void *object; /* an owned reference, or NULL */
} handle;

/* Pushes an empty handle. It may raise, so make it first and then give it its reference. */
handle *handle_new(lua_State *L, const handle_type *type);
/* The same, faster: `metatable`, at first 0, keeps a key for this type in this state. */
handle *handle_new_often(lua_State *L, const handle_type *type, int *metatable);
/* Pushes a handle with a new reference to `object`. May raise. */
void handle_push(lua_State *L, const handle_type *type, void *object);
/* The handle of any type at `index`, if it has an object; otherwise NULL. Never raises. */
const handle *handle_test(lua_State *L, int index);
/* The object that a method was called on. Raises if argument 1 is anything else. */
void *handle_self(lua_State *L, const handle_type *type);

#endif
