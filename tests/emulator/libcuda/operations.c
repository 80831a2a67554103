// operations.c: turns each row of operations.inc into a loop over the lanes, and lists them.
#include <float.h>
#include <stdlib.h>
#include <threads.h>

#include "numbers.h"
#include "program.h"

const type_info types[TYPE_COUNT] = {
    [TYPE_none] = {"", 0, false, false},    [TYPE_pred] = {"pred", 1, false, false},
    [TYPE_u8] = {"u8", 1, false, false},    [TYPE_s8] = {"s8", 1, true, false},
    [TYPE_u16] = {"u16", 2, false, false},  [TYPE_s16] = {"s16", 2, true, false},
    [TYPE_u32] = {"u32", 4, false, false},  [TYPE_s32] = {"s32", 4, true, false},
    [TYPE_u64] = {"u64", 8, false, false},  [TYPE_s64] = {"s64", 8, true, false},
    [TYPE_f16] = {"f16", 2, false, true},   [TYPE_bf16] = {"bf16", 2, false, true},
    [TYPE_tf32] = {"tf32", 4, false, true}, [TYPE_f32] = {"f32", 4, false, true},
    [TYPE_f64] = {"f64", 8, false, true},
};

static inline int highest_bit(uint64_t x) { return x ? 63 - __builtin_clzll(x) : -1; }
static inline uint64_t joined(uint32_t low, uint32_t high) { return (uint64_t)high << 32 | low; }
static inline uint64_t ones(unsigned n) { return n < 64 ? (UINT64_C(1) << n) - 1 : UINT64_MAX; }

static inline uint64_t field_of(uint64_t x, uint8_t start, uint8_t length) {
  return start < 64 ? x >> start & ones(length) : 0;
}

static inline int64_t signed_field_of(int64_t x, uint8_t start, uint8_t length) {
  if (!length) return 0;
  unsigned above = length < 64 ? 64 - length : 0;
  return (int64_t)((uint64_t)(x >> (start < 64 ? start : 63)) << above) >> above;
}

static inline uint64_t with_field(uint64_t x, uint64_t field, uint8_t start, uint8_t length) {
  return start < 64 ? (x & ~(ones(length) << start)) | (field & ones(length)) << start : x;
}

// Each nibble picks a byte, or with its top bit that byte's sign.
static inline uint32_t permuted(uint64_t bytes, uint32_t nibbles) {
  uint32_t result = 0;
  for (unsigned i = 0; i < 4; i++, nibbles >>= 4) {
    uint32_t byte = bytes >> (8 * (nibbles & 7)) & 0xff;
    result |= (nibbles & 8 ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}

static inline uint32_t looked_up(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (unsigned i = 0; i < 8; i++)
    if (table >> i & 1) result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  return result;
}

// A lane reads nothing of the others, so the loop is safe as vector code even in place.
#define SOURCE(T, name) \
  __attribute__((unused)) value_##T name = get_##T(((const lane_##T *)all_##name)[i])
#define OPERATION(name, D, A, B, C, E, value)                                                  \
  static void compute_##name(void *d, const void *all_a, const void *all_b, const void *all_c, \
                             const void *all_e) {                                              \
    _Pragma("clang loop vectorize(assume_safety)") for (unsigned i = 0; i < LANES; i++) {      \
      SOURCE(A, a);                                                                            \
      SOURCE(B, b);                                                                            \
      SOURCE(C, c);                                                                            \
      SOURCE(E, e);                                                                            \
      ((lane_##D *)d)[i] = put_##D((value_##D)(value));                                        \
    }                                                                                          \
  }
#include "operations.inc"
#undef OPERATION

#define OPERATION(name, D, A, B, C, E, value) \
  {#name, compute_##name, TYPE_##D, {TYPE_##A, TYPE_##B, TYPE_##C, TYPE_##E}},
static operation operations[] = {
#include "operations.inc"  // NOLINT(readability-duplicate-include): once for each column
};

static int by_name(const void *a, const void *b) {
  return strcmp(((const operation *)a)->name, ((const operation *)b)->name);
}

static void sort(void) { qsort(operations, CT_COUNT(operations), sizeof *operations, by_name); }

const operation *find_operation(const char *name) {
  static once_flag sorted = ONCE_FLAG_INIT;
  call_once(&sorted, sort);
  operation key = {.name = name};
  return bsearch(&key, operations, CT_COUNT(operations), sizeof key, by_name);
}
