// guard.c: an index needs no mask if it is a small formula of counters, whose greatest value fits.
#include "tensor/guard.h"

enum { DEEPEST_FORMULA = 10 };
#define UNBOUNDED INT32_MAX

static int64_t counter_bound(const ct_value *v) {
  const ct_op *parent = v->owner->parent;
  int64_t first = 0, end = 0;
  if (parent && parent->code == CT_OP_KERNEL &&
      ct_int_value(ct_operand(parent, 1 + v->index), &end))
    return end > 0 ? end - 1 : 0;
  if (parent && parent->code == CT_OP_FOR && !v->index &&
      ct_int_value(ct_operand(parent, 0), &first) && ct_int_value(ct_operand(parent, 1), &end))
    return first >= 0 && end > first ? end - 1 : UNBOUNDED;
  return UNBOUNDED;
}

// The most that `v` can be. It is UNBOUNDED or more if it may be negative, or is not understood.
static int64_t bound(const ct_value *v, int depth) {
  int64_t known = 0;
  if (v->type != &ct_i64) return UNBOUNDED;
  if (ct_int_value(v, &known)) return known < 0 ? UNBOUNDED : known;
  if (!v->op) return counter_bound(v);
  if (!depth || ct_ops[v->op->code].form != CT_FORM_INT_BINARY) return UNBOUNDED;
  int64_t x = bound(ct_operand(v->op, 0), depth - 1), y = bound(ct_operand(v->op, 1), depth - 1);
  if (x >= UNBOUNDED || y >= UNBOUNDED) return UNBOUNDED;
  bool divides = ct_int_value(ct_operand(v->op, 1), &known) && known;
  switch (v->op->code) {
    case CT_OP_ADDI: return x + y;
    case CT_OP_MULI: return x * y;
    case CT_OP_DIVSI:
    case CT_OP_DIVUI: return divides ? x / y : UNBOUNDED;
    case CT_OP_REMSI:
    case CT_OP_REMUI: return divides ? y - 1 : UNBOUNDED;
    case CT_OP_MINSI:
    case CT_OP_MINUI: return x < y ? x : y;
    default: return UNBOUNDED;
  }
}

static void guard_access(ct_op *access, const ct_type *type) {
  ct_builder b = ct_builder_before(access);
  for (unsigned i = 0; i < type->rank; i++) {
    ct_value *index = ct_operand(access, CT_AT_INDICES + i);
    int64_t most = bound(index, DEEPEST_FORMULA);
    if (most < UNBOUNDED && most < type->dims[i]) continue;
    ct_value *fits = ct_compare(&b, CT_ULT, index, ct_index(&b, type->dims[i]));
    access->operands.items[CT_AT_MASK] =
        ct_binary(&b, CT_OP_ANDI, ct_operand(access, CT_AT_MASK), fits);
  }
}

static void guard_division(ct_op *op) {
  ct_builder b = ct_builder_before(op);
  ct_value *x = ct_operand(op, 0), *y = ct_operand(op, 1);
  int64_t known = 0;
  if (ct_int_value(y, &known) && known > 0) return;
  ct_value *traps = ct_compare(&b, CT_EQ, y, ct_zero(&b, y->type));
  if (op->code == CT_OP_DIVSI || op->code == CT_OP_REMSI) {
    ct_value *least = ct_const_bits(&b, x->type, (ct_bits)1 << (x->type->bits - 1));
    ct_value *is_least = ct_compare(&b, CT_EQ, x, least);
    ct_value *negates = ct_compare(&b, CT_EQ, y, ct_consti(&b, y->type, -1));
    traps = ct_binary(&b, CT_OP_ORI, traps, ct_binary(&b, CT_OP_ANDI, is_least, negates));
  }
  op->operands.items[1] = ct_select(&b, traps, ct_consti(&b, y->type, 1), y);
}

void ct_guard(ct_op *op) {
  if (op->code == CT_OP_EXTRACT) guard_access(op, ct_operand(op, 0)->type);
  else if (op->code == CT_OP_PUT) guard_access(op, ct_result(op->block->parent)->type);
  else if (ct_own_effects(op) & CT_TRAPS) guard_division(op);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) ct_guard(nested);
  }
}
