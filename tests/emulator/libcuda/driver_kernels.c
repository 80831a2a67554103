// driver_kernels.c: CUDA's driver API for modules and launches.
#include <string.h>

#include "driver.h"

static void close_module(module *m) {
  CT_EACH(i, m->globals) {
    uint64_t offset, start = m->globals.items[i].address;
    if (find_allocation(&driver.gpu, start, &offset)) release(&driver.gpu, start);
  }
  ct_arena_destroy(m->arena);
}

static bool runs_here(const module *m) {
  return m->is_specific ? m->architecture == driver.architecture
                        : m->architecture <= driver.architecture;
}

// Machine code, alone or in a fat binary, is for some other GPU as far as the caller can tell.
API cuModuleLoadData(module **loaded, const char *image) {
  ENTER(NEEDS_CONTEXT);
  if (!image) return CUDA_ERROR_INVALID_VALUE;
  if (!strncmp(image, "\177ELF", 4) || !strncmp(image, "\x50\xed\x55\xba", 4))
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  ct_arena *arena = ct_arena_create();
  module *m = CT_NEW(arena, module);
  m->arena = arena;
  if (!read_module(&driver.gpu, m, image) || !runs_here(m)) {
    close_module(m);
    return CUDA_ERROR_INVALID_PTX;
  }
  set_handle(*loaded = m, MODULE, true);
  CT_EACH(i, m->kernels) set_handle(m->kernels.items[i], KERNEL, true);
  return CUDA_SUCCESS;
}

API cuModuleUnload(module *m) {
  ENTER(NEEDS_CONTEXT);
  if (!is_handle(m, MODULE)) return CUDA_ERROR_INVALID_HANDLE;
  set_handle(m, MODULE, false);
  CT_EACH(i, m->kernels) set_handle(m->kernels.items[i], KERNEL, false);
  close_module(m);
  return CUDA_SUCCESS;
}

API cuModuleGetFunction(kernel **found, const module *m, const char *name) {
  ENTER(NEEDS_CONTEXT);
  if (!is_handle(m, MODULE)) return CUDA_ERROR_INVALID_HANDLE;
  CT_EACH(i, m->kernels) {
    if (strcmp(m->kernels.items[i]->name, name) != 0) continue;
    *found = m->kernels.items[i];
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

API cuModuleGetGlobal_v2(uint64_t *start, size_t *size, const module *m, const char *name) {
  ENTER(NEEDS_CONTEXT);
  if (!is_handle(m, MODULE)) return CUDA_ERROR_INVALID_HANDLE;
  CT_EACH(i, m->globals) {
    if (strcmp(m->globals.items[i].name, name) != 0) continue;
    if (start) *start = m->globals.items[i].address;
    if (size) *size = m->globals.items[i].size;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

API cuFuncSetAttribute(kernel *k, int attribute, int value) {
  enum { MAX_DYNAMIC_SHARED = 8, SHARED_CARVEOUT };
  ENTER(NEEDS_CONTEXT);
  if (!is_handle(k, KERNEL)) return CUDA_ERROR_INVALID_HANDLE;
  if (attribute == SHARED_CARVEOUT) return CUDA_SUCCESS;
  if (attribute != MAX_DYNAMIC_SHARED || value < 0 ||
      k->static_shared + (size_t)value > most_shared_bytes())
    return misuse(CUDA_ERROR_INVALID_VALUE, "attribute %d of %s cannot be %d", attribute, k->name,
                  value);
  k->dynamic_shared_limit = (size_t)value;
  return CUDA_SUCCESS;
}

static const char *why_invalid(const launch *run) {
  static const unsigned largest_grid[] = {INT32_MAX, 65535, 65535},
                        largest_block[] = {1024, 1024, 64};
  const kernel *k = run->kernel;
  for (int axis = 0; axis < 3; axis++) {
    if (run->grid[axis] - 1 >= largest_grid[axis]) return "its grid is empty or too large";
    if (run->block[axis] - 1 >= largest_block[axis]) return "its block is empty or too large";
    if (k->required_threads[0] && k->required_threads[axis] != run->block[axis])
      return "its block is not that of .reqntid";
  }
  if (run->block[0] * run->block[1] * run->block[2] > k->max_threads)
    return "it has too many threads";
  if (run->dynamic_shared > k->dynamic_shared_limit) return "it asks for too much shared memory";
  return k->parameter_size > 32764 ? "its parameters are too large" : NULL;
}

API cuLaunchKernel(const kernel *k, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra) {
  ENTER(NEEDS_CONTEXT);
  if (!is_handle(k, KERNEL) || !is_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
  launch run = {.gpu = &driver.gpu,
                .kernel = k,
                .grid = {grid_x, grid_y, grid_z},
                .block = {block_x, block_y, block_z},
                .dynamic_shared = shared_bytes,
                .parameters = {.name = "of the parameters", .align = 16, .is_read_only = true}};
  const char *reason = why_invalid(&run);
  if (extra || (k->parameters.len && !arguments)) reason = "its arguments are not in kernelParams";
  if (reason) return misuse(CUDA_ERROR_INVALID_VALUE, "cannot launch %s: %s", k->name, reason);
  if (!open_region(&run.parameters, k->parameter_size)) return CUDA_ERROR_OUT_OF_MEMORY;
  CT_EACH(i, k->parameters) {
    const variable *v = &k->parameters.items[i];
    memcpy(run.parameters.bytes + v->offset, arguments[i], v->size);
  }
  driver.has_faulted = !run_launch(&run);
  close_region(&run.parameters);
  return driver.has_faulted ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}
