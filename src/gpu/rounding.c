// rounding.c: settles how a kernel's arithmetic rounds, and takes away the licences to change that.
// A back end would fuse or reorder a recomputed value in its own way, so that it could differ from
// the original, and take another branch. Here each product with one use joins its sum, once and for
// all.
#include "gpu/remat.h"
#include "ir/builder.h"

// Under the last, GPUs divide by an estimate that is wrong at the ends of the range.
enum { LICENCES = CT_CONTRACT | CT_REASSOC | CT_ARCP | CT_AFN };

typedef struct {
  ct_arena *arena;
  ct_map used, shared;  // values with a use, and with more
} counter;

static void count_uses(counter *c, const ct_func *kernel) {
  CT_EACH_NESTED(op, kernel->body) {
    CT_EACH(i, op->operands) {
      ct_value *value = ct_operand(op, i);
      if (!ct_is(value, CT_OP_MULF)) continue;
      bool is_used = ct_map_get(&c->used, (uintptr_t)value);
      ct_map_put(c->arena, is_used ? &c->shared : &c->used, (uintptr_t)value, value);
    }
  }
}

static bool can_join(const counter *c, const ct_op *sum, const ct_value *term) {
  return ct_is(term, CT_OP_MULF) && term->op->flags & sum->flags & CT_CONTRACT &&
         term->op->block == sum->block && !ct_map_get(&c->shared, (uintptr_t)term);
}

static void fuse(const counter *c, ct_op *sum) {
  size_t side = can_join(c, sum, ct_operand(sum, 1));
  if (!can_join(c, sum, ct_operand(sum, side))) return;
  ct_op *product = ct_operand(sum, side)->op;
  ct_value *operands[] = {ct_operand(product, 0), ct_operand(product, 1), ct_operand(sum, !side)};
  ct_builder b = ct_builder_before(sum);
  ct_value **negated = &operands[side ? 0 : 2];
  if (sum->code == CT_OP_SUBF) *negated = ct_unary(&b, CT_OP_NEGF, *negated);
  sum->code = CT_OP_FMA;
  sum->operands.len = 0;
  for (size_t i = 0; i < CT_COUNT(operands); i++) ct_add_operand(sum, operands[i]);
  ct_erase(product);
}

ct_status ct_settle_rounding(ct_func *kernel) {
  if (!kernel->gpu.is_kernel) return CT_OK;
  counter c = {.arena = kernel->module->scratch};
  count_uses(&c, kernel);
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code == CT_OP_ADDF || op->code == CT_OP_SUBF) fuse(&c, op);
    if (op->code == CT_OP_FMULADD) op->code = CT_OP_FMA;
  }
  CT_EACH_NESTED(op, kernel->body) op->flags &= ~(unsigned)LICENCES;
  return CT_OK;
}
