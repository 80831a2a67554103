// vector_math.c: expand math ops in loops to the formulas of elementary.c, where that pays.
// A call to libm keeps a whole loop scalar, so a loop that may vectorize has all its calls expanded
// or none. In any other loop libm's tables win, but for a few functions. Sines and cosines have no
// cheap formula for huge angles: a first loop looks for one, and if it finds any, an untouched copy
// of the loop runs.
#include "cpu/vector_math.h"

#include <math.h>

#include "analysis/lockstep.h"
#include "back/target.h"
#include "cpu/formula.h"

typedef struct {
  ct_arena *arena;
  ct_mapping replaced;
} expander;

static bool is_periodic(const ct_op *op) { return op->code == CT_OP_SIN || op->code == CT_OP_COS; }

// LLVM makes products and roots of these.
static bool is_simple_power(const ct_op *op) {
  double y;
  return op->code == CT_OP_POWF && (op->flags & CT_AFN) && ct_float_value(ct_operand(op, 1), &y) &&
         2 * y == floor(2 * y);
}

static bool needs_wide_vectors(const ct_op *op) {
  return op->code == CT_OP_POWF || (op->code == CT_OP_ERF && ct_result(op)->type == &ct_f64);
}

static bool pays_as_scalar(const ct_op *op) {
  return op->code == CT_OP_TANH || op->code == CT_OP_EXPM1;
}

static bool is_expandable(const ct_op *op) {
  if (!ct_is_elementary(op->code) || (op->flags & (CT_AFN | CT_ERRNO)) != CT_AFN) return false;
  if (needs_wide_vectors(op) && ct_has_only_sse(op->block->func)) return false;
  return (ct_result(op)->type == &ct_f32 || ct_result(op)->type == &ct_f64) && !is_simple_power(op);
}

static void expand(expander *x, ct_op *op) {
  ct_builder b = ct_builder_before(op);
  ct_formula *operands[2] = {0};
  CT_EACH(i, op->operands) {
    operands[i] = ct_formula_of(x->arena, ct_mapped(&x->replaced, ct_operand(op, i)));
  }
  ct_value *value = ct_build_formula(&b, ct_elementary(op->code, operands[0], operands[1]));
  ct_map_value(&x->replaced, ct_result(op), value);
  ct_erase(op);
}

static bool is_call_to_libm(const ct_op *op) { return ct_calls_libm(op) && !is_simple_power(op); }

static bool stays_scalar(const ct_op *op) {
  if (ct_is_loop(op) || (op->flags & (CT_VOLATILE | CT_ERRNO))) return true;
  ct_form form = ct_ops[op->code].form;
  if (form == CT_FORM_LOAD || form == CT_FORM_STORE) return false;
  if (is_call_to_libm(op)) return !is_expandable(op);
  return op->code == CT_OP_CALL || (ct_own_effects(op) & (CT_READS | CT_WRITES | CT_ALLOCATES));
}

static void mark(expander *x, ct_map *set, ct_value *value) {
  ct_map_put(x->arena, set, (uintptr_t)value, value);
}

static bool uses_marked(const ct_map *set, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_map_get(set, (uintptr_t)ct_operand(op, i))) return true;
  }
  return false;
}

// Whether a float that the loop carries reaches a math op, which then must wait for the last one.
static bool feeds_back(expander *x, const ct_op *loop) {
  ct_map carried = {0};
  CT_EACH(i, loop->results) {
    if (ct_carried_arg(loop, i)->type->kind == CT_FLOAT) mark(x, &carried, ct_carried_arg(loop, i));
  }
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (!uses_marked(&carried, op)) continue;
    if (is_expandable(op)) return true;
    const ct_op *giver = op->code == CT_OP_YIELD ? op->block->parent : op;
    CT_EACH(i, giver->results) mark(x, &carried, giver->results.items[i]);
  }
  return false;
}

static bool may_vectorize(expander *x, const ct_op *loop) {
  if (loop->code != CT_OP_FOR) return false;
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (stays_scalar(op)) return false;
  }
  return !feeds_back(x, loop);
}

static bool is_overwritten(const ct_op *loop, const ct_op *load) {
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (ct_written_address(op) && (!op->group || !load->group || op->group == load->group))
      return true;
  }
  return false;
}

static bool can_run_ahead(const ct_op *loop, const ct_op *op) {
  if (op->code == CT_OP_LOAD) return !is_overwritten(loop, op);
  return !op->regions[0] && !(ct_own_effects(op) & ~(unsigned)CT_TRAPS) && !is_call_to_libm(op);
}

