// points.h: the body of a kernel as scalar ops on memory, at the points of one tile.
// Each op is built when it is first needed, and once for all the points that agree on its axes.
#ifndef CT_CPU_KERNELS_POINTS_H
#define CT_CPU_KERNELS_POINTS_H

#include "cpu/kernels/schedule.h"
#include "tensor/loops.h"

typedef struct {
  ct_value *index[CT_MAX_RANK];
  unsigned char digits[CT_MAX_RANK];  // tell the points of a tile apart
  ct_value *lane;                     // to be added to the index of the lanes' axis; may be null
} ct_point;

// For one builder, whose values the memo holds.
typedef struct {
  const ct_kernel_job *job;
  const ct_nest_plan *schedule;
  ct_builder *b;
  ct_map memo;
} ct_evaluator;

ct_value *ct_address_at(ct_evaluator *e, const ct_point *p, const ct_access *a);
// Reads at several points at once, whose elements follow each other and share one mask.
void ct_read_run(ct_evaluator *e, const ct_point *points, unsigned count, const ct_access *a);
// The value that the kernel gives at `p`, combined with `partial` if that is not null.
ct_value *ct_combine_at(ct_evaluator *e, const ct_point *p, ct_value *partial);
// Puts a value, unless `guard` is false; that may be null.
void ct_put_at(ct_evaluator *e, const ct_point *p, ct_value *value, ct_value *guard);

#endif
