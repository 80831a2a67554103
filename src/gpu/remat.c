// remat.c: recomputes values next to their uses, peak after peak, until the pressure is low enough.
// LLVM and ptxas would merge a plain copy with its original, or hoist it. So each chain of copies
// starts from a PIN, which also takes a value that is computed just before it.
#include "gpu/remat.h"

#include <stdlib.h>

#include "ir/gpu.h"
#include "opt/opt.h"

enum { NEAR = 32 };     // ops, within which a pin or an anchor is reused
enum { FOR_PINS = 2 };  // registers that are freed beyond the target

typedef struct {
  ct_value *value;
  const ct_point *site;
} copy;

typedef struct {
  ct_value **operand, *was;
} change;

typedef struct {
  ct_relief relief;
  copy *copies, *pins;  // by the index of a life
  const ct_point *site;
  ct_builder b;
  ct_op_vec copied;  // the originals
  CT_VEC(change) changes;
} rewriter;

static const ct_life *life_of(const rewriter *r, const ct_value *value) {
  return ct_life_of(r->relief.liveness, value);
}

// A copy from before the peak would be alive across it.
static bool can_share(const rewriter *r, copy made) {
  unsigned peak = r->relief.peak->index;
  return made.value && made.site->index <= r->site->index &&
         (made.site->index > peak) == (r->site->index > peak) &&
         ct_encloses(made.site->op->block, r->site->op->block);
}

static bool can_anchor(const rewriter *r, const ct_life *life) {
  return life && life->is_used && life->size && life->class != CT_SCALAR &&
         life->varies == r->site->depth && life->value->type != &ct_ptr &&
         !r->relief.is_recomputed[life->index];
}

// A recent value that changes with each iteration of the loops round the site.
static ct_value *find_anchor(const rewriter *r) {
  const ct_block *home = r->site->op->block;
  unsigned steps = 0;
  for (const ct_op *op = r->site->op; op && steps < NEAR;
       op = op->prev ? op->prev : op->block->parent) {
    if (op != r->site->op && ct_encloses(op->block, home) && op->results.len) {
      const ct_life *life = life_of(r, ct_result(op));
      if (life && life->born < r->site->index && can_anchor(r, life)) return life->value;
      steps += life && life->size;
    }
    if (ct_is_loop(op) && ct_point_of(r->relief.liveness, op)->last > r->site->index &&
        op != r->site->op)
      break;
  }
  for (const ct_block *block = home; block->parent; block = ct_outer(block))
    if (block->args.len) return block->args.items[0];
  return NULL;
}

static ct_value *anchor(rewriter *r) {
  ct_value *value = find_anchor(r);
  if (!value) return ct_gpu_index(&r->b, CT_OP_THREAD_ID, 0);
  if (value->type->kind == CT_INT) return value;
  return ct_reinterpret(&r->b, value,
                        ct_int_type(ct_module_of(r->site->op), 8 * value->type->size));
}

// A pointer is moved by a pinned zero, so that it is still known where it leads.
static ct_value *pinned(rewriter *r, ct_value *value) {
  copy *pin = &r->pins[life_of(r, value)->index];
  if (can_share(r, *pin) && r->site->index - pin->site->index <= NEAR) return pin->value;
  ct_value *varying = anchor(r);
  if (value->type == &ct_ptr) {
    ct_value *zero = ct_pin(&r->b, ct_consti(&r->b, &ct_i32, 0), varying);
    value = ct_element(&r->b, value, ct_resize(&r->b, zero, &ct_i64, false), 16);
  } else {
    value = ct_pin(&r->b, value, varying);
  }
  *pin = (copy){value, r->site};
  return value;
}

// One that is pinned already, or else in vector registers, or else not a constant.
// Of an address, it is rather the index, or else that would still be scaled ahead of time.
static size_t operand_to_pin(const rewriter *r, const ct_op *op) {
  size_t best = 0;
  unsigned best_score = 0;
  CT_EACH(i, op->operands) {
    const ct_life *life = life_of(r, ct_operand(op, i))->holder;
    unsigned score = (8 * can_share(r, r->pins[life->index])) +
                     (4 * (life->size && life->class != CT_SCALAR)) +
                     (2 * !ct_is(life->value, CT_OP_CONSTANT)) + (life->value->type != &ct_ptr);
    if (score > best_score) best = i, best_score = score;
  }
  return best;
}

static bool is_remade(const rewriter *r, const ct_value *value) {
  return r->relief.is_recomputed[life_of(r, value)->holder->index];
}

static ct_value *remake(rewriter *r, ct_value *value);

// Its operands may not be merged with anything earlier.
static ct_value *fresh(rewriter *r, ct_value *value) {
  if (is_remade(r, value)) return remake(r, value);
  const ct_life *life = life_of(r, value);
  if (life->holder == life) return pinned(r, value);
  ct_mapping mapping = {.arena = r->relief.arena};
  ct_map_value(&mapping, ct_operand(value->op, 0), fresh(r, ct_operand(value->op, 0)));
  return ct_result(ct_clone(&r->b, value->op, &mapping));
}

