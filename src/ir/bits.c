// bits.c: the roles of integer ops.
#include "ir/bits.h"

enum { DEEPEST_SEARCH = 12, LEAST_SCALE = 1 << 20 };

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

// A bit for each byte that a constant mask keeps, or 0 if it splits one.
static unsigned bytes_kept(const ct_op *op) {
  int64_t mask;
  unsigned kept = 0;
  if (op->code != CT_OP_ANDI || !ct_int_value(ct_operand(op, 1), &mask)) return 0;
  for (unsigned i = 0; i < 8; i++) {
    uint8_t byte = (uint8_t)((uint64_t)mask >> (8 * i));
    if (byte && byte != UINT8_MAX) return 0;
    kept |= (byte & 1U) << i;
  }
  return kept;
}

// A bit for each byte that may not be zero. What may be an aligned or a packed address has all.
static unsigned bytes_set(const ct_value *v, int depth) {
  enum { LOW_HALF = 0xf };
  unsigned all = v->type->size < 8 ? (1U << v->type->size) - 1 : UINT8_MAX;
  const ct_op *op = v->op;
  if (!op || !depth-- || v->type->size > 8) return all;
  if (bytes_kept(op) && bytes_kept(op) <= LOW_HALF) return bytes_kept(op);
  if (op->code == CT_OP_EXTUI) return bytes_set(ct_operand(op, 0), depth);
  if (op->code == CT_OP_ORI)
    return bytes_set(ct_operand(op, 0), depth) | bytes_set(ct_operand(op, 1), depth);
  if (op->code == CT_OP_SHRUI && ct_bit_role_of(op) == CT_BITS_MOVE && ct_bytes_moved(op) <= -4)
    return LOW_HALF;
  if (op->code != CT_OP_SHLI || ct_bit_role_of(op) != CT_BITS_MOVE) return all;
  unsigned moved = bytes_set(ct_operand(op, 0), depth);
  return moved == UINT8_MAX ? all : all & (moved << (ct_bytes_moved(op) & 7));
}

bool ct_is_piece(const ct_value *integer) {
  enum { ADDRESS_BYTES = 0x3f };
  return (bytes_set(integer, DEEPEST_SEARCH) & ADDRESS_BYTES) != ADDRESS_BYTES;
}

bool ct_masks_bytes(const ct_op *op) { return bytes_kept(op) != 0; }

bool ct_takes_pieces(const ct_op *op) {
  return op->code == CT_OP_ORI || ct_masks_bytes(op) || ct_bit_role_of(op) == CT_BITS_MOVE;
}

// The bits of the result that depend on the `bits` of an operand.
static ct_bits bits_reached(const ct_op *op, ct_bits bits) {
  const ct_value *x = ct_operand(op, 0), *y = ct_operand(op, op->operands.len - 1);
  if (x->type->bits > 128 || ct_result(op)->type->bits > 128) return ~(ct_bits)0;
  bool is_constant = ct_is(y, CT_OP_CONSTANT), is_signed = bits >> (x->type->bits - 1);
  if (op->code == CT_OP_ANDI && is_constant) return bits & y->op->bits;
  if (is_signed && (op->code == CT_OP_SHRSI || op->code == CT_OP_EXTSI)) return ~(ct_bits)0;
  if (is_shift(op->code) && is_constant && y->op->bits < 128)
    return op->code == CT_OP_SHLI ? bits << y->op->bits : bits >> y->op->bits;
  if (op->code == CT_OP_ADDI || op->code == CT_OP_SUBI) return bits | -bits;  // carries go up
  return ct_bit_role_of(op) == CT_BITS_ARITHMETIC ? ~(ct_bits)0 : bits;
}

static ct_bits significand_bits(const ct_type *type) {
  return (ct_float_bits(type, 2) - ct_float_bits(type, 1)) - 1;
}

bool ct_drops_significand(const ct_op *op, const ct_type *type) {
  return ct_bit_role_of(op) != CT_BITS_MOVE && type->bits == ct_operand(op, 0)->type->bits &&
         !bits_reached(op, significand_bits(type));
}

static bool adds_magic(const ct_op *op, double factor) {
  if (!op || (op->code != CT_OP_ADDF && op->code != CT_OP_SUBF && op->code != CT_OP_FMA &&
              op->code != CT_OP_FMULADD))
    return false;
  const ct_value *last = ct_operand(op, op->operands.len - 1);
  double magic = factor * (double)(significand_bits(last->type) + 1);
  return (last->type == &ct_f32 || last->type == &ct_f64) &&
         (ct_is_float(last, magic) || ct_is_float(last, -magic));
}

