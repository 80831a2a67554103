// affine.h: how the indices in a kernel depend on the axes of its box. Sets of axes are bit sets.
#ifndef CT_ANALYSIS_AFFINE_H
#define CT_ANALYSIS_AFFINE_H

#include "analysis/kernels.h"

// An index as the sum of `offset`, of each axis times its slope, and maybe of something else.
typedef struct {
  int64_t slopes[CT_MAX_RANK], offset;
  unsigned axes;     // those with a slope
  unsigned tangled;  // those that the rest depends on
  bool has_rest;
} ct_linear;

ct_linear ct_linear_form(const ct_op *kernel, const ct_value *index);

// The tensor that an EXTRACT or a PUT touches, and one of its indices.
const ct_value *ct_accessed_tensor(const ct_op *access);
static inline ct_value *ct_index_of(const ct_op *access, size_t i) {
  return ct_operand(access, CT_AT_INDICES + i);
}
// The axes on which its place depends, apart from those of one point.
unsigned ct_axes_of_place(const ct_op *access);
// The axis of the tensor whose index is just this axis of the box, if no other index has it; or -1.
int ct_plain_index(const ct_op *access, unsigned axis);

// The axes of more than one point, and among them those whose points never put at the same place.
unsigned ct_long_axes(const ct_op *kernel);
unsigned ct_parallel_axes(const ct_op *kernel);
// Whether an index of the access is a sum of axes that overlap, as those of a window do.
bool ct_slides(const ct_op *access);
// Whether each element of the result has a place of its own in the box, where the other axes run.
bool ct_covers_result(const ct_op *kernel);

// Whether the kernel adds up products of two floats, over some axis.
bool ct_is_contraction(const ct_op *kernel);

#define CT_EACH_AXIS(axis, set)                                              \
  for (unsigned axis = 0; (axis) < CT_MAX_RANK && (set) >> (axis); (axis)++) \
    if ((set) >> (axis) & 1)

#endif
