// pressure.c: liveness and register pressure.
// A life is one interval. That is exact for structured code on a GPU, whose waves run both arms of
// a branch. A value that a loop uses, and does not define, lives to the end of that loop.
#include "gpu/pressure.h"

#include <math.h>

#include "ir/gpu.h"

typedef struct {
  ct_arena *arena;
  ct_liveness l;
} finder;

double ct_loop_weight(unsigned depth) { return ldexp(1, 3 * (int)(depth < 6 ? depth : 6)); }

static bool is_constant(const ct_value *value) {
  const ct_op *op = value->op;
  return op && !op->operands.len && op->code != CT_OP_THREAD_ID && op->code != CT_OP_BLOCK_ID &&
         !op->regions[0] && !(ct_own_effects(op) & (CT_READS | CT_WRITES));
}

// Instructions take offsets and changes of sign for free.
static bool is_folded(const ct_op *op) {
  if (op->code == CT_OP_OFFSET) return ct_is(ct_operand(op, 1), CT_OP_CONSTANT);
  return op->code == CT_OP_BITCAST || op->code == CT_OP_NEGF || op->code == CT_OP_ABSF;
}

static double division_work(const ct_value *divisor) {
  int64_t known;
  if (!ct_int_value(divisor, &known)) return 24;
  return known > 0 && !(known & (known - 1)) ? 1 : 4;
}

double ct_op_work(const ct_op *op) {
  if (is_folded(op) || (op->results.len && is_constant(ct_result(op)))) return 0;
  double width = op->results.len && ct_result(op)->type->size == 8 ? 2 : 1;
  switch (op->code) {
    case CT_OP_DIVSI:
    case CT_OP_DIVUI:
    case CT_OP_REMSI:
    case CT_OP_REMUI: return width * division_work(ct_operand(op, 1));
    case CT_OP_DIVF:
    case CT_OP_SQRT: return 10 * width;
    case CT_OP_OFFSET:
    case CT_OP_EXTSI:
    case CT_OP_EXTUI: return 1;
    case CT_OP_SCALE: return 3 * width;
    case CT_OP_MMA: return 8;
    case CT_OP_YIELD: return 0;
    default: break;
  }
  if (ct_ops[op->code].libm && op->code != CT_OP_FMA) return 4 * width;
  return ct_own_effects(op) & (CT_READS | CT_WRITES) ? 4 : width;
}

// The scalar unit works beside the vector units.
double ct_work_at(const ct_liveness *l, const ct_op *op, unsigned depth) {
  const ct_life *life = op->results.len ? ct_life_of(l, ct_result(op)) : NULL;
  bool is_aside = life && life->class == CT_SCALAR && life->is_uniform;
  return ct_op_work(op) * ct_loop_weight(depth) / (is_aside ? 4 : 1);
}

static bool is_uniform(const ct_liveness *l, const ct_op *op) {
  if (ct_is_reload(l->gpu, op)) return true;
  if (op->code == CT_OP_THREAD_ID || op->code == CT_OP_PIN || op->code == CT_OP_ALLOCA ||
      op->regions[0] || ct_own_effects(op) & (CT_WRITES | CT_CONVERGES))
    return false;
  CT_EACH(i, op->operands) {
    if (!ct_life_of(l, ct_operand(op, i))->is_uniform) return false;
  }
  return true;
}

static bool is_accumulator(const ct_value *value) {
  const ct_op *loop = value->op ? value->op : value->owner->parent;
  if (!loop || !ct_is_loop(loop)) return ct_is(value, CT_OP_MMA);
  size_t skipped = !value->op && loop->code == CT_OP_FOR;
  ct_value **next =
      value->index < skipped ? NULL : ct_yielded(loop->regions[0], value->index - skipped);
  return next && ct_is(*next, CT_OP_MMA);
}

// Scalar units compute on integers alone. AMD's can also load, and hold a bit for each lane.
static bool is_scalar(const ct_liveness *l, const ct_life *life) {
  const ct_op *op = life->value->op;
  if (life->value->type == &ct_i1) return true;
  if (!life->is_uniform || !op || ct_is_reload(l->gpu, op)) return life->is_uniform;
  if (ct_own_effects(op) & CT_READS)
    return l->gpu->vendor == CT_AMD && !ct_shared_buffer(ct_operand(op, 0));
  CT_EACH(i, op->operands) {
    if (ct_life_of(l, ct_operand(op, i))->holder->class != CT_SCALAR) return false;
  }
  return life->value->type->kind != CT_FLOAT;
}

// NVIDIA keeps predicates and a kernel's arguments elsewhere.
static unsigned size_of(const ct_liveness *l, const ct_value *value) {
  bool is_argument = !value->op && !value->owner->parent;
  if (is_constant(value) || (l->gpu->vendor == CT_NVIDIA && (is_argument || value->type == &ct_i1)))
    return 0;
  if (value->type == &ct_i1) return l->gpu->wave_size / 32;
  return value->type == &ct_ptr && ct_shared_buffer(value) ? 1 : (value->type->size + 3) / 4;
}

static void add_life(finder *f, ct_value *value, unsigned born, unsigned varies, bool uniform) {
  ct_life *life = CT_NEW(f->arena, ct_life);
  *life = (ct_life){value,
                    life,
                    .born = born,
                    .dies = born,
                    .varies = varies,
                    .index = (unsigned)f->l.lives.len,
                    .is_uniform = uniform};
  life->class = is_accumulator(value)    ? CT_ACCUMULATOR
                : is_scalar(&f->l, life) ? CT_SCALAR
                                         : CT_VECTOR;
  if (value->op && is_folded(value->op))
    life->holder = ct_life_of(&f->l, ct_operand(value->op, 0))->holder;
  else life->size = size_of(&f->l, value);
  CT_PUSH(f->arena, &f->l.lives, life);
  ct_map_put(f->arena, &f->l.by_address, (uintptr_t)value, life);
}

