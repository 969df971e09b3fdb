/* The store's own thread: when it takes a turn, when it looks at watched jobs, when it sleeps. */
#ifndef SCHED_STORE_KEEPER_H
#define SCHED_STORE_KEEPER_H

#include "store/state.h"

bool keeper_start(store *st, failure *why);
/* Waits for its last turn. */
void keeper_stop(store *st);

/* Any thread, also under the core's lock. */
void keeper_tell(store *st, unsigned news);
void keeper_notice(sched_store *base, run *r, sched_notice notice);
/* Takes over `able`, which is from malloc. */
void keeper_add_ability(store *st, ability *able);

#endif
