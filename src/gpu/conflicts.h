// conflicts.h: whether two ops of a kernel may touch the same memory.
#ifndef CT_GPU_CONFLICTS_H
#define CT_GPU_CONFLICTS_H

#include "ir/ir.h"

// With at least one of them writing it. Barriers and waits touch nothing themselves.
bool ct_ops_conflict(const ct_op *a, const ct_op *b);

#endif
