// signature.h: what each op must take, give and hold, looking at that op alone.
#ifndef CT_IR_SIGNATURE_H
#define CT_IR_SIGNATURE_H

#include "ir/ir.h"

// What is wrong with `op`, worded to follow its name; or null. Any op may be asked about.
const char *ct_op_fault(ct_arena *arena, const ct_op *op);

// The operand and result types that `request` fixes for a derivative of `func`.
// Gives what is wrong with the request, or null.
const char *ct_request_types(ct_arena *arena, const ct_func *func, const ct_request *request,
                             ct_type_vec *operands, ct_type_vec *results);

bool ct_have_types(const ct_value_vec *values, const ct_type_vec *types);
// Null if `values` have `types`, or else "VERB (f64), not (i32)".
const char *ct_type_fault(ct_arena *arena, const char *verb, const ct_value_vec *values,
                          const ct_type_vec *types);

// For ct_op_fault.
const char *ct_tensor_fault(ct_arena *arena, const ct_op *op);
const char *ct_gpu_fault(ct_arena *arena, const ct_op *op);

#endif
