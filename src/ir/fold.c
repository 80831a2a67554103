// fold.c: identities that hold for every input, for builders and for the simplifier.
// None of them changes a floating-point result, or which operand a derivative flows to.
#include "ir/tensor.h"

static bool fold_ints(ct_opcode code, uint64_t x, uint64_t y, unsigned bits, uint64_t *out) {
  switch (code) {
    case CT_OP_ADDI: *out = x + y; return true;
    case CT_OP_SUBI: *out = x - y; return true;
    case CT_OP_MULI: *out = x * y; return true;
    case CT_OP_ANDI: *out = x & y; return true;
    case CT_OP_ORI: *out = x | y; return true;
    case CT_OP_XORI: *out = x ^ y; return true;
    case CT_OP_SHLI: *out = x << (y & 63); return y < bits;
    case CT_OP_SHRUI: *out = x >> (y & 63); return y < bits;
    case CT_OP_DIVUI: *out = y ? x / y : 0; return y != 0;
    default: return false;
  }
}

static bool commutes(ct_opcode code) {
  return code == CT_OP_ADDI || code == CT_OP_MULI || code == CT_OP_ANDI || code == CT_OP_ORI ||
         code == CT_OP_XORI;
}

static bool is_same_int(const ct_value *x, const ct_value *y) {
  return ct_is(x, CT_OP_CONSTANT) && ct_is(y, CT_OP_CONSTANT) && x->op->bits == y->op->bits;
}

// What `x` was before a constant was added that adding `y` takes away again; or null.
static ct_value *before_opposite(const ct_value *x, const ct_value *y) {
  for (size_t i = 0; ct_is(x, CT_OP_ADDI) && ct_is(y, CT_OP_CONSTANT) && i < 2; i++) {
    const ct_value *added = ct_operand(x->op, i);
    if (ct_is(added, CT_OP_CONSTANT) && !((added->op->bits + y->op->bits) & ct_mask(y->type->bits)))
      return ct_operand(x->op, 1 - i);
  }
  return NULL;
}

static ct_value *fold_int_binary(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  uint64_t out;
  if (ct_is(x, CT_OP_CONSTANT) && ct_is(y, CT_OP_CONSTANT) && x->type->bits <= 64 &&
      fold_ints(code, (uint64_t)x->op->bits, (uint64_t)y->op->bits, x->type->bits, &out))
    return ct_const_bits(b, x->type, out);
  if (ct_is(x, CT_OP_CONSTANT) && !ct_is(y, CT_OP_CONSTANT) && commutes(code))
    return fold_int_binary(b, code, y, x);
  switch (code) {
    case CT_OP_XORI:
      if (ct_is(x, CT_OP_XORI) && ct_is_int(y, -1) && ct_is_int(ct_operand(x->op, 1), -1))
        return ct_operand(x->op, 0);
      return ct_is_int(y, 0) ? x : NULL;
    case CT_OP_ADDI:
      if (ct_is(x, CT_OP_SUBI) && is_same_int(ct_operand(x->op, 1), y)) return ct_operand(x->op, 0);
      return ct_is_int(y, 0) ? x : before_opposite(x, y);
    case CT_OP_SUBI:
    case CT_OP_ORI:
    case CT_OP_SHLI:
    case CT_OP_SHRSI:
    case CT_OP_SHRUI: return ct_is_int(y, 0) ? x : NULL;
    case CT_OP_MULI:
    case CT_OP_ANDI:
      if (ct_is_int(y, 0)) return y;
      return ct_is_int(y, code == CT_OP_MULI ? 1 : -1) ? x : NULL;
    case CT_OP_DIVSI:
    case CT_OP_DIVUI: return ct_is_int(y, 1) ? x : NULL;
    default: return NULL;
  }
}

static ct_value *fold_compare(ct_builder *b, int64_t predicate, ct_value *x, ct_value *y) {
  int64_t left = 0, right = 0;
  if (x != y && !(ct_int_value(x, &left) && ct_int_value(y, &right))) return NULL;
  bool less = predicate >= CT_ULT ? (uint64_t)left < (uint64_t)right : left < right;
  bool equal = left == right;
  const bool outcomes[] = {equal, !equal, less, less || equal, !less && !equal, !less};
  return ct_consti(b, &ct_i1, outcomes[predicate >= CT_ULT ? predicate - 4 : predicate]);
}

