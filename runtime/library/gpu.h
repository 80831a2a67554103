// gpu.h: what the GPU's files of the wrapper share. A library for a CPU has none of them.
#ifndef COTAN_LIBRARY_GPU_H
#define COTAN_LIBRARY_GPU_H

#include "drivers.h"
#include "offload.h"
#include "wrapper.h"

#define COTAN_LIST(T)   \
  struct {              \
    T *items;           \
    size_t count, room; \
  }
// Makes room for so many items. New ones are zero.
#define COTAN_MAKE_ROOM(list, needed) \
  cotan_grow((void **)&(list)->items, &(list)->room, needed, sizeof *(list)->items)

typedef struct {
  cotan_address address;
  size_t bytes;
  uint64_t last_call;  // that used it
} cotan_block;

// An allocation of the host, and its copy on the device. A fresh one is stale on neither side.
typedef struct {
  char *host;
  size_t bytes;
  cotan_block block;  // with no address until a kernel needs it, and no bytes if it is the caller's
  bool host_is_stale, device_is_stale;
  bool is_read_only;
  bool is_pinned;  // a copy to the device reads it only when the stream gets there
  bool outlasts_call;
  bool is_global;  // the host must have it when a call ends
} cotan_mirror;

// An entry of the table of addresses.
typedef struct {
  void *given, *passed;   // by the wrapper, and to the body
  cotan_buffer stand_in;  // for memory on the device, or that another entry has too
  bool is_on_device;
} cotan_binding;

typedef struct {
  void *module, *function;
} cotan_loaded;

typedef struct cotan_gpu {
  const cotan_library *library;
  cotan_driver driver;
  bool is_amd, holds_context;
  int device, outer_device, host_type;
  void *context, *stream;
  char name[COTAN_TEXT];
  cotan_status failure;  // of an errand
  uint64_t calls;

  COTAN_LIST(cotan_mirror) mirrors;  // by address
  COTAN_LIST(cotan_block) spare_blocks;
  COTAN_LIST(void *) tape;  // marks and allocations
  COTAN_LIST(cotan_binding) bindings;
  COTAN_LIST(cotan_loaded) kernels;
  COTAN_LIST(void *) arguments;
  COTAN_LIST(cotan_block) loans;  // for each argument of the launch at hand
} cotan_gpu;

// ---- gpu_driver.c ----

COTAN_PRIVATE cotan_status cotan_open_driver(cotan_gpu *g);
COTAN_PRIVATE void cotan_close_driver(cotan_gpu *g);
// All other calls of the driver come between these two.
COTAN_PRIVATE cotan_status cotan_enter_device(cotan_gpu *g);
COTAN_PRIVATE cotan_status cotan_leave_device(cotan_gpu *g, cotan_status so_far);
// Turns the driver's `code` into a status and a message. It could not do `what`.
COTAN_PRIVATE cotan_status cotan_driver_says(const cotan_gpu *g, int code, const char *what);
COTAN_PRIVATE cotan_status cotan_wrong_device(const cotan_gpu *g, const char *detail);
typedef enum { COTAN_PAGEABLE, COTAN_PINNED, COTAN_ON_DEVICE } cotan_memory_kind;
COTAN_PRIVATE cotan_status cotan_locate(const cotan_gpu *g, const void *address,
                                        cotan_memory_kind *kind);
COTAN_PRIVATE cotan_status cotan_wait(const cotan_gpu *g);
COTAN_PRIVATE cotan_status cotan_upload(const cotan_gpu *g, cotan_address to, const void *from,
                                        size_t bytes);
// Only after cotan_wait has the host got the bytes.
COTAN_PRIVATE cotan_status cotan_download(const cotan_gpu *g, void *to, cotan_address from,
                                          size_t bytes);
COTAN_PRIVATE cotan_status cotan_copy_on_device(const cotan_gpu *g, cotan_address to,
                                                cotan_address from, size_t bytes);
COTAN_PRIVATE cotan_status cotan_fill_on_device(const cotan_gpu *g, cotan_address to,
                                                unsigned char byte, size_t bytes);

// ---- gpu_blocks.c ----

COTAN_PRIVATE cotan_status cotan_grow(void **items, size_t *room, size_t needed, size_t size);
COTAN_PRIVATE cotan_status cotan_take_block(cotan_gpu *g, size_t bytes, cotan_block *out);
COTAN_PRIVATE cotan_status cotan_return_block(cotan_gpu *g, cotan_block *block);
// Frees the spare blocks that so many calls have not used.
COTAN_PRIVATE cotan_status cotan_free_blocks(cotan_gpu *g, uint64_t idle_calls);

// ---- gpu_mirrors.c ----

// A mirror stays at its address until one is added or dropped.
COTAN_PRIVATE cotan_mirror *cotan_mirror_at(const cotan_gpu *g, const void *address);  // or null
COTAN_PRIVATE bool cotan_is_mirrored(const cotan_gpu *g, const void *start,
                                     size_t bytes);  // in part
COTAN_PRIVATE cotan_status cotan_add_mirror(cotan_gpu *g, cotan_mirror mirror);
COTAN_PRIVATE cotan_status cotan_drop_mirror(cotan_gpu *g, const void *address);  // if there is one
COTAN_PRIVATE cotan_status cotan_drop_mirrors(cotan_gpu *g, bool even_lasting);
COTAN_PRIVATE cotan_status cotan_refresh_device(cotan_gpu *g, cotan_mirror *mirror);
// Sets `*must_wait` if it has started a copy.
COTAN_PRIVATE cotan_status cotan_refresh_host(cotan_gpu *g, cotan_mirror *mirror, bool *must_wait);
COTAN_PRIVATE cotan_status cotan_run_errand(cotan_gpu *g, cotan_errand errand, void *at,
                                            void *other, size_t n);
static inline cotan_address cotan_mirrored(const cotan_mirror *mirror, const void *address) {
  return mirror->block.address + (size_t)((const char *)address - mirror->host);
}

// ---- gpu_launch.c ----

COTAN_PRIVATE cotan_status cotan_launch(cotan_gpu *g, const cotan_kernel *kernel, uint64_t *words);

#endif
