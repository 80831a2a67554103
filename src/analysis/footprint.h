// footprint.h: the memory that a loop touches, with its callees.
// A region is outer if the loop's carried values, the values that it takes from outside or a global
// lead to it. Any other lives and dies in one iteration.
#ifndef CT_ANALYSIS_FOOTPRINT_H
#define CT_ANALYSIS_FOOTPRINT_H

#include "analysis/memory.h"

enum { CT_IS_OUTER = 1, CT_IS_WRITTEN = 2, CT_IS_IN_CALLEE = 4 };

typedef struct {
  const ct_memory *m;
  const ct_op *loop;
  unsigned char *marks;  // by region
  ct_map callees;
  ct_op_vec accesses, lifetimes;
  ct_op_vec prints;   // calls that a second run must leave out
  bool has_messages;  // a replay finds them on record, but a term that runs again would not
} ct_footprint;

// False if the loop cannot run twice: it has effects that we cannot see or repeat, or it makes,
// frees or relinks outer memory.
bool ct_find_footprint(const ct_memory *m, const ct_op *loop, ct_footprint *out);
unsigned ct_marks_of(const ct_footprint *f, const ct_value *pointer);  // which may be null
bool ct_may_write_twins(const ct_memory *m, const ct_op *write);

// A call that tells the extent of an object, with its address and a number of bytes.
bool ct_is_extent_marker(const ct_op *op);
// The allocation whose latest object `pointer` points into, unless it is null; or null.
ct_op *ct_allocation_of(ct_value *pointer);

static inline bool ct_is_start(const ct_memory *m, const ct_value *pointer) {
  return ct_span_covers(ct_span_at(0), ct_position_of(m, pointer, 1));
}

// scratch.c: whether each iteration fills the object of `allocation` before it reads any of it.
// That must be the only object of its region that the loop touches.
bool ct_is_scratch(const ct_footprint *f, const ct_op *allocation);

#endif