static unsigned variation(const ct_liveness *l, const ct_point *point) {
  if (point->op->regions[0] || ct_own_effects(point->op) & CT_WRITES) return point->depth;
  unsigned varies = 0;
  CT_EACH(i, point->op->operands) {
    unsigned own = ct_life_of(l, ct_operand(point->op, i))->varies;
    if (own > varies) varies = own;
  }
  return varies;
}

static bool has_uniform_bounds(const ct_liveness *l, const ct_op *op) {
  for (size_t i = 0; op->code == CT_OP_FOR && i < 3; i++)
    if (!ct_life_of(l, ct_operand(op, i))->is_uniform) return false;
  return op->code == CT_OP_FOR;
}

static void number(finder *f, const ct_block *block, unsigned depth) {
  CT_EACH_OP(op, block) {
    ct_point *point = CT_NEW(f->arena, ct_point);
    *point = (ct_point){op, (unsigned)f->l.points.len, .depth = depth};
    CT_PUSH(f->arena, &f->l.points, point);
    ct_map_put(f->arena, &f->l.by_address, (uintptr_t)op, point);
    CT_EACH_BLOCK(inner, op) {
      CT_EACH(i, inner->args)
        add_life(f, inner->args.items[i], point->index, depth + 1,
                 !i && has_uniform_bounds(&f->l, op));
      number(f, inner, depth + ct_is_loop(op));
    }
    point->last = (unsigned)f->l.points.len - 1;
    CT_EACH(i, op->results)
      add_life(f, op->results.items[i], point->last, variation(&f->l, point),
               is_uniform(&f->l, op));
  }
}

unsigned ct_needed_until(const ct_liveness *l, const ct_value *value, const ct_point *user) {
  unsigned until = user->index;
  const ct_block *home = ct_block_of(value);
  for (const ct_block *block = user->op->block; block != home; block = ct_outer(block))
    if (ct_is_loop(block->parent)) until = ct_point_of(l, block->parent)->last;
  return until;
}

static void keep_alive(ct_life *life, unsigned until) {
  life->is_used = true;
  if (until > life->holder->dies) life->holder->dies = until;
}

static bool is_dead(const ct_liveness *l, const ct_op *op) {
  if (op->regions[0] || ct_own_effects(op) & (CT_WRITES | CT_CONTROL)) return false;
  CT_EACH(i, op->results) {
    if (ct_life_of(l, op->results.items[i])->is_used) return false;
  }
  return true;
}

static void note_uses(ct_liveness *l, ct_point *point) {
  const ct_op *op = point->op;
  if ((point->is_dead = is_dead(l, op))) return;
  l->work += ct_work_at(l, op, point->depth);
  for (size_t i = ct_is_reload(l->gpu, op); i < op->operands.len; i++) {
    ct_life *life = ct_life_of(l, ct_operand(op, i));
    keep_alive(life, ct_needed_until(l, life->holder->value, point));
    if (op->code == CT_OP_FOR && (i == 1 || i == 2)) keep_alive(life, point->last);
  }
  if (op->code == CT_OP_FOR) keep_alive(ct_life_of(l, op->regions[0]->args.items[0]), point->last);
}

static unsigned *count_of(ct_registers *registers, ct_register_class class) {
  return class == CT_VECTOR   ? &registers->vector
         : class == CT_SCALAR ? &registers->scalar
                              : &registers->accumulator;
}

// Each gap first gets its difference from the one before.
static void add_up(const ct_liveness *l) {
  CT_EACH(i, l->lives) {
    const ct_life *life = l->lives.items[i];
    *count_of(&l->points.items[life->born]->pressure, life->class) += life->size;
    *count_of(&l->points.items[life->dies]->pressure, life->class) -= life->size;
  }
  for (size_t i = 1; i < l->points.len; i++)
    for (ct_register_class class = CT_VECTOR; class <= CT_ACCUMULATOR; class++)
      *count_of(&l->points.items[i]->pressure, class) +=
          *count_of(&l->points.items[i - 1]->pressure, class);
}

ct_liveness ct_find_liveness(ct_arena *arena, const ct_gpu *gpu, const ct_func *kernel) {
  finder f = {arena, {.gpu = gpu}};
  CT_EACH(i, kernel->body->args) add_life(&f, kernel->body->args.items[i], 0, 0, true);
  number(&f, kernel->body, 0);
  for (size_t i = f.l.points.len; i--;) note_uses(&f.l, f.l.points.items[i]);
  add_up(&f.l);
  return f.l;
}

const ct_point *ct_peak(const ct_liveness *l, unsigned first, unsigned last,
                        ct_register_class class) {
  const ct_point *peak = l->points.items[first];
  for (unsigned i = first; i <= last; i++)
    if (ct_in_file(l->points.items[i]->pressure, class) > ct_in_file(peak->pressure, class))
      peak = l->points.items[i];
  return peak;
}

ct_registers ct_most_pressure(const ct_liveness *l, unsigned first, unsigned last) {
  ct_registers most = ct_peak(l, first, last, CT_VECTOR)->pressure;
  most.scalar = ct_peak(l, first, last, CT_SCALAR)->pressure.scalar;
  return most;
}