static ct_value *remake(rewriter *r, ct_value *value) {
  copy *made = &r->copies[life_of(r, value)->index];
  if (can_share(r, *made)) return made->value;
  ct_op *op = value->op;
  if (op->code == CT_OP_PIN) return (*made = (copy){fresh(r, ct_operand(op, 0)), r->site}).value;
  ct_mapping mapping = {.arena = r->relief.arena};
  CT_EACH(i, op->operands) {
    if (is_remade(r, ct_operand(op, i)))
      ct_map_value(&mapping, ct_operand(op, i), remake(r, ct_operand(op, i)));
  }
  if (!mapping.map.len) {
    ct_value *operand = ct_operand(op, operand_to_pin(r, op));
    ct_map_value(&mapping, operand, fresh(r, operand));
  }
  ct_op *clone = ct_clone(&r->b, op, &mapping);
  CT_EACH(i, op->results)
    r->copies[life_of(r, op->results.items[i])->index] = (copy){clone->results.items[i], r->site};
  if (ct_op_work(op) > 0) CT_PUSH(r->relief.arena, &r->copied, op);
  return made->value;
}

static int by_site(const void *x, const void *y) {
  const ct_late_use *a = x, *b = y;
  if (a->site != b->site) return a->site->index < b->site->index ? -1 : 1;
  if (a->user != b->user) return a->user->index < b->user->index ? -1 : 1;
  return a->operand < b->operand ? -1 : 1;
}

static void rewrite(rewriter *r) {
  ct_relief *relief = &r->relief;
  r->copies = CT_NEW_ARRAY(relief->arena, copy, relief->liveness->lives.len);
  r->pins = CT_NEW_ARRAY(relief->arena, copy, relief->liveness->lives.len);
  qsort(relief->uses.items, relief->uses.len, sizeof *relief->uses.items, by_site);
  CT_EACH(i, relief->uses) {
    const ct_late_use *use = &relief->uses.items[i];
    if (!is_remade(r, *use->operand)) continue;
    r->site = use->site;
    r->b = ct_builder_before(use->site->op);
    CT_PUSH(relief->arena, &r->changes, (change){use->operand, NULL});
    r->changes.items[r->changes.len - 1].was = remake(r, *use->operand);
  }
}

// The changes are made only now, so that each copy is made from the original. Twice undoes them.
static void swap_changes(rewriter *r) {
  CT_EACH(i, r->changes) {
    change *c = &r->changes.items[i];
    ct_value *other = *c->operand;
    *c->operand = c->was;
    c->was = other;
  }
}

typedef struct {
  const ct_gpu *gpu;
  ct_func *kernel;
  ct_pressure_report *report;
  double most_work;
  unsigned stride;
} job;

// Inner loops come first: what they recompute is no longer alive ahead of them either.
static const ct_point *worst_above(const ct_liveness *l, ct_register_class class, unsigned target) {
  const ct_point *worst = NULL;
  CT_EACH(i, l->points) {
    const ct_point *point = l->points.items[i];
    unsigned pressure = ct_in_file(point->pressure, class);
    if (pressure <= target || !point->op->next || (worst && point->depth < worst->depth)) continue;
    if (!worst || point->depth > worst->depth || pressure > ct_in_file(worst->pressure, class))
      worst = point;
  }
  return worst;
}

static unsigned peak_among_copies(const ct_liveness *before, const ct_liveness *after,
                                  ct_register_class class) {
  unsigned peak = 0;
  CT_EACH(i, after->points) {
    const ct_point *point = after->points.items[i];
    unsigned pressure = ct_in_file(point->pressure, class);
    if (pressure > peak && !ct_point_of(before, point->op)) peak = pressure;
  }
  return peak;
}

// Relieves a peak above `*target`. Where that fails, the target rises to meet it.
static bool relieve(const job *j, ct_arena *arena, ct_register_class class, unsigned *target) {
  ct_liveness l = ct_find_liveness(arena, j->gpu, j->kernel);
  const ct_point *peak = worst_above(&l, class, *target);
  if (!peak) return false;
  unsigned pressure = ct_in_file(peak->pressure, class);
  rewriter r = {.relief = {arena, &l, .peak = peak}};
  unsigned excess = pressure - *target < j->stride ? pressure - *target : j->stride;
  unsigned freed = ct_choose_recomputed(&r.relief, class, excess + FOR_PINS);
  if (!freed) {
    *target = pressure;
    return true;
  }
  rewrite(&r);
  swap_changes(&r);
  ct_liveness after = ct_find_liveness(arena, j->gpu, j->kernel);
  if (after.work > j->most_work) {
    swap_changes(&r);
    j->report->met_work_limit = true;
    *target = pressure - (excess / 2);
    return true;
  }
  if (freed <= FOR_PINS && peak_among_copies(&l, &after, class) >= pressure) {
    swap_changes(&r);  // the peak has only moved into the copies
    *target = pressure;
    return true;
  }
  if (freed < excess) *target = pressure - freed;
  CT_EACH(i, r.copied) j->report->recomputed[r.copied.items[i]->code]++;
  return true;
}

static void lower(const job *j, ct_register_class class, unsigned target) {
  enum { MOST_ROUNDS = 48 };
  ct_arena *arena = ct_arena_create();
  for (int round = 0; round < MOST_ROUNDS && relieve(j, arena, class, &target); round++) {
    ct_arena_reset(arena);
    (void)ct_dce(j->kernel);
  }
  ct_arena_destroy(arena);
}

void ct_rematerialize(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal,
                      ct_pressure_report *report) {
  ct_arena *scratch = kernel->module->scratch;
  ct_liveness before = ct_find_liveness(scratch, gpu, kernel);
  const job j = {gpu, kernel, report, before.work * (1 + goal.work_limit), goal.stride};
  if (goal.scalar) lower(&j, CT_SCALAR, goal.scalar);
  lower(&j, CT_VECTOR, goal.vector);
  ct_liveness after = ct_find_liveness(scratch, gpu, kernel);
  report->added_work += before.work > 0 ? (after.work / before.work) - 1 : 0;
}
