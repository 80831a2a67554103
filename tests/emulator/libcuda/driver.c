// driver.c: CUDA's driver API for devices, contexts and streams. docs/emulator.md describes it.
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

driver_state driver;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The one context is named by the address of `driver`.
enum { DEEPEST = 64 };
static _Thread_local struct {
  void *contexts[DEEPEST + 1];
  unsigned top;
} stack;

// COTAN_EMULATOR_FAIL is the name of a function that always fails, or the number of one call.
static bool must_fail(const char *function) {
  static unsigned long calls;
  const char *wanted = getenv("COTAN_EMULATOR_FAIL");
  if (!wanted || (strcmp(wanted, function) != 0 && strtoul(wanted, NULL, 10) != ++calls))
    return false;
  (void)fprintf(stderr, "emulator: %s fails on request\n", function);
  return true;
}

result enter(const char *function, needs what) {
  pthread_mutex_lock(&lock);
  if (must_fail(function)) return CUDA_ERROR_UNKNOWN;
  if (what >= NEEDS_INIT && !driver.architecture) return CUDA_ERROR_NOT_INITIALIZED;
  if (what < NEEDS_CONTEXT) return CUDA_SUCCESS;
  if (!stack.contexts[stack.top] || !driver.context_users)
    return misuse(CUDA_ERROR_INVALID_CONTEXT, "%s needs a current context", function);
  return driver.has_faulted ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

void leave(const result *entered __attribute__((unused))) { pthread_mutex_unlock(&lock); }

result misuse(result error, const char *format, ...) {
  char text[400];
  va_list args;
  va_start(args, format);
  (void)vsnprintf(text, sizeof text, format, args);
  va_end(args);
  (void)fprintf(stderr, "emulator: %s\n", text);
  return error;
}

static const char kinds[KERNEL + 1];

void set_handle(const void *handle, handle_kind kind, bool is_valid) {
  ct_map_put(driver.arena, &driver.handles, (uintptr_t)handle, (void *)&kinds[is_valid ? kind : 0]);
  driver.live_handles += is_valid ? 1 : -1;
}

bool is_handle(const void *handle, handle_kind kind) {
  return handle && ct_map_get(&driver.handles, (uintptr_t)handle) == &kinds[kind];
}

// The first three numbers name the default streams.
bool is_stream(const void *stream) { return (uintptr_t)stream <= 2 || is_handle(stream, STREAM); }

size_t most_shared_bytes(void) {
  unsigned a = driver.architecture;
  return (size_t)1024 * (a == 80 ? 163 : a == 90 || a == 100 ? 227 : a < 80 ? 64 : 99);
}

__attribute__((destructor)) static void report_leaks(void) {
  if (driver.gpu.traces)
    (void)fprintf(stderr, "emulator: exit allocations=%zu handles=%zu contexts=%u\n",
                  driver.gpu.live_allocations, driver.live_handles, driver.context_users);
}

API cuInit(unsigned flags) {
  ENTER(NEEDS_NOTHING);
  if (flags) return CUDA_ERROR_INVALID_VALUE;
  if (driver.architecture) return CUDA_SUCCESS;
  const char *name = getenv("COTAN_EMULATOR_DEVICE");
  if (!name) name = "sm_90";
  if (!strcmp(name, "none")) return CUDA_ERROR_NO_DEVICE;
  if (!strncmp(name, "sm_", 3)) driver.architecture = (unsigned)strtoul(name + 3, NULL, 10);
  if (!driver.architecture)
    return misuse(CUDA_ERROR_NO_DEVICE, "COTAN_EMULATOR_DEVICE must be none, or a name like sm_80");
  driver.arena = ct_arena_create();
  driver.gpu.traces = getenv("COTAN_EMULATOR_TRACE");
  return CUDA_SUCCESS;
}

API cuGetErrorName(result error, const char **name) {
#define AS_CASE(text, number) \
  case number: *name = "CUDA_" #text; return CUDA_SUCCESS;
  switch (error) { RESULTS(AS_CASE) }
  *name = NULL;
  return CUDA_ERROR_INVALID_VALUE;
}

API cuGetErrorString(result error, const char **text) { return cuGetErrorName(error, text); }

API cuDriverGetVersion(int *version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

API cuDeviceGetCount(int *count) {
  ENTER(NEEDS_INIT);
  *count = 1;
  return CUDA_SUCCESS;
}

API cuDeviceGet(int *handle, int ordinal) {
  ENTER(NEEDS_INIT);
  *handle = 0;
  return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

API cuDeviceGetName(char *name, int size, int handle) {
  ENTER(NEEDS_INIT);
  if (handle) return CUDA_ERROR_INVALID_DEVICE;
  (void)snprintf(name, (size_t)size, "Emulated sm_%u", driver.architecture);
  return CUDA_SUCCESS;
}

API cuDeviceGetAttribute(int *value, int attribute, int handle) {
  enum {
    THREADS = 1,
    SHARED_BYTES = 8,
    WARP = 10,
    UNITS = 16,
    MAJOR = 75,
    MINOR = 76,
    OPT_IN = 97
  };
  ENTER(NEEDS_INIT);
  if (handle) return CUDA_ERROR_INVALID_DEVICE;
  switch (attribute) {
    case THREADS: *value = MAX_THREADS; break;
    case SHARED_BYTES: *value = 48 * 1024; break;
    case WARP: *value = LANES; break;
    case UNITS: *value = 2; break;
    case MAJOR: *value = (int)driver.architecture / 10; break;
    case MINOR: *value = (int)driver.architecture % 10; break;
    case OPT_IN: *value = (int)most_shared_bytes(); break;
    default: return misuse(CUDA_ERROR_INVALID_VALUE, "unknown device attribute %d", attribute);
  }
  return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRetain(void **context, int handle) {
  ENTER(NEEDS_INIT);
  if (handle) return CUDA_ERROR_INVALID_DEVICE;
  driver.context_users++;
  *context = &driver;
  return CUDA_SUCCESS;
}

// With its last user the context loses its memory, and forgets a fault.
API cuDevicePrimaryCtxRelease_v2(int handle) {
  ENTER(NEEDS_INIT);
  if (handle) return CUDA_ERROR_INVALID_DEVICE;
  if (!driver.context_users) return misuse(CUDA_ERROR_INVALID_CONTEXT, "no context is retained");
  if (--driver.context_users) return CUDA_SUCCESS;
  size_t leaked = driver.gpu.live_allocations;
  for (size_t i = FIRST_ALLOCATION; i < driver.gpu.window_count; i++)
    if (driver.gpu.allocations[i]) release(&driver.gpu, allocation_start(i));
  driver.gpu.live_allocations = leaked;
  driver.has_faulted = false;
  return CUDA_SUCCESS;
}

API cuCtxGetCurrent(void **context) {
  ENTER(NEEDS_INIT);
  *context = stack.contexts[stack.top];
  return CUDA_SUCCESS;
}

API cuCtxSetCurrent(void *context) {
  ENTER(NEEDS_INIT);
  if (context && context != &driver) return CUDA_ERROR_INVALID_CONTEXT;
  if (!context && stack.top) stack.top--;
  else if (context) stack.contexts[stack.top += !stack.top] = context;
  return CUDA_SUCCESS;
}

API cuCtxPushCurrent_v2(void *context) {
  ENTER(NEEDS_INIT);
  if (context != &driver) return CUDA_ERROR_INVALID_CONTEXT;
  if (stack.top == DEEPEST) return misuse(CUDA_ERROR_INVALID_VALUE, "contexts are never popped");
  stack.contexts[++stack.top] = context;
  return CUDA_SUCCESS;
}

API cuCtxPopCurrent_v2(void **context) {
  ENTER(NEEDS_INIT);
  if (!stack.top) return misuse(CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
  if (context) *context = stack.contexts[stack.top];
  stack.top--;
  return CUDA_SUCCESS;
}

API cuCtxGetDevice(int *handle) {
  ENTER(NEEDS_INIT);
  *handle = 0;
  return stack.top ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

API cuCtxSynchronize(void) {
  ENTER(NEEDS_CONTEXT);
  return CUDA_SUCCESS;
}

API cuStreamCreate(void **stream, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  if (flags > 1) return CUDA_ERROR_INVALID_VALUE;
  set_handle(*stream = CT_NEW(driver.arena, char), STREAM, true);
  return CUDA_SUCCESS;
}

API cuStreamDestroy_v2(void *stream) {
  ENTER(NEEDS_INIT);
  if (!is_handle(stream, STREAM)) return CUDA_ERROR_INVALID_HANDLE;
  set_handle(stream, STREAM, false);
  return CUDA_SUCCESS;
}

API cuStreamSynchronize(void *stream) {
  ENTER(NEEDS_CONTEXT);
  return is_stream(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}
