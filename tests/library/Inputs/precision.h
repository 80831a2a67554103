// precision.h: the type under test, chosen by -DSINGLE or -DEXTENDED, and `exact`, which evaluates
// a row of TABLE with the library's long double functions.
#define _GNU_SOURCE 1
#include <complex.h>
#include <float.h>

#include "check.h"
#include "functions.h"

static const table_row rows[] = {TABLE(AS_ROW)};
enum { ROWS = sizeof rows / sizeof *rows };

#define MULTIPLY(z, w) ((z) * (w))
#define DIVIDE(z, w) ((z) / (w))

#define T long double
#define F(name) name##l
#define LGAMMA_R lgammal_r
#define POWI __builtin_powil
DEFINE_EVALUATOR(exact, TABLE)
#undef T
#undef F
#undef LGAMMA_R
#undef POWI

#if defined(SINGLE)
#define T float
#define SUFFIXED(name) name##f
#define REENTRANT(name) name##f_r
#define EPSILON FLT_EPSILON
#elif defined(EXTENDED)
#define T long double
#define SUFFIXED(name) name##l
#define REENTRANT(name) name##l_r
#define EPSILON LDBL_EPSILON
#else
#define T double
#define SUFFIXED(name) name
#define REENTRANT(name) name##_r
#define EPSILON DBL_EPSILON
#endif
