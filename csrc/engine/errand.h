/* A call that waits for the store, made on another thread so that the run which wants it can park.
 * The threads belong to the process, and last only while there are errands. Takes a leaf lock. */
#ifndef SCHED_ENGINE_ERRAND_H
#define SCHED_ENGINE_ERRAND_H

#include "engine/clock.h"
#include "engine/executor.h"

typedef struct errand {
  void (*perform)(struct errand *self);
  atomic_bool under_way;
  unsigned fork_count; /* in the child of a later fork it is never done */
  list link;
  virtual_clock *clock; /* held meanwhile */
  interest *waiter;
} errand;

/* If no thread can be had, the caller's performs it. */
void errand_send(errand *e, virtual_clock *clock);
/* `waiter` is woken when it is done, or at once. NULL removes it. */
void errand_set_waiter(errand *e, interest *waiter);
/* Blocks until it is done. After that its memory may go. */
void errand_join(errand *e);

#endif