static ct_value *fold_select(ct_builder *b, ct_value *condition, ct_value *x, ct_value *y) {
  if (ct_is(condition, CT_OP_CONSTANT)) return condition->op->bits ? x : y;
  if (x == y || ct_is(y, CT_OP_POISON)) return x;
  if (ct_is(x, CT_OP_POISON)) return y;
  if (x->type != &ct_i1) return NULL;
  if (ct_is_int(x, 0) && ct_is_int(y, -1)) return ct_not(b, condition);
  return ct_is_int(x, -1) && ct_is_int(y, 0) ? condition : NULL;
}

static ct_value *fold_cast(ct_builder *b, ct_opcode code, ct_value *x, const ct_type *type) {
  int64_t number;
  double real;
  if (ct_is(x, CT_OP_POISON)) return ct_poison(b, type);
  if (code == CT_OP_EXTSI && type->bits <= 128 && ct_int_value(x, &number))
    return ct_consti(b, type, number);
  if (code == CT_OP_EXTF && ct_float_value(x, &real)) return ct_constf(b, type, real);
  bool keeps_bits = code == CT_OP_EXTUI || code == CT_OP_TRUNCI || code == CT_OP_BITCAST;
  if (keeps_bits && ct_is(x, CT_OP_CONSTANT)) return ct_const_bits(b, type, x->op->bits);
  bool undoes = (code == CT_OP_BITCAST && ct_is(x, CT_OP_BITCAST)) ||
                (code == CT_OP_TRUNCI && (ct_is(x, CT_OP_EXTUI) || ct_is(x, CT_OP_EXTSI)));
  return undoes && ct_operand(x->op, 0)->type == type ? ct_operand(x->op, 0) : NULL;
}

static ct_value *fold_product(ct_builder *b, const ct_op *op, ct_value *x, ct_value *y) {
  if (ct_is_float(y, 1)) return x;
  if (ct_is_float(x, 1)) return y;
  if (ct_is_float(y, -1)) return ct_unary(b, CT_OP_NEGF, x);
  if (op->code != CT_OP_SCALE || !ct_is(x, CT_OP_CONSTANT)) return NULL;
  return ct_is_float(x, 0) ? x : ct_binary(b, CT_OP_MULF, x, y);
}

static ct_value *fold_float(ct_builder *b, const ct_op *op, ct_value *x, ct_value *y) {
  switch (op->code) {
    case CT_OP_MULF:
    case CT_OP_SCALE: return fold_product(b, op, x, y);
    case CT_OP_ADDF:
      if (!(op->flags & CT_NSZ)) return NULL;
      if (ct_is_float(x, 0)) return y;
      return ct_is_float(y, 0) ? x : NULL;
    case CT_OP_NEGF:
      if (ct_is(x, CT_OP_NEGF)) return ct_operand(x->op, 0);
      if (!ct_is(x, CT_OP_CONSTANT)) return NULL;
      return ct_const_bits(b, x->type, x->op->bits ^ (ct_bits)1 << (x->type->bits - 1));
    default: return NULL;
  }
}

ct_value *ct_fold(ct_op *op) {
  if (op->results.len != 1 || !op->operands.len) return NULL;
  ct_builder b = ct_builder_before(op);
  b.float_flags = op->flags & CT_FAST_MATH;
  ct_value *x = ct_operand(op, 0), *y = ct_operand(op, op->operands.len > 1);
  switch (ct_ops[op->code].form) {
    case CT_FORM_INT_BINARY:
      return x->type->bits > 128 ? NULL : fold_int_binary(&b, op->code, x, y);
    case CT_FORM_COMPARE: return op->code == CT_OP_CMPI ? fold_compare(&b, op->imm, x, y) : NULL;
    case CT_FORM_SELECT: return fold_select(&b, x, y, ct_operand(op, 2));
    case CT_FORM_CAST: return fold_cast(&b, op->code, x, ct_result(op)->type);
    case CT_FORM_OFFSET: return ct_is_int(y, 0) || !op->imm ? x : NULL;
    case CT_FORM_TENSOR: return ct_fold_tensor_op(&b, op);
    case CT_FORM_UNARY:
    case CT_FORM_BINARY: return fold_float(&b, op, x, y);
    default: return NULL;
  }
}
