// Work on the bits of floats that has no rule is refused, when linking or when it runs.
// RUN: not %cotan_cc -O0 -DAT_LINK %s -o %t 2>&1 | FileCheck %s --check-prefix=LINK
// RUN: %cotan_cc -O2 %s -o %t
// RUN: for i in 0 1 2 3 4 5 6; do not %t $i 2>&1; done | FileCheck %s
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

typedef union {
  double real;
  int64_t bits;
  uint32_t halves[2];
  unsigned char bytes[8];
} number;

#define BOTH_MODES(f, mode)                                           \
  if (which == (mode)) __enzyme_autodiff((void *)f, x, dx, y, dy, n); \
  if (which == (mode) + 1) __enzyme_fwddiff((void *)f, x, dx, y, dy, n)

#ifdef AT_LINK
// LINK-DAG: broken_bits.c:[[@LINE+2]]:{{.*}} integer arithmetic on the bits
static void times_eight(const double *x, double *y, int n) {
  *y = (number){.bits = (number){*x}.bits + (3LL << 52)}.real;
}

// LINK-DAG: broken_bits.c:[[@LINE+2]]:{{.*}} integer arithmetic on the bits
static void rough_exp(const double *x, double *y, int n) {
  *y = (number){.bits = (int64_t)(6.5e15 * *x + 4.6e18)}.real;
}
#endif

// CHECK-COUNT-6: error: cannot differentiate integer arithmetic on the bits
static void by_half(const double *x, double *y, int n) {
  number all[2] = {{x[0]}, {x[1]}};
  for (int i = 0; i < n; i++) all[i].halves[1] ^= 0x80000000;
  *y = all[0].real * all[1].real;
}

static void by_byte(const double *x, double *y, int n) {
  number all[2] = {{x[0]}, {x[1]}};
  for (int i = 0; i < n; i++) all[i].bytes[7] &= 0x7f;
  *y = all[0].real * all[1].real;
}

static void swapped_twice(const double *x, double *y, int n) {
  volatile uint64_t wire = __builtin_bswap64((number){*x}.bits);
  *y = n * (number){.bits = (int64_t)__builtin_bswap64(wire)}.real;
}

// CHECK: error: cannot differentiate a copy that ends inside
static void in_two_pieces(const double *x, double *y, int n) {
  double square = x[0] * x[0], copy;
  memcpy(&copy, &square, (size_t)n);
  memcpy((char *)&copy + n, (char *)&square + n, 8 - (size_t)n);
  *y = copy * x[1];
}

int main(int argc, char **argv) {
  double x[] = {-0.3, 0.7}, dx[] = {0.1, 0.2}, y[1], dy[] = {1};
  int which = atoi(argv[1]), n = argc;
#ifdef AT_LINK
  BOTH_MODES(times_eight, 0);
  BOTH_MODES(rough_exp, 0);
#endif
  BOTH_MODES(by_half, 0);
  BOTH_MODES(by_byte, 2);
  BOTH_MODES(swapped_twice, 4);
  if (which == 6) __enzyme_autodiff((void *)in_two_pieces, x, dx, y, dy, n);
}
