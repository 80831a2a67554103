// lanes.h: what the emitters of a lockstep loop share.
#ifndef CT_BACK_LANES_H
#define CT_BACK_LANES_H

#include "back/emitter.h"

enum { CT_MOST_LANES = 16, CT_MOST_FIELDS = 8 };

// One pass over the loop's body, for `count` iterations at once.
typedef struct {
  ct_emitter *e;
  const ct_op *loop;
  unsigned count;
  ct_map vectors;      // from the values that differ between lanes
  LLVMValueRef first;  // the index of lane 0
  LLVMValueRef mask;   // the lanes that run
  LLVMValueRef *carried;
} ct_lanes;

LLVMValueRef ct_vector_of(ct_lanes *l, const ct_value *value);
bool ct_varies(const ct_lanes *l, const ct_value *value);
void ct_set_vector(ct_lanes *l, const ct_value *value, LLVMValueRef vector);
// Element i is element `picks[i]` of `x` followed by `y`.
LLVMValueRef ct_shuffle(ct_lanes *l, LLVMValueRef x, LLVMValueRef y, const unsigned *picks,
                        unsigned count);

// lane_memory.c: emits `op`, with those right after it that touch other fields of the same records.
// Gives the last op that it emitted.
const ct_op *ct_emit_lane_accesses(ct_lanes *l, const ct_op *op);

#endif
