// Floats that are moved in parts keep their derivatives. Where parts are changed, or cut at places
// that only the run knows, the program stops.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: not %t sign 2>&1 | FileCheck %s --check-prefix=SIGN
// RUN: not %t cut 2>&1 | FileCheck %s --check-prefix=CUT
// RUN: %cotan_cc -O0 --cotan-no-pre-ad %s -o %t -lm && %t
#include <stdint.h>
#include <string.h>

#include "../library/Inputs/gradient.h"

static void start(double *v, const double *x, int n) {
  for (int i = 0; i < n; i++) v[i] = x[i] * x[0];
}

static double finish(const double *v, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += i * exp(v[i]);
  return sum;
}

static double swapped_by_bytes(const double *x, int n) {
  double v[n];
  start(v, x, n);
  char *a = (char *)v, *b = (char *)(v + n - 1);
  for (size_t i = 0; i < sizeof *v; i++) {
    char old = a[i];
    a[i] = b[i];
    b[i] = old;
  }
  return finish(v, n);
}

static double in_halves(const double *x, int n) {
  double v[n];
  uint32_t low[n], high[n];
  start(v, x, n);
  for (int i = 0; i < n; i++) memcpy(low + i, v + i, 4), memcpy(high + i, (char *)(v + i) + 4, 4);
  for (int i = 0; i < n; i++) {
    if (high[i] == 1) return 0;
    memcpy(v + n - 1 - i, low + i, 4), memcpy((char *)(v + n - 1 - i) + 4, high + i, 4);
  }
  return finish(v, n);
}

static double in_packets(const double *x, int n) {
  enum { PACKET = 6 };
  double u[n], v[n];
  char packets[2 * n][PACKET];
  size_t count = n * sizeof *v / PACKET;
  start(u, x, n);
  memset(v, 0, sizeof v);
  for (size_t k = 0; k < count; k++) memcpy(packets[k], (char *)u + PACKET * k, PACKET);
  for (size_t k = 0; k < count; k++) memcpy((char *)v + PACKET * k, packets[k], PACKET);
  return finish(v, n);
}

static double negated_by_byte(const double *x, int n) {
  double v[n];
  start(v, x, n);
  // SIGN: shards.c:[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate integer arithmetic
  for (int i = 0; i < n; i++) ((unsigned char *)(v + i))[7] ^= 0x80;
  return finish(v, n);
}

static double cut_anywhere(const double *x, int n) {
  double u[n], v[n];
  start(u, x, n);
  memset(v, 0, sizeof v);
  // CUT: shards.c:[[@LINE+1]]:{{[0-9]+}}: error: cannot differentiate a copy that ends inside
  for (int at = 0; at < 8 * n; at += n) memcpy((char *)v + at, (char *)u + at, n);
  return finish(v, n);
}

DEFINE_CHECK(swapped_by_bytes)
DEFINE_CHECK(in_halves)
DEFINE_CHECK(in_packets)
DEFINE_CHECK(negated_by_byte)
DEFINE_CHECK(cut_anywhere)

int main(int argc, char **argv) {
  if (argc > 1) (strcmp(argv[1], "sign") ? check_cut_anywhere : check_negated_by_byte)(12);
  check_swapped_by_bytes(12);
  check_in_halves(12);
  check_in_packets(12);
  return check_done();
}
