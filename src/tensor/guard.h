// guard.h: making a computation safe to run where the checks that came before it have not.
#ifndef CT_TENSOR_GUARD_H
#define CT_TENSOR_GUARD_H

#include "ir/tensor.h"

// Masks the accesses of `op` and its regions that may be out of bounds, and keeps divisions from
// trapping. Where none of that would have happened, the results are the same.
void ct_guard(ct_op *op);

#endif