// Marks the values that the loop's angles come from. False if they cannot be known ahead of it.
static bool find_angle_sources(expander *x, const ct_op *loop, ct_map *sources) {
  const ct_block *body = loop->regions[0];
  CT_EACH_NESTED(op, body) {
    if (!is_periodic(op)) continue;
    if (op->block != body) return false;
    mark(x, sources, ct_operand(op, 0));
  }
  CT_EACH_OP_BACKWARD(op, body) {
    CT_EACH(i, op->results) {
      if (!ct_map_get(sources, (uintptr_t)op->results.items[i])) continue;
      if (!can_run_ahead(loop, op) || op->results.len > 1) return false;
      CT_EACH(k, op->operands) mark(x, sources, ct_operand(op, k));
    }
  }
  CT_EACH(i, loop->results) {
    if (ct_map_get(sources, (uintptr_t)ct_carried_arg(loop, i))) return false;
  }
  return true;
}

static ct_value *is_huge(ct_builder *b, ct_value *angle) {
  ct_value *size = ct_unary(b, CT_OP_ABSF, angle);
  return ct_compare(b, CT_F_OGT, size, ct_constf(b, angle->type, CT_LARGEST_ANGLE));
}

// A branch depends on the answer, so the copied ops make no promises that could give poison.
static ct_value *scan_for_huge_angles(expander *x, ct_op *loop, const ct_map *sources) {
  ct_builder b = ct_builder_before(loop);
  ct_value *none = ct_zero(&b, &ct_i1), *index = loop->regions[0]->args.items[0];
  ct_op *scan = ct_build(&b, CT_OP_FOR, 3, loop->operands.items);
  ct_builder inside = ct_builder_in(ct_add_region(scan), &b);
  ct_mapping copies = {.arena = x->arena};
  ct_map_value(&copies, index, ct_add_arg(inside.block, index->type));
  ct_value *found = ct_carry(scan, none);
  CT_EACH_OP(op, loop->regions[0]) {
    if (is_periodic(op))
      found = ct_binary(&inside, CT_OP_ORI, found,
                        is_huge(&inside, ct_mapped(&copies, ct_operand(op, 0))));
    else if (op->results.len && ct_map_get(sources, (uintptr_t)ct_result(op)))
      ct_clone(&inside, op, &copies)->flags &= ~(unsigned)(CT_NNAN | CT_NINF);
  }
  ct_build(&inside, CT_OP_YIELD, CT_VALUES(found));
  return ct_result(scan);
}

// Puts a copy of `loop` in each arm of an `if`, and gives that of the arm for small angles.
static ct_op *version(expander *x, ct_op *loop, const ct_map *sources) {
  ct_builder b = ct_builder_before(loop);
  ct_op *branch = ct_if(&b, scan_for_huge_angles(x, loop, sources)), *copy = NULL;
  CT_EACH_BLOCK(arm, branch) {
    ct_builder inside = ct_builder_in(arm, &b);
    copy = ct_clone(&inside, loop, &(ct_mapping){.arena = x->arena});
    ct_build(&inside, CT_OP_YIELD, copy->results.len, copy->results.items);
  }
  CT_EACH(i, loop->results) {
    const ct_value *result = loop->results.items[i];
    ct_map_value(&x->replaced, result, ct_add_result(branch, result->type));
  }
  ct_erase(loop);
  return copy;
}

static void expand_loop(expander *x, ct_op *loop) {
  ct_map sources = {0};
  bool is_vector = may_vectorize(x, loop) && find_angle_sources(x, loop, &sources);
  if (is_vector && sources.len) loop = version(x, loop, &sources);
  CT_EACH_NESTED(op, loop->regions[0]) {
    if (is_expandable(op) && (is_vector || pays_as_scalar(op))) expand(x, op);
  }
}

ct_status ct_expand_math(ct_func *func) {
  expander x = {.arena = func->module->scratch, .replaced.arena = func->module->scratch};
  ct_op_vec loops = {0};
  CT_EACH_NESTED(op, func->body) {
    if (ct_is_loop(op)) CT_PUSH(x.arena, &loops, op);
  }
  CT_EACH(i, loops) expand_loop(&x, loops.items[loops.len - 1 - i]);
  ct_remap(&x.replaced, func->body);
  return CT_OK;
}
