/* The daemon's three callbacks, which take a request from its first line to its reply. The server's
 * thread. */
#ifndef SCHED_HTTP_EXCHANGE_H
#define SCHED_HTTP_EXCHANGE_H

#include <microhttpd.h>

/* Only this callback sees the target before it is decoded, when %2F and / still differ. */
void *exchange_begin(void *http, const char *target, struct MHD_Connection *mhd);
enum MHD_Result exchange_continue(void *http, struct MHD_Connection *mhd, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_length, void **context);
void exchange_end(void *argument, struct MHD_Connection *mhd, void **context,
                  enum MHD_RequestTerminationCode how);

#endif
