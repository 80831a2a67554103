// expect.h: compares with a closed form, and ends the test at the first difference.
#ifndef EXPECT_H
#define EXPECT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(got, want) expect_close(__LINE__, #got, (double)(got), want)

static inline void expect_close(int line, const char *text, double got, double want) {
  if (fabs(got - want) <= 1e-12 * fmax(1, fabs(want))) return;
  (void)fprintf(stderr, "line %d: %s is %.17g, not %.17g\n", line, text, got, want);
  exit(1);
}

#endif
