// cycles.h: keeping LLVM from changing the signatures of recursive functions.
#ifndef CT_DRIVER_CYCLES_H
#define CT_DRIVER_CYCLES_H

#include <llvm-c/Types.h>

// Gives a new global that takes the address of each function that may call itself, or null if
// there is none. The caller deletes it after optimizing.
LLVMValueRef ct_pin_cycles(LLVMModuleRef program);

#endif
