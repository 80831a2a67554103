// journal.h: where passes write down what they decided, for `cotan explain`.
//
// A journal is a file with one record of JSON on each line. Each is appended by one write, so the
// linker and any number of workers can share it. A compilation without one has a null pointer in
// its ct_diag, and whatever records tests that before it does any work. No decision may depend on
// it.
#ifndef CT_BASE_JOURNAL_H
#define CT_BASE_JOURNAL_H

#include <jansson.h>

#include "base/diag.h"

typedef struct ct_journal ct_journal;
ct_journal *ct_journal_at(ct_arena *arena, const char *path);  // null if the path is

// `format` and the rest are as for json_pack, and make an object. It needs a journal.
void ct_record(ct_diag *diag, const char *kind, const ct_loc *loc, const char *format, ...);

// Says something of the line at `loc`. docs/explain.md lists the marks. `note` may be null.
void ct_record_mark(ct_diag *diag, const ct_loc *loc, const char *mark, const char *note);
void ct_record_messages(ct_diag *diag);

// Adds `text` to the listing of a model's graph, and gives a copy of `loc` that names that node.
// `quoted` is the line of source at `loc`, as the model has it, or null. It needs a journal.
const ct_loc *ct_record_node(ct_diag *diag, const ct_loc *loc, const char *text,
                             const char *quoted);

// Values for the format "o". In the first two, bytes that are not UTF-8 become U+FFFD.
json_t *ct_json_text(const char *text);  // JSON's null for a null
json_t *ct_json_part(const char *text, size_t length);
json_t *ct_json_count(int64_t count);  // JSON's null, for "not known", if it is negative
json_t *ct_json_place(const ct_loc *loc);
uintptr_t ct_hash_place(const ct_loc *loc);  // equal where all but the columns is

#endif
