/* Asking for memory a little before it is written. */
#ifndef SCHED_BASE_PREFETCH_H
#define SCHED_BASE_PREFETCH_H

#include <stddef.h>

enum { CACHE_LINE = 64 };

/* Any address will do. */
static inline void prefetch(const void *start, size_t size) {
#pragma GCC unroll 8
  for (size_t at = 0; at < size; at += CACHE_LINE) __builtin_prefetch((const char *)start + at, 1);
  __builtin_prefetch((const char *)start + size - 1, 1);
  /* GCC takes a function that only prefetches for one with no effect, and drops its calls. */
  __asm__ volatile("");
}

#endif
