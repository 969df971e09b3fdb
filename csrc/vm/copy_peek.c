#include "vm/copy_peek.h"

#include <lauxlib.h>

typedef struct closure_layout {
  const void *next;
  unsigned char type, marked, upvalue_count;
  const void *gray_list;
  const void *prototype;
  const void *first_upvalue;
} closure_layout;

typedef struct node_layout {
  union {
    const void *address;
    lua_Integer integer;
    lua_Number number;
  } value;
  unsigned char type, key_type;
  int next;
  lua_Integer key;
} node_layout;

typedef struct table_layout {
  const void *next;
  unsigned char type, marked, flags, node_bits;
  unsigned array_limit;
  const void *array;
  const node_layout *nodes, *last_free;
} table_layout;

enum { COLLECTABLE = 1 << 6 };

static bool closures_are_known(lua_State *L) {
  static const char source[] = "local u; local function f() return function() return u end end "
                               "return f(), f(), f";
  if (luaL_loadstring(L, source) != LUA_OK) lua_error(L);
  lua_call(L, 0, 3);
  const closure_layout *one = lua_topointer(L, -3);
  const closure_layout *twin = lua_topointer(L, -2);
  const closure_layout *other = lua_topointer(L, -1);
  bool known = one->upvalue_count == 1 && one->first_upvalue == lua_upvalueid(L, -3, 1) &&
               one->prototype == twin->prototype && one->prototype != other->prototype;
  lua_pop(L, 3);
  return known;
}

static bool tables_are_known(lua_State *L) {
  lua_createtable(L, 0, 2);
  const table_layout *table = lua_topointer(L, -1);
  bool known = table->node_bits == 1 &&
               (uintptr_t)table->last_free - (uintptr_t)table->nodes == 2 * sizeof(node_layout);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "self");
  lua_pushboolean(L, true);
  lua_setfield(L, -2, "flag");
  if (known) {
    const node_layout *self = &table->nodes[table->nodes[0].type & COLLECTABLE ? 0 : 1];
    known = self->type == (LUA_TTABLE | COLLECTABLE) && self->value.address == table;
  }
  lua_pop(L, 1);
  return known;
}

bool peek_verify(lua_State *L) {
  bool known = closures_are_known(L) && tables_are_known(L);
#ifdef SCHED_PORTABLE
  known &= false;
#endif
  return known;
}

const void *peek_prototype(lua_State *L, int index, bool known) {
  const closure_layout *closure = lua_topointer(L, index);
  return known ? closure->prototype : closure;
}

watched_table peek_watch(lua_State *L, bool known) {
  const void *address = known ? lua_topointer(L, -1) : NULL;
  return (watched_table){address, luaL_ref(L, LUA_REGISTRYINDEX)};
}

static uint64_t mix(uint64_t fingerprint, const void *address) {
  return (fingerprint + (uintptr_t)address) * UINT64_C(0x9E3779B97F4A7C15);
}

uint64_t peek_fingerprint(lua_State *L, watched_table table) {
  uint64_t fingerprint = 1;
  const table_layout *layout = table.address;
  if (layout) {
    const node_layout *end = layout->nodes + ((size_t)1 << layout->node_bits);
    for (const node_layout *node = layout->nodes; node < end; node++)
      if (node->type & COLLECTABLE) fingerprint = mix(fingerprint, node->value.address);
    return fingerprint;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, table.reference);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    fingerprint = mix(fingerprint, lua_topointer(L, -1));
  lua_pop(L, 1);
  return fingerprint;
}
