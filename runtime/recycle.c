// recycle.c: malloc and free for the memrefs of a library, so that a repeated call allocates
// nothing. Freed blocks stay with the tape at hand, in a bin for each power of two. They are
// malloc's own blocks, so foreign code may free one, or give one.
#include <malloc.h>
#include <stdlib.h>

#include "runtime.h"

enum { BIN_COUNT = 64, LEAST_BIN = 6 };

typedef struct block {
  struct block *next;
} block;

struct cotan_bin {
  block *first;
  size_t lent;  // it takes back no more than this, whatever others allocate
};

static unsigned floor_log2(size_t n) { return BIN_COUNT - 1 - (unsigned)__builtin_clzl(n); }

__attribute__((malloc, noinline)) void *cotan_recycled_malloc(size_t bytes) {
  struct cotan_bin **bins = cotan_tape_bins();
  if (!*bins) *bins = calloc(BIN_COUNT, sizeof **bins);
  if (!*bins || bytes > SIZE_MAX / 2) return NULL;
  unsigned power = bytes > 1U << LEAST_BIN ? floor_log2(bytes - 1) + 1 : LEAST_BIN;
  struct cotan_bin *bin = &(*bins)[power];
  block *found = bin->first;
  if (found) bin->first = found->next;
  else found = malloc((size_t)1 << power);
  if (!found) return malloc(bytes);
  bin->lent++;
  return found;
}

__attribute__((noinline)) void cotan_recycled_free(void *memory) {
  struct cotan_bin *bins = *cotan_tape_bins();
  struct cotan_bin *bin = bins ? &bins[floor_log2(malloc_usable_size(memory) | 1)] : NULL;
  if (!bin || !bin->lent) {
    free(memory);
    return;
  }
  *(block *)memory = (block){bin->first};
  *bin = (struct cotan_bin){memory, bin->lent - 1};
}

void cotan_empty_bins(struct cotan_bin *bins) {
  for (size_t i = 0; bins && i < BIN_COUNT; i++) {
    for (block *b = bins[i].first, *next; b; b = next) {
      next = b->next;
      free(b);
    }
  }
  free(bins);
}
