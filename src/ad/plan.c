// plan.c: choose, for each value that a reverse sweep recalls, between saving and recomputing it.
//
// A value that is needed is either saved, at a price, or recomputed, at another, and then its
// operands are needed. The cheapest choice for all values at once is a minimum cut. A load can be
// recomputed if its memory is stable, or if the writes to its group are taken back; the planner
// tries that for one group after another, and keeps what lowers the cost.
#include "ad/plan.h"

#include "ad/records.h"
#include "analysis/loops.h"
#include "analysis/memory.h"
#include "base/cut.h"
#include "opt/opt.h"

// Rough costs for one element of a vectorized loop. Saving pays for the trip through memory.
enum { INT_COST = 1, FLOAT_COST = 4, LOAD_COST = 6, DIVISION_COST = 20, LIBRARY_COST = 160 };
enum { SAVE_COST = 24, SAVE_COST_PER_BYTE = 6, UNDO_COST = 12, REDO_COST = 200 };
enum { TRIAL_BUDGET = 1 << 20 };

typedef struct {
  ct_arena *arena;
  ct_func *func;
  ct_op *turn;
  ct_op_vec recalls, undos;
  ct_value_vec candidates;
  ct_map positions;          // by value: its node in the network
  CT_VEC(int64_t) restored;  // groups
} planner;

static bool is_restored(const planner *p, int64_t group) {
  CT_EACH(i, p->restored) {
    if (p->restored.items[i] == group) return true;
  }
  return false;
}

static bool is_kept(const planner *p, const ct_op *op) {
  return !(op->flags & CT_UNDO) || is_restored(p, op->imm);
}

static bool is_free(const planner *p, const ct_value *v) {
  const ct_op *loop = v->op ? NULL : v->owner->parent;
  if (loop && loop->code == CT_OP_FOR && !v->index) return true;
  return ct_is_own_reverse(ct_block_of(v)) || (!p->turn && ct_block_of(v) == p->func->body);
}

// What decides a branch or an index must come back bit for bit, and floats might not.
static double cost_to_recompute(const ct_op *op) {
  switch (op ? ct_ops[op->code].form : CT_FORM_GENERIC) {
    case CT_FORM_CONSTANT:
    case CT_FORM_NULLARY:
    case CT_FORM_ADDRESS: return 0;
    case CT_FORM_INT_BINARY: return ct_own_effects(op) & CT_TRAPS ? 2 * DIVISION_COST : INT_COST;
    case CT_FORM_OFFSET:
    case CT_FORM_SELECT: return INT_COST;
    case CT_FORM_COMPARE:
    case CT_FORM_CAST:
      if (ct_operand(op, 0)->type->kind != CT_FLOAT) return INT_COST;
      return ct_result(op)->type->kind == CT_FLOAT ? FLOAT_COST : CT_UNCUTTABLE;
    case CT_FORM_LOAD: return op->flags & (CT_STABLE | CT_RESTORABLE) ? LOAD_COST : CT_UNCUTTABLE;
    case CT_FORM_UNARY:
    case CT_FORM_BINARY:
    case CT_FORM_TERNARY: break;
    default: return CT_UNCUTTABLE;
  }
  switch (op->code) {
    case CT_OP_DIVF:
    case CT_OP_SQRT: return DIVISION_COST;
    case CT_OP_FMA:
    case CT_OP_ABSF:
    case CT_OP_COPYSIGN:
    case CT_OP_MINNUMF:
    case CT_OP_MAXNUMF: return FLOAT_COST;
    default: break;
  }
  bool jumps = op->code == CT_OP_REMF || !ct_flows_to_result(op, op->code == CT_OP_SURROGATE);
  if (jumps) return CT_UNCUTTABLE;
  return ct_ops[op->code].libm ? LIBRARY_COST : FLOAT_COST;
}

static size_t node_of(const planner *p, const ct_value *v) {
  const size_t *node = ct_map_get(&p->positions, (uintptr_t)v);
  return node ? *node : 0;
}

static void add_candidate(planner *p, ct_value *v) {
  if (is_free(p, v) || node_of(p, v)) return;
  size_t *node = CT_NEW(p->arena, size_t);
  *node = CT_FIRST_NODE + (2 * p->candidates.len);
  ct_map_put(p->arena, &p->positions, (uintptr_t)v, node);
  CT_PUSH(p->arena, &p->candidates, v);
}

// A value has two nodes: on the source's side of the cut, it is needed, and it is recomputed.
static void connect_value(const planner *p, ct_network *network, const ct_value *v) {
  size_t needed = node_of(p, v), recomputed = needed + 1;
  double times = ct_frequency(ct_block_of(v)), cost = cost_to_recompute(v->op);
  if (cost > 0 && p->func->module->options.save_everything) cost = CT_UNCUTTABLE;
  if (v->op && (v->op->flags & CT_RESTORABLE) && !is_restored(p, v->op->group))
    cost = CT_UNCUTTABLE;
  ct_connect(network, needed, recomputed,
             times * (SAVE_COST + (SAVE_COST_PER_BYTE * v->type->size)));
  ct_connect(network, recomputed, CT_SINK, cost < CT_UNCUTTABLE ? times * cost : cost);
  for (size_t i = 0; v->op && cost < CT_UNCUTTABLE && i < v->op->operands.len; i++)
    if (node_of(p, ct_operand(v->op, i)))
      ct_connect(network, recomputed, node_of(p, ct_operand(v->op, i)), CT_UNCUTTABLE);
}

