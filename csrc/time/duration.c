#include "time/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "time/typed.h"

#define WEEK (7 * DAY)
#define EXAMPLES "write one such as \"200ms\", \"1h30m\" or \"5 minutes\""

enum { LONGEST_TEXT = 200, LARGEST_EXPONENT = 99, VARIES = 0 };

/* From the longest to the shortest. The first name is the short form. */
static const struct unit {
  nanos length;
  const char *names[9];
} UNITS[] = {
    {VARIES, {"y", "yr", "yrs", "year", "years"}},
    {VARIES, {"mo", "mos", "mon", "mth", "mths", "month", "months"}},
    {WEEK, {"w", "wk", "wks", "week", "weeks"}},
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {MILLISECOND, {"ms", "msec", "msecs", "milli", "millis", "millisecond", "milliseconds"}},
    {MICROSECOND, {"us", "µs", "μs", "usec", "usecs", "micros", "microsecond", "microseconds"}},
    {1, {"ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds"}},
};

enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS, UNIT_COUNT = 10 };

typedef struct reader {
  const char *text, *cursor;
  nanos total;
  unsigned units_seen;
  failure *why;
} reader;

/* Kept as digits, because a double cannot hold every duration to the nanosecond. */
typedef struct decimal {
  char digits[LONGEST_TEXT];
  int count;
  int point; /* how many digits precede it; an exponent can move it outside them */
} decimal;

static bool reject(const reader *r, const char *reason) {
  return misuse(r->why, "'%s' is not a duration: %s", r->text, reason);
}

static void read_digits(reader *r, decimal *number) {
  while (typed_is_digit(*r->cursor)) number->digits[number->count++] = (char)(*r->cursor++ - '0');
}

static bool read_decimal(reader *r, bool iso, decimal *number) {
  *number = (decimal){.count = 0};
  read_digits(r, number);
  number->point = number->count;
  if (typed_skip(&r->cursor, ".") || (iso && typed_skip(&r->cursor, ","))) read_digits(r, number);
  if (number->count == 0) return reject(r, *r->cursor == '-' ? "it is negative" : EXAMPLES);
  if (r->cursor[0] == ',' && typed_is_digit(r->cursor[1]))
    return reject(r, "a comma could mark decimals or thousands; write 1.5 or 1500");

  const char *after = r->cursor;
  int exponent;
  if (iso || !typed_skip(&after, "e")) return true;
  bool negative = !typed_skip(&after, "+") && typed_skip(&after, "-");
  if (!typed_number(&after, &exponent) || exponent > LARGEST_EXPONENT) return reject(r, EXAMPLES);
  number->point += negative ? -exponent : exponent;
  r->cursor = after;
  return true;
}

static int digit_at(const decimal *number, int place) {
  return place >= 0 && place < number->count ? number->digits[place] : 0;
}

/* Adds `number` of a unit to the total, to the nearest nanosecond. */
static bool add(reader *r, const decimal *number, int unit) {
  nanos length = UNITS[unit].length, whole = 0, halves = 0;
  bool zero = true;
  for (int i = 0; i < number->count; i++) zero = zero && number->digits[i] == 0;
  if (length == VARIES && !zero)
    return reject(r, "months and years vary in length; give days, or use a cron schedule");
  if (r->units_seen & 1U << unit) return reject(r, "it gives the same unit twice");
  r->units_seen |= 1U << unit;

  for (int i = 0; i < number->point; i++) {
    if (__builtin_mul_overflow(whole, 10, &whole)) whole = NEVER;
    whole = nanos_after(whole, digit_at(number, i) * length);
  }
  for (int i = number->count - 1; i >= number->point; i--)
    halves = (halves + 2 * length * digit_at(number, i)) / 10;
  nanos part = nanos_after(whole, (halves + 1) / 2);
  if (part == 0 && !zero) return reject(r, "it is shorter than a nanosecond");
  r->total = nanos_after(r->total, part);
  return r->total <= LONGEST_DURATION || reject(r, "it is longer than 100 years");
}

static bool read_unit(reader *r, int *unit) {
  const char *name = r->cursor;
  size_t length = typed_word_length(name);
  if (length == 0)
    return reject(r, *name && *name != ',' && !typed_is_digit(*name)
                         ? EXAMPLES
                         : "each number needs a unit, such as ms, s, m, h or d");
  r->cursor += length;
  for (*unit = 0; *unit < UNIT_COUNT; ++*unit)
    for (const char *const *known = UNITS[*unit].names; *known; known++)
      if (typed_equals(name, length, *known)) return true;
  return misuse(r->why,
                "'%s' is not a duration: the unit '%.*s' is unknown; use ns, us, ms, s, m, h, d or "
                "w, or their full names",
                r->text, (int)length, name);
}

