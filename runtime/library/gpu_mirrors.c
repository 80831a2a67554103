// gpu_mirrors.c: the errands of offload.h. Each allocation is copied as a whole, and only when the
// side that is about to use it is stale.
#include <string.h>

#include "gpu.h"

enum { SMALL_MIRROR = 1 << 16 };  // costs no more to copy than one of its elements

// The number of mirrors that start at or before `address`.
static size_t mirrors_up_to(const cotan_gpu *g, uintptr_t address) {
  size_t low = 0, high = g->mirrors.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)g->mirrors.items[middle].host <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

static cotan_mirror *last_mirror_in(const cotan_gpu *g, const void *start, size_t bytes) {
  size_t count = mirrors_up_to(g, (uintptr_t)start + bytes - 1);
  cotan_mirror *last = count ? &g->mirrors.items[count - 1] : NULL;
  return last && (uintptr_t)last->host + last->bytes > (uintptr_t)start ? last : NULL;
}

cotan_mirror *cotan_mirror_at(const cotan_gpu *g, const void *address) {
  return last_mirror_in(g, address, 1);
}

bool cotan_is_mirrored(const cotan_gpu *g, const void *start, size_t bytes) {
  return last_mirror_in(g, start, bytes) != NULL;
}

cotan_status cotan_drop_mirror(cotan_gpu *g, const void *address) {
  cotan_mirror *mirror = cotan_mirror_at(g, address);
  if (!mirror) return COTAN_OK;
  cotan_status status = cotan_return_block(g, &mirror->block);
  size_t later = (size_t)(g->mirrors.items + --g->mirrors.count - mirror);
  memmove(mirror, mirror + 1, later * sizeof *mirror);
  return status;
}

cotan_status cotan_drop_mirrors(cotan_gpu *g, bool even_lasting) {
  cotan_status status = COTAN_OK;
  size_t kept = 0;
  for (size_t i = 0; i < g->mirrors.count; i++) {
    cotan_mirror *mirror = &g->mirrors.items[i];
    if (mirror->outlasts_call && !even_lasting) g->mirrors.items[kept++] = *mirror;
    else if (cotan_return_block(g, &mirror->block) != COTAN_OK) status = COTAN_FAILED;
  }
  g->mirrors.count = kept;
  g->tape.count = 0;
  return status;
}

// What it overlaps has died unnoticed, as a slot on the stack does.
cotan_status cotan_add_mirror(cotan_gpu *g, cotan_mirror mirror) {
  if (!mirror.host || !mirror.bytes) return COTAN_OK;
  for (const cotan_mirror *dead; (dead = last_mirror_in(g, mirror.host, mirror.bytes));)
    COTAN_TRY(cotan_drop_mirror(g, dead->host));
  COTAN_TRY(COTAN_MAKE_ROOM(&g->mirrors, g->mirrors.count + 1));
  size_t place = mirrors_up_to(g, (uintptr_t)mirror.host);
  cotan_mirror *items = g->mirrors.items;
  memmove(items + place + 1, items + place, (g->mirrors.count++ - place) * sizeof *items);
  items[place] = mirror;
  return COTAN_OK;
}

cotan_status cotan_refresh_device(cotan_gpu *g, cotan_mirror *mirror) {
  if (!mirror->block.address) COTAN_TRY(cotan_take_block(g, mirror->bytes, &mirror->block));
  if (mirror->device_is_stale)
    COTAN_TRY(cotan_upload(g, mirror->block.address, mirror->host, mirror->bytes));
  mirror->device_is_stale = false;
  return COTAN_OK;
}

cotan_status cotan_refresh_host(cotan_gpu *g, cotan_mirror *mirror, bool *must_wait) {
  if (!mirror || !mirror->host_is_stale) return COTAN_OK;
  *must_wait = true;
  mirror->host_is_stale = false;
  return cotan_download(g, mirror->host, mirror->block.address, mirror->bytes);
}

static cotan_status touch(cotan_gpu *g, cotan_mirror *first, size_t count, bool writes) {
  bool must_wait = false;
  for (size_t i = 0; first && i < count; i++) {
    COTAN_TRY(cotan_refresh_host(g, &first[i], &must_wait));
    must_wait |= writes && first[i].is_pinned && !first[i].device_is_stale;
    first[i].device_is_stale |= writes && !first[i].is_read_only;
  }
  return must_wait ? cotan_wait(g) : COTAN_OK;
}

