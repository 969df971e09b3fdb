/* Server-sent events. The server's thread, or the one that opens or stops the server.
 *
 * Each watched job has one feed, which renders its state once for all of its streams. A stream
 * holds no queue: when its client can take more, it sends the state as it then is. So a slow client
 * skips states, costs no memory, and still gets the last one. */
#ifndef SCHED_HTTP_STREAMS_H
#define SCHED_HTTP_STREAMS_H

#include "base/list.h"
#include "base/map.h"
#include "http/sockets.h"

struct request;
struct server;

typedef struct stream stream;

typedef struct streams {
  map feeds;           /* by the address of the job */
  list due, throttled; /* feeds whose job has changed; guarded by the server's lock */
  nanos next_progress; /* when `throttled` may fall due */
  list idle;           /* suspended streams, by when their heartbeat is due */
  bool ending;         /* the server is closing, and its last changes are published */
} streams;

void streams_init(streams *all);
/* Publishes changes and sends heartbeats; if the server is closing, ends every stream. Returns the
 * next deadline. */
nanos streams_tend(struct server *http, nanos now);
/* Every stream must have been freed. */
void streams_close(struct server *http);

/* A stream of the request's jobs, or NULL if memory ran out. */
stream *stream_open(struct request *r);
/* The MHD_ContentReaderCallback of a stream. */
ssize_t stream_read(void *argument, uint64_t position, char *buffer, size_t room);
void stream_free(stream *s);

#endif
