// fields.h: the fields of structs through which functions are called.
#ifndef CT_FRONT_LLVM_FIELDS_H
#define CT_FRONT_LLVM_FIELDS_H

#include <llvm-c/Target.h>

#include "base/arena.h"

void ct_label_field_calls(ct_arena *arena, LLVMModuleRef program);  // before any pass has run

// A set of fields has a bit for each offset in words, modulo 64. All are set if it is not known.
uint64_t ct_fields_filled_by(LLVMTargetDataRef layout, LLVMValueRef user, LLVMValueRef function);
uint64_t ct_fields_called_by(LLVMValueRef call);

#endif
