/* What copying keeps for each Lua state, which belongs to the thread that is running the state. */
#ifndef SCHED_VM_COPY_STATE_H
#define SCHED_VM_COPY_STATE_H

#include "vm/copy_code.h"
#include "vm/copy_names.h"

enum { RECENT_BODY_BITS = 9, FROZEN_BODY_SLOTS = 1024 };

typedef struct recent_body {
  blob *copy;          /* owned, or NULL */
  uint64_t passed_for; /* 1 + the id of the `init` with which it passed the check; or 0 */
} recent_body;

typedef struct copy_state {
  bool worker, layout_known;
  bool closing; /* its finalizer has run, so nothing may stay cached */
  const void *globals;
  module_names names;
  search_paths paths;
  code_index codes;
  code_loader loader;
  size_t recent_bytes;
  recent_body recent[1 << RECENT_BODY_BITS]; /* the last copy made, by the hash of its prototype */
  int frozen_bodies;                         /* refers to a weak table by slot */
  uint64_t frozen_ids[FROZEN_BODY_SLOTS];
} copy_state;

/* Pushes one value. NULL only before copy_open. */
copy_state *copy_state_find(lua_State *L);
void copy_state_forget_bodies(copy_state *state);
/* Drops all that the state has cached outside Lua's own memory. */
void copy_state_clear(copy_state *state);

#endif
