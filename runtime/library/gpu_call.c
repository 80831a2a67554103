// gpu_call.c: a body of a library for a GPU, between its tensors and their mirrors.
//
// A tensor on the device gets memory on the host to stand in for it, which nothing touches unless
// the host's code needs the elements. Weights keep their mirrors from call to call. A call whose
// tensors are all on the device returns without waiting for the stream.
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

enum { IDLE_CALLS = 64 };

static const char *serve_errand(cotan_gpu *g, size_t errand, void *at, void *other, size_t n) {
  g->failure = cotan_run_errand(g, (cotan_errand)errand, at, other, n);
  return g->failure == COTAN_OK ? NULL : "";
}

static void free_records(cotan_gpu *g) {
  for (size_t i = 0; i < g->bindings.room; i++) free(g->bindings.items[i].stand_in.bytes);
  free(g->bindings.items);
  free(g->mirrors.items);
  free(g->spare_blocks.items);
  free((void *)g->tape.items);
  free(g->kernels.items);
  free((void *)g->arguments.items);
  free(g->loans.items);
  free(g);
}

static cotan_status open_gpu(cotan_instance *m) {
  cotan_gpu *g = calloc(1, sizeof *g);
  if (!g) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for an instance");
  g->library = &m->tables->library;
  m->host.errand = serve_errand;
  cotan_status status = cotan_open_driver(g);
  if (status == COTAN_OK) m->host.gpu = g;
  else free_records(g);
  return status;
}

// The caller may have destroyed the stream, while work that it had is still going on.
static cotan_status drain(const cotan_gpu *g) {
  return cotan_driver_says(g, g->driver.drain(), "finish the work on the device");
}

// Nobody can be told of a failure here, and what remains is still worth giving back.
static void close_gpu(cotan_instance *m) {
  cotan_gpu *g = m->host.gpu;
  if (cotan_enter_device(g) == COTAN_OK) {
    (void)drain(g);
    (void)cotan_drop_mirrors(g, true);
    (void)cotan_free_blocks(g, 0);
    for (size_t i = 0; i < g->kernels.room; i++)
      if (g->kernels.items[i].module)
        (void)cotan_driver_says(g, g->driver.unload_module(g->kernels.items[i].module),
                                "unload a kernel");
    (void)cotan_leave_device(g, COTAN_OK);
  }
  cotan_close_driver(g);
  free_records(g);
}

static cotan_status stand_in_for(cotan_binding *b, size_t bytes, bool takes_contents) {
  COTAN_TRY(cotan_reserve(&b->stand_in, bytes));
  if (takes_contents) memcpy(b->stand_in.bytes, b->given, bytes);
  b->passed = b->stand_in.bytes;
  return COTAN_OK;
}

// The old mirrors go first, since a new weight may lie where another one was.
static cotan_status bind_weights(cotan_instance *m) {
  cotan_gpu *g = m->host.gpu;
  for (size_t i = 1; i < m->first_input; i++) {
    cotan_binding *b = &g->bindings.items[i];
    const cotan_slot *s = &m->slots[i];
    if (s->is_mirrored && !s->is_lent && b->given == m->table[i]) continue;
    if (m->bytes[i]) COTAN_TRY(cotan_drop_mirror(g, b->passed));
    b->passed = NULL;
  }
  for (size_t i = 1; i < m->first_input; i++) {
    cotan_binding *b = &g->bindings.items[i];
    if (b->passed) continue;
    m->slots[i].is_mirrored = false;
    b->passed = b->given = m->table[i];
    if (m->bytes[i] && cotan_is_mirrored(g, b->given, m->bytes[i]) &&
        stand_in_for(b, m->bytes[i], true) != COTAN_OK)
      return b->passed = NULL, COTAN_NO_MEMORY;
    COTAN_TRY(cotan_add_mirror(g, (cotan_mirror){.host = b->passed,
                                                 .bytes = m->bytes[i],
                                                 .device_is_stale = true,
                                                 .is_read_only = true,
                                                 .outlasts_call = true}));
    m->slots[i].is_mirrored = true;
  }
  return COTAN_OK;
}

