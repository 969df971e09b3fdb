#include "store/task_row.h"

#include "store/codec.h"

task_row task_row_of(const db_row *row) {
  const db_value *at = row->at;
  sched_timing timing = {
      .trigger = (sched_trigger)decode_choice(at[1].text, sched_trigger_names, SCHED_AT + 1),
      .period = at[2].integer,
      .expression = at[3].text,
      .zone = at[4].text,
      .dialect = at[5].text,
      .except = at[6].text,
      .initial_delay = at[7].integer,
      .jitter = at[8].integer,
      .starts = db_or_never(at[9]),
      .ends = db_or_never(at[10]),
      .max_late = db_or_never(at[11]),
      .catch_up = db_or_never(at[12]),
      .max_runs = db_or_never(at[13]),
      .max_failures = db_or_never(at[14]),
  };
  return (task_row){
      .name = at[0].text,
      .timing = timing,
      .overlap = decode_overlap(at[15].text),
      .priority = (int32_t)at[16].integer,
      .declared = at[17].text,
      .declared_by = at[18].text,
      .next_due = db_or_never(at[19]),
      .wake = db_or_never(at[20]),
      .paused = at[21].integer,
      .ended = at[22].text,
      .runs = at[23].integer,
      .failures = at[24].integer,
      .running = at[25].integer > 0,
  };
}

bool task_row_load(txn *t, const char *name, task_row *out) {
  db_row *row = db_query(t->db, SELECT_TASKS "WHERE name = $1", encode_name(t->db, "name", name));
  if (row) *out = task_row_of(row);
  return row;
}

sched_task_state task_row_state(const task_row *stored) {
  return (sched_task_state){.timing = stored->timing,
                            .next = stored->next_due,
                            .runs = stored->runs,
                            .paused = stored->paused,
                            .ended = stored->ended,
                            .running = stored->running};
}

void task_row_report(txn *t, const task_row *stored) {
  txn_report(t, (task_report){.name = stored->name, .state = task_row_state(stored)});
}

void task_row_save(txn *t, const task_row *stored) {
  const sched_timing *timing = &stored->timing;
  db_run(t->db, "DELETE FROM sched_tasks WHERE name = $1", db_text(stored->name));
  db_run(t->db,
         "INSERT INTO sched_tasks (" TASK_COLUMNS ", changed) VALUES ($1, $2, $3, $4, $5, $6, $7,"
         " $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25,"
         " $26)",
         db_text(stored->name), db_text(sched_trigger_names[timing->trigger]),
         db_integer(timing->period), db_text(timing->expression), db_text(timing->zone),
         db_text(timing->dialect), db_text(timing->except), db_integer(timing->initial_delay),
         db_integer(timing->jitter), db_integer(timing->starts), db_integer(timing->ends),
         db_integer(timing->max_late), db_integer(timing->catch_up), db_integer(timing->max_runs),
         db_integer(timing->max_failures), db_text(sched_overlap_names[stored->overlap]),
         db_integer(stored->priority), db_text(stored->declared), db_text(stored->declared_by),
         db_integer(stored->next_due), db_integer(stored->paused ? NEVER : stored->wake),
         db_integer(stored->paused), db_text(stored->ended), db_integer(stored->runs),
         db_integer(stored->failures), db_integer(t->now));
  task_row_report(t, stored);
  t->news |= NEWS_OF_WORK;
}
