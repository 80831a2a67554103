// Only additions whose addresses depend on data are atomic. The others have streams, for the run
// time to compare: `d` adds doubles, `t` touches, and the digits say which pairs interleave.
// REQUIRES: openmp
// RUN: for way in APART GATHERED CHUNKED FIELDS; do \
// RUN:   %cotan_cc -O2 -fopenmp -D$way --cotan-print-after=run-teams %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=$way --implicit-check-not=@cotan_team_add || exit; done
#include <cotan/cotan.h>

typedef struct {
  int count, width, *table;
} shape;

static void work(const shape *s, double *restrict x, double *restrict y) {
#if defined APART
  // APART: @cotan.streams{{.*}}("{{t*}}d{{t*}}\00")
#pragma omp parallel for
  for (int i = 0; i < s->count; i++) y[i] = x[i] * x[i];
#elif defined GATHERED
  // GATHERED: call @cotan_team_add_f64
  // GATHERED: func.func private @cotan_team_add_f64
#pragma omp parallel for
  for (int i = 0; i < s->count; i++) y[i] = 3 * x[s->table[i]];
#elif defined CHUNKED
  // CHUNKED: @cotan.streams{{.*}}("{{t*}}d{{t*}}\00")
#pragma omp parallel for schedule(static, 4)
  for (int i = 0; i < s->count; i++) {
    double sum = 0;
    for (int k = 0; k < s->width; k++) sum += x[k] * x[k] * i;
    y[i] = sum;
  }
#else
  // FIELDS: @cotan.streams{{.*}}("{{[dt]+:[01]*1[01]*}}\00")
  struct {
    double position, force;
  } *bodies = (void *)x;
#pragma omp parallel for
  for (int i = 1; i < s->count; i++) bodies[i].force = bodies[i].position * bodies[i - 1].position;
#endif
}

int main(int argc, char **argv) {
  static double x[8], dx[8], y[8], dy[8];
  shape s = {argc, argc, (int *)argv};
  cotan_grad(work, &s, cotan_dup(x, dx), cotan_dup(y, dy));
}
