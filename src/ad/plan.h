// plan.h: what the planner decides, and the step that carries it out.
#ifndef CT_AD_PLAN_H
#define CT_AD_PLAN_H

#include "ad/ad.h"

typedef struct {
  ct_value_vec saved, recomputed;
  ct_op *turn;  // null if both sweeps run in one call
} ct_plan;

// Builds the tapes, and replaces each RECALL.
void ct_build_tapes(ct_func *func, const ct_plan *plan);

#endif
