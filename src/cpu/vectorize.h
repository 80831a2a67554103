// vectorize.h: the pass that finds and prepares the loops whose iterations may share vectors.
#ifndef CT_CPU_VECTORIZE_H
#define CT_CPU_VECTORIZE_H

#include "ir/ir.h"

ct_status ct_vectorize(ct_func *func);

#endif
