// registers.h: compiles a kernel for a GPU, with fewer spills or more occupancy where it can.
#ifndef CT_DRIVER_REGISTERS_H
#define CT_DRIVER_REGISTERS_H

#include "gpu/binary.h"

// As ct_compile_gpu_kernel. Afterwards the kernel is the one that `out` was compiled from.
ct_status ct_compile_best_kernel(ct_arena *arena, ct_func *kernel, const ct_gpu_tools *tools,
                                 ct_gpu_binary *out);

#endif
