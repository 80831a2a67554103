// suggest.c: names are near if few edits turn one into the other, or if the word starts the name.
// An edit adds, drops or changes a letter, or swaps two neighbours. Case is free, and so is the
// choice between '-' and '_'.
#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 255, MOST_EDITS = 3, SHORTEST_START = 3 };

static int folded(char c) { return c == '_' ? '-' : tolower((unsigned char)c); }
static bool is_alike(char a, char b) { return folded(a) == folded(b); }
static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static size_t edits_between(const char *a, const char *b) {
  size_t rows[3][LONGEST + 1] = {0}, m = strlen(a), n = strlen(b);
  for (size_t j = 0; j <= n; j++) rows[0][j] = j;
  for (size_t i = 1; i <= m; i++) {
    size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
    row[0] = i;
    for (size_t j = 1; j <= n; j++) {
      row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + !is_alike(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && is_alike(a[i - 1], b[j - 2]) && is_alike(a[i - 2], b[j - 1]))
        row[j] = least(row[j], before[j - 2] + 1);
    }
  }
  return rows[m % 3][n];
}

static size_t letters_in(const char *word) { return strlen(word + strspn(word, "-")); }

void ct_consider(ct_guess *guess, const char *name) {
  const char *word = guess->word;
  if (strlen(word) > LONGEST || strlen(name) > LONGEST || !strcmp(word, name)) return;
  size_t distance = edits_between(word, name), letters = letters_in(word);
  size_t longer = letters > letters_in(name) ? letters : letters_in(name);
  bool is_start = letters >= SHORTEST_START && !strncmp(word, name, strlen(word));
  if (distance > least(longer / 3, MOST_EDITS) && !is_start) return;
  if (!guess->nearest || distance < guess->distance) *guess = (ct_guess){word, name, distance};
}

const char *ct_suggestion(ct_arena *arena, const ct_guess *guess, const char *otherwise) {
  return guess->nearest ? ct_format(arena, "; did you mean '%s'?", guess->nearest) : otherwise;
}
