// target.h: what passes may know of the processor that a function is compiled for.
#ifndef CT_BACK_TARGET_H
#define CT_BACK_TARGET_H

#include "ir/ir.h"

// Whether it is known to be an x86 with 16-byte vectors and no fused multiply-add.
bool ct_has_only_sse(const ct_func *func);

unsigned ct_vector_bits(const ct_func *func);

#endif
