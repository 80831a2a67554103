// schedule.h: the loops that a kernel becomes.
//
// From the outside in: the outer axes; strips of vectors along the lanes' axis; the middle axes;
// tiles of rows; and the inner axes, through which a tile's values combine in registers. Where the
// lanes' axis is one of those that are combined, it is the innermost instead.
#ifndef CT_CPU_KERNELS_SCHEDULE_H
#define CT_CPU_KERNELS_SCHEDULE_H

#include "cpu/kernels/product.h"

typedef struct {
  ct_survey *survey;
  unsigned joined[CT_MAX_RANK];  // for each axis, the others that its loop runs through as well
  unsigned lanes;                // that axis
  ct_axis_order outer, middle, rows, inner;
  ct_register_tile tile;
  unsigned registers;  // that one value fills
  bool folds_lanes, has_strips;
  bool is_padded;            // whole vectors can be read, also past the last column
  ct_value *initial;         // what all its places are to start from, if it need not read them
  const ct_access *streams;  // a read whose next part is worth fetching meanwhile; may be null
} ct_nest_plan;

// A kernel with CT_UNNEEDED gives one value to just the places that the next kernel puts at. That
// one then starts from the value, and it does not run.
static inline bool ct_only_resets(const ct_value *tensor) {
  return ct_is(tensor, CT_OP_KERNEL) && (tensor->op->flags & CT_UNNEEDED);
}

// False where plain loops will do as well.
bool ct_plan_nest(ct_arena *arena, const ct_op *kernel, ct_nest_plan *out);

#endif
