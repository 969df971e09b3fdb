/* The engine's side of a Lua state that has made schedulers: the inbox of its handlers, and the
 * executor of its `main` bodies. Takes a leaf lock. Only the state's thread calls these, except
 * where a comment says so. */
#ifndef SCHED_ENGINE_HOME_H
#define SCHED_ENGINE_HOME_H

#include "engine/executor.h"

enum { HOME_INBOX_MIB = 64 };

/* Keeps a table of handlers alive in its home state. Any thread may retain and release it. */
typedef struct anchor {
  references references;
  unsigned slots; /* a bit for each that is filled */
  int key;        /* in the state's registry */
  struct home *home;
  struct anchor *over, *under; /* if it has no table itself, but lays one on another */
  struct anchor *next_released;
} anchor;

typedef struct home {
  executor executor;
  references references;
  unsigned fork_count;
  list schedulers;        /* each with a hold */
  atomic_bool foreign;    /* a foreign loop waits on the waker */
  atomic_bool has_chores; /* an anchor or a scheduler may be let go */
  atomic_bool awaits_job; /* it is spinning for the end of one */
  atomic_bool has_orphans;
  atomic_int awaits_idle; /* it is to be woken when a scheduler runs out of work */
  atomic_bool has_ready;  /* some scheduler may have a `main` run */
  atomic_long event_count;

  pthread_mutex_t lock;
  list events;
  size_t event_bytes;
  anchor *released;
  bool closed;
} home;

home *home_new(failure *why);
/* Any thread. */
void home_release(home *h);
/* After its schedulers have closed, or been given up on. Errors still in the inbox are printed. */
void home_close(home *h);

/* NULL if memory ran out. */
anchor *anchor_new(home *h, int key, unsigned slots);
/* The slots of `over`, and for the rest those of `under`. NULL if memory ran out. */
anchor *anchor_lay(anchor *over, anchor *under);
void anchor_release(anchor *a);

/* The key of the table that has this slot. */
static inline int anchor_key(const anchor *a, int slot) {
  while (a->over) a = a->over->slots >> slot & 1 ? a->over : a->under;
  return a->key;
}

static inline anchor *anchor_retain(anchor *a) {
  if (a) references_add(&a->references);
  return a;
}

/* Any thread: a scheduler has lost its last reference, or has closed. */
void home_note_orphan(home *h);
/* Frees what nobody refers to any more, and gives `forget` the key of each such anchor. */
void home_sweep(home *h, void (*forget)(void *context, int key), void *context);

/* Any thread. Takes the event, unless the inbox is full or closed. */
struct event;
bool home_post(scheduler *s, struct event *e);
/* The oldest event, or NULL. */
struct event *home_take_event(home *h);
/* Any thread. Prints the scheduler's errors that nobody has come for; returns when to look again.
 */
nanos home_echo_errors(scheduler *s, nanos now);

/* Any thread: the scheduler has a ready `main` run. */
void home_call_in(scheduler *s);
/* Starts one with `f`; false if there is none. */
bool home_begin_attempt(home *h, struct fiber *f);

static inline bool home_has_work(home *h, bool with_events) {
  return (with_events && atomic_load(&h->event_count)) || atomic_load(&h->has_ready) ||
         atomic_load(&h->executor.mail_count);
}

#endif
