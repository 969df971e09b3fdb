/* Keeps runs that share a name from overlapping, throughout the process. Takes only its own lock.
 * A run in another lane cannot be touched under this one's lock, so it is told afterwards. */
#ifndef SCHED_ENGINE_GUARD_H
#define SCHED_ENGINE_GUARD_H

#include "addon/addon.h"

typedef struct guard guard;
typedef enum guard_verdict { GUARD_HOLDS, GUARD_WAITS, GUARD_SKIPS } guard_verdict;

/* A new reference, or NULL if memory ran out. */
guard *guard_named(const char *name);
void guard_release(guard *g);
const char *guard_name(const guard *g);

/* Under the run's lane lock. A run that holds or waits has to leave. */
guard_verdict guard_enter(run *r, sched_overlap policy);
void guard_leave(run *r);

/* Under no lock: moves on the runs that got a guard, and cancels those that were replaced. */
void guard_tell_runs(void);

#endif
