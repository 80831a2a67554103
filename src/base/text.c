// text.c: the functions of text.h.
#include "base/text.h"

enum { LONGEST_SHOWN = 300 };

bool ct_is_one_of(const char *word, const char *choices) {
  size_t length = strlen(word);
  while (*choices) {
    size_t span = strcspn(choices, " ");
    if (span == length && !strncmp(choices, word, length)) return true;
    choices += span + (choices[span] == ' ');
  }
  return false;
}

const char *ct_shown(ct_arena *arena, const char *name) {
  char *text = ct_format(arena, "%.*s", LONGEST_SHOWN, name ? name : "");
  for (char *c = text; *c; c++)
    if ((unsigned char)*c < ' ' || *c == 0x7f) *c = '?';
  return text;
}
