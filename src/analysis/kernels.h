// kernels.h: questions about tensors and their kernels.
#ifndef CT_ANALYSIS_KERNELS_H
#define CT_ANALYSIS_KERNELS_H

#include "ir/tensor.h"

// The axis of the kernel's box whose index `v` is, or -1.
int ct_axis_of(const ct_op *kernel, const ct_value *v);
// The axes of the box that `v` depends on, as a bit set.
unsigned ct_axes_in(const ct_op *kernel, const ct_value *v);
// Whether the kernel has exactly one point for each element of its result.
bool ct_is_map(const ct_op *kernel);
// Whether two EXTRACTs or PUTs have the same indices.
bool ct_same_place(const ct_op *a, const ct_op *b);
// Whether the tensor that a loop carries in `slot` is sure to have the same sizes throughout.
bool ct_keeps_shape(const ct_op *loop, size_t slot);

// The values that `op` and its regions use but do not define, each once, in order of first use.
ct_value_vec ct_inputs_of(ct_arena *arena, const ct_op *op);
// By tensor, a size_t that counts its uses.
ct_map ct_count_tensor_uses(ct_arena *arena, const ct_block *block);
bool ct_has_tensor_type(const ct_type_vec *types);
bool ct_has_tensors(const ct_func *func);  // in its signature or its own body

#endif
