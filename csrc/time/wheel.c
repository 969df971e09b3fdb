#include "time/wheel.h"

#include <string.h>

/* A granule is 65.5 us. With 8 levels of 6 bits above it, every deadline has a slot. */
enum { GRANULE_BITS = 16, LEVEL_BITS = 6 };

static uint64_t granule_of(nanos time) {
  return (uint64_t)time >> GRANULE_BITS;
}

void wheel_init(wheel *w, nanos now) {
  memset(w, 0, offsetof(wheel, slots));
  list_init(&w->near);
  w->position = granule_of(now);
}

static void insert_near(wheel *w, timer *t) {
  list *place = w->near.previous;
  while (place != &w->near && container_of(place, timer, link)->deadline > t->deadline)
    place = place->previous;
  list_insert_after(place, &t->link);
}

/* A timer's level is that of the highest digit in which it differs from the position. So all of a
 * lower level is earlier than all of a higher one. */
static void insert(wheel *w, timer *t) {
  uint64_t granule = granule_of(t->deadline);
  if (granule <= w->position) {
    insert_near(w, t);
    return;
  }
  unsigned level = (unsigned)(63 - __builtin_clzll(granule ^ w->position)) / LEVEL_BITS;
  unsigned digit = (granule >> (level * LEVEL_BITS)) % WHEEL_SLOTS;
  wheel_slot *slot = &w->slots[level * WHEEL_SLOTS + digit];
  if (w->occupied[level] >> digit & 1) {
    slot->earliest = nanos_min(slot->earliest, t->deadline);
  } else {
    w->occupied[level] |= UINT64_C(1) << digit;
    w->occupied_levels |= 1U << level;
    list_init(&slot->timers);
    slot->earliest = t->deadline;
  }
  list_append(&slot->timers, &t->link);
}

static void vacate(wheel *w, size_t index) {
  size_t level = index / WHEEL_SLOTS;
  w->occupied[level] &= ~(UINT64_C(1) << index % WHEEL_SLOTS);
  if (!w->occupied[level]) w->occupied_levels &= ~(1U << level);
}

void wheel_set(wheel *w, timer *t, nanos deadline) {
  if (timer_armed(t)) {
    list *neighbour = t->link.next;
    list_remove(&t->link);
    /* A neighbour that is left alone is the head of the list. */
    if (list_empty(neighbour) && neighbour != &w->near)
      vacate(w, (size_t)(container_of(neighbour, wheel_slot, timers) - w->slots));
  }
  if (deadline == NEVER) return;
  t->deadline = deadline;
  insert(w, t);
}

static size_t first_slot(const wheel *w) {
  size_t level = (size_t)__builtin_ctz(w->occupied_levels);
  return level * WHEEL_SLOTS + (size_t)__builtin_ctzll(w->occupied[level]);
}

nanos wheel_next(const wheel *w) {
  if (!list_empty(&w->near)) return container_of(w->near.next, timer, link)->deadline;
  return w->occupied_levels ? w->slots[first_slot(w)].earliest : NEVER;
}

/* Moves into the first slot, whose timers then all belong further down. */
static void cascade(wheel *w) {
  size_t index = first_slot(w);
  wheel_slot *slot = &w->slots[index];
  vacate(w, index);
  w->position = granule_of(slot->earliest);
  /* A long list is cold, and each step waits for memory. A second walk, from the far end, costs no
   * more time, and has the later half at hand. */
  const list *ahead = &slot->timers;
  list_each(item, &slot->timers) {
    if (ahead) ahead = ahead->previous;
    if (ahead == item || ahead == item_next) ahead = NULL;
    __builtin_prefetch(ahead, 1);
    insert(w, container_of(item, timer, link));
  }
}

timer *wheel_due(wheel *w, nanos now) {
  while (wheel_next(w) <= now) {
    if (!list_empty(&w->near)) return container_of(w->near.next, timer, link);
    cascade(w);
  }
  return NULL;
}
