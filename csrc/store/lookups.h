/* Reads jobs, tasks and history, and keeps the core's view of jobs up to date. */
#ifndef SCHED_STORE_LOOKUPS_H
#define SCHED_STORE_LOOKUPS_H

#include "store/txn.h"

/* Any thread; each waits for the database. */
bool lookups_jobs(sched_store *base, const sched_filter *filter, sched_records *out, failure *why);
bool lookups_tasks(sched_store *base, const char *name, sched_task_visitor *visit, void *context,
                   failure *why);
bool lookups_history(sched_store *base, const sched_filter *filter, sched_records *out,
                     failure *why);
bool lookups_refresh_job(store *st, run *job, failure *why);

/* Tells the core what the store says of each job. False if it has heard of one of them meanwhile,
 * which may be newer or older. */
bool lookups_observe(txn *t, run *const *jobs, size_t count);

#endif
