/* A row of sched_tasks, read and written whole. Within a transaction, whose memory holds its text.
 */
#ifndef SCHED_STORE_TASK_ROW_H
#define SCHED_STORE_TASK_ROW_H

#include "store/txn.h"

typedef struct task_row {
  const char *name;
  sched_timing timing; /* in force, which a reschedule may have changed */
  sched_overlap overlap;
  int32_t priority;
  const char *declared;    /* the schedule as it was last declared */
  const char *declared_by; /* the tag of that store */
  nanos next_due;          /* due times from here to now are the backlog */
  nanos wake;              /* when to look at it; NEVER while it waits for a run to end */
  bool paused;
  const char *ended; /* NULL, "finished" or "cancelled" */
  int64_t runs;      /* that the schedule has started */
  int64_t failures;  /* in a row */
  bool running;      /* not a column */
} task_row;

#define TASK_COLUMNS                                                                               \
  "name, kind, period, expression, zone, dialect, except_dates, initial_delay, jitter, starts,"    \
  " ends, max_late, catch_up, max_runs, max_failures, overlap, priority, declared, declared_by,"   \
  " next_due, wake, paused, ended, runs, failures"
#define SELECT_TASKS                                                                               \
  "SELECT " TASK_COLUMNS ", (SELECT count(*) FROM sched_queue q"                                   \
  " WHERE due IS NOT NULL AND q.name = t.name AND state = 'running') FROM sched_tasks t "

/* From a row of SELECT_TASKS. */
task_row task_row_of(const db_row *row);
sched_task_state task_row_state(const task_row *stored);
bool task_row_load(txn *t, const char *name, task_row *out);
/* Reports the task's state, too. */
void task_row_save(txn *t, const task_row *stored);
void task_row_report(txn *t, const task_row *stored);

#endif
