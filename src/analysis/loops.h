// loops.h: questions about loops.
#ifndef CT_ANALYSIS_LOOPS_H
#define CT_ANALYSIS_LOOPS_H

#include "ir/ir.h"

// Whether something other than a count decides if `inner` runs when `outer` does.
bool ct_is_conditional(const ct_block *inner, const ct_block *outer);
bool ct_has_loop(const ct_block *block);
static inline bool ct_is_in_loop(const ct_op *op) {
  for (const ct_block *block = op->block; block->parent; block = ct_outer(block))
    if (ct_is_loop(block->parent)) return true;
  return false;
}
// A guess at how often `block` runs in one call of its function.
double ct_frequency(const ct_block *block);

// A value in a counted loop, as invariant terms plus `stride` times the index plus `offset`.
typedef struct {
  ct_value *value;
  int64_t factor;
} ct_term;

typedef struct {
  ct_term terms[8];  // in order of their ids
  size_t count;
  int64_t stride, offset;
} ct_affine;

bool ct_affine_form(const ct_op *loop, ct_value *value, ct_affine *out);
// The same, but a term may be any value that is not in the set `varying`.
bool ct_affine_form_among(const ct_op *loop, const ct_map *varying, ct_value *value,
                          ct_affine *out);
bool ct_same_terms(const ct_affine *a, const ct_affine *b);

#endif