// Kernels count on the widest alignment, so a tensor that lacks it is copied.
static cotan_status adopt_device_memory(cotan_gpu *g, cotan_address address, cotan_mirror *mirror) {
  mirror->host_is_stale = mirror->is_read_only;
  mirror->block.address = address;
  if (address % COTAN_WIDEST_ACCESS == 0) return cotan_add_mirror(g, *mirror);
  mirror->block.address = 0;
  COTAN_TRY(cotan_add_mirror(g, *mirror));
  mirror = cotan_mirror_at(g, mirror->host);
  COTAN_TRY(cotan_refresh_device(g, mirror));
  return mirror->is_read_only
             ? cotan_copy_on_device(g, mirror->block.address, address, mirror->bytes)
             : COTAN_OK;
}

static cotan_status bind_tensor(cotan_instance *m, size_t slot, bool *must_wait) {
  cotan_gpu *g = m->host.gpu;
  cotan_binding *b = &g->bindings.items[slot];
  size_t bytes = m->bytes[slot];
  bool is_input = slot < m->first_output;
  cotan_memory_kind kind = COTAN_PAGEABLE;
  b->passed = b->given = m->table[slot];
  if (bytes && b->given == m->slots[slot].place) COTAN_TRY(cotan_locate(g, b->given, &kind));
  b->is_on_device = kind == COTAN_ON_DEVICE;
  *must_wait |= kind == COTAN_PINNED;
  if (!bytes || b->is_on_device || cotan_is_mirrored(g, b->given, bytes))
    COTAN_TRY(stand_in_for(b, bytes, bytes && is_input && !b->is_on_device));
  cotan_mirror mirror = {.host = b->passed, .bytes = bytes, .is_read_only = is_input};
  if (b->is_on_device) return adopt_device_memory(g, (uintptr_t)b->given, &mirror);
  mirror.device_is_stale = is_input;
  mirror.is_pinned = kind == COTAN_PINNED && !is_input;
  return cotan_add_mirror(g, mirror);
}

// The body may have put another address in the table, if only the run revealed the size.
static cotan_status send_output(cotan_instance *m, size_t slot, bool *must_wait) {
  cotan_gpu *g = m->host.gpu;
  const cotan_binding *b = &g->bindings.items[slot];
  cotan_mirror *mirror = cotan_mirror_at(g, m->table[slot]);
  if (!mirror || !b->is_on_device) return cotan_refresh_host(g, mirror, must_wait);
  COTAN_TRY(cotan_refresh_device(g, mirror));
  if (mirror->block.address == (uintptr_t)b->given) return COTAN_OK;
  return cotan_copy_on_device(g, (uintptr_t)b->given, mirror->block.address, mirror->bytes);
}

static cotan_status send_outputs(cotan_instance *m, bool must_wait) {
  cotan_gpu *g = m->host.gpu;
  for (size_t i = m->first_output; i < m->end; i++) COTAN_TRY(send_output(m, i, &must_wait));
  for (size_t i = 0; i < g->mirrors.count; i++)
    if (g->mirrors.items[i].is_global)
      COTAN_TRY(cotan_refresh_host(g, &g->mirrors.items[i], &must_wait));
  if (must_wait) COTAN_TRY(cotan_wait(g));
  for (size_t i = m->first_output; i < m->end; i++) {
    const cotan_binding *b = &g->bindings.items[i];
    if (m->bytes[i] && m->table[i] == b->passed && b->passed != b->given && !b->is_on_device)
      memcpy(b->given, b->passed, m->bytes[i]);
  }
  return COTAN_OK;
}

