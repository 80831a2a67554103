// Pointers that are moved in pieces: by a loop over bytes or words, or by LLVM for a union's sake.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <stdint.h>

#include "../library/Inputs/gradient.h"

typedef struct {
  long is_count;
  union {
    int count;
    double *number;
  } as;
  long moves;
} item;

static void fill(item *items, double *numbers, const double *x, int n) {
  for (int i = 0; i < n; i++) {
    numbers[i] = x[i] * x[0];
    items[i] = i % 3 == 2 ? (item){1, {.count = i}, 0} : (item){0, {.number = &numbers[i]}, 0};
  }
}

static double weigh(const item *items, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += items[i].is_count ? items[i].as.count : i * sin(*items[i].as.number);
  return sum;
}

static void swap_bytes(char *a, char *b, size_t size) {
  for (size_t i = 0; i < size; i++) {
    char kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

static double swapped(const double *x, int n) {
  item items[MAX_INPUTS];
  double numbers[MAX_INPUTS];
  fill(items, numbers, x, n);
  swap_bytes((char *)items, (char *)(items + n / 2), n / 2 * sizeof *items);
  return weigh(items, n);
}
DEFINE_CHECK(swapped)

// The count is the one member that is read, so the copy is split after its four bytes.
static int reverse_and_count(item *to, const item *from, int last) {
  if (last < 0) return 0;
  item held = from[last];
  int total = reverse_and_count(to + 1, from, last - 1);
  if (held.is_count) total += held.as.count;
  else held.moves++;
  *to = held;
  return total;
}

static double reversed(const item *items, int n) {
  item copies[MAX_INPUTS];
  int total = reverse_and_count(copies, items, n - 1);
  return total * weigh(copies, n);
}

static double split(const double *x, int n) {
  item items[MAX_INPUTS];
  double numbers[MAX_INPUTS];
  fill(items, numbers, x, n);
  return reversed(items, n);
}
DEFINE_CHECK(split)

static double in_halves(const double *x, int n) {
  double product = x[0] * x[n - 1];
  uintptr_t address = (uintptr_t)&product;
  volatile uint32_t low = address, high = address >> 32;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return sin(*(double *)((uintptr_t)high << 32 | low));
}
DEFINE_CHECK(in_halves)

static void check_argument(void) {
  double number = 0.5, slope = 0;
  item items[] = {{0, {.number = &number}, 0}, {1, {.count = 3}, 0}};
  item shadows[] = {{0, {.number = &slope}, 0}, {1, {.count = 3}, 0}};
  for (int calls = 1; calls <= 2; calls++) {
    cotan_grad(reversed, cotan_dup(items, shadows), 2);
    check_close("argument", slope, calls * 3 * cos(number), TOL_EXACT);
  }
}

int main(void) {
  check_swapped(6);
  check_split(6);
  check_in_halves(2);
  check_argument();
  return check_done();
}
