#include "vm/heap.h"

#include <stdlib.h>

void heap_init(heap *h, size_t limit) {
  *h = (heap){.limit = limit};
}

void *heap_allocate(void *context, void *block, size_t old_size, size_t size) {
  heap *h = context;
  if (!block) old_size = 0;
  if (size > old_size && size - old_size > h->limit - h->used) return NULL;
  void *moved = NULL;
  if (!size)
    free(block);
  else if (!(moved = realloc(block, size)))
    return NULL;
  h->used += size - old_size;
  return moved;
}

void heap_clear(heap *h) {
  h->used = 0;
}
