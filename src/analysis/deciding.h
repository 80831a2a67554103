// deciding.h: the ops whose rounding can make a result jump, as it does the derivative of a ReLU.
#ifndef CT_ANALYSIS_DECIDING_H
#define CT_ANALYSIS_DECIDING_H

#include "ir/ir.h"

// As keys: all that leads to a float which is only compared. Memory is not followed.
ct_map ct_find_deciding(ct_arena *arena, const ct_block *body);

#endif
