// gpu_launch.c: one launch. A kernel is loaded when it first runs, and gets the mirrors of the
// host's memory that its arguments point to.
#include <inttypes.h>
#include <string.h>

#include "gpu.h"

static const char *part_of(const cotan_kernel *kernel, uint32_t distance) {
  return (const char *)kernel + distance;
}

// A chip that is newer than the binary has the driver compile the text.
static cotan_status load_module(const cotan_gpu *g, const cotan_kernel *kernel, void **out) {
  void *module = NULL;
  int code = COTAN_NO_BINARY;
  if (kernel->binary) code = g->driver.load_module(&module, part_of(kernel, kernel->binary));
  if (code && kernel->text) code = g->driver.load_module(&module, part_of(kernel, kernel->text));
  if (code == COTAN_NO_BINARY) return cotan_wrong_device(g, "its driver finds no code for it");
  COTAN_TRY(cotan_driver_says(g, code, "load a kernel"));
  *out = module;
  return COTAN_OK;
}

static cotan_status find_function(cotan_gpu *g, const cotan_kernel *kernel, void **out) {
  COTAN_TRY(COTAN_MAKE_ROOM(&g->kernels, (size_t)kernel->number + 1));
  cotan_loaded *loaded = &g->kernels.items[kernel->number];
  *out = loaded->function;
  if (*out) return COTAN_OK;
  if (!loaded->module) COTAN_TRY(load_module(g, kernel, &loaded->module));
  int code = g->driver.get_function(out, loaded->module, part_of(kernel, kernel->name));
  if (!code && !g->is_amd && kernel->shared_bytes)
    code = g->driver.set_function(*out, COTAN_CUDA_SHARED, (int)kernel->shared_bytes);
  COTAN_TRY(cotan_driver_says(g, code, "prepare a kernel"));
  loaded->function = *out;
  return COTAN_OK;
}

// An empty tensor has no mirror, and no thread touches it. One that starts in the middle of its
// allocation may have to move.
static cotan_status pass_pointer(cotan_gpu *g, char kind, uint64_t *word, cotan_block *loan) {
  const char *host = (const char *)(uintptr_t)*word;  // NOLINT(performance-no-int-to-ptr)
  cotan_mirror *mirror = cotan_mirror_at(g, host);
  *word = 0;
  if (!mirror) return COTAN_OK;
  COTAN_TRY(cotan_refresh_device(g, mirror));
  mirror->host_is_stale |= kind == 'w' && !mirror->is_read_only;
  *word = cotan_mirrored(mirror, host);
  if (kind != 'R' || *word % COTAN_WIDEST_ACCESS == 0) return COTAN_OK;
  size_t rest = (size_t)(mirror->host + mirror->bytes - host);
  cotan_address crooked = *word;
  COTAN_TRY(cotan_take_block(g, rest, loan));
  *word = loan->address;
  return cotan_copy_on_device(g, loan->address, crooked, rest);
}

static cotan_status pass_arguments(cotan_gpu *g, const char *kinds, uint64_t *words) {
  for (size_t i = 0; kinds[i]; i++) {
    cotan_block *loan = &g->loans.items[i];
    g->arguments.items[i] = &words[i];
    if (kinds[i] == 'v') continue;
    if (kinds[i] != 'f') {
      COTAN_TRY(pass_pointer(g, kinds[i], &words[i], loan));
      continue;
    }
    COTAN_TRY(cotan_take_block(g, sizeof(uint32_t), loan));
    COTAN_TRY(cotan_fill_on_device(g, words[i] = loan->address, 0, sizeof(uint32_t)));
  }
  return COTAN_OK;
}

static cotan_status check_outcome(const cotan_gpu *g, const cotan_kernel *kernel,
                                  cotan_address word) {
  uint32_t number = 0;
  COTAN_TRY(cotan_download(g, &number, word, sizeof number));
  COTAN_TRY(cotan_wait(g));
  if (!number) return COTAN_OK;
  const char *message = part_of(kernel, kernel->failures);
  while (--number && *message) message += strlen(message) + 1;
  return cotan_refuse(COTAN_FAILED, "%s", message);
}

static cotan_status start_kernel(cotan_gpu *g, const cotan_kernel *kernel, uint64_t *words) {
  const char *kinds = part_of(kernel, kernel->arguments), *failure = strchr(kinds, 'f');
  void *function = NULL;
  COTAN_TRY(find_function(g, kernel, &function));
  COTAN_TRY(pass_arguments(g, kinds, words + COTAN_LAUNCH_SIZES));
  int code = g->driver.launch(function, (unsigned)words[0], (unsigned)words[1], (unsigned)words[2],
                              (unsigned)words[3], (unsigned)words[4], (unsigned)words[5],
                              kernel->shared_bytes, g->stream, g->arguments.items, NULL);
  if (code) {
    char what[COTAN_TEXT];
    (void)snprintf(what, sizeof what, "launch the kernel '%s'", part_of(kernel, kernel->name));
    return cotan_driver_says(g, code, what);
  }
  return failure ? check_outcome(g, kernel, words[COTAN_LAUNCH_SIZES + (failure - kinds)])
                 : COTAN_OK;
}

cotan_status cotan_launch(cotan_gpu *g, const cotan_kernel *kernel, uint64_t *words) {
  if (!words[0] || !words[1] || !words[2]) return COTAN_OK;
  for (size_t i = 0; i < COTAN_LAUNCH_SIZES; i++)
    if (words[i] > INT32_MAX)
      return cotan_refuse(COTAN_FAILED,
                          "the kernel '%s' cannot be launched with a size of %" PRId64,
                          part_of(kernel, kernel->name), (int64_t)words[i]);
  size_t count = strlen(part_of(kernel, kernel->arguments));
  COTAN_TRY(COTAN_MAKE_ROOM(&g->arguments, count + 1));
  COTAN_TRY(COTAN_MAKE_ROOM(&g->loans, count + 1));
  cotan_status status = start_kernel(g, kernel, words);
  for (size_t i = 0; i < count; i++)
    if (cotan_return_block(g, &g->loans.items[i]) != COTAN_OK) status = COTAN_FAILED;
  return status;
}
