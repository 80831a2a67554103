// declared.h: types as MLIR text declares them. They say more than the IR's, and a value of one may
// be several values of the IR, its parts:
//
//   a scalar or a tensor   itself
//   a vector               its elements, in row-major order
//   a memref               the address of its first element, and then those of its offset, sizes
//                          and strides that the type does not tell
#ifndef CT_IR_DECLARED_H
#define CT_IR_DECLARED_H

#include "ir/tensor.h"

#define CT_UNTOLD INT64_MIN  // an offset, a stride or an index that only the running program knows

typedef struct ct_text_type ct_text_type;
typedef CT_VEC(const ct_text_type *) ct_text_type_vec;

// Each is a bit, so that sets of them can be asked for.
typedef enum {
  CT_TEXT_SCALAR = 1,
  CT_TEXT_TENSOR = 2,
  CT_TEXT_MEMREF = 4,
  CT_TEXT_VECTOR = 8,
  CT_TEXT_ARRAY = 16,
  CT_TEXT_STRUCT = 32,
} ct_text_type_kind;
enum {
  CT_TEXT_PLAIN = CT_TEXT_SCALAR | CT_TEXT_TENSOR,
  CT_TEXT_STORED = CT_TEXT_TENSOR | CT_TEXT_MEMREF,
  CT_TEXT_VALUE = CT_TEXT_PLAIN | CT_TEXT_MEMREF | CT_TEXT_VECTOR,
};

struct ct_text_type {
  ct_text_type_kind kind;
  const ct_type *plain;  // of a scalar or a tensor
  const char *name;      // of a scalar, such as `index` or `ui8`
  uint64_t size, align;  // in memory
  bool is_function;      // as a value, it is a scalar: a position in a list of functions

  const ct_text_type *element;
  unsigned rank;
  int64_t *dims;
  size_t count;  // of the elements, if no size is dynamic; 1 for a scalar

  int64_t offset, *strides;  // of a memref, in elements
  bool has_layout;           // if not, it is dense and in row-major order
  bool is_shared;            // in a GPU's workgroup memory

  ct_text_type_vec parts;  // the element of an array, the fields or the parameters
  ct_text_type_vec results;
  CT_VEC(uint64_t) offsets;  // of the fields
};

// A function as its text declares it.
typedef struct ct_declaration {
  const ct_text_type *type;
  const char **names;  // of the parameters, without the sigil; null if it has no body
  bool has_c_interface;
} ct_declaration;

const ct_text_type *ct_text_type_of(ct_module *module, const ct_type *plain);
// A tensor, a vector or a dense memref.
ct_text_type *ct_shaped_type(ct_module *module, ct_text_type_kind kind, const ct_text_type *element,
                             unsigned rank, const int64_t *dims);
// What a scalar is, or what a shaped type holds in the end.
const ct_type *ct_scalar_in(const ct_text_type *type);

size_t ct_part_count(const ct_text_type *type);
void ct_add_part_types(ct_arena *arena, ct_type_vec *types, const ct_text_type *type);
// `index` counts as i64, and a layout as its offset and strides.
bool ct_same_type(const ct_text_type *a, const ct_text_type *b);
bool ct_same_dims(const ct_text_type *a, const ct_text_type *b);
const char *ct_spelled(ct_arena *arena, const ct_text_type *type);  // that of a value

#endif
