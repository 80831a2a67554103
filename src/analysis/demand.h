// demand.h: how much depends on each value of a request's own computation.
#ifndef CT_ANALYSIS_DEMAND_H
#define CT_ANALYSIS_DEMAND_H

#include "analysis/memory.h"

typedef enum {
  CT_FOR_NOBODY,
  CT_FOR_DERIVATIVE,  // a partial derivative reads it
  CT_FOR_CALLER,      // it reaches a result that the caller uses, or memory that the caller needs
  CT_FOR_DECISION,    // it reaches a call, an address, a branch, a kink, or a jump such as `floor`
} ct_need;

typedef struct {
  const ct_memory *m;
  unsigned char *needs;  // by value
} ct_demand;

// Also flags the stores that nobody needs.
ct_demand ct_find_demand(const ct_memory *m);

// Values made after the analysis count as decisions.
static inline ct_need ct_need_of(ct_demand d, const ct_value *v) {
  return v->id - d.m->first_id < d.m->id_count ? d.needs[v->id - d.m->first_id] : CT_FOR_DECISION;
}

#endif
