/* A transaction of the rules: a connection, the store's clock, and what is to be told once it has
 * committed. Its work may be done more than once, so it has no effect outside the transaction. */
#ifndef SCHED_STORE_TXN_H
#define SCHED_STORE_TXN_H

#include "store/state.h"

/* Something to tell the core about a task. */
typedef struct task_report {
  struct task_report *next;
  const char *name;
  int64_t count; /* of due times passed over; 0 if this reports the task's state */
  sched_status status;
  sched_reason reason;
  nanos due; /* the first of those */
  sched_task_state state;
} task_report;

typedef struct txn {
  store *st;
  database *db;
  const char *node;  /* this node's name, or NULL */
  int64_t node_turn; /* from its row; NEVER if there is none */
  nanos now;         /* the database's time, or the virtual clock's */
  nanos real_now;    /* always the database's */
  unsigned news;
  task_report *reports, **last_report;
} txn;

typedef void txn_work(txn *t, void *argument);

/* `t` has `st`, `db` and `node`. In DB_READ it has no clock. If false, see `t->db->why`. */
bool txn_run(txn *t, db_mode mode, txn_work *work, void *argument);
/* The same for a caller's thread. Reports go to `subject`, which may be NULL. */
bool txn_call(store *st, db_mode mode, txn_work *work, void *argument, task *subject,
              const char *name, failure *why);

void txn_report(txn *t, task_report report);
void txn_deliver(const task_report *report, task *to);

#endif
