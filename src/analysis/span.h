// span.h: sets of integers of the form offset + k * stride, between two bounds.
// They say where in its object a pointer may point.
#ifndef CT_ANALYSIS_SPAN_H
#define CT_ANALYSIS_SPAN_H

#include "base/arena.h"

#define CT_FAR ((int64_t)1 << 40)  // a bound this far out is no bound

typedef struct {
  bool inhabited;          // so that a zeroed span is empty
  int64_t offset, stride;  // a stride of 0 means `offset` alone
  int64_t low, high;
} ct_span;

int64_t ct_gcd(int64_t a, int64_t b);

ct_span ct_span_of(int64_t offset, int64_t stride, int64_t low, int64_t high);
static inline ct_span ct_span_at(int64_t at) { return ct_span_of(at, 0, at, at); }
static inline ct_span ct_span_any(void) { return ct_span_of(0, 1, -CT_FAR, CT_FAR); }

ct_span ct_span_add(ct_span a, ct_span b);
ct_span ct_span_scale(ct_span a, int64_t factor);
ct_span ct_span_multiply(ct_span a, ct_span b);
ct_span ct_span_join(ct_span a, ct_span b);
ct_span ct_span_clip(ct_span a, int64_t low, int64_t high);
// Where the span does not tell how its members are aligned, those that are multiples of `align`.
ct_span ct_span_align(ct_span a, int64_t align);

bool ct_span_covers(ct_span outer, ct_span inner);
// Whether `a_size` bytes at a member of `a` may meet `b_size` bytes at a member of `b`.
bool ct_span_meets(ct_span a, int64_t a_size, ct_span b, int64_t b_size);

#endif
