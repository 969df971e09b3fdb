/* The memory of one worker's Lua state. Only that worker's thread.
 *
 * It enforces `max_memory`. Lua says how large a block is when it frees it, so small ones are cut
 * from pages of one size each, with no header: that is a fifteenth less for each parked run. */
#ifndef SCHED_VM_HEAP_H
#define SCHED_VM_HEAP_H

#include "base/list.h"

enum { HEAP_GRAIN = 16, HEAP_SIZES = 48 };

typedef struct heap {
  size_t used, limit;
  list open[HEAP_SIZES]; /* for each size, the pages that have room */
  list spare;
  int spare_count;
} heap;

void heap_init(heap *h, size_t limit);
/* A lua_Alloc. */
void *heap_allocate(void *context, void *block, size_t old_size, size_t size);
/* After the state has been closed. */
void heap_clear(heap *h);

#endif
