// pressure.h: where each value of a kernel is alive, and how many registers that takes.
// Ops are numbered in the order of a walk that enters regions. Gap i lies just after op i.
#ifndef CT_GPU_PRESSURE_H
#define CT_GPU_PRESSURE_H

#include "gpu/occupancy.h"
#include "ir/ir.h"

typedef enum { CT_VECTOR, CT_SCALAR, CT_ACCUMULATOR } ct_register_class;

typedef struct ct_life {
  ct_value *value;
  // Itself, unless instructions can use another value in its place, as with a constant offset.
  struct ct_life *holder;
  ct_register_class class;
  unsigned size;        // in registers; zero for a constant, or if another value holds it
  unsigned born, dies;  // it is alive in the gaps from the first up to before the second
  unsigned varies;      // the depth of the innermost loop in which it changes
  unsigned index;
  bool is_uniform;  // in a wave
  bool is_used;
} ct_life;

typedef struct {
  ct_op *op;
  unsigned index, last;   // the second is that of the last op in its regions, or its own
  unsigned depth;         // the loops round it
  bool is_dead;           // nothing needs it, so it counts for nothing
  ct_registers pressure;  // in the gap after it
} ct_point;

typedef struct {
  const ct_gpu *gpu;
  CT_VEC(ct_point *) points;
  CT_VEC(ct_life *) lives;  // definitions come before their uses
  ct_map by_address;
  double work;  // of all points that are not dead
} ct_liveness;

ct_liveness ct_find_liveness(ct_arena *arena, const ct_gpu *gpu, const ct_func *kernel);

static inline ct_life *ct_life_of(const ct_liveness *l, const ct_value *value) {
  return ct_map_get(&l->by_address, (uintptr_t)value);
}
static inline ct_point *ct_point_of(const ct_liveness *l, const ct_op *op) {
  return ct_map_get(&l->by_address, (uintptr_t)op);
}

// Of the two files that can spill. Accumulators come out of the vector one.
static inline unsigned ct_in_file(ct_registers pressure, ct_register_class class) {
  return class == CT_SCALAR ? pressure.scalar : pressure.vector + pressure.accumulator;
}
static inline bool ct_same_file(ct_register_class a, ct_register_class b) {
  return (a == CT_SCALAR) == (b == CT_SCALAR);
}
// The first of the gaps from `first` to `last` where that file is fullest.
const ct_point *ct_peak(const ct_liveness *l, unsigned first, unsigned last,
                        ct_register_class class);
// The scalars at their peak in those gaps, and the other two classes at theirs.
ct_registers ct_most_pressure(const ct_liveness *l, unsigned first, unsigned last);

// The scalars that values may take. The back end needs the rest for constants and masks.
static inline unsigned ct_scalar_budget(const ct_gpu *gpu) { return gpu->max_scalars * 7 / 8; }

// On AMD a pin of an argument loads that anew, so the argument itself need not be alive.
static inline bool ct_can_reload(const ct_gpu *gpu, const ct_value *v) {
  bool is_number = v->type != &ct_ptr && (v->type->size == 4 || v->type->size == 8);
  return gpu->vendor == CT_AMD && !v->op && !v->owner->parent && is_number;
}
static inline bool ct_is_reload(const ct_gpu *gpu, const ct_op *op) {
  return op->code == CT_OP_PIN && ct_can_reload(gpu, ct_operand(op, 0));
}

// The last op that needs `value` to be alive, if `user` uses it: the end of a loop, or `user`
// itself.
unsigned ct_needed_until(const ct_liveness *l, const ct_value *value, const ct_point *user);

// Work is counted in simple instructions, and each loop round an op multiplies it by 8.
double ct_op_work(const ct_op *op);
double ct_loop_weight(unsigned depth);
double ct_work_at(const ct_liveness *l, const ct_op *op, unsigned depth);

#endif
