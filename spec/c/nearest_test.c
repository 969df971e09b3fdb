/* What "did you mean" offers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/nearest.h"

static const char *const KNOWN[] = {"timeout", "zone", "retry", "on_error", "log", "at", NULL};

static void offers_what_was_meant(void **state) {
  (void)state;
  assert_string_equal(nearest_name("timout", KNOWN), "timeout");
  assert_string_equal(nearest_name("zoen", KNOWN), "zone");
  assert_string_equal(nearest_name("timezone", KNOWN), "zone");
  assert_string_equal(nearest_name("retries", KNOWN), "retry");
  assert_string_equal(nearest_name("onError", KNOWN), "on_error");
}

static void offers_nothing_far_away(void **state) {
  (void)state;
  char long_name[500] = {0};
  memset(long_name, 'x', sizeof long_name - 1);
  assert_null(nearest_name(long_name, KNOWN));
  assert_null(nearest_name("", KNOWN));
  assert_null(nearest_name("foo", KNOWN));
  assert_null(nearest_name("database", KNOWN));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(offers_what_was_meant),
      cmocka_unit_test(offers_nothing_far_away),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
