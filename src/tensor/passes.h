// passes.h: from tensors to memory. Both passes take structured IR.
#ifndef CT_TENSOR_PASSES_H
#define CT_TENSOR_PASSES_H

#include "tensor/loops.h"

// Computes the elements of a map where they are extracted, so that it needs no memory.
ct_status ct_fuse(ct_func *func);

// Gives each tensor memory on the tape, and turns kernels into calls. A tensor among the parameters
// or results of a function becomes a pointer, followed by its dynamic sizes. Whoever calls a public
// function releases the tape. `target` may be null, and serves only code that no request reaches.
ct_status ct_bufferize(ct_module *module, const ct_kernel_target *target);
// The functions that a request does reach, as keys.
ct_map ct_find_differentiated(ct_module *module);

#endif
