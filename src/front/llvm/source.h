// source.h: places and names, as the user wrote them.
#ifndef CT_FRONT_LLVM_SOURCE_H
#define CT_FRONT_LLVM_SOURCE_H

#include <llvm-c/Types.h>

#include "base/diag.h"

// Of an instruction, a function or a global; null if the program does not say.
const ct_loc *ct_llvm_location(ct_arena *arena, LLVMValueRef value);
// These two are copies, which outlive the value.
const char *ct_llvm_name(ct_arena *arena, LLVMValueRef value);
const char *ct_llvm_display_name(ct_arena *arena, LLVMValueRef value);

#endif
