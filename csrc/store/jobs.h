/* What callers do to stored jobs. Any thread; each waits for the database. */
#ifndef SCHED_STORE_JOBS_H
#define SCHED_STORE_JOBS_H

#include "addon/store.h"

bool jobs_submit(sched_store *base, const sched_submission *submission, failure *why);
bool jobs_command(sched_store *base, run *job, sched_verb verb, failure *why);
/* For a task's run too. */
bool jobs_save(sched_store *base, run *r, value checkpoint, failure *why);

#endif
