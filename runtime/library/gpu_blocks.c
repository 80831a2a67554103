// gpu_blocks.c: device memory, which stays with an instance so that repeated calls allocate none.
// All work is on one stream, so a block may be used again as soon as its last use is queued.
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

cotan_status cotan_grow(void **items, size_t *room, size_t needed, size_t size) {
  if (needed <= *room) return COTAN_OK;
  char *longer = realloc(*items, 2 * needed * size);
  if (!longer) {
    cotan_refuse(COTAN_NO_MEMORY, "there is no memory for the records of the device");
    return COTAN_NO_MEMORY;
  }
  memset(longer + (*room * size), 0, ((2 * needed) - *room) * size);
  *items = longer;
  *room = 2 * needed;
  return COTAN_OK;
}

static cotan_status free_block(const cotan_gpu *g, cotan_block block) {
  return cotan_driver_says(g, g->driver.deallocate(block.address), "free device memory");
}

cotan_status cotan_free_blocks(cotan_gpu *g, uint64_t idle_calls) {
  cotan_status status = COTAN_OK;
  for (size_t i = g->spare_blocks.count; i-- > 0;) {
    cotan_block *block = &g->spare_blocks.items[i];
    if (g->calls - block->last_call < idle_calls) continue;
    if (free_block(g, *block) != COTAN_OK) status = COTAN_FAILED;
    *block = g->spare_blocks.items[--g->spare_blocks.count];
  }
  return status;
}

// The smallest that fits, unless that would waste half of itself.
static cotan_block *best_spare(const cotan_gpu *g, size_t bytes) {
  cotan_block *best = NULL;
  for (size_t i = 0; i < g->spare_blocks.count && !(best && best->bytes == bytes); i++) {
    cotan_block *block = &g->spare_blocks.items[i];
    if (block->bytes >= bytes && block->bytes / 2 < bytes && (!best || block->bytes < best->bytes))
      best = block;
  }
  return best;
}

// Its size is a whole number of words, which an atomic op on a narrower element works on.
cotan_status cotan_take_block(cotan_gpu *g, size_t bytes, cotan_block *out) {
  bytes = (bytes + 3) / 4 * 4;
  cotan_block *spare = best_spare(g, bytes), fresh = {.bytes = bytes};
  if (spare) {
    *out = *spare;
    *spare = g->spare_blocks.items[--g->spare_blocks.count];
    return COTAN_OK;
  }
  int code = g->driver.allocate(&fresh.address, bytes);
  if (code == COTAN_OUT_OF_MEMORY) {
    COTAN_TRY(cotan_free_blocks(g, 0));
    code = g->driver.allocate(&fresh.address, bytes);
  }
  char what[COTAN_TEXT];
  (void)snprintf(what, sizeof what, "allocate %zu bytes on the device", bytes);
  COTAN_TRY(cotan_driver_says(g, code, what));
  *out = fresh;
  return COTAN_OK;
}

cotan_status cotan_return_block(cotan_gpu *g, cotan_block *block) {
  cotan_block returned = {block->address, block->bytes, g->calls};
  *block = (cotan_block){0};
  if (!returned.bytes) return COTAN_OK;
  if (COTAN_MAKE_ROOM(&g->spare_blocks, g->spare_blocks.count + 1) != COTAN_OK)
    return free_block(g, returned);
  g->spare_blocks.items[g->spare_blocks.count++] = returned;
  return COTAN_OK;
}
