// passes.h: the CPU's passes on tensors, in their order. They take what `fuse` leaves, and leave
// alone the functions that are still to be differentiated.
#ifndef CT_CPU_KERNELS_PASSES_H
#define CT_CPU_KERNELS_PASSES_H

#include "analysis/fixed.h"
#include "tensor/passes.h"

// Convolutions with a window of 3 by 3, and their adjoints, as products of transformed tiles.
ct_status ct_use_winograd(ct_module *module);
// Moves the axis of a tensor that is best in vector lanes to the end.
ct_status ct_choose_layouts(ct_module *module);
// Cuts neighbouring kernels into tiles, which share a threaded loop and the cache of one core.
ct_status ct_tile_kernels(ct_module *module);
// The pass `bufferize`, with kernels as loops in vector lanes.
ct_status ct_bufferize_for_cpu(ct_module *module);

// What these share.
typedef struct {
  ct_arena *arena;
  ct_func *func;
  ct_fixed *fixed;
} ct_tuner;

bool ct_tunes_kernels(const ct_module *module);
ct_status ct_tune_functions(ct_module *module, void (*tune)(ct_tuner *t));
// Which factors of a contraction are fixed.
void ct_find_fixed_factors(const ct_tuner *t, const ct_op *kernel, bool fixed[2]);

#endif
