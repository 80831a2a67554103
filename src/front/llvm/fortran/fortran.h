// fortran.h: what flang's programs need on their way to the importer.
#ifndef CT_FRONT_LLVM_FORTRAN_FORTRAN_H
#define CT_FRONT_LLVM_FORTRAN_FORTRAN_H

#include "front/llvm/front.h"
#include "front/llvm/reader.h"

void ct_read_fortran_requests(ct_reader *r, LLVMValueRef function);  // spelling.c

// trampolines.c. The first comes before requests are read, and the second after.
void ct_label_trampolines(ct_reader *r);
void ct_bypass_trampolines(ct_reader *r);
LLVMValueRef ct_procedure_behind(LLVMValueRef value);  // or `value`, if it is no trampoline

// runtime_calls.c
bool ct_uses_flang_runtime(LLVMModuleRef program);   // or makes requests in Fortran
void ct_define_flang_walks(const ct_llvm_job *job);  // which completes the models, in the program
void ct_model_flang_calls(const ct_llvm_job *job);   // of the work module

#endif
