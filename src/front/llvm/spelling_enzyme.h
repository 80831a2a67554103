// spelling_enzyme.h: a request in Enzyme's spelling, while it is being read.
#ifndef CT_FRONT_LLVM_SPELLING_ENZYME_H
#define CT_FRONT_LLVM_SPELLING_ENZYME_H

#include "front/llvm/reader.h"

typedef struct {
  LLVMValueRef value;
  const char *word;       // if it is a marker
  LLVMTypeRef in_memory;  // if it is a struct, passed by value at the address `value`
} ct_enzyme_operand;

// An active argument, whose adjoints the request returns.
typedef struct {
  size_t first, count;    // among the scalar arguments
  LLVMTypeRef in_memory;  // if the adjoints collect in the shadows of one pointer
} ct_enzyme_output;

typedef struct {
  ct_reader *r;
  ct_ask *ask;
  CT_VEC(ct_enzyme_operand) operands;  // those after the function, without the options
  size_t next;
  CT_VEC(ct_enzyme_output) outputs;
  LLVMValueRef tape, tape_size;  // given with enzyme_tape and enzyme_allocated
  bool wants_value, drops_value, has_constant_result;
} ct_enzyme_call;

// Uses up the operands that stand for the function's arguments.
ct_status ct_read_enzyme_arguments(ct_enzyme_call *e);
// The leaves of `type` from the next operands; false if they are missing or do not fit.
bool ct_take_enzyme_value(ct_enzyme_call *e, LLVMTypeRef type, ct_llvm_values *out);

#endif
