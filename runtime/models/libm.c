// libm.c: models of the real and complex math functions that the compiler has no rule for.
// Each takes its value from the library, bit for bit, and its derivatives from a formula.
#define _GNU_SOURCE 1
#include <complex.h>
#include <math.h>

#include "model.h"

#define TEMPLATE "real.inc"
#include "precisions.h"

#define TEMPLATE "complex.inc"
#include "precisions.h"
