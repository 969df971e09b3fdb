/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 16 };

/* FNV-1a. Keys may come from the network, so the seed is an address, which ASLR varies. */
static uint32_t hash_of(const char *key, size_t length) {
  static const char seed;
  uint64_t hash = 0xCBF29CE484222325U ^ (uintptr_t)&seed;
  for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)key[i]) * 0x100000001B3U;
  return (uint32_t)(((hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15U) >> 32);
}

/* The entry that holds the key, or the vacant one where it belongs. */
static map_entry *find(const map *m, const char *key, size_t length, uint32_t hash) {
  for (size_t i = hash;; i++) {
    map_entry *entry = &m->entries[i & (m->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
      return entry;
  }
}

static bool grow(map *m) {
  map larger = {.capacity = m->capacity ? m->capacity * 2 : SMALLEST_CAPACITY, .count = m->count};
  larger.entries = calloc(larger.capacity, sizeof *larger.entries);
  if (!larger.entries) return false;
  for (size_t i = 0; i < m->capacity; i++) {
    map_entry entry = m->entries[i];
    if (entry.key) *find(&larger, entry.key, entry.length, entry.hash) = entry;
  }
  free(m->entries);
  *m = larger;
  return true;
}

void *map_get(const map *m, const char *key, size_t length) {
  return m->count ? find(m, key, length, hash_of(key, length))->item : NULL;
}

bool map_put(map *m, const char *key, size_t length, void *item) {
  if ((m->count + 1) * 2 > m->capacity && !map_get(m, key, length) && !grow(m)) return false;
  uint32_t hash = hash_of(key, length);
  map_entry *entry = find(m, key, length, hash);
  if (!entry->key) m->count++;
  *entry = (map_entry){key, item, (uint32_t)length, hash};
  return true;
}

void *map_remove(map *m, const char *key, size_t length) {
  if (!m->count) return NULL;
  map_entry *entry = find(m, key, length, hash_of(key, length));
  if (!entry->key) return NULL;
  void *item = entry->item;

  /* Pull later entries back over the hole, so that no probe stops short of them. */
  size_t mask = m->capacity - 1;
  size_t hole = (size_t)(entry - m->entries);
  for (size_t i = (hole + 1) & mask; m->entries[i].key; i = (i + 1) & mask) {
    if (((i - m->entries[i].hash) & mask) < ((i - hole) & mask)) continue;
    m->entries[hole] = m->entries[i];
    hole = i;
  }
  m->entries[hole] = (map_entry){0};
  m->count--;
  return item;
}

void *map_next(const map *m, size_t *cursor) {
  while (*cursor < m->capacity) {
    const map_entry *entry = &m->entries[(*cursor)++];
    if (entry->key) return entry->item;
  }
  return NULL;
}

void map_clear(map *m) {
  free(m->entries);
  *m = (map){0};
}
