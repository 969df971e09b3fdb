#include "http/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Deeply nested values are converted by recursion. */
enum { STACK_BYTES = 8 << 20 };

nanos system_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

int system_milliseconds_until(nanos deadline) {
  nanos wait = nanos_max(0, nanos_min(deadline - system_now(), MINUTE));
  return (int)((wait + MILLISECOND - 1) / MILLISECOND);
}

static int64_t open_file_limit(void) {
  struct rlimit files = {0};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur < INT32_MAX ? (int64_t)files.rlim_cur : INT32_MAX;
}

static int wait_milliseconds(struct MHD_Daemon *daemon, nanos deadline) {
  int ours = system_milliseconds_until(deadline);
  MHD_UNSIGNED_LONG_LONG theirs;
  bool sooner = MHD_get_timeout(daemon, &theirs) == MHD_YES && theirs < (unsigned)ours;
  return sooner ? (int)theirs : ours;
}

#if defined(__linux__) && !defined(SCHED_PORTABLE)

const unsigned system_polling_flag = MHD_USE_EPOLL;

static void name_thread(pthread_t thread, const char *name) {
  pthread_setname_np(thread, name);
}

static bool open_pipe(int ends[2]) {
  return pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0;
}

int system_socket(int family) {
  return socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int system_accept(int listener, struct sockaddr *peer, socklen_t *length) {
  return accept4(listener, peer, length, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

int64_t system_descriptor_limit(void) {
  return open_file_limit();
}

void system_wait(struct MHD_Daemon *daemon, watched others[2], nanos deadline) {
  struct pollfd polled[] = {
      {.fd = others[0].descriptor, .events = POLLIN},
      {.fd = others[1].descriptor, .events = POLLIN},
      {.fd = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN},
  };
  poll(polled, 3, wait_milliseconds(daemon, deadline));
  for (int i = 0; i < 2; i++) others[i].readable = polled[i].revents != 0;
}

#else

const unsigned system_polling_flag = 0;

static void name_thread(pthread_t thread, const char *name) {
  (void)thread, (void)name;
}

static int prepared(int descriptor) {
  if (descriptor < 0) return -1;
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  fcntl(descriptor, F_SETFL, O_NONBLOCK);
  return descriptor;
}

static int selectable(int descriptor) {
  if (descriptor < FD_SETSIZE) return descriptor;
  close(descriptor);
  errno = EMFILE;
  return -1;
}

static bool open_pipe(int ends[2]) {
  if (pipe(ends) != 0) return false;
  for (int i = 0; i < 2; i++) ends[i] = selectable(prepared(ends[i]));
  return ends[0] >= 0 && ends[1] >= 0;
}

int system_socket(int family) {
  return selectable(prepared(socket(family, SOCK_STREAM, 0)));
}

int system_accept(int listener, struct sockaddr *peer, socklen_t *length) {
  return selectable(prepared(accept(listener, peer, length)));
}

int64_t system_descriptor_limit(void) {
  int64_t limit = open_file_limit();
  return limit < FD_SETSIZE ? limit : FD_SETSIZE;
}

void system_wait(struct MHD_Daemon *daemon, watched others[2], nanos deadline) {
  fd_set reads, writes, errors;
  FD_ZERO(&reads);
  FD_ZERO(&writes);
  FD_ZERO(&errors);
  MHD_socket highest = 0;
  MHD_get_fdset(daemon, &reads, &writes, &errors, &highest);
  for (int i = 0; i < 2; i++)
    if (others[i].descriptor >= 0) FD_SET(others[i].descriptor, &reads);
  int wait = wait_milliseconds(daemon, deadline);
  struct timeval timeout = {.tv_sec = wait / 1000, .tv_usec = wait % 1000 * 1000};
  select(FD_SETSIZE, &reads, &writes, &errors, &timeout);
  for (int i = 0; i < 2; i++)
    others[i].readable = others[i].descriptor >= 0 && FD_ISSET(others[i].descriptor, &reads);
}

#endif

bool system_pipe(int ends[2], failure *why) {
  return open_pipe(ends) || refuse(why, "system", "cannot open a pipe: %s", strerror(errno));
}

bool system_start_thread(pthread_t *thread, const char *name, void *(*main)(void *), void *argument,
                         failure *why) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(thread, &attributes, main, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  if (error) return refuse(why, "system", "cannot start a thread: %s", strerror(error));
  name_thread(*thread, name);
  return true;
}
