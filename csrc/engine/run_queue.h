/* Runs in line: by priority, and in order among equals. Never allocates. Under the lane's lock. */
#ifndef SCHED_ENGINE_RUN_QUEUE_H
#define SCHED_ENGINE_RUN_QUEUE_H

#include "addon/addon.h"
#include "base/list.h"

/* A node of a pairing heap. */
typedef struct rank {
  struct rank *child, *next, *previous; /* a first child's `previous` is its parent */
  run *run;
  uint64_t order;
  int32_t priority;
} rank;

typedef struct run_queue {
  list plain;   /* priority 0 */
  rank *ranked; /* all others */
  uint64_t arrivals;
  int64_t count;
} run_queue;

void run_queue_init(run_queue *q);
void run_queue_add(run_queue *q, run *r);
void run_queue_remove(run_queue *q, run *r);
/* NULL if it is empty. */
run *run_queue_first(const run_queue *q);

/* A limit on how many runs may be past it, and the line before it. */
typedef struct gate {
  int64_t places; /* free ones, or SCHED_UNLIMITED */
  run_queue line;
} gate;

#endif
