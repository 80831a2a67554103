// gpu_options.h: the options for GPUs that `cotan build` and `cotan opt` share.
#ifndef CT_DRIVER_GPU_OPTIONS_H
#define CT_DRIVER_GPU_OPTIONS_H

#include "driver/usage.h"
#include "ir/ir.h"

#define CT_SCHEDULES "load-first|store-first|tensor-core"
#define CT_EPILOGUES "peeled|predicated"

// The values of --pipeline-depth and the rest, which may be null. Gives CT_GO_ON or CT_BAD_USAGE.
int ct_take_pipeline_options(const ct_usage *usage, ct_gpu_options *gpu, const char *depth,
                             const char *schedule, const char *epilogue);

#endif