static double solve(const planner *p, ct_plan *plan) {
  ct_arena *arena = ct_arena_create();
  ct_network *network = ct_new_network(arena, CT_FIRST_NODE + (2 * p->candidates.len));
  CT_EACH(i, p->candidates) connect_value(p, network, p->candidates.items[i]);
  CT_EACH(i, p->recalls) {
    size_t node = node_of(p, ct_operand(p->recalls.items[i], 0));
    if (node && is_kept(p, p->recalls.items[i]))
      ct_connect(network, CT_SOURCE, node, CT_UNCUTTABLE);
  }
  double cost = ct_cut(network);
  CT_EACH(i, p->undos) {
    const ct_op *op = p->undos.items[i];
    double each = op->code == CT_OP_STORE ? UNDO_COST : REDO_COST;
    if (op->code == CT_OP_MEMCPY && !ct_is(ct_operand(op, 2), CT_OP_CONSTANT)) each *= 8;
    if (is_kept(p, op)) cost += each * ct_frequency(op->block);
  }
  for (size_t i = 0; plan && i < p->candidates.len; i++) {
    size_t node = node_of(p, p->candidates.items[i]);
    if (!ct_is_with_source(network, node)) continue;
    CT_PUSH(p->arena, ct_is_with_source(network, node + 1) ? &plan->recomputed : &plan->saved,
            p->candidates.items[i]);
  }
  ct_arena_destroy(arena);
  return cost;
}

// The groups of the restorable loads that are wanted, those in the busiest blocks first.
static ct_op_vec rank_groups(const planner *p) {
  ct_op_vec loads = {0};
  CT_EACH(i, p->candidates) {
    ct_op *op = p->candidates.items[i]->op;
    if (!op || !(op->flags & CT_RESTORABLE)) continue;
    size_t at = 0;
    while (at < loads.len && loads.items[at]->group != op->group) at++;
    if (at == loads.len) CT_PUSH(p->arena, &loads, op);
    else if (ct_frequency(loads.items[at]->block) >= ct_frequency(op->block)) continue;
    for (; at && ct_frequency(loads.items[at - 1]->block) < ct_frequency(op->block); at--)
      loads.items[at] = loads.items[at - 1];
    loads.items[at] = op;
  }
  return loads;
}

// Groups may only pay together, so the search starts from all of them and drops one at a time.
static void choose_groups(planner *p) {
  ct_op_vec loads = rank_groups(p);
  if (!loads.len || p->func->module->options.save_everything) return;
  double without = solve(p, NULL);
  size_t trials = TRIAL_BUDGET / p->candidates.len;
  for (size_t i = 0; i < loads.len && i < trials; i++)
    CT_PUSH(p->arena, &p->restored, loads.items[i]->group);
  double best = solve(p, NULL);
  for (size_t i = p->restored.len; i-- > 0;) {
    int64_t group = p->restored.items[i];
    p->restored.items[i] = 0;
    double cost = solve(p, NULL);
    if (cost <= best) best = cost;
    else p->restored.items[i] = group;
  }
  if (without <= best) p->restored.len = 0;
}

static void find_recalls(planner *p) {
  CT_EACH_NESTED(op, p->func->body) {
    if (op->code == CT_OP_TURN) p->turn = op;
    if (op->code == CT_OP_RECALL) CT_PUSH(p->arena, &p->recalls, op);
    else if (op->flags & CT_UNDO) CT_PUSH(p->arena, &p->undos, op);
  }
  CT_EACH(i, p->recalls) add_candidate(p, ct_operand(p->recalls.items[i], 0));
  CT_EACH(i, p->candidates) {
    const ct_op *op = p->candidates.items[i]->op;
    for (size_t k = 0; cost_to_recompute(op) < CT_UNCUTTABLE && k < op->operands.len; k++)
      add_candidate(p, ct_operand(op, k));
  }
}

static void finish(ct_func *func) {
  if (!func || !func->body) return;
  (void)ct_dce(func);
  CT_EACH_NESTED(op, func->body) {
    if (op->flags & CT_UNDO) op->imm = 0;
    if (op->flags & CT_REFOLDED) ct_release_each_iteration(op);
    op->flags &= ~(unsigned)(CT_STABLE | CT_RESTORABLE | CT_UNDO | CT_ANY_ORDER | CT_PRIVATE |
                             CT_REFOLDED | CT_ONCE);
    op->reverses = NULL;
  }
}

ct_status ct_plan_saving(ct_func *func) {
  if (func->body->next) return CT_OK;
  planner p = {.arena = func->module->scratch, .func = func};
  CT_TRY(ct_dce(func));
  find_recalls(&p);
  choose_groups(&p);
  ct_plan plan = {.turn = p.turn};
  if (p.candidates.len) solve(&p, &plan);
  CT_EACH_NESTED(op, func->body) {
    if (!is_kept(&p, op)) ct_erase(op);
  }
  ct_record_plan(func, &plan);
  ct_func *reverse = p.turn ? p.turn->symbol : NULL;
  if (p.turn || p.recalls.len) ct_build_tapes(func, &plan);
  finish(func);
  finish(reverse);
  return CT_OK;
}
