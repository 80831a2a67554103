// view.h: strided memory, which is what a memref is, and the nests of loops that walk it.
#ifndef CT_IR_VIEW_H
#define CT_IR_VIEW_H

#include "ir/declared.h"

typedef struct {
  const ct_text_type *element;
  ct_value *pointer;  // to the first element
  ct_value *offset;   // of that element in its buffer
  ct_shape shape;
  ct_value *strides[CT_MAX_RANK];  // like the offset, in elements
} ct_view;

ct_view ct_dense_view(ct_builder *b, const ct_text_type *element, ct_value *pointer,
                      const ct_shape *shape);
// Between a view and the parts of a memref of `type`.
ct_view ct_unpack_view(ct_builder *b, const ct_text_type *type, ct_value *const *parts);
void ct_pack_view(const ct_view *view, const ct_text_type *type, ct_value **parts);

int64_t ct_element_bytes(const ct_text_type *element);
ct_value *ct_dense_bytes(ct_builder *b, const ct_text_type *element, const ct_shape *shape);
// An i1: there are 2^40 elements or more. The bytes of fewer cannot overflow.
ct_value *ct_is_too_large(ct_builder *b, const ct_shape *shape);
// Each step of the address is computed outside the loops that do not change it.
ct_value *ct_view_address(ct_builder *b, const ct_view *view, ct_value *const *indices);
ct_value *ct_view_buffer(ct_builder *b, const ct_view *view);  // where the offset counts from

bool ct_has_dense_layout(const ct_text_type *memref);  // or one that allows it
// Fresh memory in the layout of `type`, which is dense where it tells no strides.
// `reserve` makes the op that gives so many bytes.
ct_view ct_new_view(ct_builder *b, const ct_text_type *type, const ct_shape *shape,
                    ct_value *(*reserve)(ct_builder *b, ct_value *bytes));
ct_value *ct_reserve_tape(ct_builder *b, ct_value *bytes);

// All three copy the elements.
void ct_copy_view(ct_builder *b, const ct_view *to, const ct_view *from);
void ct_write_view(ct_builder *b, const ct_view *to, ct_value *tensor);
ct_value *ct_tensor_of_view(ct_builder *b, const ct_view *view);

// The tensor whose elements, in row-major order, are these scalars. `type` tells all sizes.
ct_value *ct_tensor_of_scalars(ct_builder *b, const ct_type *type, ct_value *const *scalars);
void ct_scalars_of_tensor(ct_builder *b, ct_value *tensor, ct_value **scalars);

typedef struct {
  unsigned rank;
  ct_value *lower[CT_MAX_RANK], *upper[CT_MAX_RANK], *step[CT_MAX_RANK];
} ct_ranges;

// Loops that are being built, one inside the other. All carry the same values.
typedef struct {
  ct_builder b;  // for the innermost body
  unsigned rank;
  ct_value *index[CT_MAX_RANK];
  ct_value_vec carried;
  ct_op *whole;  // the one loop that stands for all, or null
} ct_nest;

ct_nest ct_open_nest(ct_builder *b, const ct_ranges *ranges, ct_value_vec inits);
ct_nest ct_open_box(ct_builder *b, const ct_shape *box);  // from 0 by 1, and carrying nothing
// For iterations that may run in any order. For a GPU they are one loop with CT_THREADED, so that
// the tapes of its derivative are plain arrays.
ct_nest ct_open_parallel(ct_builder *b, const ct_ranges *ranges, ct_value_vec inits);
// The same for the axes of a box that are in the bit set `axes`. It numbers them from 0.
ct_nest ct_open_parallel_box(ct_builder *b, const ct_shape *box, unsigned axes);
ct_value_vec ct_close_nest(ct_nest *nest, ct_value_vec next);  // gives the last values

#endif
