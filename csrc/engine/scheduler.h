/* A scheduler: its settings, and the parts that it is made of. Any thread.
 *
 * Handles and add-ons hold references. The engine's own parts have holds, which keep only its
 * memory: so it can tell when nobody can reach it any more. */
#ifndef SCHED_ENGINE_SCHEDULER_H
#define SCHED_ENGINE_SCHEDULER_H

#include "addon/store.h"
#include "base/map.h"
#include "engine/home.h"
#include "engine/intake.h"
#include "engine/keeper.h"
#include "engine/pool.h"

typedef enum phase { PHASE_OPEN, PHASE_STOPPING, PHASE_DRAINING, PHASE_CLOSED } phase;

/* Text, values and objects are borrowed. */
typedef struct scheduler_spec {
  const char *name, *zone, *dialect;
  int64_t min_workers, max_workers, queue_limit, concurrency, keep_runs, keep_jobs, max_memory;
  nanos keep_age, lease, grace;
  bool logs, manual, signals;
  value init;
  virtual_clock *clock;
  anchor *handlers;
  void (*work)(worker *w);
} scheduler_spec;

struct scheduler {
  /* Set once, before anything else can see them. */
  char *name, *zone, *dialect;
  int64_t queue_limit, concurrency, max_memory;
  uint32_t keep_runs;
  nanos keep_age, lease, grace;
  bool logs, manual, signals;
  unsigned fork_count;
  value init;
  virtual_clock *clock;
  home *home;
  sched_store *store;
  lane *lanes;
  int lane_count;

  /* Seldom written. */
  _Atomic phase phase;
  _Atomic int64_t keep_jobs;
  atomic_bool has_priorities;

  _Alignas(CACHE_LINE) references references, holds;
  atomic_uint next_lane;
  atomic_int working_lanes; /* with a task or a live run */
  atomic_long parked, undelivered_events, dropped_events;
  atomic_bool has_ready_at_home;

  /* Under the first lane's lock. */
  _Alignas(CACHE_LINE) list finished;
  int64_t finished_count, mirror_count, mirrors_after_sweep;
  _Atomic int64_t queued_in_store;
  _Atomic uint64_t observations; /* of stored jobs; see sched_store_observe */
  gate gate;
  map definitions, owners, jobs;

  pthread_mutex_t names_lock; /* a leaf */
  map names;

  pthread_mutex_t lifecycle; /* taken before any other lock */
  sched_service *services;
  _Atomic nanos cancel_at, give_up_at; /* real times in the shutdown */
  nanos records_until, offset;         /* the keeper's */
  bool cancelled, hurried;             /* likewise */
  atomic_int signal, signal_count, signals_seen;

  list at_home, on_clock;
  keeper keeper;
  pool pool;
  intake intake;
};

scheduler_spec scheduler_spec_new(void);
scheduler *scheduler_new(home *h, const scheduler_spec *spec, failure *why);

static inline void scheduler_hold(scheduler *s) {
  references_add(&s->holds);
}

void scheduler_drop(scheduler *s);

static inline bool scheduler_stopping(const scheduler *s) {
  return atomic_load((_Atomic phase *)&s->phase) != PHASE_OPEN;
}

static inline bool scheduler_closed(const scheduler *s) {
  return atomic_load((_Atomic phase *)&s->phase) == PHASE_CLOSED;
}

/* Under a lane's lock, this is final: what enters then is seen by the shutdown. */
static inline bool scheduler_accepts(const scheduler *s, failure *why) {
  return !scheduler_stopping(s) || refuse(why, "stopped", "the scheduler has been shut down");
}

/* Starts the threads that are not running yet. With no lock held. */
bool scheduler_start(scheduler *s, bool with_workers, failure *why);
/* A lane has got work, or has no more. */
void scheduler_count_work(scheduler *s, bool has_work);
/* Whether it has no task, job, store or service. */
bool scheduler_idle(scheduler *s);

/* What the lanes have published. Deadlines on a virtual clock are for its driver alone. */
typedef struct outlook {
  bool ready;
  nanos deadline;
} outlook;

static inline outlook scheduler_outlook(scheduler *s) {
  outlook view = {atomic_load(&s->intake.waiting), NEVER};
  for (lane *l = s->lanes; l < s->lanes + s->lane_count; l++) {
    view.ready |= atomic_load(&l->oldest) != NEVER;
    if (!s->clock) view.deadline = nanos_min(view.deadline, atomic_load(&l->deadline));
  }
  return view;
}

/* sched_read_stats, and the histograms with it. */
void scheduler_measure(scheduler *s, sched_stats *out, histogram *lateness, histogram *durations);

#endif
