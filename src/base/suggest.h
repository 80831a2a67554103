// suggest.h: the name that a misspelt word was most likely meant to be.
#ifndef CT_BASE_SUGGEST_H
#define CT_BASE_SUGGEST_H

#include "base/arena.h"

// Set `word`, and then show it each name that would have been right.
typedef struct {
  const char *word, *nearest;  // the second stays null while no name is near enough
  size_t distance;
} ct_guess;

void ct_consider(ct_guess *guess, const char *name);

// "; did you mean 'NAME'?" for the end of a message, or else `otherwise`.
const char *ct_suggestion(ct_arena *arena, const ct_guess *guess, const char *otherwise);

#endif
