// span.c: arithmetic on strided intervals. Every result holds at least the true set.
#include "analysis/span.h"

#include <stdlib.h>

int64_t ct_gcd(int64_t a, int64_t b) { return b ? ct_gcd(b, a % b) : llabs(a); }

// Never negative.
static int64_t modulo(int64_t a, int64_t period) { return ((a % period) + period) % period; }

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static bool is_far(int64_t a) { return a <= -CT_FAR || a >= CT_FAR; }

ct_span ct_span_of(int64_t offset, int64_t stride, int64_t low, int64_t high) {
  if (is_far(offset) || is_far(stride)) return ct_span_any();
  if (!stride) return (ct_span){low <= offset && offset <= high, offset, 0, offset, offset};
  low = is_far(low) ? -CT_FAR : low + modulo(offset - low, stride);
  high = is_far(high) ? CT_FAR : high - modulo(high - offset, stride);
  if (low == high) return ct_span_at(low);
  return (ct_span){low < high, modulo(offset, stride), stride, low, high};
}

static int64_t sum(int64_t a, int64_t b) { return is_far(a) || is_far(b) ? CT_FAR : a + b; }

static int64_t product(int64_t a, int64_t b) {
  int64_t result;
  return __builtin_mul_overflow(a, b, &result) || is_far(result) ? CT_FAR : result;
}

ct_span ct_span_add(ct_span a, ct_span b) {
  if (!a.inhabited || !b.inhabited) return (ct_span){0};
  return ct_span_of(a.offset + b.offset, ct_gcd(a.stride, b.stride), sum(a.low, b.low),
                    sum(a.high, b.high));
}

ct_span ct_span_scale(ct_span a, int64_t factor) {
  if (!a.inhabited) return a;
  if (is_far(factor)) return ct_span_any();
  int64_t low = product(a.low, factor), high = product(a.high, factor);
  return ct_span_of(product(a.offset, factor), llabs(product(a.stride, factor)),
                    factor < 0 ? high : low, factor < 0 ? low : high);
}

ct_span ct_span_multiply(ct_span a, ct_span b) {
  if (!a.inhabited || !b.inhabited) return (ct_span){0};
  if (!a.stride) return ct_span_scale(b, a.offset);
  if (!b.stride) return ct_span_scale(a, b.offset);
  int64_t stride = product(ct_gcd(a.offset, a.stride), ct_gcd(b.offset, b.stride));
  bool is_natural = a.low >= 0 && b.low >= 0;
  return ct_span_of(0, stride, is_natural ? 0 : -CT_FAR,
                    is_natural ? product(a.high, b.high) : CT_FAR);
}

ct_span ct_span_join(ct_span a, ct_span b) {
  if (!a.inhabited || !b.inhabited) return a.inhabited ? a : b;
  int64_t stride = ct_gcd(ct_gcd(a.stride, b.stride), a.offset - b.offset);
  return ct_span_of(a.offset, stride, least(a.low, b.low), most(a.high, b.high));
}

ct_span ct_span_clip(ct_span a, int64_t low, int64_t high) {
  return a.inhabited ? ct_span_of(a.offset, a.stride, most(a.low, low), least(a.high, high)) : a;
}

ct_span ct_span_align(ct_span a, int64_t align) {
  if (!a.inhabited || a.stride % align == 0) return a;
  ct_span aligned = ct_span_of(0, align, a.low, a.high);
  return aligned.inhabited ? aligned : a;
}

bool ct_span_covers(ct_span outer, ct_span inner) {
  if (!outer.inhabited || !inner.inhabited) return !inner.inhabited;
  if (inner.low < outer.low || inner.high > outer.high) return false;
  return !outer.stride ||
         (inner.stride % outer.stride == 0 && (inner.offset - outer.offset) % outer.stride == 0);
}

bool ct_span_meets(ct_span a, int64_t a_size, ct_span b, int64_t b_size) {
  if (a.high + a_size <= b.low || b.high + b_size <= a.low) return false;
  return ct_span_clip(ct_span_add(b, ct_span_scale(a, -1)), 1 - b_size, a_size - 1).inhabited;
}
