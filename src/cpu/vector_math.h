// vector_math.h: math functions as code that a vectorizer can handle on any target.
#ifndef CT_CPU_VECTOR_MATH_H
#define CT_CPU_VECTOR_MATH_H

#include "ir/ir.h"

// Replaces math ops that have CT_AFN and lie in loops by straight-line code, where that is faster
// than the C library. Takes structured IR, after AD, and keeps it so.
ct_status ct_expand_math(ct_func *func);

#endif
