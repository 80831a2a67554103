// survey.h: what the CPU's passes need to know of a kernel: where it reads and puts, and what a
// vector of its points costs. Sizes that are not known are guessed; costs are in cycles.
#ifndef CT_CPU_KERNELS_SURVEY_H
#define CT_CPU_KERNELS_SURVEY_H

#include "analysis/affine.h"

#define CT_TURNING_CYCLES 0.6  // to move an element to another axis
#define CT_CHEAP_BODY 3.0      // the arithmetic of a body that may be written out for a tile

typedef struct {
  const ct_op *op;
  ct_linear *forms;             // of its indices
  double strides[CT_MAX_RANK];  // in elements, by axis of the box
  unsigned axes;                // those that it moves along
  unsigned tangled;             // those along which it has no stride
  unsigned guessed;             // those whose stride is known only at run time
} ct_access;

typedef struct {
  const ct_op *kernel;
  CT_VEC(ct_access) reads;
  ct_access put;
  double extents[CT_MAX_RANK];
  unsigned axes, parallel;  // as ct_long_axes and ct_parallel_axes
  unsigned computed;        // axes that do more than step through memory
  unsigned unrolled;        // short axes that choose among values, and are written out
  unsigned lanes;           // in one register; 0 if some value has no vector form
  double arithmetic;
  bool may_trap;
  ct_map needs;
} ct_survey;

ct_survey *ct_survey_kernel(ct_arena *arena, const ct_op *kernel);
unsigned ct_axes_behind(const ct_survey *s, const ct_value *v);  // those that it depends on
const ct_access *ct_access_behind(const ct_survey *s,
                                  const ct_value *v);  // null but for an EXTRACT

int64_t ct_bound_of(const ct_value *size);  // a constant that it does not exceed, or 0
double ct_volume(const double *extents, unsigned axes);
double ct_bytes_of(const ct_value *tensor);
// The bytes that an access touches in a box of these extents, and how many of them lie together.
double ct_footprint(const ct_access *a, const double *extents, double *run);

static inline bool ct_has_stride(const ct_access *a, unsigned axis) {
  return !((a->tangled | a->guessed) >> axis & 1);
}
static inline bool ct_is_dense(const ct_access *a, unsigned axis) {
  return ct_has_stride(a, axis) && a->strides[axis] == 1;
}

typedef struct {
  unsigned count, of[CT_MAX_RANK];
} ct_axis_order;

ct_axis_order ct_by_stride(const ct_access *a, unsigned axes);  // the longest stride first

// Whether a map with lanes along one axis can transpose a read, which is dense along `rows`.
bool ct_can_turn(const ct_survey *s, const ct_access *a, unsigned lanes, unsigned rows);
// The cost of one vector of points along `axis`; infinite if those cannot run together.
double ct_vector_cycles(const ct_survey *s, unsigned axis);
// The cheapest of `candidates` for that, or -1.
int ct_choose_lanes(const ct_survey *s, unsigned candidates);

#endif
