// gpu_options.c: the function of gpu_options.h.
#include "driver/gpu_options.h"

#include "gpu/pipeline.h"

int ct_take_pipeline_options(const ct_usage *usage, ct_gpu_options *gpu,
                             const ct_pipeline_words *words) {
  const char *const given[][2] = {
      {"depth", words->depth}, {"schedule", words->schedule}, {"epilogue", words->epilogue}};
  for (size_t i = 0; i < CT_COUNT(given); i++) {
    const char *name = given[i][0], *value = given[i][1];
    const char *wanted = value ? ct_set_pipeline_option(gpu, name, value) : NULL;
    if (wanted) return ct_misused(usage, "--pipeline-%s takes %s, not '%s'", name, wanted, value);
  }
  return CT_GO_ON;
}
