// gpu_driver.c: opening the CUDA driver or HIP, choosing the device, and calls with their checks.
// An instance uses the context or the device that is current when it is made, or else device 0.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

static const char *vendor_word(const cotan_gpu *g) { return g->is_amd ? "HIP" : "CUDA"; }

static const char *error_word(const cotan_gpu *g, int code) {
  const char *name = g->is_amd ? g->driver.error_name(code) : NULL;
  if (!g->is_amd && g->driver.name_error(code, &name)) name = NULL;
  return name ? name : "an unknown error";
}

cotan_status cotan_driver_says(const cotan_gpu *g, int code, const char *what) {
  if (!code) return COTAN_OK;
  return cotan_refuse(code == COTAN_OUT_OF_MEMORY ? COTAN_NO_MEMORY : COTAN_FAILED,
                      "%s cannot %s: %s (%d)", vendor_word(g), what, error_word(g, code), code);
}

cotan_status cotan_wrong_device(const cotan_gpu *g, const char *detail) {
  return cotan_refuse(COTAN_WRONG_MACHINE,
                      "the library '%s' was built for %s, which the device '%s' cannot run (%s); "
                      "build it again with another --target",
                      g->library->name, g->library->target, g->name, detail);
}

static cotan_status lacks(const cotan_gpu *g, const char *what, const char *cause) {
  return cotan_refuse(COTAN_WRONG_MACHINE,
                      "the library '%s' was built for %s, and this machine has no %s %s (%s); "
                      "build it again with --target cpu to run it here",
                      g->library->name, g->library->target, vendor_word(g), what, cause);
}

// It is never closed, since a driver's threads outlive its last user.
static void *open_shared_library(const cotan_gpu *g) {
  static const char *const hip[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                    "libamdhip64.so"};
  void *handle = g->is_amd ? NULL : dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  for (size_t i = 0; g->is_amd && !handle && i < sizeof hip / sizeof *hip; i++)
    handle = dlopen(hip[i], RTLD_NOW | RTLD_LOCAL);
  return handle;
}

static cotan_status find_calls(cotan_gpu *g) {
#define COMMON(name, cuda, hip, ...) {offsetof(cotan_driver, name), {#cuda, #hip}},
#define CUDA(name, theirs, ...) {offsetof(cotan_driver, name), {#theirs, NULL}},
#define HIP(name, theirs, ...) {offsetof(cotan_driver, name), {NULL, #theirs}},
  static const struct {
    size_t field;
    const char *names[2];
  } calls[] = {COTAN_COMMON_CALLS(COMMON) COTAN_CUDA_CALLS(CUDA) COTAN_HIP_CALLS(HIP)};
#undef COMMON
#undef CUDA
#undef HIP
  void *handle = open_shared_library(g);
  if (!handle) return lacks(g, "driver", dlerror());
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    const char *name = calls[i].names[g->is_amd];
    void *call = name ? dlsym(handle, name) : NULL;
    if (name && !call) return lacks(g, "driver that is new enough", dlerror());
    memcpy((char *)&g->driver + calls[i].field, (const void *)&call, sizeof call);
  }
  return COTAN_OK;
}

static cotan_status choose_cuda_device(cotan_gpu *g) {
  const cotan_driver *d = &g->driver;
  g->host_type = COTAN_CUDA_HOST_TYPE;
  COTAN_TRY(cotan_driver_says(g, d->current_context(&g->context), "give the current context"));
  return cotan_driver_says(
      g, g->context ? d->context_device(&g->device) : d->get_device(&g->device, 0),
      "give the device");
}

static cotan_status choose_hip_device(cotan_gpu *g) {
  int version = 0;
  COTAN_TRY(cotan_driver_says(g, g->driver.version(&version), "give its version"));
  g->host_type = version >= COTAN_HIP_RENUMBERED;
  return cotan_driver_says(g, g->driver.current_device(&g->device), "give the device");
}

// PTX runs on all later chips, and AMD's code on one alone. HIP tells only a chip's family, so the
// rest shows when a kernel is loaded.
static cotan_status check_device(cotan_gpu *g) {
  const cotan_driver *d = &g->driver;
  int major = 0, minor = 0;
  COTAN_TRY(
      cotan_driver_says(g, d->device_name(g->name, COTAN_TEXT, g->device), "name the device"));
  int code = d->device_fact(&major, g->is_amd ? COTAN_HIP_MAJOR : COTAN_CUDA_MAJOR, g->device);
  if (!code)
    code = d->device_fact(&minor, g->is_amd ? COTAN_HIP_MINOR : COTAN_CUDA_MINOR, g->device);
  COTAN_TRY(cotan_driver_says(g, code, "describe the device"));
  char chip[32], detail[COTAN_TEXT];
  const char *wanted = strchr(g->library->target, ':') + 1;
  size_t length =
      (size_t)snprintf(chip, sizeof chip, g->is_amd ? "gfx%d%d" : "sm_%d%d", major, minor);
  if (g->is_amd ? !strncmp(wanted, chip, length) && strlen(wanted) == length + 1
                : (10 * major) + minor >= strtol(wanted + strlen("sm_"), NULL, 10))
    return COTAN_OK;
  (void)snprintf(detail, sizeof detail, g->is_amd ? "it is a %sx" : "it is an %s", chip);
  return cotan_wrong_device(g, detail);
}

