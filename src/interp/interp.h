// interp.h: the reference interpreter. It runs verified IR, in blocks or structured, and stops with
// a located error at whatever compiled code would leave undefined.
#ifndef CT_INTERP_INTERP_H
#define CT_INTERP_INTERP_H

#include "ir/tensor.h"

typedef struct {
  ct_bits bits;     // zero above the width of its type
  unsigned poison;  // a bit for each byte that has no value
} ct_datum;

typedef struct {
  int64_t sizes[CT_MAX_RANK];
  size_t count;
  ct_datum *elements;
} ct_tensor_datum;

// The datum of a tensor is its address. One that is a result lives as long as the module.
static inline ct_datum ct_datum_of_tensor(ct_tensor_datum *t) {
  return (ct_datum){(uintptr_t)t, 0};
}
static inline ct_tensor_datum *ct_tensor_in(ct_datum datum) {
  return (ct_tensor_datum *)(uintptr_t)datum.bits;  // NOLINT(performance-no-int-to-ptr)
}

// Runs `func` on one datum for each parameter, and gives one for each result.
// It is an error to run more than `max_steps` ops, unless that is 0.
ct_status ct_interpret(const ct_func *func, const ct_datum *args, ct_datum *results,
                       uint64_t max_steps);

typedef struct {
  void *bytes;
  size_t size;
  bool is_input, is_output;
  bool has_poison;  // afterwards: some of an output was not written
} ct_buffer;

// Runs a function whose one parameter is a table of the addresses of `buffers`. For an output it
// may put the start of another object there, which is then copied to the module's arena.
ct_status ct_interpret_on(const ct_func *func, ct_buffer *buffers, size_t count);

bool ct_can_compute(const ct_type *type);  // whether this machine has arithmetic for the type
long double ct_real_of(const ct_type *type, ct_datum datum);
ct_datum ct_real_datum(const ct_type *type, long double real);
__int128 ct_signed_of(const ct_type *type, ct_datum datum);

// False if `text` is not a number of that type.
bool ct_read_datum(const ct_type *type, const char *text, ct_datum *out);
// Floats have 17 digits, and integers but i1 a sign.
const char *ct_datum_text(ct_arena *arena, const ct_type *type, ct_datum datum);

#endif
