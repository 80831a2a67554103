// vector_math.c: expand math ops in loops to the formulas of elementary.c, where that pays.
// It does for the values that vary in a lockstep loop. Elsewhere libm's tables win, but for a few
// functions. The op itself stays behind a test for what a formula cannot do: to reduce a huge
// angle, and to set errno.
#include "cpu/vector_math.h"

#include <float.h>

#include "analysis/lockstep.h"
#include "analysis/loops.h"
#include "analysis/shapes.h"
#include "back/target.h"
#include "math/formula.h"

typedef struct {
  ct_arena *arena;
  ct_mapping replaced;
} expander;

static bool needs_wide_vectors(const ct_op *op) {
  return op->code == CT_OP_POWF || (op->code == CT_OP_ERF && ct_result(op)->type == &ct_f64);
}

static bool pays_as_scalar(const ct_op *op) {
  return op->code == CT_OP_TANH || op->code == CT_OP_EXPM1;
}

bool ct_has_formula(const ct_op *op) {
  if (!ct_is_elementary(op->code) || !(op->flags & CT_AFN) || !ct_calls_libm(op)) return false;
  if (needs_wide_vectors(op) && ct_has_only_sse(op->block->func)) return false;
  return ct_result(op)->type == &ct_f32 || ct_result(op)->type == &ct_f64;
}

static ct_value *compare_size(ct_builder *b, int predicate, ct_value *x, double bound) {
  ct_value *size = ct_unary(b, CT_OP_ABSF, x);
  return ct_compare(b, predicate, size, ct_constf(b, x->type, bound));
}

// An error leaves a result that is not a normal number. Null if the op is never needed.
static ct_value *needs_library(ct_builder *b, const ct_op *op, ct_value *result) {
  bool is_single = result->type == &ct_f32;
  ct_value *x = ct_operand(op, 0);
  if (op->code == CT_OP_SIN || op->code == CT_OP_COS)
    return compare_size(b, CT_F_OGT, x, CT_LARGEST_ANGLE);
  if (!(op->flags & CT_ERRNO) || op->code == CT_OP_TANH) return NULL;
  if (!ct_calls_libm(op) && op->code != CT_OP_POWF) return ct_compare(b, CT_F_UNO, result, result);
  ct_value *is_tiny = compare_size(b, CT_F_ULT, result, is_single ? FLT_MIN : DBL_MIN);
  return ct_binary(b, CT_OP_ORI, is_tiny,
                   compare_size(b, CT_F_OGT, result, is_single ? FLT_MAX : DBL_MAX));
}

static ct_value *without_call(const expander *x, ct_builder *b, const ct_op *op) {
  ct_formula *operands[2] = {0};
  if (!ct_calls_libm(op)) {
    ct_op *copy = ct_clone(b, op, &(ct_mapping){.arena = x->arena});
    copy->flags &= ~(unsigned)(CT_ERRNO | CT_NNAN | CT_NINF);
    return ct_result(copy);
  }
  CT_EACH(i, op->operands) operands[i] = ct_formula_of(x->arena, ct_operand(op, i));
  return ct_build_formula(b, ct_elementary(op->code, operands[0], operands[1]));
}

static void expand(expander *x, ct_op *op) {
  ct_builder b = ct_builder_before(op);
  CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&x->replaced, ct_operand(op, i));
  ct_value *value = without_call(x, &b, op), *is_rare = needs_library(&b, op, value);
  if (is_rare) {
    ct_builder arm = ct_when(&b, is_rare);
    ct_op *branch = arm.block->parent;
    ct_add_operand(arm.block->last,
                   ct_result(ct_clone(&arm, op, &(ct_mapping){.arena = x->arena})));
    ct_add_operand(branch->regions[1]->last, value);
    value = ct_add_result(branch, value->type);
  }
  ct_map_value(&x->replaced, ct_result(op), value);
  ct_erase(op);
}

static void choose(expander *x, const ct_block *block, const ct_shapes *shapes, ct_op_vec *chosen) {
  CT_EACH_OP(op, block) {
    ct_shapes own;
    bool has_lanes = !shapes && (op->flags & CT_LOCKSTEP) && ct_find_shapes(x->arena, op, &own);
    CT_EACH_BLOCK(inner, op) choose(x, inner, has_lanes ? &own : shapes, chosen);
    if (!ct_ops[op->code].libm) continue;
    bool varies = shapes && ct_varies(shapes, ct_result(op)),
         only_sets_errno = (op->flags & CT_ERRNO) && !ct_calls_libm(op);
    if (varies ? ct_has_formula(op) || only_sets_errno
               : ct_has_formula(op) && pays_as_scalar(op) && ct_is_in_loop(op))
      CT_PUSH(x->arena, chosen, op);
  }
}

ct_status ct_expand_math(ct_func *func) {
  expander x = {.arena = func->module->scratch, .replaced.arena = func->module->scratch};
  ct_op_vec chosen = {0};
  choose(&x, func->body, NULL, &chosen);
  CT_EACH(i, chosen) expand(&x, chosen.items[i]);
  ct_remap(&x.replaced, func->body);
  return CT_OK;
}
