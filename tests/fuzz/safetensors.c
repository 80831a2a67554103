// safetensors.c: a fuzzer of the reader of weights. What it finds must lie inside the file.
#include <stdlib.h>

#include "../../runtime/library/wrapper.h"

static const char *const tied[] = {"v", NULL};
static const cotan_size shape[] = {{-1, 0, 2}, {-1, 0, 1}};
static const cotan_port weights[] = {{"w", tied, COTAN_PARAMETER, {kDLFloat, 32, 1}, 2, shape, -1},
                                     {"n", tied + 1, COTAN_STATE, {kDLInt, 8, 1}, 0, NULL, -1}};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  const cotan_library library = {.weight_count = 2, .weights = weights};
  const void *found[2] = {0};
  if (cotan_read_safetensors(&library, "file", (const char *)bytes, length, found) != COTAN_OK)
    return 0;
  for (size_t i = 0; i < library.weight_count; i++) {
    size_t start = (size_t)((const uint8_t *)found[i] - bytes);
    if (start > length || cotan_weight_bytes(&weights[i]) > length - start) abort();
  }
  return 0;
}
