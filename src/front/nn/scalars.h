// scalars.h: what the files of this folder need of scalars.c beyond nn.h.
#ifndef CT_FRONT_NN_SCALARS_H
#define CT_FRONT_NN_SCALARS_H

#include "front/nn/nn.h"

// An op of a form from INT_BINARY to CAST on settled operands, settled.
ct_value *ct_nn_compute(ct_nn *n, ct_opcode code, const ct_type *type, int64_t imm, size_t count,
                        ct_value *const *operands);
ct_value *ct_nn_both(ct_nn *n, ct_value *x, ct_value *y);
ct_value *ct_nn_either(ct_nn *n, ct_value *x, ct_value *y);
// Whether `part` is `whole` cut to a limit above 1, so that neither broadcasts to the other.
bool ct_nn_is_cut_from(ct_nn *n, const ct_value *part, const ct_value *whole);

#endif
