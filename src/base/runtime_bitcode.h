// runtime_bitcode.h: runtime/ as LLVM bitcode inside the compiler. runtime/parallel and
// runtime/fortran are modules apart.
#ifndef CT_BASE_RUNTIME_BITCODE_H
#define CT_BASE_RUNTIME_BITCODE_H

#include <stddef.h>

extern const unsigned char ct_runtime_bitcode[];
extern const size_t ct_runtime_bitcode_size;
extern const unsigned char ct_parallel_bitcode[];
extern const size_t ct_parallel_bitcode_size;
extern const unsigned char ct_fortran_bitcode[];
extern const size_t ct_fortran_bitcode_size;

#endif
