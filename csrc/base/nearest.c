#include "base/nearest.h"

#include <stdint.h>
#include <string.h>

enum { LONGEST = 64, SHORTEST_PART = 3, DISTANCE_OF_A_PART = 2 };

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

/* Drops case and separators, so that "onError" equals "on_error". Returns the length. */
static size_t simplify(const char *name, char simple[LONGEST + 1]) {
  size_t length = 0;
  for (; *name && length < LONGEST; name++) {
    if (*name >= 'A' && *name <= 'Z')
      simple[length++] = (char)(*name - 'A' + 'a');
    else if (!strchr("_- ", *name))
      simple[length++] = *name;
  }
  simple[length] = '\0';
  return length;
}

/* How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t rows[3][LONGEST + 1] = {{0}};
  for (size_t j = 0; j <= b_length; j++) rows[0][j] = j;
  for (size_t i = 1; i <= a_length; i++) {
    size_t *row = rows[i % 3];
    const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= b_length; j++) {
      row[j] = smaller(smaller(row[j - 1], above[j]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = smaller(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[a_length % 3][b_length];
}

const char *nearest_name(const char *name, const char *const *known) {
  char typed[LONGEST + 1], candidate[LONGEST + 1];
  size_t typed_length = simplify(name, typed), least = SIZE_MAX;
  const char *nearest = NULL;
  for (; *known; known++) {
    size_t length = simplify(*known, candidate);
    size_t distance = edit_distance(typed, typed_length, candidate, length);
    size_t shorter = smaller(typed_length, length), longer = typed_length + length - shorter;
    /* "timezone" is nearer to "zone", which it contains, than to "timeout". */
    if (shorter >= SHORTEST_PART && (strstr(typed, candidate) || strstr(candidate, typed)))
      distance = smaller(distance, DISTANCE_OF_A_PART);
    if (distance < least && distance < longer && distance <= (longer + 2) / 3) {
      least = distance;
      nearest = *known;
    }
  }
  return nearest;
}
