/* The handlers of /tasks and /history. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "http/parameters.h"
#include "http/render.h"
#include "http/reply.h"
#include "http/routes.h"

enum { MOST_TASKS = 10000, DEFAULT_TASKS = 1000, MOST_RUNS = 100 };

/* The newest `count`, oldest first. A store's history of a name may have jobs in it too. */
static json_t *recent_runs(const sched_records *history, size_t count) {
  json_t *runs = json_array();
  for (size_t i = count < history->count ? count : history->count; i-- > 0;)
    if (history->history[i].of_task) runs = render_append(runs, render_run(&history->history[i]));
  return runs;
}

/* A new reference, or NULL. */
static json_t *read_tasks(scheduler *s, const char *name, int64_t limit, int64_t run_count,
                          failure *why) {
  sched_filter filter = {.name = name, .status = -1, .limit = limit};
  sched_records found = {0}, histories = {0};
  bool listed = sched_list_tasks(s, &filter, &found, run_count ? &histories : NULL, why);
  sched_records *history = histories.items;
  json_t *tasks = listed ? json_array() : NULL;
  for (size_t i = 0; tasks && i < found.count; i++) {
    json_t *runs = run_count ? recent_runs(&history[i], (size_t)run_count) : json_null();
    tasks = render_append(tasks, render_set(render_task(&found.tasks[i]), "runs", runs));
  }
  if (listed && !tasks) (void)out_of_memory(why);
  for (size_t i = 0; i < histories.count; i++) sched_history_clear(&history[i]);
  free(history);
  sched_tasks_clear(&found);
  return tasks;
}

bool list_tasks(request *r) {
  int64_t limit = DEFAULT_TASKS, runs = 0;
  if (!parameter_count(r, "limit", 1, MOST_TASKS, &limit) ||
      !parameter_count(r, "runs", 0, MOST_RUNS, &runs))
    return false;
  failure why;
  json_t *tasks = read_tasks(r->server->scheduler, NULL, limit, runs, &why);
  return tasks ? reply_json(r, MHD_HTTP_OK, tasks) : reply_failure(r, &why);
}

/* The task that the path names, as a new reference; NULL if the request has been refused. */
static json_t *read_task(request *r, int64_t runs) {
  failure why;
  json_t *tasks = read_tasks(r->server->scheduler, r->captures[0], 1, runs, &why);
  json_t *found = json_incref(json_array_get(tasks, 0));
  if (tasks && !found) (void)refuse(&why, "not_found", "there is no task '%s'", r->captures[0]);
  if (!found) reply_failure(r, &why);
  json_decref(tasks);
  return found;
}

bool show_task(request *r) {
  int64_t runs = 0;
  json_t *found = parameter_count(r, "runs", 0, MOST_RUNS, &runs) ? read_task(r, runs) : NULL;
  return found && reply_json(r, MHD_HTTP_OK, found);
}

static bool command_task(request *r, sched_command command) {
  failure why;
  task *t = sched_find_task(r->server->scheduler, r->captures[0], &why);
  if (!t) return reply_failure(r, &why);
  bool obeyed = sched_command_task(t, &command, &why);
  sched_task_release(t);
  if (!obeyed && !why.code && command.verb == SCHED_RESCHEDULE)
    return reply_error(r, MHD_HTTP_BAD_REQUEST, "parameter 'schedule': %s", why.message);
  if (!obeyed) return reply_failure(r, &why);
  json_t *json = read_task(r, 0);
  if (!json) return false;
  if (command.verb == SCHED_TRIGGER)
    json = render_set(json, "runId", json_sprintf("%" PRId64, command.run_id));
  return reply_json(r, MHD_HTTP_OK, json);
}

bool pause_task(request *r) {
  return command_task(r, (sched_command){.verb = SCHED_PAUSE});
}

bool resume_task(request *r) {
  return command_task(r, (sched_command){.verb = SCHED_RESUME});
}

bool trigger_task(request *r) {
  return command_task(r, (sched_command){.verb = SCHED_TRIGGER});
}

bool reschedule_task(request *r) {
  const json_t *given = parameter(r, "schedule");
  if (!given) return reply_error(r, MHD_HTTP_BAD_REQUEST, "parameter 'schedule' is missing");
  sched_command command = {.verb = SCHED_RESCHEDULE, .text = json_string_value(given)};
  if (!command.text) {
    double period = json_is_number(given) ? json_number_value(given) : -1;
    if (period < 0 || period > nanos_to_seconds(LONGEST_DURATION))
      return parameter_is_not(r, "schedule", "a cron expression, or a duration of up to 100 years",
                              given);
    command.period = llround(period * (double)SECOND);
  }
  return command_task(r, command);
}

bool retry_task_run(request *r) {
  json_t *id = number_from_text(r->captures[1]);
  sched_command command = {.verb = SCHED_RETRY, .run_id = json_integer_value(id)};
  json_decref(id);
  if (command.run_id > 0) return command_task(r, command);
  return reply_error(r, MHD_HTTP_BAD_REQUEST,
                     "the run's id must be a positive integer, not '%.60s'", r->captures[1]);
}

bool list_history(request *r) {
  sched_filter filter;
  if (!parameters_filter(r, SCHED_DONE, SCHED_MISSED, &filter)) return false;
  sched_records found = {0};
  failure why;
  if (sched_list_history(r->server->scheduler, &filter, &found, &why)) {
    json_t *entries = json_array();
    for (size_t i = 0; i < found.count; i++)
      entries = render_append(entries, render_history_entry(&found.history[i]));
    reply_json(r, MHD_HTTP_OK, entries);
  } else {
    reply_failure(r, &why);
  }
  sched_history_clear(&found);
  return false;
}
