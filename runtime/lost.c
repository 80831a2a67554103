// lost.c: warn when the shadow of a caller's buffer is freed with derivatives still in it.
#include <malloc.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "runtime.h"

// What an allocator may add at the end of a block, and what one that aligns by hand may add at
// both.
enum { SLACK = 16, PADDING = 64 };

static bool is_derivative(const char *at, size_t size) {
  float single = 0;
  double wide = 0;
  memcpy(size == sizeof single ? (void *)&single : (void *)&wide, at, size);
  return isnormal(single) || isnormal(wide);
}

void cotan_check_freed_shadow(void *shadow, size_t bytes, size_t form) {
  static atomic_flag has_warned = ATOMIC_FLAG_INIT;
  size_t size = form & COTAN_FLOAT_SIZE, margin = form & COTAN_MAY_BE_PADDED ? PADDING : 0;
  if (!shadow) return;
  if (!bytes) bytes = malloc_usable_size(shadow) - SLACK;
  for (size_t at = margin; at + size + margin <= bytes; at += size) {
    if (!is_derivative((char *)shadow + at, size)) continue;
    if (atomic_flag_test_and_set(&has_warned)) return;
    (void)dprintf(
        2,
        "cotan: warning: the differentiated function freed a buffer of its argument, and "
        "with it the derivatives or seeds in its shadow. If you need those, assign to the "
        "elements in place of moving or growing the container\n");
    return;
  }
}
