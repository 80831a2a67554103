// host.h: the host's side of a program for a GPU, as errands of runtime/library/offload.h.
#ifndef CT_GPU_HOST_H
#define CT_GPU_HOST_H

#include "../../runtime/library/offload.h"
#include "gpu/binary.h"
#include "gpu/draft.h"

// The kernels that are launched, each once.
ct_symbol_vec ct_launched_kernels(ct_arena *arena, const ct_module *module);

// Leaves no op of a GPU in the host's functions, which then hold the binaries of those kernels.
void ct_lower_host(ct_module *module, ct_symbol_vec kernels, const ct_gpu_binary *binaries);

// coherence.c: tells the wrapper of allocations, and of what the host's code is about to touch.
void ct_keep_coherent(ct_module *module);
// `other` and `n` may be null.
void ct_ask_errand(ct_builder *b, cotan_errand errand, ct_value *at, ct_value *other, ct_value *n);

#endif