static cotan_status read_on_host(cotan_gpu *g, void *at, size_t bytes) {
  cotan_mirror *mirror = cotan_mirror_at(g, at);
  if (!mirror || !mirror->host_is_stale || !bytes || mirror->bytes <= SMALL_MIRROR)
    return touch(g, mirror, 1, false);
  COTAN_TRY(cotan_download(g, at, cotan_mirrored(mirror, at), bytes));
  return cotan_wait(g);
}

// What is wholly overwritten need not be copied first.
static void discard_if_covered(cotan_mirror *mirror, size_t bytes) {
  if (mirror && mirror->bytes == bytes) mirror->host_is_stale = mirror->device_is_stale = false;
}

static bool has_device_copy(const cotan_mirror *mirror) {
  return mirror->block.address && !mirror->device_is_stale;
}

// Where nothing speaks for the host, the next user is more likely a kernel.
static cotan_status copy_mirrored(cotan_gpu *g, void *to, const void *from, size_t bytes) {
  cotan_mirror *target = cotan_mirror_at(g, to), *source = cotan_mirror_at(g, from);
  if (target != source) discard_if_covered(target, bytes);
  if (target && source && target != source && has_device_copy(source)) {
    COTAN_TRY(cotan_refresh_device(g, target));
    target->host_is_stale = true;
    return cotan_copy_on_device(g, cotan_mirrored(target, to), cotan_mirrored(source, from), bytes);
  }
  COTAN_TRY(touch(g, source, 1, false));
  COTAN_TRY(touch(g, target, 1, true));
  memmove(to, from, bytes);
  return COTAN_OK;
}

static cotan_status fill_mirrored(cotan_gpu *g, void *to, unsigned char byte, size_t bytes) {
  cotan_mirror *target = cotan_mirror_at(g, to);
  discard_if_covered(target, bytes);
  if (!target || target->device_is_stale) {
    memset(to, byte, bytes);
    return COTAN_OK;
  }
  COTAN_TRY(cotan_refresh_device(g, target));
  target->host_is_stale = true;
  return cotan_fill_on_device(g, cotan_mirrored(target, to), byte, bytes);
}

static cotan_status push_on_tape(cotan_gpu *g, void *at) {
  COTAN_TRY(COTAN_MAKE_ROOM(&g->tape, g->tape.count + 1));
  g->tape.items[g->tape.count++] = at;
  return COTAN_OK;
}

static cotan_status release_to(cotan_gpu *g, const void *mark) {
  size_t kept = g->tape.count;
  while (kept && g->tape.items[kept - 1] != mark) kept--;
  while (kept && g->tape.count >= kept)
    COTAN_TRY(cotan_drop_mirror(g, g->tape.items[--g->tape.count]));
  return COTAN_OK;
}

static cotan_status note_variable(cotan_gpu *g, void *at, size_t bytes, bool is_constant) {
  if (cotan_mirror_at(g, at)) return COTAN_OK;
  return cotan_add_mirror(g, (cotan_mirror){.host = at,
                                            .bytes = bytes,
                                            .device_is_stale = true,
                                            .is_read_only = is_constant,
                                            .outlasts_call = is_constant,
                                            .is_global = !is_constant});
}

cotan_status cotan_run_errand(cotan_gpu *g, cotan_errand errand, void *at, void *other, size_t n) {
  switch (errand) {
    case COTAN_NOTE_TAPE:
      if (n) COTAN_TRY(push_on_tape(g, at));
      return cotan_add_mirror(g, (cotan_mirror){.host = at, .bytes = n});
    case COTAN_NOTE: return cotan_add_mirror(g, (cotan_mirror){.host = at, .bytes = n});
    case COTAN_NOTE_GLOBAL:
    case COTAN_NOTE_CONSTANT: return note_variable(g, at, n, errand == COTAN_NOTE_CONSTANT);
    case COTAN_FORGET: return cotan_drop_mirror(g, at);
    case COTAN_FORGET_LATER:
    case COTAN_MARK: return push_on_tape(g, at);
    case COTAN_RELEASE: return release_to(g, at);
    case COTAN_READ: return read_on_host(g, at, n);
    case COTAN_WRITE: return touch(g, cotan_mirror_at(g, at), 1, true);
    case COTAN_TOUCH_ALL: return touch(g, g->mirrors.items, g->mirrors.count, n != 0);
    case COTAN_COPY: return n ? copy_mirrored(g, at, other, n) : COTAN_OK;
    case COTAN_FILL: return n ? fill_mirrored(g, at, (unsigned char)(uintptr_t)other, n) : COTAN_OK;
    default: return cotan_launch(g, other, at);
  }
}
