// pages.h: large blocks on huge pages, which cost fewer faults when first used, and fewer misses of
// the TLB ever after.
#ifndef COTAN_PAGES_H
#define COTAN_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>

enum { COTAN_HUGE_PAGE = 1 << 21 };

// For `free`; or null. What is left after the last whole page has small ones.
static inline void *cotan_large_block(size_t bytes) {
  void *memory = NULL;
  if (posix_memalign(&memory, COTAN_HUGE_PAGE, bytes)) return NULL;
  (void)madvise(memory, bytes & -(size_t)COTAN_HUGE_PAGE, MADV_HUGEPAGE);
  return memory;
}

#endif
