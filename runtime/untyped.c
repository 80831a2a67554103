// untyped.c: adjoints in bytes whose type the code never reveals, because it only copies them.
// Such an adjoint can be moved, but two of them cannot be added.
#include "runtime.h"

// A small integer, which as a float would be denormal or not a number.
static bool is_count(uint32_t half) { return half + (1U << 23) < (1U << 24); }

// A word of the user's shadow is a seed, unless it is plainly a copy of integers.
uint64_t cotan_untyped_seed(uint64_t word) {
  return is_count((uint32_t)word) && is_count((uint32_t)(word >> 32)) ? 0 : word;
}

uint64_t cotan_untyped_sum(uint64_t a, uint64_t b) {
  if (a && b)
    cotan_fail(
        "error: cannot add two derivatives in memory of unknown type: the differentiated code "
        "copies "
        "it as bytes or integers, and never uses it as floating-point. Copy it by assigning "
        "elements of its own type");
  return a | b;
}
