// pipeline.h: software pipelining, which overlaps the loads of later iterations with this one's
// work.
#ifndef CT_GPU_PIPELINE_H
#define CT_GPU_PIPELINE_H

#include "ir/ir.h"

// Pipelines each innermost loop whose ops have stages, and each loop of a kernel that fills shared
// memory, as the module's `options.gpu` ask. Takes structured IR. A loop that it cannot pipeline
// stays as it was, and gets a remark.
ct_status ct_pipeline_loops(ct_func *func);

// Takes the value of --pipeline-`name`, for "depth", "schedule" or "epilogue". Gives null, or else
// what the value must be.
const char *ct_set_pipeline_option(ct_gpu_options *options, const char *name, const char *value);

#endif
