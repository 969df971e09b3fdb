/* Jobs: submitting, owners, needs, ids, and the finished ones that are kept. Under the first lane's
 * lock, unless a comment says otherwise. */
#ifndef SCHED_ENGINE_JOB_H
#define SCHED_ENGINE_JOB_H

#include "engine/run.h"

/* All of it is borrowed. */
typedef struct job_spec {
  plan *plan;
  const char *owner;
  nanos delay, at; /* 0 and NEVER if absent */
  size_t need_count;
  run *const *needs;
  const sched_policy *given; /* what the submit itself set, if the jobs are to be stored */
  bool own_handlers;
} job_spec;

/* Takes the lock, and waits for the store. Fills `jobs` with new references: all, or none. */
bool jobs_submit(const job_spec *spec, size_t count, const value *inputs, run **jobs, failure *why);

/* Admits a new job that has room, as submitted at the monotonic time `now`. Takes over a reference.
 */
void job_enter(run *job, nanos now, nanos delay);

/* Makes the id on first use, as most jobs are never asked for it. NULL if memory ran out. */
const char *job_id(run *job);
/* Takes the lock. False if memory ran out. */
bool job_read_id(run *job, char id[SCHED_ID_SIZE]);
/* Moves the latest outcome into the job's history. */
void job_remember_outcome(run *job);

/* It has left the live runs. */
void job_left(run *job);
/* Puts a job that has ended among the finished ones, or takes it out again. */
void job_shelve(run *job);
void job_unshelve(run *job);
/* It will never run again. */
void job_forget(run *job);
void jobs_trim(scheduler *s, int64_t most);

#endif
