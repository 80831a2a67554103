// diag.h: errors and warnings, collected for the caller to show.
#ifndef CT_BASE_DIAG_H
#define CT_BASE_DIAG_H

#include "base/arena.h"

typedef enum { CT_OK, CT_FAILED } ct_status;

#define CT_TRY(call)                       \
  do {                                     \
    if ((call) != CT_OK) return CT_FAILED; \
  } while (0)

// A place in the user's source. `caller` is where the code at this place was inlined.
typedef struct ct_loc {
  const char *file;
  unsigned line, column;
  const struct ct_loc *caller;
  unsigned node;  // of a model's graph, as a journal numbers them from 1; or 0
} ct_loc;

typedef struct {
  bool is_error;
  const char *text;  // "file:line:column: error: ...", with no final newline
} ct_message;

typedef struct {
  ct_arena *arena;
  CT_VEC(ct_message) messages;
  struct ct_journal *journal;  // takes the passes' decisions, for `cotan explain`; usually null
} ct_diag;

// `loc` may be null. A message that is already there is not added again.
void ct_report(ct_diag *diag, bool is_error, const ct_loc *loc, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define ct_error(diag, loc, ...) (ct_report(diag, true, loc, __VA_ARGS__), CT_FAILED)
#define ct_warn(diag, loc, ...) ct_report(diag, false, loc, __VA_ARGS__)
// Says what an optimization did or why it did not. Nothing is wrong with the input.
void ct_remark(ct_diag *diag, const ct_loc *loc, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// "file:line:column: SEVERITY: text", then a note for each call that `loc` was inlined into.
const char *ct_located(ct_arena *arena, const ct_loc *loc, const char *severity, const char *text);

#endif
