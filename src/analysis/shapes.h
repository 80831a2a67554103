// shapes.h: what the values of a loop look like when its iterations run together, one in each lane.
//
// A value varies if it may differ between lanes. Memory that an iteration allocates and keeps to
// itself is its own. The lanes' copies of it are interleaved, so that one pointer serves them all.
#ifndef CT_ANALYSIS_SHAPES_H
#define CT_ANALYSIS_SHAPES_H

#include "ir/ir.h"

typedef struct {
  ct_arena *arena;
  const ct_op *loop;
  // Sets of values, and of the groups of own memory that may hold such values.
  ct_map varying, own, shared;
} ct_shapes;

// False if an op has no vector form. Carried values and shared memory are not judged.
bool ct_find_shapes(ct_arena *arena, const ct_op *loop, ct_shapes *out);

static inline bool ct_varies(const ct_shapes *s, const ct_value *v) {
  return ct_map_get(&s->varying, (uintptr_t)v);
}
static inline bool ct_is_own(const ct_shapes *s, const ct_value *v) {
  return ct_map_get(&s->own, (uintptr_t)v);
}

// The address of a load, store or accumulation; null for other ops.
ct_value *ct_scalar_address(const ct_op *op);
// Whether lanes may take different ways through a branch, or leave an inner loop at different
// times.
bool ct_diverges(const ct_shapes *s, const ct_op *op);
// Whether a write to own memory may touch the lanes that sit it out, since they will never look.
bool ct_may_write_all_lanes(const ct_shapes *s, const ct_op *write);
// Whether an op is done once for all lanes, as it would be for one.
bool ct_is_uniform(const ct_shapes *s, const ct_op *op);

#endif
