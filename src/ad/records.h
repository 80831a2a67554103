// records.h: what the engine and the planners tell a journal. Without one, these do nothing.
#ifndef CT_AD_RECORDS_H
#define CT_AD_RECORDS_H

#include "ad/engine.h"
#include "ad/graph.h"
#include "ad/plan.h"

// The engine on memory, once its analyses are final.
void ct_record_activity(const ct_ad *ad, const ct_op *request);
void ct_record_unreplayed(const ct_ad *ad, const ct_op *loop);
void ct_record_forced_undo(const ct_op *write);  // on which the planner has no say

// The planner, before the tapes are built; and each value that is then stored on one.
void ct_record_plan(const ct_func *func, const ct_plan *plan);
void ct_record_taped(const ct_value *v, const ct_type *stored_as);

// Derivatives on tensors.
void ct_record_graph(const ct_op *request);
void ct_record_varying(const ct_sweep *s, const ct_op *op);
void ct_record_tensor(const ct_value *tensor, const char *why_kept);  // null if it is recomputed

#endif
