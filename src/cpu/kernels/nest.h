// nest.h: what the loops of a kernel hand to the code of one tile.
#ifndef CT_CPU_KERNELS_NEST_H
#define CT_CPU_KERNELS_NEST_H

#include "cpu/kernels/indices.h"
#include "cpu/kernels/points.h"

typedef struct {
  const ct_kernel_job *job;
  const ct_nest_plan *c;
  ct_value *sizes[CT_MAX_RANK];
} ct_nest;

typedef struct {
  ct_value *start, *lanes;  // the first column, and how many of each vector run
  unsigned vectors;
  ct_value *end;  // the columns from here on are not put; may be null
} ct_strip;

typedef struct {
  ct_strip strip;
  unsigned count;
  ct_point rows[CT_MOST_ROWS];
  ct_value *guards[CT_MOST_ROWS];
  ct_value *ahead, *pace;  // where it starts to fetch the next panel, and the bytes for each step
} ct_tile;

// registers.c
void ct_build_tile(const ct_nest *n, ct_builder b, ct_tile t);

#endif
