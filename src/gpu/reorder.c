// reorder.c: a list scheduler that lowers register pressure.
// A region is a run of ops between those that stay in place: control flow, barriers, asynchronous
// copies, and the loads that a pipelined loop starts early. Each region gets a trial order from the
// top, in which whatever frees registers goes at once, and one from the bottom, in which whatever
// takes registers comes as late as it can. A trial stays only if it lowers the region's peak and
// cannot spill more, of any class. On AMD, fences then hold the order.
#include "gpu/conflicts.h"
#include "gpu/remat.h"
#include "ir/gpu.h"

typedef struct {
  unsigned first, last;  // points
} region;
typedef CT_VEC(region) region_vec;

typedef struct node {
  ct_op *op;
  CT_VEC(struct node *) released;  // those that wait for it, in the direction of the trial
  unsigned waits_for;
} node;

typedef struct {
  ct_arena *arena;
  const ct_liveness *l;
  region span;
  bool is_upward;
  node *nodes;
  unsigned *uses;  // by the index of a holder: those in the region that are to come, or were seen
  CT_VEC(node *) ready;
} scheduler;

bool ct_is_pipelined(const ct_block *block) {
  if (!block->parent || !ct_is_loop(block->parent)) return false;
  CT_EACH_OP(op, block) {
    if (op->code == CT_OP_BARRIER || op->placement.is_given) return true;
  }
  return false;
}

static bool stays(const ct_op *op, bool in_pipeline) {
  unsigned effects = ct_own_effects(op);
  bool is_store =
      op->code == CT_OP_STORE || op->code == CT_OP_STORE_WIDE || op->code == CT_OP_ACCUMULATE;
  if (op->regions[0] || effects & (CT_CONTROL | CT_ALLOCATES) || (effects & CT_WRITES && !is_store))
    return true;
  return in_pipeline && (is_store || (effects & CT_READS && !ct_shared_buffer(ct_operand(op, 0))));
}

static void find_regions(ct_arena *arena, const ct_liveness *l, const ct_block *block,
                         region_vec *regions) {
  bool in_pipeline = ct_is_pipelined(block);
  unsigned first = ct_point_of(l, block->first)->index;
  CT_EACH_OP(op, block) {
    if (!stays(op, in_pipeline)) continue;
    const ct_point *point = ct_point_of(l, op);
    if (point->index > first + 1) CT_PUSH(arena, regions, (region){first, point->index - 1});
    first = point->last + 1;
    CT_EACH_BLOCK(inner, op) find_regions(arena, l, inner, regions);
  }
}

static void order(scheduler *s, node *earlier, node *later) {
  CT_PUSH(s->arena, s->is_upward ? &later->released : &earlier->released,
          s->is_upward ? earlier : later);
  (s->is_upward ? earlier : later)->waits_for++;
}

static void link_nodes(scheduler *s) {
  unsigned count = s->span.last - s->span.first + 1;
  s->nodes = CT_NEW_ARRAY(s->arena, node, count);
  CT_VEC(node *) accesses = {0};
  for (node *n = s->nodes; n < s->nodes + count; n++) {
    n->op = s->l->points.items[s->span.first + (size_t)(n - s->nodes)]->op;
    CT_EACH(i, n->op->operands) {
      const ct_life *life = ct_life_of(s->l, ct_operand(n->op, i));
      if (!s->is_upward) s->uses[life->holder->index]++;
      if (life->value->op && life->born >= s->span.first)
        order(s, &s->nodes[life->born - s->span.first], n);
    }
    if (!(ct_own_effects(n->op) & (CT_READS | CT_WRITES))) continue;
    CT_EACH(i, accesses) {
      if (ct_ops_conflict(accesses.items[i]->op, n->op)) order(s, accesses.items[i], n);
    }
    CT_PUSH(s->arena, &accesses, n);
  }
  for (unsigned i = 0; i < count; i++)
    if (!s->nodes[i].waits_for) CT_PUSH(s->arena, &s->ready, &s->nodes[i]);
}

// Scalars only settle a tie.
static int weight_of(const ct_life *life) {
  enum { VECTOR_WEIGHT = 8 };
  return (int)life->size * (life->class == CT_SCALAR ? 1 : VECTOR_WEIGHT);
}

// The registers of the operands that this op is the last to use, and of its results.
static int growth(const scheduler *s, const ct_op *op) {
  int ended = 0, made = 0;
  CT_EACH(i, op->operands) {
    const ct_life *life = ct_life_of(s->l, ct_operand(op, i))->holder;
    unsigned here = 0, first = (unsigned)i;
    for (unsigned k = (unsigned)op->operands.len; k--;)
      if (ct_life_of(s->l, ct_operand(op, k))->holder == life) here++, first = k;
    if (first == i && life->dies <= s->span.last &&
        s->uses[life->index] == (s->is_upward ? 0 : here))
      ended += weight_of(life);
  }
  CT_EACH(i, op->results) made += weight_of(ct_life_of(s->l, op->results.items[i]));
  return s->is_upward ? ended - made : made - ended;
}

