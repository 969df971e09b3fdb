#include "http/budget.h"

#include <stdlib.h>

#include "http/reply.h"

typedef struct hold {
  sched_watcher watcher;
  list link;
  server *server;
  run *job;
  size_t bytes; /* 0 once they are given back; guarded by the server's lock */
} hold;

void budget_init(budget *b) {
  list_init(&b->active);
  list_init(&b->ended);
}

bool budget_hold(request *r, size_t bytes) {
  size_t limit = r->server->settings.max_queued_bytes;
  if (bytes > limit)
    return reply_error(r, STATUS_TOO_LARGE, "the request is larger than max_queued_bytes, %zu",
                       limit);
  atomic_size_t *taken = &r->server->budget.taken;
  size_t before = atomic_load(taken), after;
  do {
    after = before - r->held_bytes + bytes;
    if (after > limit)
      return reply_error(r, MHD_HTTP_SERVICE_UNAVAILABLE,
                         "uploads and unfinished jobs fill max_queued_bytes, %zu", limit);
  } while (!atomic_compare_exchange_weak(taken, &before, after));
  r->held_bytes = bytes;
  return true;
}

static void job_changed(sched_watcher *watcher, sched_status status) {
  if (status < SCHED_DONE) return;
  hold *h = container_of(watcher, hold, watcher);
  server *http = h->server;
  pthread_mutex_lock(&http->lock);
  if (h->bytes > 0) {
    atomic_fetch_sub(&http->budget.taken, h->bytes);
    h->bytes = 0;
    list_remove(&h->link);
    list_append(&http->budget.ended, &h->link);
    waker_wake(&http->waker);
  }
  pthread_mutex_unlock(&http->lock);
}

void budget_settle(request *r) {
  server *http = r->server;
  if (r->held_bytes == 0) return;
  /* A stored job's input is in the store. */
  hold *h = r->submitted && !http->stored ? malloc(sizeof *h) : NULL;
  if (!h) {
    atomic_fetch_sub(&http->budget.taken, r->held_bytes);
    return;
  }
  *h = (hold){
      .watcher.changed = job_changed, .server = http, .job = r->jobs[0], .bytes = r->held_bytes};
  sched_run_retain(h->job);
  pthread_mutex_lock(&http->lock);
  list_append(&http->budget.active, &h->link);
  pthread_mutex_unlock(&http->lock);
  sched_watch(h->job, &h->watcher);

  sched_job_info info = {0};
  sched_read_job(h->job, &info);
  job_changed(&h->watcher, info.outcome.status); /* it may have ended before it was watched */
  sched_job_info_clear(&info);
}

static void release_all(server *http, list *holds) {
  for (;;) {
    pthread_mutex_lock(&http->lock);
    list *link = list_shift(holds);
    hold *h = link ? container_of(link, hold, link) : NULL;
    if (h) h->bytes = 0; /* so that its watcher leaves it alone */
    pthread_mutex_unlock(&http->lock);
    if (!h) return;
    sched_unwatch(h->job, &h->watcher);
    sched_run_release(h->job);
    free(h);
  }
}

void budget_tend(server *http) {
  release_all(http, &http->budget.ended);
}

void budget_close(server *http) {
  release_all(http, &http->budget.active);
  budget_tend(http);
}
