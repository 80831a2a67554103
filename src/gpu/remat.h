// remat.h: lowers a kernel's register pressure, by recomputing values and by reordering ops.
// This works on the model of pressure.h alone. The driver measures what comes of it.
#ifndef CT_GPU_REMAT_H
#define CT_GPU_REMAT_H

#include "gpu/pressure.h"

typedef struct {
  unsigned vector, scalar;  // the pressure to aim at; zero scalars leave those alone
  unsigned vector_limit;    // beyond it the kernel spills
  unsigned stride;          // the most registers to free at one peak, before looking for the next
  double work_limit;        // what may be added, as a share of the kernel's work
} ct_pressure_goal;

typedef struct {
  ct_registers before, reordered, after;  // the second, before anything is recomputed
  unsigned recomputed[CT_OP_COUNT];       // ops that were copied, by their code
  double added_work;                      // as a share
  bool met_work_limit;
  unsigned regions_reordered;
  unsigned regions_restored;  // since their trial order may spill more
} ct_pressure_report;

// A pass, after which a recomputed value has the bits of its original. It runs with --remat off
// too.
ct_status ct_settle_rounding(ct_func *kernel);

// Changes a structured kernel, which gives the same results.
ct_pressure_report ct_lighten(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal);

// The rest are its steps.

void ct_rematerialize(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal,
                      ct_pressure_report *report);
void ct_reorder(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal,
                ct_pressure_report *report);
void ct_fence_order(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal);

// Whether it is the body of a loop whose loads from global memory start early on purpose.
bool ct_is_pipelined(const ct_block *block);

// A use that needs its value after the peak. The copy would go ahead of `site`.
typedef struct {
  const ct_point *user, *site;
  ct_value **operand;
} ct_late_use;

typedef struct {
  ct_arena *arena;
  const ct_liveness *liveness;
  const ct_point *peak;
  CT_VEC(ct_late_use) uses;  // by the order of their users
  bool *is_recomputed;       // by the index of a life
} ct_relief;

// Chooses values that need not live across the peak, to free `excess` registers of that class if it
// can. Returns how many that frees.
unsigned ct_choose_recomputed(ct_relief *relief, ct_register_class class, unsigned excess);

#endif
