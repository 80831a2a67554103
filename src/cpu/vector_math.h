// vector_math.h: the pass that replaces calls to libm in loops by straight-line code.
#ifndef CT_CPU_VECTOR_MATH_H
#define CT_CPU_VECTOR_MATH_H

#include "ir/ir.h"

bool ct_has_formula(const ct_op *op);  // and may use it
ct_status ct_expand_math(ct_func *func);

#endif
