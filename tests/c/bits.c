// Floats and pointers that travel as integers, and arithmetic that relies on how floats round.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
// RUN: %cotan_cc -O0 --cotan-no-pre-ad %s -o %t -lm && %t
#include <stdint.h>
#include <string.h>

#include "../library/Inputs/gradient.h"

static const uint64_t sign = (uint64_t)1 << 63;

static uint64_t bits(double real) {
  uint64_t whole;
  return memcpy(&whole, &real, sizeof whole), whole;
}

static double real(uint64_t whole) {
  double real;
  return memcpy(&real, &whole, sizeof real), real;
}

static double power_of_two(int64_t exponent) { return real((uint64_t)(exponent + 1023) << 52); }

static double signs_and_blends(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i + 1 < n; i++) {
    uint64_t a = bits(x[i]), b = bits(x[i + 1]), mask = -(uint64_t)(x[i] > x[i + 1]);
    sum += real(a & ~sign) * real(b ^ (a & sign)) + sin(real((a & mask) | (b & ~mask)));
  }
  return sum;
}

static double mantissas(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * power_of_two(1023 - (int)(bits(x[i]) >> 52 & 0x7ff));
  return sum;
}

static double range_reduction(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = x[i] + 2, whole = y + 0x1p52 - 0x1p52, other = 3 * x[i] + 0x1.8p52 - 0x1.8p52;
    sum += (y - whole) * (y - whole) + other * x[i];
  }
  return sum;
}

static double memoized(const double *x, int n) {
  struct {
    uint64_t key;
    double value;
  } table[32] = {{0}};
  double sum = 0;
  for (int k = 0; k < 2 * n; k++) {
    uint64_t key = bits(2 * x[k % n]), at = key * 0x9e3779b97f4a7c15U >> 59;
    while (table[at].key && table[at].key != key) at = (at + 1) % 32;
    if (!table[at].key) table[at].key = key, table[at].value = sin(2 * x[k % n]);
    sum += k * table[at].value;
  }
  return sum;
}

// NOLINTBEGIN(performance-no-int-to-ptr): that is what they test
static double boxed_in_nans(const double *x, int n) {
  enum { WHOLE = 0xfff9, POINTER = 0xfffa };
  uint64_t stack[MAX_INPUTS];
  double cells[] = {x[0] * x[1], x[2]}, sum = 1;
  for (int i = 0; i < n; i++) {
    if (i % 3 == 0) stack[i] = bits(2 * x[i]);
    else if (i % 3 == 1) stack[i] = (uint64_t)WHOLE << 48 | (unsigned)i;
    else stack[i] = (uint64_t)POINTER << 48 | (uintptr_t)&cells[i % 2];
  }
  for (int i = 0; i < n; i++) {
    uint64_t tag = stack[i] >> 48, payload = stack[i] & (UINT64_MAX >> 16);
    if (tag == WHOLE) sum = sin(sum) + (int)payload;
    else sum = sin(sum) + (tag == POINTER ? *(double *)payload : real(stack[i]));
  }
  return sum;
}

typedef struct {
  uintptr_t neighbours;
  double value;
} node;

static double xor_list(const double *x, int n) {
  node *head = NULL;
  for (int i = 0; i < n; i++) {
    node *fresh = malloc(sizeof *fresh);
    *fresh = (node){(uintptr_t)head, x[i] * x[i]};
    if (head) head->neighbours ^= (uintptr_t)fresh;
    head = fresh;
  }
  double sum = 0;
  for (uintptr_t behind = 0; head;) {
    node *next = (node *)(head->neighbours ^ behind);
    sum = sum / 2 + head->value;
    behind = (uintptr_t)head;
    free(head);
    head = next;
  }
  return sum;
}

static double blended_pointers(const double *x, int n) {
  static const volatile uintptr_t masks[] = {0, UINTPTR_MAX};
  double squares[n], sum = 0;
  for (int i = 0; i < n; i++) squares[i] = x[i] * x[i];
  for (int i = 0; i < n; i++) {
    uintptr_t mask = masks[i % 2];
    sum += i * ((const double *)(((uintptr_t)x & mask) | ((uintptr_t)squares & ~mask)))[i];
  }
  return sum;
}

// NOLINTEND(performance-no-int-to-ptr)

// The integer's adjoint lands in tracked memory without a type, and a copy must take it along.
static double untyped_then_copied(const double *x, int n) {
  static double *work;
  if (n < 4) return 0;
  if (!work) work = malloc(MAX_INPUTS * sizeof *work);
  union {
    double real;
    float halves[2];
    uint64_t whole;
  } cells[MAX_INPUTS] = {{0}};
  for (int i = 0; i < n; i++) work[i] = x[i] * x[i];
  memcpy(cells, work, n * sizeof *work);
  cells[n - 1].halves[0] = cells[n - 1].halves[1] = 1;
  for (int i = 0; i < n / 2; i++) cells[n / 2 + i - 1].whole = cells[i].whole;
  return cells[n / 2 + 1].real * cells[n - 1].halves[n % 2];
}

DEFINE_CHECK(signs_and_blends)
DEFINE_CHECK(mantissas)
DEFINE_CHECK(range_reduction)
DEFINE_CHECK(memoized)
DEFINE_CHECK(boxed_in_nans)
DEFINE_CHECK(xor_list)
DEFINE_CHECK(blended_pointers)
DEFINE_CHECK(untyped_then_copied)

int main(void) {
  check_signs_and_blends(12);
  check_mantissas(12);
  check_range_reduction(12);
  check_memoized(12);
  check_boxed_in_nans(12);
  check_xor_list(12);
  check_blended_pointers(12);
  check_untyped_then_copied(12);
  return check_done();
}
