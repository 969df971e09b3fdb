/* Any text is a duration whose short form reads back, or is refused with a message. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "time/duration.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  failure why;
  nanos duration, again;
  if (!duration_parse((const char *)data, size, &duration, &why)) {
    assert(strstr(why.message, "duration"));
    return 0;
  }
  char text[DURATION_TEXT_SIZE];
  duration_format(duration, text);
  bool valid = duration_parse(text, strlen(text), &again, &why);
  assert(valid && again == duration && duration >= 0 && duration <= LONGEST_DURATION);
  return 0;
}
