// lanes.h: what the emitters of a lockstep loop share.
#ifndef CT_BACK_LANES_H
#define CT_BACK_LANES_H

#include "analysis/shapes.h"
#include "back/emitter.h"
#include "back/target.h"

// One pass over the loop's body, for `count` iterations at once. At least one lane runs wherever
// scalar code with an effect does.
struct ct_lanes {
  ct_emitter *e;
  ct_shapes shapes;
  unsigned count;
  LLVMValueRef first;  // the index of lane 0
  LLVMValueRef mask;   // the lanes that run
  ct_llvm_values carried;
};

static inline LLVMValueRef ct_word(const ct_lanes *l, int64_t value) {
  return LLVMConstInt(ct_emit_type(l->e, &ct_i64), (uint64_t)value, true);
}

// lanes.c
LLVMValueRef ct_splat(ct_lanes *l, LLVMValueRef scalar);
LLVMValueRef ct_lane_numbers(const ct_lanes *l, const ct_type *type);
// Element i is element `picks[i]` of `x` followed by `y`.
LLVMValueRef ct_permute(ct_lanes *l, LLVMValueRef x, LLVMValueRef y, const unsigned *picks,
                        unsigned count);
// `vector` in the lanes that run, and `otherwise` in the rest.
LLVMValueRef ct_blend(ct_lanes *l, LLVMValueRef vector, LLVMValueRef otherwise);
LLVMValueRef ct_add_lanes(ct_lanes *l, LLVMValueRef vector);
// Emits the op as scalar code for each lane that runs, in order.
void ct_emit_lane_by_lane(ct_lanes *l, const ct_op *op);

// lane_control.c
void ct_emit_divergent(ct_lanes *l, const ct_op *op);

// lane_transpose.c: the loads of a part's fields, where lane 0 has that at `first`.
void ct_load_transposed(ct_lanes *l, const ct_op *const *loads, LLVMValueRef first, int64_t stride);

// lane_memory.c: an access to shared memory, with those right after it that touch other fields of
// the same records. Gives the last op that it emitted.
const ct_op *ct_emit_shared_accesses(ct_lanes *l, const ct_op *op);
// An allocation, or a fill of or access to the lanes' own memory.
void ct_emit_own_memory(ct_lanes *l, const ct_op *op);

#endif
