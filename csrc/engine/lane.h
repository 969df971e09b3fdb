/* A shard of a scheduler: some tasks, their timers and runs, and the one lock that guards them.
 * Jobs, and whatever runs in the home state, are all in the first lane. No thread holds two lanes'
 * locks; every other lock in the engine may be taken under one, except a clock's members. */
#ifndef SCHED_ENGINE_LANE_H
#define SCHED_ENGINE_LANE_H

#include "base/prefetch.h"
#include "engine/clock.h"
#include "engine/counts.h"
#include "engine/run_queue.h"
#include "time/wheel.h"

enum { MOST_LANES = 8 };

/* Work that takes less than this is over before another thread could be woken for it. */
#define BRIEF (50 * MICROSECOND)

typedef struct lane {
  /* Published by lane_unlock, for threads that look for work without the lock. */
  _Alignas(CACHE_LINE) _Atomic nanos deadline; /* of the next timer */
  _Atomic nanos oldest;                        /* when the first ready run fell due, or NEVER */
  _Atomic nanos watch_deadline;
  atomic_int priority; /* of the first ready run */
  atomic_int workers;  /* that are staying here for a streak of brief runs */

  /* These never change, and every handle reads them. */
  _Alignas(CACHE_LINE) scheduler *scheduler;
  virtual_clock *clock;

  _Alignas(CACHE_LINE) pthread_mutex_t lock;
  nanos now;    /* see lane_now */
  nanos offset; /* of the wall clock, as this lane's times assume it */
  run_queue ready, ready_at_home;
  _Atomic int64_t ready_count, taken; /* the keeper reads these to see a backlog move */
  list moving;                        /* runs that take their next step before the lock goes */
  list notes;                         /* events to print once it has gone */
  list live;                          /* every run that has yet to end here */
  list tasks, ended_tasks;
  int64_t task_count, ended_task_count, live_count, stuck_count, recording_count, queued_jobs;
  int64_t last_id;
  struct anchor *anchor; /* the scheduler's handlers, until it closes */
  nanos alarm;           /* the store's, a wall time */
  bool timers_changed, watches_changed, guards_changed, has_work, holds_clock;
  int blocked_workers; /* in a wait on a virtual clock that cannot yield */
  uint8_t index;

  sched_counts task_runs, jobs;
  histogram lateness, durations;
  wheel task_timers, run_timers;
  wheel watches; /* of cancelled attempts, in real time on any clock */
} lane;

void lane_init(lane *l, scheduler *s, int index);
void lane_destroy(lane *l);

void lane_lock(lane *l);
/* The two halves of that: the second empties the intake. */
void lane_lock_only(lane *l);
void lane_admit_jobs(lane *l);
/* Finishes what was put off under the lock, and wakes whoever has work now. */
void lane_unlock(lane *l);

enum { TIME_UNREAD = -1 };

/* One reading of the monotonic clock serves for as long as the lock is held. */
static inline nanos lane_now(lane *l) {
  if (l->now == TIME_UNREAD) l->now = clock_monotonic(l->clock);
  return l->now;
}

static inline nanos lane_wall(lane *l) {
  return lane_now(l) + l->offset;
}

/* The same for timers that follow the wall clock: it never runs ahead after a step back that the
 * keeper has yet to notice. */
static inline nanos lane_true_wall(lane *l) {
  return nanos_min(lane_wall(l), clock_wall(l->clock));
}

/* The monotonic time, no earlier than now, at which the wall clock goes from `now` to `instant`. */
static inline nanos lane_deadline_for(lane *l, nanos instant, nanos now) {
  return instant == NEVER ? NEVER : nanos_after(lane_now(l), nanos_max(0, instant - now));
}

static inline void lane_set_timer(lane *l, wheel *w, timer *t, nanos deadline) {
  if (timer_armed(t) ? t->deadline == deadline : deadline == NEVER) return;
  wheel_set(w, t, deadline);
  l->timers_changed = true;
}

/* Unique in the scheduler. */
static inline int64_t lane_new_id(lane *l) {
  return l->last_id += MOST_LANES;
}

/* Fires up to `limit` timers that are due, and moves their runs on. */
void lane_fire(lane *l, int limit);

/* These take the lock. */
void lane_poll(lane *l);
void lane_follow_wall(lane *l, nanos offset);

#endif
