/* The Gregorian calendar, with days counted from 1970-01-01. Pure functions; any thread. */
#ifndef SCHED_TIME_CALENDAR_H
#define SCHED_TIME_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

#define SECONDS_PER_DAY INT64_C(86400)
/* Dates and weekdays repeat after 400 years. */
#define CALENDAR_CYCLE (146097 * SECONDS_PER_DAY)
/* The first second of the year 1 and the last of 9999. The functions hold well beyond both. */
#define CALENDAR_FIRST INT64_C(-62135596800)
#define CALENDAR_LAST INT64_C(253402300799)

enum { SUNDAY = 0, SATURDAY = 6 };

typedef struct date {
  int year, month, day; /* months and days count from 1 */
} date;

static inline bool calendar_is_leap(int year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int calendar_month_length(int year, int month) {
  if (month == 2) return calendar_is_leap(year) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

/* The day in which a time in seconds falls. */
static inline int calendar_day_at(int64_t time) {
  return (int)(time / SECONDS_PER_DAY - (time % SECONDS_PER_DAY < 0));
}

static inline int calendar_weekday(int day) {
  return (day % 7 + 11) % 7;
}

int calendar_day_of(int year, int month, int day);
date calendar_date_of(int day);

/* In English, from January and from Sunday. */
extern const char *const MONTH_NAMES[12];
extern const char *const WEEKDAY_NAMES[7];

#endif
