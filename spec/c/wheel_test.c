/* The timer wheel against a model: an array that is searched for its earliest entry. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "time/wheel.h"

enum { TIMERS = 100, SEEDS = 200, STEPS = 2000 };

typedef struct entry {
  timer timer;
  nanos deadline; /* NEVER while it is not armed */
  uint64_t order; /* of arming, which breaks ties */
} entry;

typedef struct trial {
  wheel wheel;
  entry entries[TIMERS];
  nanos now;
  uint64_t random, armings, fired;
  unsigned widest; /* bits in the longest span */
} trial;

static uint64_t below(trial *t, uint64_t limit) {
  t->random = t->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (t->random ^ t->random >> 29) % limit;
}

/* Every order of magnitude is as likely as another. */
static nanos random_span(trial *t, unsigned bits) {
  return (nanos)below(t, UINT64_C(1) << below(t, bits + 1));
}

static nanos random_deadline(trial *t) {
  nanos ahead = nanos_after(t->now, random_span(t, t->widest));
  switch (below(t, 10)) {
  case 0:
    return NEVER;
  case 1:
    return nanos_max(0, t->now - random_span(t, t->widest));
  case 2:
    return t->entries[below(t, TIMERS)].deadline;
  case 3:
    return ahead | ((INT64_C(1) << below(t, t->widest)) - 1); /* the end of a slot */
  case 4:
    return ahead & ~((INT64_C(1) << below(t, t->widest)) - 1);
  default:
    return ahead;
  }
}

static void arm(trial *t, entry *e, nanos deadline) {
  e->deadline = deadline;
  e->order = t->armings++;
  wheel_set(&t->wheel, &e->timer, deadline);
  assert_int_equal(timer_armed(&e->timer), deadline != NEVER);
}

static entry *earliest(trial *t) {
  entry *first = t->entries;
  for (entry *e = t->entries; e < t->entries + TIMERS; e++)
    if (e->deadline < first->deadline ||
        (e->deadline == first->deadline && e->order < first->order))
      first = e;
  return first;
}

static void fire_until(trial *t, nanos now) {
  t->now = now;
  for (entry *e = earliest(t); e->deadline <= now; e = earliest(t)) {
    assert_ptr_equal(wheel_due(&t->wheel, now), &e->timer);
    assert_int_equal(e->timer.deadline, e->deadline);
    arm(t, e, NEVER);
    t->fired++;
  }
  assert_null(wheel_due(&t->wheel, now));
  assert_true(wheel_next(&t->wheel) > now);
}

static void start(trial *t, uint64_t seed) {
  *t = (trial){.random = seed, .widest = 20 + seed % 43};
  t->now = random_span(t, 61);
  wheel_init(&t->wheel, t->now);
  for (entry *e = t->entries; e < t->entries + TIMERS; e++) {
    timer_init(&e->timer);
    e->deadline = NEVER;
  }
}

static void timers_come_due_exactly_and_in_order(void **state) {
  (void)state;
  static trial t;
  for (uint64_t seed = 1; seed <= SEEDS; seed++) {
    start(&t, seed);
    for (int step = 0; step < STEPS; step++) {
      if (below(&t, 4)) {
        entry *e = &t.entries[below(&t, TIMERS)];
        arm(&t, e, random_deadline(&t));
      } else {
        fire_until(&t, t.now + random_span(&t, t.widest - 10));
      }
      nanos first = earliest(&t)->deadline, next = wheel_next(&t.wheel);
      assert_true(next <= first);
      assert_int_equal(next == NEVER, first == NEVER);
    }
    fire_until(&t, NEVER - 1);
    assert_true(t.fired > TIMERS);
  }
}

/* With no tick, a caller that sleeps until wheel_next wakes only when there is something to do. */
static void each_wake_finds_a_timer(void **state) {
  (void)state;
  static trial t;
  for (uint64_t seed = 1; seed <= SEEDS; seed++) {
    start(&t, seed);
    for (entry *e = t.entries; e < t.entries + TIMERS; e++)
      arm(&t, e, t.now + random_span(&t, t.widest));
    while (t.fired < TIMERS) {
      assert_int_equal(wheel_next(&t.wheel), earliest(&t)->deadline);
      fire_until(&t, wheel_next(&t.wheel));
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(timers_come_due_exactly_and_in_order),
      cmocka_unit_test(each_wake_finds_a_timer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
