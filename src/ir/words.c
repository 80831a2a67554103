// words.c: the lists of words.h.
#include "ir/words.h"

#include <string.h>

const char *const ct_flag_words[] = {
    "reassoc",   "nnan",        "ninf",     "nsz",      "arcp",       "contract",
    "afn",       "nsw",         "nuw",      "inbounds", "volatile",   "errno",
    "catches",   "speculative", "deferred", "stable",   "restorable", "undo",
    "any_order", "lockstep",    "unneeded", "private",  "calls",      "refolded",
    "once",      "independent", "spare",    "threaded", "fixed",      NULL};
const char *const ct_int_predicate_words[] = {"eq",  "ne",  "slt", "sle", "sgt", "sge",
                                              "ult", "ule", "ugt", "uge", NULL};
const char *const ct_float_predicate_words[] = {"false", "oeq", "ogt", "oge",  "olt", "ole",
                                                "one",   "ord", "ueq", "ugt",  "uge", "ult",
                                                "ule",   "une", "uno", "true", NULL};
const char *const ct_mode_words[] = {"forward", "reverse", "reverse_begin", "reverse_end", NULL};
const char *const ct_summary_words[] = {"unknown",  "observes", "inert",
                                        "produces", "computes", NULL};

int ct_find_word(const char *const *words, const char *word) {
  for (int i = 0; words[i]; i++)
    if (!strcmp(words[i], word)) return i;
  return -1;
}