static cotan_status run_bound(cotan_instance *m, const void *body, bool must_wait) {
  cotan_gpu *g = m->host.gpu;
  const cotan_binding *bindings = g->bindings.items;
  for (size_t i = 1; i < m->end; i++) m->table[i] = bindings[i].passed;
  g->failure = COTAN_OK;
  if (m->tables->code->use_host) m->tables->code->use_host(&m->host);
  const char *message = m->tables->code->run(&m->workspace, body, m->table, m->bytes);
  cotan_status status = g->failure;
  if (status == COTAN_OK)
    status = message ? cotan_refuse(COTAN_FAILED, "%s", message) : send_outputs(m, must_wait);
  for (size_t i = 1; i < m->end; i++)
    if (m->table[i] == bindings[i].passed) m->table[i] = bindings[i].given;
  return status;
}

static cotan_status bind_and_run(cotan_instance *m, const void *body) {
  bool must_wait = false;
  COTAN_TRY(COTAN_MAKE_ROOM(&m->host.gpu->bindings, m->end));
  COTAN_TRY(bind_weights(m));
  for (size_t i = m->first_input; i < m->end; i++) COTAN_TRY(bind_tensor(m, i, &must_wait));
  return run_bound(m, body, must_wait);
}

// After a failure the caller may free its tensors, so nothing may still be queued.
static cotan_status run_on_gpu(cotan_instance *m, const void *body) {
  cotan_gpu *g = m->host.gpu;
  COTAN_TRY(cotan_enter_device(g));
  g->calls++;
  cotan_status status = bind_and_run(m, body);
  if (status != COTAN_OK) (void)g->driver.synchronize(g->stream);
  if (cotan_drop_mirrors(g, false) != COTAN_OK && status == COTAN_OK) status = COTAN_FAILED;
  if (status == COTAN_OK) status = cotan_free_blocks(g, IDLE_CALLS);
  return cotan_leave_device(g, status);
}

static cotan_status copy_anywhere(const cotan_gpu *g, void *to, const void *from, size_t bytes) {
  cotan_memory_kind target = COTAN_PAGEABLE, source = COTAN_PAGEABLE;
  COTAN_TRY(cotan_locate(g, to, &target));
  COTAN_TRY(cotan_locate(g, from, &source));
  if (target == COTAN_ON_DEVICE && source == COTAN_ON_DEVICE)
    return cotan_copy_on_device(g, (uintptr_t)to, (uintptr_t)from, bytes);
  if (target == COTAN_ON_DEVICE) COTAN_TRY(cotan_upload(g, (uintptr_t)to, from, bytes));
  else if (source == COTAN_ON_DEVICE) COTAN_TRY(cotan_download(g, to, (uintptr_t)from, bytes));
  else return memmove(to, from, bytes), COTAN_OK;
  return cotan_wait(g);
}

static cotan_status move_bytes(cotan_instance *m, void *to, const void *from, size_t bytes) {
  COTAN_TRY(cotan_enter_device(m->host.gpu));
  return cotan_leave_device(m->host.gpu, copy_anywhere(m->host.gpu, to, from, bytes));
}

static cotan_status locate_tensor(cotan_instance *m, DLTensor *tensor) {
  cotan_gpu *g = m->host.gpu;
  cotan_memory_kind kind = COTAN_PAGEABLE;
  COTAN_TRY(cotan_enter_device(g));
  COTAN_TRY(cotan_leave_device(g, tensor->data ? cotan_locate(g, tensor->data, &kind) : COTAN_OK));
  if (kind == COTAN_ON_DEVICE)
    tensor->device = (DLDevice){g->is_amd ? kDLROCM : kDLCUDA, g->device};
  return COTAN_OK;
}

// Blocks pass from call to call, so the old stream must be done with them.
static cotan_status change_stream(cotan_instance *m, void *stream) {
  cotan_gpu *g = m->host.gpu;
  if (stream == g->stream) return COTAN_OK;
  COTAN_TRY(cotan_enter_device(g));
  cotan_status status = drain(g);
  g->stream = stream;
  return cotan_leave_device(g, status);
}

#ifdef COTAN_ONE_UNIT
static
#endif
    const cotan_device cotan_gpu_device = {open_gpu,   close_gpu,     run_on_gpu,
                                           move_bytes, locate_tensor, change_stream};
