// nn.h: what the importers of models build with: tensors that know their sizes, arithmetic on those
// sizes, and kernels. operators.h has the decompositions that are made of these.
//
// All of it runs under ct_nn_try. A function that is given what makes no sense does not return: it
// reports an error at the builder's location, and ct_nn_try fails. What only the running program
// can know is checked there.
#ifndef CT_FRONT_NN_NN_H
#define CT_FRONT_NN_NN_H

#include <setjmp.h>

#include "ir/tensor.h"

// clang-format off
typedef enum { CT_BOOL, CT_U8, CT_I8, CT_U16, CT_I16, CT_U32, CT_I32, CT_U64, CT_I64,
               CT_F16, CT_BF16, CT_F32, CT_F64 } ct_dtype;
// clang-format on

const ct_type *ct_nn_type(ct_dtype dtype);
const char *ct_nn_dtype_name(ct_dtype dtype);
static inline bool ct_nn_is_float(ct_dtype d) { return d >= CT_F16; }
static inline bool ct_nn_is_unsigned(ct_dtype d) {
  return d <= CT_U8 || d == CT_U16 || d == CT_U32 || d == CT_U64;
}
// The type that arithmetic on `d` is done in.
static inline ct_dtype ct_nn_wide(ct_dtype d) { return d == CT_F16 || d == CT_BF16 ? CT_F32 : d; }

typedef const struct ct_tensor {
  ct_value *value;
  ct_dtype dtype;
  ct_shape shape;   // in normal form, so sizes that are known to be equal are the same value
  ct_value *below;  // null, or a size: the elements are known to be indices for an axis so long
} ct_tensor;

typedef struct {
  ct_builder b;
  ct_module *module;
  ct_arena *arena;        // the module's
  const char *subject;    // null, or what messages start with, such as the name of a node
  bool sizes_may_be_one;  // a size that is not a constant broadcasts if it turns out to be 1
  int64_t draws;          // of random numbers, so far
  jmp_buf *escape;
  ct_map facts, normal_forms, items, equals;
} ct_nn;

