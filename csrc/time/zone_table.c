#include "time/zone_table.h"

#include <stdlib.h>

#include "time/calendar.h"

bool zone_table_set(zone_table *table, int64_t at, int32_t offset) {
  while (table->count > 0 && table->changes[table->count - 1].at >= at) table->count--;
  if (table->count > 0 && table->changes[table->count - 1].offset == offset) return true;
  if (table->count == table->capacity) {
    size_t capacity = 2 * table->capacity + 1;
    zone_change *changes = realloc(table->changes, capacity * sizeof *changes);
    if (!changes) return false;
    table->changes = changes;
    table->capacity = capacity;
  }
  table->changes[table->count++] = (zone_change){at, offset};
  return true;
}

void zone_table_clear(zone_table *table) {
  free(table->changes);
  *table = (zone_table){0};
}

zone_span zone_table_span(const zone_table *table, int64_t time) {
  const zone_change *first = table->changes, *last = first + table->count - 1, *change = first;
  int64_t shift = 0;
  if (table->repeats && time >= last->at)
    shift = ((time - last->at) / CALENDAR_CYCLE + 1) * CALENDAR_CYCLE;
  for (size_t count = table->count; count > 1; count -= count / 2)
    if (change[count / 2].at <= time - shift) change += count / 2;
  return (zone_span){.start = change->at + shift,
                     .end = change < last ? change[1].at + shift : INT64_MAX,
                     .offset = change->offset,
                     .previous_offset = change > first ? change[-1].offset : change->offset};
}
