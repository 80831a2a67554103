// descriptors.h: what flang's code shows of its descriptors before it runs.
// A descriptor is ISO_Fortran_binding.h's, and for a derived type an addendum follows. flang builds
// a fresh one in a local for nearly every use, so its fields can often be read from the stores.
#ifndef CT_FRONT_LLVM_FORTRAN_DESCRIPTORS_H
#define CT_FRONT_LLVM_FORTRAN_DESCRIPTORS_H

#include "front/llvm/work.h"

enum {
  CT_DESCRIPTOR_LENGTH = 8,  // the offsets of fields
  CT_DESCRIPTOR_TYPE = 21,
  CT_DESCRIPTOR_ATTRIBUTE = 22,
  CT_DESCRIPTOR_DIMENSIONS = 24,
  CT_DIMENSION_BYTES = 24,
  CT_MAX_DESCRIPTOR_BYTES = 400,
};

// Type codes. That of kind 8 follows that of kind 4.
enum { CT_CODE_INTEGER = 9, CT_CODE_FLOAT = 27, CT_CODE_DOUBLE = 28, CT_CODE_COMPLEX = 34 };

typedef struct {
  bool is_known, has_addendum;
  unsigned rank;
  unsigned code;  // 0 if only the running program knows it
} ct_descriptor_form;

bool ct_is_descriptor_type(LLVMTypeRef type);
ct_descriptor_form ct_form_of_descriptor(LLVMModuleRef module, LLVMValueRef pointer);

// SIZE has the default kind, and Fortran requires that the extent fit. This tells LLVM so, if
// `cast` narrows one, so that a loop up to it is seen to cover its array.
void ct_trust_narrowed_extent(LLVMBuilderRef b, LLVMValueRef cast);

// The descriptor, as a value, of a contiguous array of numbers.
LLVMValueRef ct_describe_array(LLVMBuilderRef b, LLVMValueRef base, const ct_type *element,
                               unsigned rank, const LLVMValueRef *extents);

// The one write that sets some bytes of a local: a value, or else a copy from `source` + `offset`.
// Both are null if there are several writes, or none.
typedef struct {
  LLVMValueRef value, source;
  int64_t offset;
} ct_sole_write;
ct_sole_write ct_sole_write_to(LLVMValueRef local, int64_t offset);
// The integer that it stores, or -1.
int64_t ct_stored_integer(LLVMValueRef local, int64_t offset);

// What was inserted where `value` extracts, or else `value`.
LLVMValueRef ct_inserted_value(LLVMValueRef value);
// Without its constant offsets, which are added to `*offset`.
LLVMValueRef ct_fixed_base(LLVMModuleRef module, LLVMValueRef pointer, int64_t *offset);

// The type information of a derived type, with the table of its components.
bool ct_is_type_information(LLVMValueRef global);
LLVMValueRef ct_components_of(LLVMValueRef information);  // a global array, or null
// Whether that component is a pointer, or intrinsic data in place.
bool ct_is_plain_component(LLVMValueRef table, unsigned i);

#endif
