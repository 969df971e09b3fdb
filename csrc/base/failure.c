#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sched_describe_failure(failure *why, const char *code, const char *format, ...) {
  static const char ellipsis[] = "...";
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(why->message, sizeof why->message, format, arguments);
  va_end(arguments);
  why->code = code;
  if (length < (int)sizeof why->message) return;

  size_t cut = sizeof why->message - sizeof ellipsis;
  while (cut > 0 && (why->message[cut] & 0xC0) == 0x80) cut--; /* not inside a UTF-8 sequence */
  memcpy(why->message + cut, ellipsis, sizeof ellipsis);
}
