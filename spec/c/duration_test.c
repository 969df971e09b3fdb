/* Durations as text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "time/duration.h"

#define each(row, rows) for (size_t row = 0; (row) < sizeof(rows) / sizeof *(rows); (row)++)

static void expect_duration(const char *text, nanos expected) {
  failure why;
  nanos duration;
  if (!duration_parse(text, strlen(text), &duration, &why)) fail_msg("%s", why.message);
  if (duration != expected) fail_msg("'%s' gave %lld", text, (long long)duration);
}

static void expect_refusal(const char *text, size_t length, const char *reason) {
  failure why;
  nanos duration;
  if (duration_parse(text, length, &duration, &why)) fail_msg("'%s' was accepted", text);
  if (why.code || !strstr(why.message, reason)) fail_msg("%s", why.message);
}

static void reads_what_people_type(void **state) {
  (void)state;
  static const char *const ninety_minutes[] = {
      "1h30m",        "1H30M",    "1h 30m",     "1h, 30m",     "1h,30m",   "1 hour 30 minutes",
      "90 MINUTES",   "90 min.",  "1.5 hrs",    "30m 1h",      "+5400s",   "1 Hour and 30 Mins",
      "\t5400 sec\n", "PT1H30M",  "pt90m",      "PT1,5H",      "01:30:00", "P0Y0M0DT1H30M0S",
      "5.4e3s",       "54e+02 s", "９０ｍｉｎ", "90\u00a0min", ".0625d",   "\ufeff90m",
  };
  each(i, ninety_minutes) expect_duration(ninety_minutes[i], 90 * MINUTE);
  expect_duration("0s", 0);
  expect_duration("250µs", 250 * MICROSECOND);
  expect_duration("250 μs", 250 * MICROSECOND);
  expect_duration("1e-05s", 10 * MICROSECOND);
  expect_duration("P1W2DT3S", 9 * DAY + 3 * SECOND);
}

static void is_exact_to_the_nanosecond(void **state) {
  (void)state;
  expect_duration("4294967296ms", INT64_C(4294967296) * MILLISECOND);
  expect_duration("3155759999.999999999s", LONGEST_DURATION - 1);
  expect_duration("3155759999999999999ns", LONGEST_DURATION - 1);
  expect_duration("36525 days", LONGEST_DURATION);
  expect_duration("0.30000000000000004s", 300 * MILLISECOND);
  expect_duration("0.6666666666666666s", 666666667);
}

static void refuses_with_the_reason(void **state) {
  (void)state;
  static const char *const rows[][2] = {
      {"", "such as"},
      {"soon", "such as"},
      {"5", "needs a unit"},
      {"1h30", "needs a unit"},
      {"1 000 ms", "needs a unit"},
      {"1,5s", "decimals or thousands"},
      {"1 month", "vary in length"},
      {"10 years", "vary in length"},
      {"P1M", "vary in length"},
      {"1M", "minutes or months"},
      {"1:30", "hours and minutes, or minutes and seconds"},
      {"1:75:00", "such as"},
      {"-1s", "negative"},
      {"1h -5m", "negative"},
      {"1m 1m", "twice"},
      {"1h and", "such as"},
      {"1.2.3s", "such as"},
      {"5 fortnights", "'fortnights' is unknown"},
      {"PT", "such as"},
      {"P1H", "ISO 8601"},
      {"PT5S1M", "ISO 8601"},
      {"0.1ns", "shorter than a nanosecond"},
      {"36525d 1ns", "longer than 100 years"},
      {"31557600000000000000ns", "longer than 100 years"},
      {"18446744073709551617s", "longer than 100 years"},
      {"1e99w", "longer than 100 years"},
      {"5s\x1b[2J\xff", "'5s\\x1B[2J\\xFF'"},
  };
  each(i, rows) expect_refusal(rows[i][0], strlen(rows[i][0]), rows[i][1]);
  expect_refusal("5s\0", 3, "'5s\\x00'");
  static const char too_long[201];
  expect_refusal(too_long, sizeof too_long, "at most 200 bytes");
}

static void writes_a_short_form_that_reads_back(void **state) {
  (void)state;
  static const char *const forms[] = {
      "0s", "1ns", "1.001us", "200ms", "1.5s", "1h30m", "14d", "1m5ms", "36524d23h59m59.999999999s",
  };
  each(i, forms) {
    failure why;
    nanos duration;
    char text[DURATION_TEXT_SIZE];
    assert_true(duration_parse(forms[i], strlen(forms[i]), &duration, &why));
    duration_format(duration, text);
    assert_string_equal(text, forms[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_what_people_type),
      cmocka_unit_test(is_exact_to_the_nanosecond),
      cmocka_unit_test(refuses_with_the_reason),
      cmocka_unit_test(writes_a_short_form_that_reads_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
