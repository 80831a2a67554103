// lockstep.h: whether the ops and carried values of a loop have a vector form. Memory is not
// judged.
#ifndef CT_ANALYSIS_LOCKSTEP_H
#define CT_ANALYSIS_LOCKSTEP_H

#include "ir/ir.h"

// Carried value `i` is only added to, in an order that is free.
bool ct_carries_sum(ct_arena *arena, const ct_op *loop, size_t i);
// Whether each op works on vectors, and each carried value is a sum or a delay: a value of the
// previous iteration that is used only after this iteration's has been computed.
bool ct_has_vector_form(ct_arena *arena, const ct_op *loop);
// Whether an op is a call to the C library on common processors.
bool ct_calls_libm(const ct_op *op);

#endif
