// text.h: small questions about strings.
#ifndef CT_BASE_TEXT_H
#define CT_BASE_TEXT_H

#include <string.h>

#include "base/arena.h"

static inline bool ct_has_prefix(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

// `choices` has spaces between its words.
bool ct_is_one_of(const char *word, const char *choices);

// A name from a user's file, fit for a message: short, and without control characters. It may be
// null.
const char *ct_shown(ct_arena *arena, const char *name);

#endif
