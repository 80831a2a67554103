// fixed.h: the values that are the same in every call of a library, because they depend only on
// constants and on weights that are not trained. The pass `prepare` computes such tensors once, so
// a pass ahead of it may rearrange them at no cost to the call.
#ifndef CT_ANALYSIS_FIXED_H
#define CT_ANALYSIS_FIXED_H

#include "ir/ir.h"

// Start from {arena}. It learns as it is asked, so new ops may come and be asked about. An answer
// stays, even if the op is then given other operands.
typedef struct {
  ct_arena *arena;
  ct_map answers;  // by op
} ct_fixed;

// Through kernels, reshapes, splats, extracts, scalar arithmetic, and branches and counted loops of
// those, all of static shapes. The arguments of blocks are not fixed.
bool ct_is_fixed(ct_fixed *f, const ct_value *v);

#endif
