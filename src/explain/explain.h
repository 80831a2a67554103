// explain.h: from a journal to the report of `cotan explain`, and from that to its page.
#ifndef CT_EXPLAIN_EXPLAIN_H
#define CT_EXPLAIN_EXPLAIN_H

#include <jansson.h>
#include <stdio.h>

#include "base/diag.h"

enum { CT_REPORT_VERSION = 1 };  // docs/explain.md describes the format
enum { CT_IR_BYTES_PER_PASS = 1 << 18 };

typedef struct {
  const char *journal;  // its path
  const char *const *inputs;
  size_t input_count;
  const char *target;
  bool is_program;  // and not a library
} ct_explained;

// Gives a new reference, or null after an error.
json_t *ct_make_report(ct_diag *diag, const ct_explained *what);

void ct_write_page(FILE *out, const json_t *report);
void ct_write_report(FILE *out, const json_t *report);  // as JSON

#endif
