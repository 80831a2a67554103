// ad.h: the passes that make derivatives.
#ifndef CT_AD_AD_H
#define CT_AD_AD_H

#include "ir/builder.h"

// Replaces each DERIVATIVE op whose function works on tensors: by more ops on tensors, or else by a
// request on memory, for the next pass. Takes structured IR.
ct_status ct_derive_tensors(ct_module *module);

// Whether that pass serves the request by ops on tensors. Only then may its sweeps be split, into
// two requests in one block.
bool ct_is_graph(ct_arena *arena, const ct_func *func, const ct_request *request);

// Replaces each DERIVATIVE op by calls. Takes structured IR with raised loops. A reverse sweep only
// names, with RECALL, the values that it needs.
ct_status ct_differentiate(ct_module *module);

// Decides how each of those values comes back, and splits a function that has a TURN in two.
ct_status ct_plan_saving(ct_func *func);

// Whether computing it again would cost more than fetching it.
static inline bool ct_is_slow(const ct_op *op) {
  return ct_ops[op->code].libm || op->code == CT_OP_DIVF;
}

#endif
