// arithmetic.h: short names for what the rules of operators use most.
#ifndef CT_FRONT_NN_ARITHMETIC_H
#define CT_FRONT_NN_ARITHMETIC_H

#include "front/nn/operators.h"

#define CT_ARITHMETIC(name, id)                                         \
  static inline ct_tensor *name(ct_nn *n, ct_tensor *x, ct_tensor *y) { \
    return ct_nn_binary(n, CT_NN_##id, x, y);                           \
  }
CT_ARITHMETIC(add, ADD)
CT_ARITHMETIC(subtract, SUB)
CT_ARITHMETIC(multiply, MUL)
CT_ARITHMETIC(divide, DIV)

static inline ct_tensor *scalar_of(ct_nn *n, ct_value *size, ct_dtype dtype) {
  return ct_nn_cast(n, ct_nn_filled(n, CT_I64, size, NULL), dtype);
}

#endif
