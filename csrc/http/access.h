/* Who may ask: the rules for Host, the token, and writes from other origins. The server's thread.
 */
#ifndef SCHED_HTTP_ACCESS_H
#define SCHED_HTTP_ACCESS_H

#include "http/request.h"

/* False if it has refused the request. */
bool access_check(request *r, const char *method, const char *version);

#endif
