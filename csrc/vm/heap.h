/* The memory of one worker's Lua state. Only that worker's thread.
 *
 * It enforces `max_memory`, and keeps freed small blocks for reuse, as a run makes and drops the
 * same few over and over. */
#ifndef SCHED_VM_HEAP_H
#define SCHED_VM_HEAP_H

#include <stddef.h>

typedef struct heap {
  size_t used, limit;
} heap;

void heap_init(heap *h, size_t limit);
/* A lua_Alloc. */
void *heap_allocate(void *context, void *block, size_t old_size, size_t size);
/* After the state has been closed. */
void heap_clear(heap *h);

#endif
