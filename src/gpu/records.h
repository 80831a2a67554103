// records.h: what the passes for GPUs tell a journal. Without one, these do nothing.
#ifndef CT_GPU_RECORDS_H
#define CT_GPU_RECORDS_H

#include "gpu/binary.h"
#include "gpu/pipe_plan.h"

void ct_record_pipeline(const ct_plan *p, const char *schedule);  // before it is expanded
void ct_record_unpipelined(const ct_op *loop, const char *reason);

// A kernel as it first compiled, and as it ships. `trials` has a line for each that was tried.
void ct_record_registers(const ct_gpu *gpu, const ct_func *original, const ct_gpu_binary *first,
                         const ct_func *best, const ct_gpu_binary *shipped, const char *trials);

#endif
