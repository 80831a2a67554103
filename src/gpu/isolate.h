// isolate.h: what keeps code from running on a GPU.
#ifndef CT_GPU_ISOLATE_H
#define CT_GPU_ISOLATE_H

#include "gpu/occupancy.h"
#include "ir/ir.h"

typedef struct {
  const ct_op *op;
  const char *cause;  // to follow "since"; null if there is no obstacle
} ct_obstacle;

ct_obstacle ct_find_obstacle(const ct_gpu *gpu, const ct_block *block);  // or in what it calls

#endif
