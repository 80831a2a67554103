// passes.h: from tensors to memory. Both passes take structured IR.
#ifndef CT_TENSOR_PASSES_H
#define CT_TENSOR_PASSES_H

#include "tensor/loops.h"

// Computes the elements of a map where they are extracted, so that it needs no memory.
ct_status ct_fuse(ct_func *func);

// Gives each tensor memory on the tape, and turns kernels into calls. A tensor among the parameters
// or results of a function becomes a pointer, followed by its dynamic sizes. Whoever calls a public
// function releases the tape. `contract` may be null, and serves only code that no request reaches.
ct_status ct_bufferize(ct_module *module, ct_contractor *contract);
// The same, with `offloader` for the code that no request reaches.
ct_status ct_bufferize_offloaded(ct_module *module, const ct_offloader *offloader);

#endif
