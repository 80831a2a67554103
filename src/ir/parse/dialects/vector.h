// vector.h: a vector is its scalars, which are called lanes, in row-major order.
#ifndef CT_IR_PARSE_DIALECTS_VECTOR_H
#define CT_IR_PARSE_DIALECTS_VECTOR_H

#include "ir/parse/dialects/dialects.h"

typedef struct {
  int64_t at[CT_MAX_RANK];
} ct_position;

ct_position ct_lane_position(const ct_text_type *type, size_t lane);
size_t ct_lane_at(const ct_text_type *type, const ct_position *position);
// The next result, with room for its lanes, which must be of the same scalars as `like`.
ct_item ct_give_vector(ct_import *it, const ct_text_type *like);
// The lanes of the mask of the vector.mask around the op, which must have `count`; or null.
ct_value **ct_outer_mask(const ct_import *it, size_t count);

#endif
