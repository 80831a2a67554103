// vector_arithmetic.c
#include "ir/parse/dialects/dialects.h"

const ct_spelling ct_vector_arithmetic_ops[] = {{0}};
