// vector.c
#include "ir/parse/dialects/dialects.h"

const ct_spelling ct_vector_ops[] = {{0}};
