// size.h: sizes such as 64M, as the compiler and the programs that it builds both read them.
#ifndef COTAN_SIZE_H
#define COTAN_SIZE_H

#include <stdbool.h>
#include <stddef.h>

static inline bool cotan_parse_size(const char *text, size_t *bytes) {
  size_t number = 0, digits = 0;
  for (; text[digits] >= '0' && text[digits] <= '9' && digits < 9; digits++)
    number = (10 * number) + (size_t)(text[digits] - '0');
  const char *unit = text + digits;
  for (unsigned i = 0; number && i < 3; i++) {
    if ((unit[0] & ~' ') != "KMG"[i] || (unit[1] && (unit[1] != 'B' || unit[2]))) continue;
    *bytes = number << (10 * (i + 1));
    return true;
  }
  return false;
}

#endif
