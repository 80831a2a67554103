// interp.h: the reference interpreter. It runs verified IR, in blocks or structured, and stops with
// a located error at whatever compiled code would leave undefined.
#ifndef CT_INTERP_INTERP_H
#define CT_INTERP_INTERP_H

#include "ir/ir.h"

typedef struct {
  ct_bits bits;     // zero above the width of its type
  unsigned poison;  // a bit for each byte that has no value
} ct_datum;

// Runs `func` on one datum for each parameter, and gives one for each result.
// It is an error to run more than `max_steps` ops, unless that is 0.
ct_status ct_interpret(const ct_func *func, const ct_datum *args, ct_datum *results,
                       uint64_t max_steps);

bool ct_can_compute(const ct_type *type);  // whether this machine has arithmetic for the type
long double ct_real_of(const ct_type *type, ct_datum datum);
ct_datum ct_real_datum(const ct_type *type, long double real);
__int128 ct_signed_of(const ct_type *type, ct_datum datum);

// False if `text` is not a number of that type.
bool ct_read_datum(const ct_type *type, const char *text, ct_datum *out);
// Floats have 17 digits, and integers but i1 a sign.
const char *ct_datum_text(ct_arena *arena, const ct_type *type, ct_datum datum);

#endif
