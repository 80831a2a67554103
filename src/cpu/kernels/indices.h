// indices.h: arithmetic on sizes and indices, which does not overflow.
#ifndef CT_CPU_KERNELS_INDICES_H
#define CT_CPU_KERNELS_INDICES_H

#include "ir/builder.h"

static inline ct_value *ct_plus(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary_nsw(b, CT_OP_ADDI, x, y);
}

static inline ct_value *ct_scaled(ct_builder *b, ct_value *x, int64_t factor) {
  return ct_binary_nsw(b, CT_OP_MULI, x, ct_index(b, factor));
}

static inline ct_value *ct_parts_of(ct_builder *b, ct_value *total, int64_t each) {
  return ct_binary_imm(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_ADDI, total, each - 1), each);
}

#endif
