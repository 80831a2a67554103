// gpu.h: what the files for MLIR's gpu and nvgpu dialects share.
#ifndef CT_IR_PARSE_DIALECTS_GPU_H
#define CT_IR_PARSE_DIALECTS_GPU_H

#include "ir/gpu.h"
#include "ir/parse/dialects/dialects.h"

// gpu_modules.c
ct_syntax ct_read_gpu_module, ct_read_gpu_function;
// `workgroup(...) private(...)`, as further arguments of `entry`.
void ct_read_attributions(ct_reader *r, ct_text_op *op, ct_text_block *entry);
// Turns the arguments of the op's body from `first` on into allocations at its start.
void ct_allocate_attributions(ct_reader *r, const ct_text_op *op, size_t first);

// gpu.c. Everything runs in order, so a token says nothing, and is always false.
void ct_give_tokens(ct_import *it);  // for the results that are left
void ct_expect_device(const ct_import *it);

#endif
