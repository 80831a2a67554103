// map.h: the passes that turn a program into kernels for a GPU, in the order in which they run.
// Each does nothing where the target is no GPU.
#ifndef CT_GPU_MAP_H
#define CT_GPU_MAP_H

#include "ir/ir.h"

// narrow.c: a tensor that only holds widened 16-bit floats is stored in 16 bits.
ct_status ct_narrow_tensors(ct_module *module);
// pack.c: copies the factors of contractions that tiles could not fetch 16 bytes at a time.
ct_status ct_pack_factors(ct_module *module);
// map.c: as ct_bufferize, with each kernel as launches.
ct_status ct_map_kernels(ct_module *module);
// map_loops.c: loops on memory whose iterations are independent become launches.
ct_status ct_map_loops(ct_module *module);
// isolate.c: leaves each kernel without calls and without globals, or says what cannot run.
ct_status ct_isolate_kernels(ct_module *module);
// math.c: expands the math functions in a kernel.
ct_status ct_expand_gpu_math(ct_func *func);

#endif
