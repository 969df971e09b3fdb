/* A hash map from byte strings to pointers. Takes no lock. All zeroes is an empty map.
 * Keys are borrowed: each must stay unchanged while its entry exists. */
#ifndef SCHED_BASE_MAP_H
#define SCHED_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct map_entry {
  const char *key; /* NULL in a vacant entry */
  void *item;
  uint32_t length, hash;
} map_entry;

typedef struct map {
  map_entry *entries;
  size_t capacity, count;
} map;

void *map_get(const map *m, const char *key, size_t length);
/* Adds or replaces. False if memory ran out, and then nothing has changed. */
bool map_put(map *m, const char *key, size_t length, void *item);
/* Returns the item that was removed, or NULL. */
void *map_remove(map *m, const char *key, size_t length);
/* Visits the items in no order: start `*cursor` at 0, stop at NULL, change nothing meanwhile. */
void *map_next(const map *m, size_t *cursor);
/* Frees the map's own memory and leaves it empty. */
void map_clear(map *m);

#endif
