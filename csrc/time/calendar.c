#include "time/calendar.h"

const char *const MONTH_NAMES[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const WEEKDAY_NAMES[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                      "Thursday", "Friday", "Saturday"};

/* Both conversions count from March of the year -400. That keeps every number positive, and puts
 * the leap day at the end of a year, whose other months have 153 days in each five. */
enum { BASE_YEAR = -400, BASE_DAY = -865565, DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461 };

int calendar_day_of(int year, int month, int day) {
  unsigned years = (unsigned)(year - BASE_YEAR - (month <= 2));
  unsigned months = (unsigned)(month <= 2 ? month + 9 : month - 3);
  unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5;
  return BASE_DAY + (int)days + day - 1;
}

date calendar_date_of(int day) {
  unsigned quarter_days = 4 * (unsigned)(day - BASE_DAY) + 3;
  unsigned centuries = quarter_days / DAYS_IN_400_YEARS;
  quarter_days = quarter_days % DAYS_IN_400_YEARS | 3;
  unsigned years = 100 * centuries + quarter_days / DAYS_IN_4_YEARS;
  unsigned days = quarter_days % DAYS_IN_4_YEARS / 4;
  unsigned months = (5 * days + 2) / 153;
  return (date){.year = BASE_YEAR + (int)years + (months >= 10),
                .month = (int)(months >= 10 ? months - 9 : months + 3),
                .day = (int)(days - (153 * months + 2) / 5) + 1};
}
