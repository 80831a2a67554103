// dialects.h: the ops of each dialect, and what their lowerings share.
#ifndef CT_IR_PARSE_DIALECTS_DIALECTS_H
#define CT_IR_PARSE_DIALECTS_DIALECTS_H

#include "ir/parse/import.h"

// clang-format off
#define CT_DIALECTS(X) \
  X(func) X(llvm) X(arith) X(cf) X(scf) X(affine) X(memref) X(tensor) X(bufferization) \
  X(linalg) X(linalg_named) X(linalg_layout) X(vector) X(vector_arithmetic) X(vector_memory) X(enzyme) \
  X(gpu) X(gpu_host) X(nvgpu)
// clang-format on
#define CT_AS_DIALECT(name) extern const ct_spelling ct_##name##_ops[];
CT_DIALECTS(CT_AS_DIALECT)

#define CT_SLICE "[$static_offsets] [$static_sizes] [$static_strides]"

// arith.c
ct_syntax ct_read_compare;
ct_lowering ct_lower_constant;
ct_value *ct_floor_div(ct_builder *b, ct_value *x, ct_value *y);
ct_value *ct_ceil_div(ct_builder *b, ct_value *x, ct_value *y);
// Checks the op before it makes it, so `x` and `y` may be of any types. `y` may be null.
ct_value *ct_apply(const ct_import *it, ct_builder *b, ct_opcode code, ct_value *x, ct_value *y);
// The op of one of arith's kinds of atomic update, given as a number or a word; CT_OP_COUNT
// assigns.
ct_opcode ct_update_in(const ct_import *it, const ct_attribute *kind);
ct_value *ct_neutral(ct_import *it, ct_opcode code,
                     const ct_type *type);  // where a reduction starts

// scf.c. Adds a syntax's `(%i, %j)` to the arguments of `entry`.
void ct_read_induction_names(ct_reader *r, ct_text_block *entry);
// The indices and then the carried values of a nest.
ct_item_vec ct_nest_args(const ct_import *it, const ct_nest *nest, const ct_text_type_vec *carried);
// Fills both arms of a new `if` from the op's two regions, and gives its results.
ct_value *ct_placeholder(ct_builder *b, const ct_type *type);  // a value that is never used
void ct_lower_arms(ct_import *it, ct_value *condition, const char *end);

// affine.c
ct_value *ct_apply_affine(const ct_import *it, ct_builder *b, const ct_affine_expr *expr,
                          ct_value *const *inputs);
ct_shape ct_apply_map(const ct_import *it, ct_builder *b, const ct_affine_map *map,
                      ct_value *const *inputs);
// The indices of an access to `rank` axes: through its attribute `map` if it is affine.
ct_shape ct_take_subscripts(ct_import *it, unsigned rank);
ct_syntax ct_read_affine_access;

// memref.c
ct_lowering ct_lower_load, ct_lower_store;
ct_view ct_allocate_view(ct_import *it, const ct_text_type *type, const ct_shape *shape);
void ct_free_view(ct_import *it, ct_builder *b, const ct_view *view);

// gpu.c: memref's ops in a kernel. `global` may be null.
void ct_give_workgroup_memory(ct_import *it, const ct_text_type *type, const ct_symbol *global);
ct_value *ct_update_atomically(ct_import *it, ct_opcode code, ct_value *value, ct_value *address);

// slices.c has what memrefs and tensors have in common.
typedef struct {
  ct_shape offsets, sizes, strides;
  unsigned dropped;  // the axes of size 1 that the small side lacks
} ct_slice;
ct_slice ct_take_slice(ct_import *it, const ct_shape *whole, const ct_text_type *small);
ct_shape ct_kept(const ct_slice *slice, const ct_shape *list);
// Where each group of the attribute `reassociation` starts, and at last `rank`.
ct_numbers ct_groups_in(const ct_import *it, unsigned group_count, unsigned rank);
ct_shape ct_collapsed(ct_builder *b, const ct_shape *shape, ct_numbers groups);
ct_shape ct_take_shape_operand(ct_import *it, const ct_shape *old);
ct_value *ct_read_element(ct_builder *b, ct_item source, ct_value *const *indices);
ct_lowering ct_lower_dim, ct_lower_rank, ct_lower_cast;

// bufferization.c. An op that works on tensors serves memrefs through copies.
ct_value *ct_as_tensor(ct_import *it, ct_item item);
void ct_give_output(ct_import *it, ct_item output, ct_value *tensor);  // or writes it to a memref

// tensor.c
ct_value *ct_insert_slice(ct_import *it, ct_item *destination);  // from the op's own operands
ct_value *ct_empty_tensor(ct_builder *b, const ct_type *element, const ct_shape *shape);

#endif