cotan_status cotan_open_driver(cotan_gpu *g) {
  g->is_amd = !strncmp(g->library->target, "hip:", strlen("hip:"));
  COTAN_TRY(find_calls(g));
  int count = 0, code = g->driver.init(0);
  if (!code) code = g->driver.count_devices(&count);
  if (code || !count) return lacks(g, "device", code ? error_word(g, code) : "it lists none");
  COTAN_TRY(g->is_amd ? choose_hip_device(g) : choose_cuda_device(g));
  COTAN_TRY(check_device(g));
  if (g->is_amd || g->context) return COTAN_OK;
  COTAN_TRY(
      cotan_driver_says(g, g->driver.retain_context(&g->context, g->device), "make a context"));
  g->holds_context = true;
  return COTAN_OK;
}

void cotan_close_driver(cotan_gpu *g) {
  if (g->holds_context)
    (void)cotan_driver_says(g, g->driver.release_context(g->device), "release the context");
}

cotan_status cotan_enter_device(cotan_gpu *g) {
  const cotan_driver *d = &g->driver;
  int code = g->is_amd ? d->current_device(&g->outer_device) : d->push_context(g->context);
  if (!code && g->is_amd) code = d->set_device(g->device);
  return cotan_driver_says(g, code, "make the instance's device current");
}

cotan_status cotan_leave_device(cotan_gpu *g, cotan_status so_far) {
  void *ours = NULL;
  int code = g->is_amd ? g->driver.set_device(g->outer_device) : g->driver.pop_context(&ours);
  return so_far == COTAN_OK ? cotan_driver_says(g, code, "go back to the caller's device") : so_far;
}

// Memory that the driver does not know is the host's.
cotan_status cotan_locate(const cotan_gpu *g, const void *address, cotan_memory_kind *kind) {
  int type = 0, device = 0;
  int code = g->driver.pointer_fact(&type, COTAN_MEMORY_TYPE, (uintptr_t)address);
  *kind = COTAN_PAGEABLE;
  if (code == COTAN_INVALID_VALUE && g->is_amd) (void)g->driver.last_error();
  if (code == COTAN_INVALID_VALUE || (!code && type < g->host_type)) return COTAN_OK;
  *kind = type == g->host_type ? COTAN_PINNED : COTAN_ON_DEVICE;
  if (!code && *kind == COTAN_ON_DEVICE)
    code = g->driver.pointer_fact(&device, COTAN_ORDINAL, (uintptr_t)address);
  COTAN_TRY(cotan_driver_says(g, code, "tell where a tensor is"));
  if (*kind != COTAN_ON_DEVICE || device == g->device) return COTAN_OK;
  return cotan_refuse(COTAN_BAD_ARGUMENT,
                      "expected a tensor on the host or on device %d, got one on device %d",
                      g->device, device);
}

cotan_status cotan_wait(const cotan_gpu *g) {
  return cotan_driver_says(g, g->driver.synchronize(g->stream), "finish the work on the stream");
}

cotan_status cotan_upload(const cotan_gpu *g, cotan_address to, const void *from, size_t bytes) {
  return cotan_driver_says(g, g->driver.upload(to, from, bytes, g->stream), "copy to the device");
}

cotan_status cotan_download(const cotan_gpu *g, void *to, cotan_address from, size_t bytes) {
  return cotan_driver_says(g, g->driver.download(to, from, bytes, g->stream), "copy to the host");
}

cotan_status cotan_copy_on_device(const cotan_gpu *g, cotan_address to, cotan_address from,
                                  size_t bytes) {
  return cotan_driver_says(g, g->driver.copy(to, from, bytes, g->stream), "copy on the device");
}

cotan_status cotan_fill_on_device(const cotan_gpu *g, cotan_address to, unsigned char byte,
                                  size_t bytes) {
  return cotan_driver_says(g, g->driver.fill(to, byte, bytes, g->stream), "fill device memory");
}
