// costs.c: rough cycles for one iteration, alone and as one of many in lanes.
#include <math.h>

#include "analysis/lockstep.h"
#include "back/target.h"
#include "cpu/candidate.h"
#include "cpu/vector_math.h"

// For one element, and for one register.
typedef struct {
  double scalar, vector;
} price;

static const price integer = {0.15, 0.3}, arithmetic = {0.4, 0.5}, division = {5, 5.5},
                   library = {20, 16};
static const price load = {0.4, 0.6}, store = {0.6, 1}, addition = {1, 1.3}, bookkeeping = {3, 3};
static const double gather = 2.1, scatter = 3, reduction = 4, latency = 3, vector_loop_entry = 16;
static const double branch = 1, taken = 0.6, unevenness = 1.5;

static price price_of(const ct_op *op) {
  if (ct_calls_libm(op)) return library;
  switch (op->code) {
    case CT_OP_DIVF:
    case CT_OP_SQRT: return division;
    case CT_OP_LOAD: return load;
    case CT_OP_STORE: return store;
    case CT_OP_ACCUMULATE: return addition;
    default: break;
  }
  unsigned effects = ct_ops[op->code].effects;
  if (effects) return effects == CT_CONTROL ? (price){0} : bookkeeping;
  if (!op->operands.len) return (price){0};
  return ct_result(op)->type->kind == CT_FLOAT ? arithmetic : integer;
}

static double trips(const ct_op *loop) {
  return ct_frequency(loop->regions[0]) / ct_frequency(loop->block);
}

static bool carries_float(const ct_op *loop) {
  CT_EACH(i, loop->results) {
    if (loop->results.items[i]->type->kind == CT_FLOAT) return true;
  }
  return false;
}

// Of the ops in `slice`, or of all if that is null.
static double scalar_cost(const ct_candidate *c, const ct_block *block, const ct_slice *slice,
                          const ct_map *inner_costs) {
  double cost = 0;
  CT_EACH_OP(op, block) {
    if (ct_is_dead_end(block) || (slice && !ct_in_slice(slice, op))) continue;
    const double *in_lanes = ct_map_get(inner_costs, (uintptr_t)op);
    double inside = 0;
    CT_EACH_BLOCK(inner, op) inside += scalar_cost(c, inner, slice, inner_costs);
    if (in_lanes) cost += vector_loop_entry + (trips(op) * *in_lanes);
    else if (ct_is_loop(op)) cost += branch + (trips(op) * inside);
    else if (op->code == CT_OP_IF)
      cost += branch + (ct_diverges(&c->shapes, op) ? taken * inside : inside);
    else cost += price_of(op).scalar;
  }
  return !slice && ct_is_loop(block->parent) && carries_float(block->parent) ? fmax(cost, latency)
                                                                             : cost;
}

static double shared_access_cost(const ct_candidate *c, const ct_op *op, double in_register) {
  ct_affine form;
  ct_value *address = ct_scalar_address(op);
  double each = price_of(op).vector / in_register;
  if (!ct_varies(&c->shapes, address))
    return each + (op->block == c->loop->regions[0] ? 0 : reduction / c->lanes);
  unsigned fields = ct_walks_evenly(&c->shapes, address, &form)
                        ? ct_count_fields(c->lanes, ct_accessed_type(op), form.stride)
                        : 0;
  if (fields) return fields == 1 ? each : fmin(2 * fields * each, gather);
  if (op->code != CT_OP_LOAD) return scatter;
  const ct_op *repeater = ct_find_repeater(&c->shapes, op);
  return repeater ? each + (gather / trips(repeater)) : gather;
}

static double op_cost(const ct_candidate *c, const ct_op *op, double in_register) {
  const ct_value *address = ct_scalar_address(op);
  price p = price_of(op);
  if (ct_is_uniform(&c->shapes, op)) return p.scalar / c->lanes;
  if (op->results.len && ct_trails(c, ct_result(op))) return p.scalar + load.scalar;
  if (address && !ct_is_own(&c->shapes, address)) return shared_access_cost(c, op, in_register);
  if (address && ct_varies(&c->shapes, address)) return op->code == CT_OP_LOAD ? gather : scatter;
  if (op->results.len && !address && !ct_varies(&c->shapes, ct_result(op)))
    return p.scalar / c->lanes;
  if (ct_calls_libm(op) && !ct_has_formula(op)) return p.scalar + scatter;
  if ((ct_own_effects(op) & CT_TRAPS) && !ct_is(ct_operand(op, 1), CT_OP_CONSTANT))
    return p.scalar + scatter;
  return p.vector / in_register;
}

static double vector_cost(const ct_candidate *c, const ct_block *block, double in_register) {
  double cost = 0;
  for (const ct_op *op = block->first; op != block->last && !ct_is_dead_end(block); op = op->next) {
    double inside = op->regions[0] ? branch / c->lanes : op_cost(c, op, in_register);
    CT_EACH_BLOCK(inner, op) inside += vector_cost(c, inner, in_register);
    if (ct_is_loop(op)) inside *= trips(op) * (ct_diverges(&c->shapes, op) ? unevenness : 1);
    cost += inside;
  }
  return cost;
}

void ct_estimate(ct_candidate *c, const ct_map *inner_costs) {
  const ct_block *body = c->loop->regions[0];
  c->scalar_cost = scalar_cost(c, body, NULL, inner_costs);
  c->vector_cost = vector_cost(c, body, ct_lanes_in_register(c->loop)) +
                   scalar_cost(c, body, &c->leading, inner_costs);
  if (c->has_scalar_parts) c->vector_cost += latency;
}

int64_t ct_break_even(const ct_candidate *c) {
  return (int64_t)ceil((vector_loop_entry + (c->lanes * c->vector_cost)) / c->scalar_cost);
}
