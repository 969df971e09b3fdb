/* Why a call was refused, in storage that the caller owns, so reporting needs no allocation. */
#ifndef SCHED_BASE_FAILURE_H
#define SCHED_BASE_FAILURE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/export.h"

typedef struct failure {
  const char *code; /* a literal that programs match on; NULL for misuse, which Lua raises */
  char message[1024];
} failure;

/* Fills `why`. A message that does not fit ends in "...". */
SCHED_EXPORT void sched_describe_failure(failure *why, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These are all false, for `return refuse(...)`. */
#define refuse(why, code, ...) (sched_describe_failure(why, code, __VA_ARGS__), false)
#define misuse(why, ...) refuse(why, NULL, __VA_ARGS__)
#define out_of_memory(why) refuse(why, "memory", "not enough memory")

/* The same for a function that returns a pointer. */
static inline void *null_for_lack_of_memory(failure *why) {
  (void)out_of_memory(why);
  return NULL;
}

#endif
