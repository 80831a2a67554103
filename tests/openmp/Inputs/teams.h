// CHECK_TEAMS(f) compares the value and both derivatives of `double f(const double *x, int n)` with
// plain calls of it, which libomp runs, on teams of several sizes.
#ifndef TEAMS_H
#define TEAMS_H

#include <omp.h>

#include "both_modes.h"
#include "check.h"

enum { N = 23 };

static void check_on_team(const char *name, function *f, derivative *reverse, derivative *forward) {
  const double step = 1e-4;
  double x[N], dx[N] = {0}, direction[N], moved[N], slope = 0, claimed = 0;
  for (int i = 0; i < N; i++) x[i] = 0.9 + (0.5 * sin(1.7 * i)), direction[i] = cos(2.3 * i) + 0.2;
  for (int k = -2; k <= 2; k += 1 + (k == -1)) {
    for (int i = 0; i < N; i++) moved[i] = x[i] + (k * step * direction[i]);
    slope += (abs(k) == 1 ? 8 * k : -k / 2.0) * f(moved, N) / (12 * step);
  }
  check_close(name, reverse(x, dx, N), f(x, N), TOL_EXACT);
  for (int i = 0; i < N; i++) claimed += dx[i] * direction[i];
  check_close(name, claimed, slope, TOL_FD);
  check_close(name, forward(x, direction, N), slope, TOL_FD);
}

static void check_teams(const char *name, function *f, derivative *reverse, derivative *forward) {
  const int sizes[] = {1, 2, 3, 5};
  for (int i = 0; i < 4; i++) {
    int before = check_failures;
    omp_set_num_threads(sizes[i]);
    check_on_team(name, f, reverse, forward);
    if (check_failures != before) printf("  on %d threads\n", sizes[i]);
  }
}

#define CALL_CHECK(f) check_teams(#f, f, reverse_##f, forward_##f);

// Defines main for a list of functions, which is a macro that applies its argument to each.
#define CHECK_TEAMS(list) \
  list(DEFINE_CHECK) int main(void) { list(CALL_CHECK) return check_done(); }

#endif
