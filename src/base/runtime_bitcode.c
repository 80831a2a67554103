// runtime_bitcode.c: embeds the modules that cmake/runtime.cmake builds.
// ccache does not follow #embed, but it preprocesses a file that has the word __TIME__.
#include "base/runtime_bitcode.h"

_Alignas(8) const unsigned char ct_runtime_bitcode[] = {
#embed "runtime.bc"
};
const size_t ct_runtime_bitcode_size = sizeof ct_runtime_bitcode;

_Alignas(8) const unsigned char ct_parallel_bitcode[] = {
#embed "parallel.bc"
};
const size_t ct_parallel_bitcode_size = sizeof ct_parallel_bitcode;

_Alignas(8) const unsigned char ct_fortran_bitcode[] = {
#embed "fortran.bc"
};
const size_t ct_fortran_bitcode_size = sizeof ct_fortran_bitcode;
