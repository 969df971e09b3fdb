#include "vm/heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A sanitizer has to see each block. */
#ifdef SCHED_SANITIZED
#define LARGEST_SMALL 0
#else
#define LARGEST_SMALL (HEAP_GRAIN * HEAP_SIZES)
#endif

enum { PAGE_BYTES = 64 << 10, MOST_SPARE_PAGES = 32 };

/* At the start of its aligned bytes. It is in no list while it is full. */
typedef struct page {
  _Alignas(HEAP_GRAIN) list link;
  void *freed;     /* each holds the address of the next */
  size_t frontier; /* nothing past this has been touched */
  size_t live;
} page;

void heap_init(heap *h, size_t limit) {
  *h = (heap){.limit = limit};
  for (int i = 0; i < HEAP_SIZES; i++) list_init(&h->open[i]);
  list_init(&h->spare);
}

static size_t size_index(size_t size) {
  return (size - 1) / HEAP_GRAIN;
}

static bool is_small(size_t size) {
  return size && size <= LARGEST_SMALL;
}

static page *take_page(heap *h) {
  list *spare = list_shift(&h->spare);
  if (spare) {
    h->spare_count--;
    return container_of(spare, page, link);
  }
  char *span = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (span == MAP_FAILED) return NULL;
  /* The higher of two aligned places, so that it borders on the last and they are one mapping. */
  size_t lead = PAGE_BYTES - (uintptr_t)span % PAGE_BYTES;
  munmap(span, lead);
  if (lead < PAGE_BYTES) munmap(span + lead + PAGE_BYTES, PAGE_BYTES - lead);
  return (page *)(void *)(span + lead);
}

static void *take_block(heap *h, size_t size) {
  if (!is_small(size)) return malloc(size);
  list *open = &h->open[size_index(size)];
  size = (size_index(size) + 1) * HEAP_GRAIN;
  if (list_empty(open)) {
    page *fresh = take_page(h);
    if (!fresh) return NULL;
    *fresh = (page){.frontier = sizeof(page)};
    list_append(open, &fresh->link);
  }
  page *p = container_of(open->next, page, link);
  void *block = p->freed;
  if (block) {
    p->freed = *(void **)block;
  } else {
    block = (char *)p + p->frontier;
    p->frontier += size;
  }
  p->live++;
  if (!p->freed && p->frontier + size > PAGE_BYTES) list_remove(&p->link);
  return block;
}

static void give_back(heap *h, void *block, size_t size) {
  if (!is_small(size)) {
    free(block);
    return;
  }
  page *p = (page *)(void *)((char *)block - (uintptr_t)block % PAGE_BYTES);
  *(void **)block = p->freed;
  p->freed = block;
  if (list_empty(&p->link)) list_append(&h->open[size_index(size)], &p->link);
  if (--p->live) return;
  list_remove(&p->link);
  if (h->spare_count < MOST_SPARE_PAGES) {
    list_insert_after(&h->spare, &p->link);
    h->spare_count++;
  } else {
    munmap(p, PAGE_BYTES);
  }
}

void *heap_allocate(void *context, void *block, size_t old_size, size_t size) {
  heap *h = context;
  if (!block) old_size = 0;
  if (size > old_size && size - old_size > h->limit - h->used) return NULL;
  void *moved = NULL;
  if (size > LARGEST_SMALL && !is_small(old_size)) {
    if (!(moved = realloc(block, size))) return NULL;
  } else if (size && is_small(old_size) && size_index(size) == size_index(old_size)) {
    moved = block;
  } else {
    if (size && !(moved = take_block(h, size))) return NULL;
    if (moved && block) memcpy(moved, block, size < old_size ? size : old_size);
    if (block) give_back(h, block, old_size);
  }
  h->used += size - old_size;
  return moved;
}

void heap_clear(heap *h) {
  for (list *item; (item = list_shift(&h->spare));) munmap(item, PAGE_BYTES);
  h->spare_count = 0;
}
