// bessel.c: models of the Bessel functions of POSIX.
#define _GNU_SOURCE 1
#include <math.h>
#include <stdbool.h>

#include "model.h"

#define TEMPLATE "bessel.inc"
#include "precisions.h"
