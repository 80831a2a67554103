// blas.c: common BLAS routines as plain loops, in their C and Fortran spellings.
// Results agree with a BLAS library up to the order of sums, which BLAS leaves open. Indices are
// 32 bits wide. The Fortran models omit the hidden lengths of their string arguments.
#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "model.h"

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

// With a negative increment, a vector's first element is the one at the highest address.
static long first_index(long n, long increment) {
  return increment < 0 && n > 0 ? (1 - n) * increment : 0;
}

static bool transposes(const char *option) { return *option != 'N' && *option != 'n'; }

#define CBLAS(name) MODEL(PASTE(cblas_, B(name)))
#define FORTRAN(name) MODEL(PASTE(B(name), _))

#define T float
#define B(name) s##name
#define F(name) name##f
#define LIMIT(name) FLT_##name
#include "blas.inc"
#undef T
#undef B
#undef F
#undef LIMIT

#define T double
#define B(name) d##name
#define F(name) name
#define LIMIT(name) DBL_##name
#include "blas.inc"
