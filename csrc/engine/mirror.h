/* This node's objects for stored jobs. The scheduler's map of ids holds a reference to each, and
 * drops those that nobody else holds whenever their number has doubled. */
#ifndef SCHED_ENGINE_MIRROR_H
#define SCHED_ENGINE_MIRROR_H

#include "engine/job.h"

/* A plan for a name whose code only other nodes have. Needs no lock. */
plan *mirror_plan(scheduler *s, const char *name, failure *why);
/* Gives new jobs their ids and has the store commit them. Takes the lock. */
bool mirrors_submit(const job_spec *spec, size_t count, const value *inputs, run **jobs,
                    failure *why);
/* Under the run's lock: what was read from the store before now is out of date. */
void mirror_heard_of(run *r);
/* Under the first lane's lock: drops the unused ones, or all. */
void mirrors_sweep(scheduler *s, bool all);

#endif
