/* Bounds the memory that clients can tie up: the bodies of requests, and the inputs of the jobs
 * that they submitted, until those end. */
#ifndef SCHED_HTTP_BUDGET_H
#define SCHED_HTTP_BUDGET_H

#include <stdatomic.h>

#include "addon/addon.h"
#include "base/list.h"

struct request;
struct server;

typedef struct budget {
  atomic_size_t taken;
  list active, ended; /* holds; guarded by the server's lock */
} budget;

void budget_init(budget *b);

/* The request's thread. Changes what it holds to `bytes`, or replies that there is no room. */
bool budget_hold(struct request *r, size_t bytes);

/* The rest is for the server's thread, or the one that stops the server. */

/* Frees what the request holds, or passes it to the job that the request has submitted. */
void budget_settle(struct request *r);
/* Lets go of the jobs that have ended. */
void budget_tend(struct server *http);
void budget_close(struct server *http);

#endif
