#include "time/typed.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { INVISIBLE = 0, FULL_WIDTH_FIRST = 0xFF01, FULL_WIDTH_LAST = 0xFF5E, HUGE_NUMBER = 1000000 };

static const struct {
  uint16_t first, last;
  char plain;
} LOOK_ALIKES[] = {
    {0x0009, 0x000D, ' '},       /* tab and line ends */
    {0x0085, 0x0085, ' '},       /* next line */
    {0x00A0, 0x00A0, ' '},       /* no-break space */
    {0x00AD, 0x00AD, INVISIBLE}, /* soft hyphen */
    {0x2000, 0x200A, ' '},       /* spaces of fixed widths */
    {0x200B, 0x200F, INVISIBLE}, /* zero-width characters and marks of direction */
    {0x2010, 0x2015, '-'},       /* hyphens and dashes */
    {0x2018, 0x2019, '\''},      /* curly quotes */
    {0x201C, 0x201D, '"'},       /* curly double quotes */
    {0x2028, 0x2029, ' '},       /* line and paragraph separators */
    {0x202A, 0x202E, INVISIBLE}, /* embeddings of direction */
    {0x202F, 0x202F, ' '},       /* narrow no-break space */
    {0x2044, 0x2044, '/'},       /* fraction slash */
    {0x204E, 0x204E, '*'},       /* low asterisk */
    {0x205F, 0x205F, ' '},       /* mathematical space */
    {0x2060, 0x2069, INVISIBLE}, /* word joiner and isolates of direction */
    {0x2212, 0x2212, '-'},       /* minus sign */
    {0x2215, 0x2215, '/'},       /* division slash */
    {0x2217, 0x2217, '*'},       /* asterisk operator */
    {0x3000, 0x3000, ' '},       /* ideographic space */
    {0x3001, 0x3001, ','},       /* ideographic comma */
    {0xFE0E, 0xFE0F, INVISIBLE}, /* variation selectors */
    {0xFEFF, 0xFEFF, INVISIBLE}, /* byte order mark */
};

/* The size of the UTF-8 sequence that starts `bytes`, or 0 if there is none. */
static size_t decode(const unsigned char *bytes, size_t length, uint32_t *code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = bytes[0];
  if (*code < 0x80) return 1;
  size_t size = *code >= 0xF0 ? 4 : *code >= 0xE0 ? 3 : 2;
  if (*code < 0xC0 || *code > 0xF4 || size > length) return 0;
  *code &= 0x7FU >> size;
  for (size_t i = 1; i < size; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    *code = *code << 6 | (bytes[i] & 0x3F);
  }
  bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
  return *code < least[size] || *code > 0x10FFFF || surrogate ? 0 : size;
}

static uint32_t plain_form(uint32_t code) {
  if (code >= ' ' && code <= '~') return code;
  if (code >= FULL_WIDTH_FIRST && code <= FULL_WIDTH_LAST) return code - FULL_WIDTH_FIRST + '!';
  for (size_t i = 0; i < sizeof LOOK_ALIKES / sizeof *LOOK_ALIKES; i++)
    if (code >= LOOK_ALIKES[i].first && code <= LOOK_ALIKES[i].last)
      return (uint32_t)LOOK_ALIKES[i].plain;
  return code;
}

void typed_to_plain(const char *text, size_t length, char *plain) {
  char *out = plain;
  for (size_t i = 0, size; i < length; i += size) {
    uint32_t code;
    size = decode((const unsigned char *)text + i, length - i, &code);
    if (size > 0) code = plain_form(code);
    if (size > 1 && code == INVISIBLE) continue;
    if (size == 0 || code < ' ' || (code > '~' && code < 0xA0)) {
      size = 1;
      out += snprintf(out, TYPED_SIZE(1), "\\x%02X", (unsigned char)text[i]);
    } else if (code > '~') {
      memcpy(out, text + i, size);
      out += size;
    } else if (code != ' ' || (out > plain && out[-1] != ' ')) {
      *out++ = (char)code;
    }
  }
  if (out > plain && out[-1] == ' ') out--;
  *out = '\0';
}

int typed_excerpt(const char *text, size_t length) {
  if (length <= TYPED_EXCERPT) return (int)length;
  int shown = TYPED_EXCERPT;
  while (shown > 0 && (text[shown] & 0xC0) == 0x80) shown--;
  return shown;
}

static int lower(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

size_t typed_word_length(const char *text) {
  size_t length = 0;
  while ((lower(text[length]) >= 'a' && lower(text[length]) <= 'z') || text[length] & 0x80)
    length++;
  return length;
}

bool typed_abbreviates(const char *text, size_t length, const char *word) {
  for (size_t i = 0; i < length; i++)
    if (!word[i] || lower(text[i]) != lower(word[i])) return false;
  return true;
}

bool typed_equals(const char *text, size_t length, const char *word) {
  return strlen(word) == length && typed_abbreviates(text, length, word);
}

bool typed_skip(const char **cursor, const char *word) {
  size_t length = strlen(word);
  if (!typed_abbreviates(*cursor, length, word)) return false;
  *cursor += length;
  return true;
}

bool typed_number(const char **cursor, int *number) {
  if (!typed_is_digit(**cursor)) return false;
  for (*number = 0; typed_is_digit(**cursor); ++*cursor)
    if (*number < HUGE_NUMBER) *number = *number * 10 + (**cursor - '0');
  return true;
}
