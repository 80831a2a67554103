// runtime_bitcode.h: all of runtime/, as one LLVM bitcode module inside the compiler.
#ifndef CT_BASE_RUNTIME_BITCODE_H
#define CT_BASE_RUNTIME_BITCODE_H

#include <stddef.h>

extern const unsigned char ct_runtime_bitcode[];
extern const size_t ct_runtime_bitcode_size;

#endif
