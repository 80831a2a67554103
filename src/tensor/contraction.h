// contraction.h: kernels that add up products of two arrays, at indices that are linear in their
// box. Products of matrices, convolutions and the adjoints of both are of this kind, however
// transposed.
#ifndef CT_TENSOR_CONTRACTION_H
#define CT_TENSOR_CONTRACTION_H

#include "ir/tensor.h"

enum { CT_SUM = 2 };  // the arrays 0 and 1 are the factors

typedef struct {
  ct_value *size;
  ct_value *strides[3];  // in elements; null for an array that does not move along this axis
} ct_axis;

// Different points may add to one place.
typedef struct {
  unsigned rank;
  ct_axis axes[CT_MAX_RANK];
  ct_value *pointers[3];
  const ct_type *types[3];  // a factor may be narrower than the sum
} ct_contraction;

// A target's code for a contraction. False, with nothing but dead ops built, if plain loops are
// better.
typedef bool ct_contractor(ct_builder *b, const ct_contraction *c);

#endif