// A plain power of two may be an honest term, so it counts only where it is taken away again.
bool ct_rounds_by_adding(const ct_op *op) {
  return adds_magic(op, 1.5) ||
         (op->operands.len == 2 && adds_magic(op, 1) && adds_magic(ct_operand(op, 0)->op, 1));
}

// Which bits of `value` depend on a significand. The sign and the exponent do not change near a
// point, so what is made of them alone is constant. A load as wide as `loaded` counts as one of
// that.
static ct_bits search(const ct_value *value, int depth, const ct_type *loaded, ct_value **source) {
  const ct_op *op = value->op;
  if (loaded && ct_is(value, CT_OP_LOAD) && value->type->bits == loaded->bits) {
    *source = ct_result(op);
    return significand_bits(loaded);
  }
  if (!op || !depth || ct_bit_role_of(op) == CT_BITS_NONE) return 0;
  const ct_type *type = ct_operand(op, 0)->type;
  if (type->kind == CT_FLOAT) {
    *source = ct_operand(op, 0);
    return significand_bits(type);
  }
  ct_bits all = 0;
  CT_EACH(i, op->operands) {
    ct_value *found = NULL;
    ct_bits bits = search(ct_operand(op, i), depth - 1, loaded, &found);
    if (bits) bits = bits_reached(op, bits) & ct_mask(value->type->bits);
    if (bits && !all) *source = found;
    all |= bits;
  }
  return all;
}

ct_value *ct_significand_source(const ct_value *value) {
  ct_value *source = NULL;
  return search(value, DEEPEST_SEARCH, NULL, &source) ? source : NULL;
}

ct_value *ct_scrambled_load(const ct_op *cast) {
  const ct_value *bits = ct_operand(cast, 0);
  const ct_type *type = ct_result(cast)->type;
  if (type->kind != CT_FLOAT || !bits->op || ct_bit_role_of(bits->op) != CT_BITS_ARITHMETIC)
    return NULL;
  ct_value *source = NULL;
  bool depends = search(bits, DEEPEST_SEARCH, type, &source) & significand_bits(type);
  return depends && source->type->kind == CT_INT ? source : NULL;
}

static bool has_large_factor(const ct_value *x, int depth) {
  double constant;
  if (ct_float_value(x, &constant)) return constant >= LEAST_SCALE || constant <= -LEAST_SCALE;
  bool is_affine = ct_is(x, CT_OP_ADDF) || ct_is(x, CT_OP_MULF) || ct_is(x, CT_OP_FMULADD) ||
                   ct_is(x, CT_OP_FMA) || ct_is(x, CT_OP_SUBF);
  for (size_t i = 0; is_affine && depth && i < x->op->operands.len; i++)
    if (has_large_factor(ct_operand(x->op, i), depth - 1)) return true;
  return false;
}

static ct_bits search_conversion(const ct_value *value, int depth, ct_value **source) {
  const ct_op *op = value->op;
  if (ct_is(value, CT_OP_FPTOSI) || ct_is(value, CT_OP_FPTOUI)) {
    if (!has_large_factor(ct_operand(op, 0), 2)) return 0;
    *source = ct_operand(op, 0);
    return ct_mask(value->type->bits);
  }
  ct_bits all = 0;
  for (size_t i = 0; op && depth && ct_bit_role_of(op) && i < op->operands.len; i++) {
    ct_bits bits = search_conversion(ct_operand(op, i), depth - 1, source);
    if (bits) all |= bits_reached(op, bits) & ct_mask(value->type->bits);
  }
  return all;
}

ct_value *ct_scaled_into_bits(const ct_op *cast) {
  const ct_type *type = ct_result(cast)->type;
  ct_value *source = NULL;
  if (type->kind != CT_FLOAT) return NULL;
  ct_bits bits = search_conversion(ct_operand(cast, 0), DEEPEST_SEARCH / 2, &source);
  return bits & significand_bits(type) ? source : NULL;
}

bool ct_counts_bits(const ct_op *foreign) {
  CT_EACH(i, foreign->operands) {
    if (i > 2 || ct_operand(foreign, i)->type->kind != CT_INT) return false;
  }
  return true;
}

bool ct_is_small_integer(const ct_value *constant) {
  const ct_type *type = constant->type;
  ct_bits limit = ct_float_bits(type, 2) - ct_float_bits(type, 1), bits = constant->op->bits;
  return bits && (bits < limit || (-bits & ct_mask(type->bits)) < limit);
}
