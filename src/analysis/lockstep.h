// lockstep.h: the values that a loop can carry from one vector of iterations to the next.
#ifndef CT_ANALYSIS_LOCKSTEP_H
#define CT_ANALYSIS_LOCKSTEP_H

#include "ir/ir.h"

// Carried value `i` is only added to, by ops that have all of `licences`, and never starts afresh.
bool ct_carries_sum(ct_arena *arena, const ct_op *loop, size_t i, unsigned licences);
// It is a value of the previous iteration, used only after this iteration's has been computed.
bool ct_carries_delay(const ct_op *loop, size_t i);
// The op that alone uses it, if that keeps the greater or the lesser of it and another; or null.
const ct_op *ct_carries_extreme(const ct_op *loop, size_t i);
// Whether an op is a call to the C library on common processors.
bool ct_calls_libm(const ct_op *op);

#endif