// The op that frees the most. If all take more, the next one in the old order.
static node *take_next(scheduler *s) {
  size_t best = 0;
  int best_growth = 2;
  CT_EACH(i, s->ready) {
    int own = growth(s, s->ready.items[i]->op);
    if (own > 1) own = 1;
    bool is_sooner = (s->ready.items[i] < s->ready.items[best]) != s->is_upward;
    if (own < best_growth || (own == best_growth && is_sooner)) best = i, best_growth = own;
  }
  node *n = s->ready.items[best];
  s->ready.items[best] = s->ready.items[--s->ready.len];
  CT_EACH(i, n->op->operands)
    s->uses[ct_life_of(s->l, ct_operand(n->op, i))->holder->index] += s->is_upward ? 1 : -1U;
  CT_EACH(i, n->released) {
    if (!--n->released.items[i]->waits_for) CT_PUSH(s->arena, &s->ready, n->released.items[i]);
  }
  return n;
}

static void try_order(scheduler *s) {
  link_nodes(s);
  ct_op *end = s->l->points.items[s->span.last + 1]->op;
  while (s->ready.len) {
    ct_op *op = take_next(s)->op;
    ct_move(op, end->block, end);
    if (s->is_upward) end = op;
  }
  for (unsigned i = s->span.first; i <= s->span.last; i++) {
    const ct_op *op = s->l->points.items[i]->op;
    CT_EACH(k, op->operands) s->uses[ct_life_of(s->l, ct_operand(op, k))->holder->index] = 0;
  }
}

static void restore_order(const ct_liveness *saved, region span) {
  ct_op *end = saved->points.items[span.last + 1]->op;
  for (unsigned i = span.first; i <= span.last; i++)
    ct_move(saved->points.items[i]->op, end->block, end);
}

static bool exceeds(unsigned trial, unsigned saved, unsigned limit) {
  return trial > limit && trial > saved;
}

static bool may_spill_more(const ct_gpu *gpu, ct_pressure_goal goal, ct_registers trial,
                           ct_registers saved) {
  return exceeds(ct_in_file(trial, CT_VECTOR), ct_in_file(saved, CT_VECTOR), goal.vector_limit) ||
         exceeds(trial.scalar, saved.scalar, ct_scalar_budget(gpu));
}

static unsigned peak_in(const ct_liveness *l, region span) {
  return ct_in_file(ct_peak(l, span.first, span.last, CT_VECTOR)->pressure, CT_VECTOR);
}

// What is alive at the ends of a region is the same in any order, so all are tried at once.
static void try_all(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal, bool is_upward,
                    ct_pressure_report *report) {
  ct_arena *arena = ct_arena_create();
  ct_liveness saved = ct_find_liveness(arena, gpu, kernel);
  region_vec regions = {0};
  find_regions(arena, &saved, kernel->body, &regions);
  unsigned *uses = CT_NEW_ARRAY(arena, unsigned, saved.lives.len);
  CT_EACH(i, regions) {
    if (peak_in(&saved, regions.items[i]) > goal.vector)
      try_order(&(scheduler){arena, &saved, regions.items[i], is_upward, .uses = uses});
  }
  ct_liveness trial = ct_find_liveness(arena, gpu, kernel);
  CT_EACH(i, regions) {
    region span = regions.items[i];
    bool spills = may_spill_more(gpu, goal, ct_most_pressure(&trial, span.first, span.last),
                                 ct_most_pressure(&saved, span.first, span.last));
    bool is_kept = !spills && peak_in(&trial, span) < peak_in(&saved, span);
    if (!is_kept) restore_order(&saved, span);
    report->regions_restored += spills;
    report->regions_reordered += is_kept;
  }
  ct_arena_destroy(arena);
}

void ct_reorder(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal,
                ct_pressure_report *report) {
  try_all(gpu, kernel, goal, false, report);
  try_all(gpu, kernel, goal, true, report);
}

// LLVM stays free to hide latencies between two fences, and wherever registers are plentiful.
void ct_fence_order(const ct_gpu *gpu, ct_func *kernel, ct_pressure_goal goal) {
  ct_liveness l = ct_find_liveness(kernel->module->scratch, gpu, kernel);
  enum { SPACING = 24 };  // in instructions
  double work = 0;
  int64_t count = 0;
  CT_EACH(i, l.points) {
    const ct_point *point = l.points.items[i];
    work += ct_op_work(point->op);
    if (work < SPACING || !point->op->next || point->op->regions[0] ||
        2 * ct_in_file(point->pressure, CT_VECTOR) < goal.vector)
      continue;
    ct_builder b = ct_builder_before(point->op->next);
    ct_build(&b, CT_OP_FENCE, 0, NULL)->imm = ++count;
    work = 0;
  }
}
