// slices.h: the part of a loop that some of its values depend on, which may run ahead of the rest.
#ifndef CT_CPU_SLICES_H
#define CT_CPU_SLICES_H

#include "analysis/shapes.h"
#include "ir/builder.h"

typedef struct {
  ct_arena *arena;
  const ct_op *loop;
  ct_map members;  // ops and values alike
} ct_slice;

static inline bool ct_in_slice(const ct_slice *s, const void *member) {
  return ct_map_get(&s->members, (uintptr_t)member);
}

void ct_add_to_slice(ct_slice *s, ct_value *value);
// Whether it only computes, and loads shared memory that the loop of `shapes` never writes.
bool ct_can_run_ahead(const ct_slice *s, const ct_shapes *shapes);
// Takes the effects out of a copy of the loop. Dce then leaves the slices of what is still used.
void ct_strip_effects(ct_op *copy);

#endif
