// gpu_options.h: the options for GPUs that `cotan build` and `cotan opt` share.
#ifndef CT_DRIVER_GPU_OPTIONS_H
#define CT_DRIVER_GPU_OPTIONS_H

#include "driver/usage.h"
#include "ir/ir.h"

typedef struct {
  const char *depth, *schedule, *epilogue;  // as they were given, or null
} ct_pipeline_words;

// The rows that fill those, at the offset `at` of a command's settings. `note` starts their help.
// clang-format off
#define CT_PIPELINE_OPTIONS(verbs, at, note)                                                        \
  {"pipeline-depth", "N", verbs, CT_TEXT, (at) + offsetof(ct_pipeline_words, depth),                \
   note "the stages of a GPU's software pipelines; 1 means none"},                                  \
  {"pipeline-schedule", "load-first|store-first|tensor-core", verbs, CT_TEXT,                       \
   (at) + offsetof(ct_pipeline_words, schedule), note "the order of their loads, stores and products"}, \
  {"pipeline-epilogue", "peeled|predicated", verbs, CT_TEXT,                                        \
   (at) + offsetof(ct_pipeline_words, epilogue), note "how their last iterations run"}
// clang-format on

// Gives CT_GO_ON or CT_BAD_USAGE.
int ct_take_pipeline_options(const ct_usage *usage, ct_gpu_options *gpu,
                             const ct_pipeline_words *words);

#endif
