// Numerical programs as people write them: row pointers, sparse matrices, callbacks, arenas, pools.
// RUN: %cotan_cc -O2 %s -o %t -lm && %t
#include <string.h>

#include "../library/Inputs/gradient.h"

// One block holds the row pointers and then the rows, which pivoting exchanges by pointer.
static double determinant(const double *x, int n) {
  enum { M = 4 };
  double **a = malloc(M * sizeof *a + sizeof **a * M * M), product = 1;
  for (int i = 0; i < M; i++) {
    a[i] = (double *)(a + M) + (size_t)i * M;
    for (int j = 0; j < M; j++) a[i][j] = x[(5 * i + j * j) % n] + (i == j);
  }
  for (int k = 0; k < M; k++) {
    int best = k;
    for (int i = k; i < M; i++) best = fabs(a[i][k]) > fabs(a[best][k]) ? i : best;
    double *pivot = a[best];
    a[best] = a[k], a[k] = pivot;
    product *= best == k ? pivot[k] : -pivot[k];
    for (int i = k + 1; i < M; i++)
      for (int j = M - 1; j >= k; j--) a[i][j] -= a[i][k] / pivot[k] * pivot[j];
  }
  free((void *)a);
  return product;
}

typedef struct {
  int row, column;
  double value;
} entry;

static int by_place(const void *a, const void *b) {
  const entry *p = a, *q = b;
  return p->row != q->row ? p->row - q->row : p->column - q->column;
}

static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  while (n--) sum += *a++ * *b++;
  return sum;
}

static double conjugate_gradients(const double *x, int n) {
  entry *entries = malloc(sizeof *entries);
  int count = 0, room = 1;
  for (int k = 0; k < 4 * (n - 1); k++) {
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage)
    if (count == room) entries = realloc(entries, (room = 2 * room + 1) * sizeof *entries);
    int element = k / 4, a = k % 2, b = k / 2 % 2;
    entries[count++] = (entry){element + a, element + b, exp(x[element]) * (a == b ? 1.5 : -1)};
  }
  qsort(entries, count, sizeof *entries, by_place);
  double *u = calloc(4 * (size_t)n, sizeof *u), *r = u + n, *p = r + n, *q = p + n;
  memcpy(p, memcpy(r, x, n * sizeof *r), n * sizeof *p);
  for (int round = 0; round < n / 2; round++) {
    memset(q, 0, n * sizeof *q);
    for (const entry *e = entries; e < entries + count; e++) q[e->row] += e->value * p[e->column];
    double before = dot(r, r, n), step = before / dot(p, q, n);
    for (int i = 0; i < n; i++) u[i] += step * p[i], r[i] -= step * q[i];
    double ratio = dot(r, r, n) / before;
    for (int i = 0; i < n; i++) p[i] = r[i] + ratio * p[i];
  }
  double result = dot(u, u, n);
  free(u);
  free(entries);
  return result;
}

typedef struct {
  double (*function)(double, const void *);
  const void *context;
} integrand;

static double integral(integrand f, double a, double b, int depth) {
  double middle = (a + b) / 2;
  if (!depth) return (b - a) * f.function(middle, f.context);
  return integral(f, a, middle, depth - 1) + integral(f, middle, b, depth - 1);
}

typedef struct {
  double y;
  const double *x;
} line;

static double along_line(double t, const void *context) {
  const line *l = context;
  return sin(l->x[2] * t + l->y);
}

static double across_lines(double y, const void *x) {
  return integral((integrand){along_line, &(line){y, x}}, 0, y, 2);
}

static double double_integral(const double *x, int n) {
  return integral((integrand){across_lines, x}, x[0], x[1] + 1, n / 4);
}

typedef struct chunk {
  struct chunk *older;
  size_t used;
  _Alignas(16) char bytes[256];
} chunk;

static void *carve(chunk **arena, size_t size) {
  if (!*arena || (*arena)->used + size > sizeof(*arena)->bytes) {
    chunk *fresh = malloc(sizeof *fresh);
    fresh->older = *arena, fresh->used = 0;
    *arena = fresh;
  }
  (*arena)->used += size;
  return memset((*arena)->bytes + (*arena)->used - size, 0, size);
}

typedef struct tree {
  struct tree *sides[2];
  double key, weight;
} tree;

static double height(const tree *t) {
  return t ? t->weight * t->key + fmax(height(t->sides[0]), height(t->sides[1]) + 0.1) : 0;
}

static double tree_in_arena(const double *x, int n) {
  chunk *arena = NULL;
  tree *root = NULL;
  double *keys = carve(&arena, n * sizeof *keys);
  for (int i = 0; i < n; i++) {
    tree **place = &root;
    keys[i] = x[i] * x[0];
    for (; *place; place = &(*place)->sides[keys[i] > (*place)->key]) (*place)->weight += x[i];
    *place = carve(&arena, sizeof **place);
    (*place)->key = keys[i];
  }
  double result = height(root);
  for (chunk *older; arena; arena = older) older = arena->older, free(arena);
  return result;
}

// The same bytes are doubles, then integers, then pointers.
static double reused_workspace(const double *x, int n) {
  void *work = malloc(n * sizeof(double));
  double *reals = work, sum = 0;
  int *indices = work;
  const double **links = work;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < n; i++) reals[i] = x[i] * (1 + sum);
    for (int i = 0; i < n; i++) sum += 0.1 * reals[i] * reals[n - 1 - i];
    for (int i = 0; i < n; i++) indices[i] = (5 * i + round) % n;
    for (int i = 0; i < n; i++) sum += 0.1 * x[indices[i]] * x[i];
    for (int i = 0; i < n; i++) links[i] = x + (7 * i + round) % n;
    for (int i = 1; i < n; i++) sum += 0.1 * *links[i] * *links[i - 1];
  }
  free(work);
  return sum;
}

DEFINE_CHECK(determinant)
DEFINE_CHECK(conjugate_gradients)
DEFINE_CHECK(double_integral)
DEFINE_CHECK(tree_in_arena)
DEFINE_CHECK(reused_workspace)

int main(void) {
  check_determinant(12);
  check_conjugate_gradients(12);
  check_double_integral(12);
  check_tree_in_arena(12);
  check_reused_workspace(12);
  return check_done();
}
