// bits.c: the roles of integer ops.
#include "analysis/bits.h"

enum { DEEPEST_SEARCH = 12 };

static bool is_shift(ct_opcode code) {
  return code == CT_OP_SHLI || code == CT_OP_SHRUI || code == CT_OP_SHRSI;
}

ct_bit_role ct_bit_role_of(const ct_op *op) {
  int64_t amount;
  switch (op->code) {
    case CT_OP_EXTSI:
    case CT_OP_EXTUI:
    case CT_OP_TRUNCI:
    case CT_OP_BITCAST:
    case CT_OP_PTRTOINT:
    case CT_OP_INTTOPTR: return CT_BITS_MOVE;
    case CT_OP_ANDI:
    case CT_OP_ORI:
    case CT_OP_XORI: return CT_BITS_MASK;
    default: break;
  }
  if (is_shift(op->code) && ct_int_value(ct_operand(op, 1), &amount) && amount % 8 == 0)
    return CT_BITS_MOVE;
  return ct_ops[op->code].form == CT_FORM_INT_BINARY ? CT_BITS_ARITHMETIC : CT_BITS_NONE;
}

int64_t ct_bytes_moved(const ct_op *move) {
  int64_t amount = 0;
  if (is_shift(move->code)) ct_int_value(ct_operand(move, 1), &amount);
  return (move->code == CT_OP_SHLI ? amount : -amount) / 8;
}

// The sign and the exponent do not change near a point, so what is made of them alone is constant.
static bool drops_significand(const ct_op *op) {
  const ct_value *x = ct_operand(op, 0), *y = ct_operand(op, op->operands.len - 1);
  if (!ct_is(x, CT_OP_BITCAST) || !ct_is(y, CT_OP_CONSTANT)) return false;
  const ct_type *type = ct_operand(x->op, 0)->type;
  ct_bits significand = (ct_float_bits(type, 2) - ct_float_bits(type, 1)) - 1;
  if (op->code == CT_OP_ANDI) return !(y->op->bits & significand);
  return is_shift(op->code) && op->code != CT_OP_SHLI && y->op->bits < 128 &&
         !(significand >> y->op->bits);
}

static ct_value *search(const ct_value *value, int depth) {
  const ct_op *op = value->op;
  if (!op || !depth || ct_bit_role_of(op) == CT_BITS_NONE || drops_significand(op)) return NULL;
  if (ct_operand(op, 0)->type->kind == CT_FLOAT) return ct_operand(op, 0);
  CT_EACH(i, op->operands) {
    ct_value *found = search(ct_operand(op, i), depth - 1);
    if (found) return found;
  }
  return NULL;
}

ct_value *ct_significand_source(const ct_value *value) { return search(value, DEEPEST_SEARCH); }

bool ct_is_small_integer(const ct_value *constant) {
  const ct_type *type = constant->type;
  ct_bits limit = ct_float_bits(type, 2) - ct_float_bits(type, 1), bits = constant->op->bits;
  return bits && (bits < limit || (-bits & ct_mask(type->bits)) < limit);
}
