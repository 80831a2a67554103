// sums.h: floats that a loop only adds to.
#ifndef CT_ANALYSIS_SUMS_H
#define CT_ANALYSIS_SUMS_H

#include "ir/ir.h"

// Whether nothing in `loop` looks at its carried value `i`, but to add to it and hand it on.
// Appends the ops that add to `additions`, also if the answer is no.
bool ct_is_sum(ct_arena *arena, const ct_op *loop, size_t i, ct_op_vec *additions);

#endif
