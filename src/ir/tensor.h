// tensor.h: making ops on tensors.
//
// A tensor is a value: dense, in row-major order, and never changed. Its sizes are i64 values, so
// two sizes are known to be equal where they are the same value. All computing is done by one op,
// the kernel. It visits each point of a box, and there its body, which is straight-line code on
// scalars, extracts elements from any tensors and puts one value at one place of the result. So a
// transpose, a broadcast, a slice, a pad and a gather are kernels, and fusion makes them free.
//
// Other work on tensors is a loop or a branch that carries them, or a call. A function whose
// summary is CT_COMPUTES counts as pure, also if it works in memory of its own.
#ifndef CT_IR_TENSOR_H
#define CT_IR_TENSOR_H

#include "ir/builder.h"

enum { CT_MAX_RANK = 16 };  // of tensors, and of the boxes of kernels

typedef struct {
  unsigned rank;
  ct_value *sizes[CT_MAX_RANK];  // never negative
} ct_shape;

// How a kernel's value meets what is at its place, in any order. With CT_SET no two points may have
// the same place. CT_MAX and CT_MIN keep a NaN, and take integers as signed.
typedef enum { CT_SET, CT_ADD, CT_MUL, CT_MAX, CT_MIN } ct_combiner;

static inline bool ct_is_tensor(const ct_value *v) { return v->type->kind == CT_TENSOR; }

ct_value *ct_dim(ct_builder *b, ct_value *tensor, unsigned axis);
ct_shape ct_shape_of(ct_builder *b, ct_value *tensor);
// These two make no ops. The first may give null.
ct_value *ct_known_size(const ct_value *tensor, size_t axis);
bool ct_is_size_of(const ct_value *size, const ct_value *tensor, size_t axis);
ct_value *ct_element_count(ct_builder *b, const ct_shape *shape);

ct_value *ct_filled(ct_builder *b, ct_value *element, const ct_shape *shape);
static inline bool ct_is_uninitialized(const ct_value *tensor) {
  return ct_is(tensor, CT_OP_SPLAT) && ct_is(ct_operand(tensor->op, 0), CT_OP_POISON);
}
ct_value *ct_zeros_like(ct_builder *b, ct_value *tensor_or_scalar);
// The same elements in the same order. The count must not change.
ct_value *ct_reshape(ct_builder *b, ct_value *tensor, const ct_shape *shape);
// The same tensor under a type of its rank that tells more or fewer of its sizes.
ct_value *ct_cast_tensor(ct_builder *b, ct_value *tensor, const ct_type *type);

// One index for each axis. They must be within bounds, unless `mask` is false; that gives zero.
ct_value *ct_extract(ct_builder *b, ct_value *tensor, ct_value *const *indices);
ct_value *ct_extract_if(ct_builder *b, ct_value *mask, ct_value *tensor, ct_value *const *indices);

// A kernel that is being built.
typedef struct {
  ct_op *op;
  ct_builder b;  // for its body
  ct_value **index;
} ct_kernel;

ct_kernel ct_open_kernel(ct_builder *b, const ct_shape *box);
// Gives `init`, with `value` put at `place` wherever `mask`, which may be null, holds. `init` must
// have been made before the kernel was opened.
ct_value *ct_close_kernel(ct_kernel *k, ct_value *init, ct_combiner combiner, ct_value *mask,
                          ct_value *value, ct_value *const *place);
// Gives the tensor of the box's shape whose elements are `value`.
ct_value *ct_close_map(ct_kernel *k, ct_value *value);
// The same for the axes that are not in the bit set `axes`, combined over the others.
ct_value *ct_close_reduction(ct_kernel *k, ct_combiner combiner, unsigned axes, ct_value *value);
ct_value *ct_identity(ct_builder *b, ct_combiner combiner, const ct_type *type);
ct_opcode ct_combining_op(ct_combiner combiner, const ct_type *type);

// The parts of a finished kernel.
static inline ct_value *ct_kernel_init(const ct_op *kernel) { return ct_operand(kernel, 0); }
static inline ct_op *ct_kernel_put(const ct_op *kernel) { return kernel->regions[0]->last; }
ct_shape ct_kernel_box(const ct_op *kernel);
// An EXTRACT takes the tensor and a PUT the value, and then both take a mask and the indices.
enum { CT_AT_MASK = 1, CT_AT_INDICES = 2 };

// The tensor whose elements are at `pointer`, one every `ct_stride` bytes. That memory must not
// change afterwards. It is the caller's, a constant's, or from a TAPE_ALLOC, which lasts at least
// to the end of its function or of the iteration of its loop.
ct_value *ct_tensor_at(ct_builder *b, ct_value *pointer, const ct_type *element,
                       const ct_shape *shape);
// Keeps `data`, which must live as long as the module.
ct_value *ct_constant_tensor(ct_builder *b, const ct_type *type, const void *data);
// The elements of a tensor that is a constant, or a reshape of one; or null.
const void *ct_constant_data(const ct_value *tensor);
// Where the elements may be read, for as long as the tensor is in scope.
ct_value *ct_elements_of(ct_builder *b, ct_value *tensor);
// Copies the elements to `pointer`. If the op is given CT_PRIVATE, nothing else that the function
// does may touch that memory, and the tensor may be computed there.
ct_op *ct_write_tensor(ct_builder *b, ct_value *tensor, ct_value *pointer);

ct_value *ct_fold_tensor_op(ct_builder *b, ct_op *op);  // for ct_fold

#endif