/* "1h30m", "1 hour, 30 min. and 5 seconds" */
static bool read_words(reader *r) {
  bool capital_m = false;
  for (;;) {
    decimal number;
    int unit = 0;
    if (!read_decimal(r, false, &number)) return false;
    typed_skip(&r->cursor, " ");
    capital_m = capital_m || (*r->cursor == 'M' && typed_word_length(r->cursor) == 1);
    if (!read_unit(r, &unit) || !add(r, &number, unit)) return false;
    if (r->cursor[0] == '.' && !typed_is_digit(r->cursor[1])) r->cursor++;
    if (!*r->cursor) break;
    typed_skip(&r->cursor, " ");
    typed_skip(&r->cursor, ",");
    typed_skip(&r->cursor, " ");
    typed_skip(&r->cursor, "and ");
  }
  if (capital_m && !(r->units_seen & (1U << HOURS | 1U << SECONDS)))
    return reject(r, "M could mean minutes or months; write m for minutes");
  return true;
}

/* What follows the P of ISO 8601: "1DT12H". M is months before the T and minutes after it. */
static bool read_iso(reader *r) {
  static const char *const letters[] = {"Y", "M", "W", "D", "H", "M", "S"};
  int unit = YEARS, last = DAYS;
  do {
    if (last == DAYS && typed_skip(&r->cursor, "T")) {
      unit = HOURS;
      last = SECONDS;
    }
    decimal number;
    if (!read_decimal(r, true, &number)) return false;
    while (unit <= last && !typed_skip(&r->cursor, letters[unit])) unit++;
    if (unit > last) return reject(r, "the ISO 8601 form is PnWnDTnHnMnS, as in \"PT1H30M\"");
    if (!add(r, &number, unit++)) return false;
  } while (*r->cursor);
  return true;
}

/* "01:30:00" */
static bool read_clock(reader *r) {
  for (int unit = HOURS; unit <= SECONDS; unit++) {
    decimal number;
    nanos before = r->total;
    if (unit == SECONDS && !*r->cursor)
      return reject(r, "it could be hours and minutes, or minutes and seconds; give the units");
    if (unit > HOURS && !typed_skip(&r->cursor, ":")) return reject(r, EXAMPLES);
    if (!read_decimal(r, false, &number) || !add(r, &number, unit)) return false;
    if (unit > HOURS && r->total - before >= UNITS[unit - 1].length) return reject(r, EXAMPLES);
  }
  return !*r->cursor || reject(r, EXAMPLES);
}

bool duration_parse(const char *text, size_t length, nanos *out, failure *why) {
  if (length > LONGEST_TEXT)
    return misuse(why, "a duration has at most %d bytes, but this text has %zu", LONGEST_TEXT,
                  length);
  char plain[TYPED_SIZE(LONGEST_TEXT)];
  typed_to_plain(text, length, plain);
  reader r = {.text = plain, .cursor = plain, .why = why};
  typed_skip(&r.cursor, "+");
  bool valid = typed_skip(&r.cursor, "P") ? read_iso(&r)
               : strchr(plain, ':')       ? read_clock(&r)
                                          : read_words(&r);
  if (valid) *out = r.total;
  return valid;
}

void duration_format(nanos duration, char text[DURATION_TEXT_SIZE]) {
  char *out = text, *end = text + DURATION_TEXT_SIZE;
  uint64_t rest = duration < 0 ? -(uint64_t)duration : (uint64_t)duration;
  if (duration <= 0) out += snprintf(out, (size_t)(end - out), "%s", duration ? "-" : "0s");
  for (int unit = DAYS; rest > 0; unit++) {
    uint64_t length = (uint64_t)UNITS[unit].length;
    if (rest < length) continue;
    out += snprintf(out, (size_t)(end - out), "%" PRIu64, rest / length);
    rest %= length;
    if (unit >= SECONDS && rest > 0) *out++ = '.';
    for (; unit >= SECONDS && rest > 0; rest = rest * 10 % length)
      *out++ = (char)('0' + rest * 10 / length);
    out += snprintf(out, (size_t)(end - out), "%s", UNITS[unit].names[0]);
  }
}
