// Floats that travel as pointers: through generic containers, swaps and an interpreter's calls.
// RUN: %cotan_cc -O0 %s -o %t -lm && %t
// RUN: %cotan_cc -O2 -fno-strict-aliasing %s -o %t -lm && %t
#include <cotan/cotan.h>
#include <string.h>

#include "../library/Inputs/gradient.h"

typedef union {
  void *pointer;
  double number;
} word;

static void *box(double number) { return (word){.number = number}.pointer; }
static double unbox(void *pointer) { return (word){.pointer = pointer}.number; }

typedef struct link {
  struct link *next;
  void *data;
} link;

static link *append(link *list, void *data) {
  if (list) {
    list->next = append(list->next, data);
    return list;
  }
  link *last = calloc(1, sizeof *last);
  last->data = data;
  return last;
}

static void *pop_last(link **list) {
  if ((*list)->next) return pop_last(&(*list)->next);
  void *data = (*list)->data;
  free(*list);
  *list = NULL;
  return data;
}

// One list holds numbers, and another their addresses.
static double in_lists(const double *x, int n) {
  link *numbers = NULL, *addresses = NULL;
  double squares[MAX_INPUTS], sum = 0;
  for (int i = 0; i < n; i++) {
    squares[i] = x[i] * x[i];
    numbers = append(numbers, box(x[i] * x[0]));
    addresses = append(addresses, &squares[i]);
  }
  while (numbers) sum = sin(sum) + unbox(pop_last(&numbers)) * *(double *)pop_last(&addresses);
  return sum;
}
DEFINE_CHECK(in_lists)

static void swap_words(char **a, char **b, int count) {
  for (int i = 0; i < count; i++) {
    char *kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

static double swapped(const double *x, int n) {
  double *all = malloc((size_t)n * sizeof *all), sum = 0;
  for (int i = 0; i < n; i++) all[i] = x[i] * x[0];
  swap_words((char **)all, (char **)(all + n / 2), n / 2);
  for (int i = 0; i < n; i++) sum += i * all[i] * all[i];
  free(all);
  return sum;
}
DEFINE_CHECK(swapped)

// Constants, zero among them, replace values that carry derivatives.
static double overwritten(const double *x, int n) {
  if (n < 3) return 0;
  void *cells[MAX_INPUTS];
  void *volatile held = box(x[1] * x[2]);
  double sum = 0;
  for (int i = 0; i < n; i++) cells[i] = box(x[i] * x[0]);
  cells[n - 1] = box(0);
  cells[n - 2] = box(1);
  cells[n - 3] = held;
  for (int i = 0; i < n; i++) sum += exp(unbox(cells[i]));
  return sum;
}
DEFINE_CHECK(overwritten)

// The calling convention passes and returns this as an integer and a pointer.
typedef struct {
  int is_number;
  word as;
} value;

static double number_of(value v) { return v.is_number ? v.as.number : *(double *)v.as.pointer; }

static value evaluate(value left, value right, int depth) {
  if (!depth) return number_of(left) > 0 ? left : right;
  value product = {1, {.number = number_of(left) * number_of(right)}};
  return evaluate(evaluate(right, product, depth - 1), left, depth - 1);
}

static double interpreted(const double *x, int n) {
  double shared = x[0] * x[1], sum = 0;
  for (int i = 0; i < n; i++)
    sum += number_of(evaluate((value){1, {.number = x[i]}}, (value){0, {&shared}}, i % 4));
  return sum;
}
DEFINE_CHECK(interpreted)

static double cube(double x) {
  link *list = append(append(NULL, box(x * x)), box(x));
  double last = unbox(pop_last(&list));
  return last * unbox(pop_last(&list));
}

static double slope(double x) {
  double dx = 0;
  cotan_grad(cube, cotan_wrt(x, &dx));
  return dx;
}

int main(void) {
  check_in_lists(6);
  check_swapped(6);
  check_overwritten(6);
  check_interpreted(8);
  double curvature = 0;
  check_close("slope", cotan_grad(slope, cotan_wrt(2.0, &curvature)), 12, 0);
  check_close("curvature", curvature, 12, 0);
  return check_done();
}
