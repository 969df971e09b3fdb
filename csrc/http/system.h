/* What the server and the webhooks ask of the operating system. Any thread. */
#ifndef SCHED_HTTP_SYSTEM_H
#define SCHED_HTTP_SYSTEM_H

#include <microhttpd.h>
#include <pthread.h>

#include "base/failure.h"
#include "time/nanos.h"

/* Real monotonic time, whatever clock the scheduler has. */
nanos system_now(void);
/* The wait until `deadline`, rounded up, and at most a minute. */
int system_milliseconds_until(nanos deadline);

/* Starts a thread that receives no signals. */
bool system_start_thread(pthread_t *thread, const char *name, void *(*main)(void *), void *argument,
                         failure *why);

/* These descriptors never block, and no child process inherits them. */
bool system_pipe(int ends[2], failure *why);
int system_socket(int family);
int system_accept(int listener, struct sockaddr *peer, socklen_t *length);

/* How many descriptors the process may open and system_wait can watch. */
int64_t system_descriptor_limit(void);

/* The flag that makes a daemon fit for system_wait. */
extern const unsigned system_polling_flag;

typedef struct watched {
  int descriptor; /* negative for none */
  bool readable;
} watched;

/* Waits until the daemon has work, one of the two is readable, or `deadline` has come. */
void system_wait(struct MHD_Daemon *daemon, watched others[2], nanos deadline);

#endif
