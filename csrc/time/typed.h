/* Text as people type or paste it. Pure functions that ignore the locale; any thread. */
#ifndef SCHED_TIME_TYPED_H
#define SCHED_TIME_TYPED_H

#include <stdbool.h>
#include <stddef.h>

#define TYPED_SIZE(length) (4 * (length) + 1)

/* Writes `text` to `plain`, which holds TYPED_SIZE(length) bytes, with ASCII for look-alike
 * characters, one space for each run of blanks, and none at either end. Control characters and
 * bytes that are not UTF-8 become \xNN, so any part of the result can be quoted in a message. */
void typed_to_plain(const char *text, size_t length, char *plain);

/* How much of `text` a message shows, for "%.*s": whole characters, up to TYPED_EXCERPT bytes. */
enum { TYPED_EXCERPT = 100 };
int typed_excerpt(const char *text, size_t length);

/* How many letters start `text`. Whatever is not ASCII counts as a letter. */
size_t typed_word_length(const char *text);
/* Whether the first `length` bytes of `text` start `word`, or are all of it, in any case. */
bool typed_abbreviates(const char *text, size_t length, const char *word);
bool typed_equals(const char *text, size_t length, const char *word);
/* Moves `*cursor` past `word`, in any case, if that comes next. */
bool typed_skip(const char **cursor, const char *word);
/* Moves `*cursor` past the digits that come next, if any. The value stops growing at a million. */
bool typed_number(const char **cursor, int *number);

static inline bool typed_is_digit(char c) {
  return c >= '0' && c <= '9';
}

#endif
