/* Answers two questions that Lua's API cannot answer quickly, by reading Lua 5.4's own structures.
 * Their layout is verified first; on any other, and in the portable build, the API serves instead.
 * Nothing here writes to a Lua object. Call from the thread that is running `L`. */
#ifndef SCHED_VM_COPY_PEEK_H
#define SCHED_VM_COPY_PEEK_H

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether the layout is the known one: the `known` of the calls below. May raise. */
bool peek_verify(lua_State *L);

/* Two live Lua functions that give the same address have the same code. */
const void *peek_prototype(lua_State *L, int index, bool known);

/* A table that the registry keeps alive. */
typedef struct watched_table {
  const void *address; /* NULL if the layout is not known */
  int reference;
} watched_table;

/* Pops a table. May raise. */
watched_table peek_watch(lua_State *L, bool known);
/* Changes when the strings, tables, functions or userdata under its string keys do, provided that
 * the old ones are kept alive. Needs three free stack slots; never raises. */
uint64_t peek_fingerprint(lua_State *L, watched_table table);

/* A number below 2^bits. */
static inline unsigned peek_hash(const void *address, int bits) {
  return (unsigned)(((uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - bits));
}

#endif
