// driver.h: the state of the stand-in driver, and what each of its functions does on entry.
#ifndef EMULATOR_DRIVER_H
#define EMULATOR_DRIVER_H

#include "machine.h"

// clang-format off
#define RESULTS(X)                 \
  X(SUCCESS, 0)                    \
  X(ERROR_INVALID_VALUE, 1)        \
  X(ERROR_OUT_OF_MEMORY, 2)        \
  X(ERROR_NOT_INITIALIZED, 3)      \
  X(ERROR_NO_DEVICE, 100)          \
  X(ERROR_INVALID_DEVICE, 101)     \
  X(ERROR_INVALID_IMAGE, 200)      \
  X(ERROR_INVALID_CONTEXT, 201)    \
  X(ERROR_NO_BINARY_FOR_GPU, 209)  \
  X(ERROR_INVALID_PTX, 218)        \
  X(ERROR_INVALID_HANDLE, 400)     \
  X(ERROR_NOT_FOUND, 500)          \
  X(ERROR_LAUNCH_FAILED, 719)      \
  X(ERROR_UNKNOWN, 999)
// clang-format on
#define AS_ENUM(name, number) CUDA_##name = (number),
typedef enum { RESULTS(AS_ENUM) } result;

typedef enum { STREAM = 1, MODULE, KERNEL } handle_kind;

typedef struct {
  device gpu;
  unsigned architecture;  // zero before cuInit
  unsigned context_users;
  bool has_faulted;  // then every call in the context fails, as on hardware
  ct_arena *arena;
  ct_map handles;  // gives the kind of each that is valid
  size_t live_handles;
} driver_state;
extern driver_state driver;

// Calls run one at a time, and each is complete when it returns.
typedef enum { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } needs;
result enter(const char *function, needs what);
void leave(const result *entered);
#define API __attribute__((visibility("default"))) result
#define ENTER(what)                                                       \
  __attribute__((cleanup(leave))) result entered = enter(__func__, what); \
  if (entered) return entered

void set_handle(const void *handle, handle_kind kind, bool is_valid);
bool is_handle(const void *handle, handle_kind kind);
bool is_stream(const void *stream);
size_t most_shared_bytes(void);
// Says on standard error what is wrong with a call.
result misuse(result error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
