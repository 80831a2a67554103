// vector_memory.c
#include "ir/parse/dialects/dialects.h"

const ct_spelling ct_vector_memory_ops[] = {{0}};
