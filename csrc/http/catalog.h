/* The jobs that may be submitted, and the types of their parameters. The request's thread. A call
 * that gives NULL has refused the request. */
#ifndef SCHED_HTTP_CATALOG_H
#define SCHED_HTTP_CATALOG_H

#include "http/request.h"

/* The entry that the request's `name` chooses; borrowed. */
const json_t *catalog_find(request *r);
/* A new reference to the job's input: an object of the request's parameters, each of its type. */
json_t *catalog_input(request *r, const json_t *definition);

#endif