ct_nn ct_nn_begin(ct_block *block, const ct_loc *loc);  // appends to the block
// After a failure, the function that was being built is fit only to be thrown away.
ct_status ct_nn_try(ct_nn *n, void (*work)(ct_nn *n, void *context), void *context);
_Noreturn void ct_nn_refuse(ct_nn *n, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define ct_nn_require(n, holds, ...) ((holds) ? (void)0 : ct_nn_refuse(n, __VA_ARGS__))
// Refuses now if the i1 `holds` is known to be false, and else lets the program check it.
void ct_nn_check(ct_nn *n, ct_value *holds, const char *text);
unsigned ct_nn_axis(ct_nn *n, int64_t axis, unsigned rank);  // negative ones count from the end

// Sizes, and other i64 scalars. They are kept as polynomials, with one value for each; constants
// too.

ct_value *ct_nn_int(ct_nn *n, int64_t value);
// Any scalar with its constants folded, and in that normal form if it is an i64.
ct_value *ct_nn_settle(ct_nn *n, ct_value *scalar);
ct_value *ct_nn_add(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_sub(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_mul(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_affine(ct_nn *n, ct_value *x, int64_t scale, int64_t offset);
ct_value *ct_nn_floor_div(ct_nn *n, ct_value *x, ct_value *y);  // checks that y is positive
ct_value *ct_nn_ceil_div(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_min(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_max(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_holds(ct_nn *n, ct_value *x, int predicate, ct_value *y);  // a signed comparison
ct_value *ct_nn_choose(ct_nn *n, ct_value *condition, ct_value *x, ct_value *y);
// Of the sizes from `first` up to `end`.
ct_value *ct_nn_product(ct_nn *n, const ct_shape *shape, unsigned first, unsigned end);
// Checks that two sizes are equal, and gives the simpler.
ct_value *ct_nn_same(ct_nn *n, ct_value *x, ct_value *y);
// Tells the bounds of a value that is not computed from others, such as the size of an input.
void ct_nn_assume(ct_nn *n, ct_value *x, int64_t least, int64_t most);
typedef struct {
  int64_t least, most;
} ct_nn_range;
ct_nn_range ct_nn_range_of(ct_nn *n, ct_value *x);

ct_shape ct_nn_shape(ct_nn *n, size_t rank, const int64_t *dims);
void ct_nn_push(ct_nn *n, ct_shape *shape, ct_value *size);  // refuses too many axes
void ct_nn_push_all(ct_nn *n, ct_shape *shape, const ct_shape *from, unsigned first, unsigned end);
// For sizes that come from the model: none is negative, and they are not absurdly large.
void ct_nn_check_shape(ct_nn *n, const ct_shape *shape);
const char *ct_nn_shape_text(ct_nn *n, const ct_shape *shape);

// Tensors.

// A value from elsewhere, such as a parameter. If `shape` is not null, it is trusted to be its own.
ct_tensor *ct_nn_wrap(ct_nn *n, ct_value *value, ct_dtype dtype, const ct_shape *shape);
// Keeps `data`, which must be aligned and live as long as the module.
ct_tensor *ct_nn_constant(ct_nn *n, ct_dtype dtype, const ct_shape *shape, const void *data);
// `scalar` has the dtype's type. A null shape means rank 0.
ct_tensor *ct_nn_filled(ct_nn *n, ct_dtype dtype, ct_value *scalar, const ct_shape *shape);
ct_tensor *ct_nn_full(ct_nn *n, ct_dtype dtype, double number, const ct_shape *shape);
ct_tensor *ct_nn_list(ct_nn *n, size_t count, ct_value *const *items);  // of i64 scalars
// An element of a tensor of constant shape, by its row-major position. A small tensor that is
// computed from constants and sizes is followed to those, and gives a settled scalar.
ct_value *ct_nn_item(ct_nn *n, ct_tensor *x, int64_t position);
// From now on, the tensor `value` is followed as if it were `constant`.
void ct_nn_equate(ct_nn *n, ct_value *value, ct_tensor *constant);
int64_t ct_nn_count(ct_nn *n, ct_tensor *x);  // of elements; refuses if that is not a constant
// From one dtype's type to another's. A float that fits no integer gives the nearest, and NaN 0.
ct_value *ct_nn_convert(ct_builder *b, ct_value *scalar, ct_dtype from, ct_dtype to);

// Kernels. While one is open, whatever is built through `n` goes ahead of it.

typedef struct {
  ct_nn *n;
  ct_builder b;  // for its body
  ct_value **index;
  ct_op *op, *resume;
} ct_nn_kernel;

ct_nn_kernel ct_nn_open(ct_nn *n, const ct_shape *box);
ct_value *ct_nn_read(ct_nn_kernel *k, ct_tensor *x, ct_value *const *indices);
// For an axis of this size, which is known to broadcast to the kernel's `axis`.
ct_value *ct_nn_broadcast_index(ct_nn_kernel *k, unsigned axis, ct_value *size);
// At the first `rank` indices of the kernel, to which `x` is known to broadcast.
ct_value *ct_nn_read_broadcast(ct_nn_kernel *k, ct_tensor *x, unsigned rank);
// x * scale + offset, for indices.
ct_value *ct_nn_step(ct_nn_kernel *k, ct_value *x, ct_value *scale, ct_value *offset);
ct_value *ct_nn_within(ct_nn_kernel *k, ct_value *index, ct_value *size);  // 0 <= index < size
// As ct_close_map, ct_close_reduction and ct_close_kernel.
ct_tensor *ct_nn_close(ct_nn_kernel *k, ct_dtype dtype, ct_value *value);
ct_tensor *ct_nn_close_reduction(ct_nn_kernel *k, ct_dtype dtype, ct_combiner combiner,
                                 unsigned axes, ct_value *value);
ct_tensor *ct_nn_close_into(ct_nn_kernel *k, ct_tensor *init, ct_combiner combiner, ct_value *mask,
                            ct_value *value, ct_value *const *place);

#endif
