/* The arithmetic of due times, on the wall clock. The functions that a store shares are declared
 * in addon/store.h. A schedule does not change, so any thread may read it. */
#ifndef SCHED_ENGINE_SCHEDULE_H
#define SCHED_ENGINE_SCHEDULE_H

#include "addon/store.h"
#include "time/cron.h"

struct sched_schedule {
  cron *cron;
  sched_timing timing; /* owns its text */
};

/* A trigger's defaults. */
sched_timing timing_new(sched_trigger trigger);

/* After a failure there is nothing to clear. */
bool schedule_init(sched_schedule *schedule, const sched_timing *timing, failure *why);
void schedule_clear(sched_schedule *schedule);

/* Whether its due times stay where they are when the wall clock jumps. */
static inline bool schedule_follows_wall(const sched_schedule *schedule) {
  return schedule->timing.trigger == SCHED_CRON || schedule->timing.trigger == SCHED_AT;
}

/* Whether a backward step of the wall clock is a correction, after which times come again. */
bool schedule_repeats_after(const sched_schedule *schedule, nanos step);
/* In English, for the caller to free; NULL if memory ran out. */
char *sched_schedule_describe(const sched_schedule *schedule);

#endif
