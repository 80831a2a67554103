// carriers.c: the rules for integers that carry floats or pointers.
//
// The derivative of such an integer is an integer with the floats' derivatives in the same bytes.
// Its twin is the address moved by the distance to the shadow; zero stands for no distance. Whether
// a mask keeps a float, drops it or breaks it is decided at run time, so blends work too.
#include "ad/engine.h"
#include "ir/bits.h"

static const char scrambled[] =
    "cannot differentiate integer arithmetic on the bits of a floating-point number; use "
    "floating-point operations, or give the function a rule (COTAN_REVERSE_RULE, "
    "COTAN_FORWARD_RULE)";

typedef CT_VEC(ct_piece) piece_vec;

static piece_vec floats_in(const ct_ad *ad, const ct_value *v) {
  piece_vec floats = {0};
  ct_layout layout = ct_layout_of_int(&ad->memory, v);
  if (layout.is_ambiguous && !ct_sole_float_type(&ad->memory, v, v->type->size)) return floats;
  CT_EACH(i, layout.pieces) {
    ct_piece piece = layout.pieces.items[i];
    if (piece.type && piece.type->kind == CT_FLOAT) CT_PUSH(ad->arena, &floats, piece);
  }
  return floats;
}

static ct_value *bits_of(const ct_ad *ad, ct_builder *b, ct_value *whole, const ct_piece *piece) {
  return ct_extract_bits(b, whole, 8 * (unsigned)piece->offset,
                         ct_int_type(ad->module, piece->type->bits));
}

static ct_value *with_piece(ct_builder *b, ct_value *whole, const ct_piece *piece, ct_value *part) {
  unsigned shift = 8 * (unsigned)piece->offset;
  ct_value *ones = ct_consti(b, ct_int_type(b->block->func->module, part->type->bits), -1);
  ct_value *others =
      ct_binary(b, CT_OP_ANDI, whole, ct_not(b, ct_deposit_bits(b, ones, shift, whole->type)));
  return ct_binary(b, CT_OP_ORI, others, ct_deposit_bits(b, part, shift, whole->type));
}

ct_value *ct_sum_bits(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *x, ct_value *y) {
  piece_vec floats = floats_in(ad, v);
  ct_value *sum = ct_binary(b, CT_OP_ORI, x, y);
  for (unsigned at = 0; !floats.len && at < v->type->bits; at += 64) {
    ct_value *left = ct_extract_bits(b, x, at, &ct_i64),
             *right = ct_extract_bits(b, y, at, &ct_i64);
    ct_sum_untyped(b, left, right);  // it checks the `or`
  }
  CT_EACH(i, floats) {
    const ct_piece *piece = &floats.items[i];
    ct_value *left = ct_reinterpret(b, bits_of(ad, b, x, piece), piece->type);
    ct_value *right = ct_reinterpret(b, bits_of(ad, b, y, piece), piece->type);
    sum = with_piece(b, sum, piece, ct_binary(b, CT_OP_ADDF, left, right));
  }
  return sum;
}

// Too small for a normal float: an integer that the user copied into a shadow looks like this.
static ct_value *is_significant(ct_builder *b, ct_value *derivative) {
  const ct_type *type = derivative->type;
  ct_value *magnitude = ct_binary_imm(b, CT_OP_SHLI, derivative, type->bits > 8);
  return ct_compare(b, CT_UGT, magnitude,
                    ct_const_bits(b, type, type->bits == 64 ? ct_mask(53) : 0));
}

typedef struct {
  ct_value *passed;  // the derivative on the other side of the mask
  ct_value *is_broken;
} masked;

// One float of `x`, under and, or or xor with `y`. Its sign may flip; its magnitude stays or goes.
static masked mask_float(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y,
                         ct_value *derivative) {
  const ct_type *type = x->type;
  ct_value *rest = ct_const_bits(b, type, ct_mask(type->bits - 1)), *zero = ct_zero(b, type);
  ct_value *other = ct_binary(b, CT_OP_ANDI, y, rest);
  ct_value *stays = ct_compare(b, CT_EQ, other, code == CT_OP_ANDI ? rest : zero);
  ct_value *cut = code == CT_OP_ANDI
                      ? ct_binary_imm(b, CT_OP_SHLI, other, type->bits == 32 ? 9 : 12)
                      : ct_binary(b, CT_OP_ANDI, x, rest);
  ct_value *goes = ct_compare(b, CT_EQ, cut, zero);
  ct_value *changes = ct_binary(b, CT_OP_XORI, x, ct_binary(b, code, x, y));
  ct_value *flipped =
      ct_binary(b, CT_OP_XORI, derivative, ct_binary(b, CT_OP_ANDI, changes, ct_not(b, rest)));
  ct_value *is_neither = ct_not(b, ct_binary(b, CT_OP_ORI, stays, goes));
  ct_value *passed = ct_select(b, stays, flipped, zero);
  return (masked){passed, ct_binary(b, CT_OP_ANDI, is_neither, is_significant(b, derivative))};
}

// The top bit of each byte that is not zero.
static ct_value *nonzero_bytes(ct_builder *b, ct_value *x) {
  ct_value *low = ct_const_bits(b, x->type, ~(ct_bits)0 / 0xff * 0x7f);
  ct_value *carried = ct_binary(b, CT_OP_ADDI, ct_binary(b, CT_OP_ANDI, x, low), low);
  ct_value *any = ct_binary(b, CT_OP_ORI, carried, x);
  return ct_binary(b, CT_OP_ANDI, any, ct_not(b, low));
}

// Parts of floats do not tell where their signs are, so a mask may only keep or drop their bytes.
static ct_value *breaks_shards(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y,
                               ct_value *derivative) {
  ct_value *parts[] = {ct_binary(b, CT_OP_XORI, x, ct_binary(b, code, x, y)), derivative, y};
  ct_value *broken = nonzero_bytes(b, x);
  for (size_t i = 0; i < (code == CT_OP_ANDI ? 3U : 2U); i++)
    broken = ct_binary(b, CT_OP_ANDI, broken, nonzero_bytes(b, parts[i]));
  return ct_compare(b, CT_NE, broken, ct_zero(b, x->type));
}

// The rule is its own transpose, so it serves both modes. A broken tangent becomes all ones: a NaN.
static ct_value *through_mask(const ct_ad *ad, ct_builder *b, const ct_op *op, size_t operand,
                              ct_value *derivative) {
  ct_value *x = ct_recalled(ad, b, ct_operand(op, operand)),
           *y = ct_recalled(ad, b, ct_operand(op, 1 - operand));
  ct_value *whole = op->code == CT_OP_ANDI ? ct_binary(b, CT_OP_ANDI, derivative, y) : derivative;
  piece_vec floats = floats_in(ad, ct_result(op));
  if (!floats.len && x->type->bits <= 128 &&
      (ct_contents(&ad->memory, ct_operand(op, operand), x->type->size) & CT_HOLDS_FLOAT)) {
    // A broken part would not make a NaN of the whole, so neither mode can wait.
    ct_fail_when(b, breaks_shards(b, op->code, x, y, derivative), scrambled);
  }
  CT_EACH(i, floats) {
    const ct_piece *piece = &floats.items[i];
    ct_value *own = bits_of(ad, b, x, piece), *other = bits_of(ad, b, y, piece);
    masked m = mask_float(b, op->code, own, other, bits_of(ad, b, derivative, piece));
    if (ad->is_reverse) ct_fail_when(b, m.is_broken, scrambled);
    else m.passed = ct_select(b, m.is_broken, ct_consti(b, own->type, -1), m.passed);
    whole = with_piece(b, whole, piece, m.passed);
  }
  return whole;
}

static ct_value *through_move(ct_builder *b, const ct_op *op, ct_value *derivative,
                              bool backwards) {
  const ct_type *type = backwards ? ct_operand(op, 0)->type : ct_result(op)->type;
  int64_t shift = 8 * ct_bytes_moved(op) * (backwards ? -1 : 1);
  if (shift)
    return ct_binary_imm(b, shift > 0 ? CT_OP_SHLI : CT_OP_SHRUI, derivative,
                         shift > 0 ? shift : -shift);
  if (type->kind == CT_INT && derivative->type->kind == CT_INT)
    return ct_resize(b, derivative, type, false);
  return ct_reinterpret(b, derivative, type);
}

static ct_value *twin_or_self(const ct_ad *ad, ct_builder *b, ct_value *x) {
  ct_value *shadow = ct_shadow(ad, b, x);
  return ct_select(b, ct_compare(b, CT_EQ, shadow, ct_index(b, 0)), x, shadow);
}

// A piece of an address has the same piece of its twin, and no distance.
static ct_value *shadow_to_cut(const ct_ad *ad, ct_builder *b, ct_value *v) {
  const ct_op *op = v->op;
  bool is_shift = ct_is(v, CT_OP_SHRUI) && ct_bit_role_of(op) == CT_BITS_MOVE;
  if (!is_shift || v->type != &ct_i64 || !ct_has_twin(&ad->memory, v)) return ct_shadow(ad, b, v);
  return ct_binary(b, op->code, shadow_to_cut(ad, b, ct_operand(op, 0)), ct_operand(op, 1));
}

// Pieces share no byte. Otherwise the larger operand is an address that kept its distance.
static ct_value *joined_address(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *x = ct_operand(op, 0), *y = ct_operand(op, 1), *zero = ct_index(b, 0);
  ct_value *of_x = ct_shadow(ad, b, x), *of_y = ct_shadow(ad, b, y);
  ct_value *bytes = nonzero_bytes(b, ct_binary(b, CT_OP_ORI, x, of_x));
  ct_value *others = nonzero_bytes(b, ct_binary(b, CT_OP_ORI, y, of_y));
  ct_value *are_apart = ct_compare(b, CT_EQ, ct_binary(b, CT_OP_ANDI, bytes, others), zero);
  ct_value *untagged = ct_binary_imm(b, CT_OP_SHLI, x, 16);
  ct_value *is_larger = ct_compare(b, CT_UGT, untagged, ct_binary_imm(b, CT_OP_SHLI, y, 16));
  ct_value *shadow = ct_select(b, is_larger, of_x, of_y);
  ct_value *count = ct_binary(b, CT_OP_SUBI, ct_result(op), ct_select(b, is_larger, x, y));
  ct_value *moved = ct_binary(b, CT_OP_ADDI, shadow, count);
  moved = ct_select(b, ct_compare(b, CT_EQ, shadow, zero), zero, moved);
  return ct_select(b, are_apart, ct_binary(b, CT_OP_ORI, of_x, of_y), moved);
}

// The twin is the shadow plus a count, so that an outer derivative sees which object it lies in.
static ct_value *moved_address(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *twin = NULL, *zero = ct_index(b, 0);
  if (op->code == CT_OP_XORI && !ct_is(ct_operand(op, 1), CT_OP_CONSTANT)) {  // it undoes itself
    twin = twin_or_self(ad, b, ct_operand(op, 0));
    return ct_binary(b, CT_OP_XORI, twin, twin_or_self(ad, b, ct_operand(op, 1)));
  }
  if (op->code == CT_OP_ORI && ct_has_twin(&ad->memory, ct_operand(op, 0)) &&
      ct_has_twin(&ad->memory, ct_operand(op, 1)))
    return joined_address(ad, b, op);
  if (op->code != CT_OP_ORI && ct_is_piece(ct_result(op)))
    return ct_binary(b, op->code, shadow_to_cut(ad, b, ct_operand(op, 0)), ct_operand(op, 1));
  CT_EACH(i, op->operands) {
    ct_value *x = ct_operand(op, i);
    if (!ct_has_twin(&ad->memory, x) || (!ct_takes_pieces(op) && ct_is_piece(x))) continue;
    ct_value *shadow = ct_shadow(ad, b, x), *so_far = ct_result(op);
    if (twin) so_far = ct_select(b, ct_compare(b, CT_EQ, twin, zero), so_far, twin);
    ct_value *moved = op->code == CT_OP_SUBI && i
                          ? ct_binary(b, CT_OP_ADDI, so_far, ct_binary(b, CT_OP_SUBI, x, shadow))
                          : ct_binary(b, CT_OP_ADDI, shadow, ct_binary(b, CT_OP_SUBI, so_far, x));
    twin = ct_select(b, ct_compare(b, CT_EQ, shadow, zero), twin ? twin : zero, moved);
  }
  if (twin && op->code == CT_OP_ANDI)  // a mask may drop the address
    twin = ct_select(b, ct_compare(b, CT_EQ, ct_result(op), zero), zero, twin);
  return twin ? twin : zero;
}

static ct_value *shadow_of_move(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *x = ct_operand(op, 0), *result = ct_result(op);
  ct_value *shadow = op->code == CT_OP_TRUNCI ? shadow_to_cut(ad, b, x) : ct_shadow(ad, b, x);
  if (x->type == &ct_ptr)
    return ct_resize(b, ct_reinterpret(b, shadow, &ct_i64), result->type, false);
  if (result->type == &ct_ptr) {
    ct_value *is_unset = ct_compare(b, CT_EQ, shadow, ct_zero(b, x->type));
    return ct_select(b, is_unset, result, ct_cast(b, CT_OP_INTTOPTR, shadow, &ct_ptr));
  }
  if (result->type->kind == CT_FLOAT && x->type->kind == CT_INT && ct_active(ad, x))
    ct_fail_when(b, ct_compare(b, CT_EQ, shadow, ct_consti(b, x->type, -1)), scrambled);
  return through_move(b, op, shadow, false);
}

// Where a double and an address share their bytes: an address is too small for a normal tangent.
static ct_value *has_address_shadow(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *first = ct_shadow(ad, b, ct_operand(op, 0));
  ct_value *both = ct_binary(b, CT_OP_ORI, first, ct_shadow(ad, b, ct_operand(op, 1)));
  ct_value *below = ct_binary_imm(b, CT_OP_SUBI, both, 1);
  return ct_compare(b, CT_ULT, below, ct_const_bits(b, &ct_i64, ct_mask(52)));
}

static ct_value *unextended(ct_value *x) {
  return ct_is(x, CT_OP_EXTUI) ? ct_operand(x->op, 0) : x;
}

ct_value *ct_shadow_bits(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *result = ct_result(op), *tangent = ct_zero(b, result->type);
  ct_bit_role role = ct_bit_role_of(op);
  bool has_floats = !ad->is_reverse && ct_active(ad, result) && result->type->kind == CT_INT &&
                    floats_in(ad, result).len;
  bool is_address =
      result->type == &ct_i64 && op->operands.len == 2 && ct_has_twin(&ad->memory, result);
  if (is_address && (!has_floats || role == CT_BITS_ARITHMETIC)) return moved_address(ad, b, op);
  if (role == CT_BITS_MOVE) return shadow_of_move(ad, b, op);
  CT_EACH(i, op->operands) {
    if (!ct_has_shadow(ad, ct_operand(op, i))) continue;
    bool has_tangent = !ad->is_reverse && ct_active(ad, ct_operand(op, i));
    if (role == CT_BITS_ARITHMETIC && !has_tangent) continue;
    ct_value *part = ct_shadow(ad, b, ct_operand(op, i));
    if (role == CT_BITS_ARITHMETIC)
      part = ct_resize(b, is_significant(b, unextended(part)), result->type, true);
    else if (!ad->is_reverse) part = through_mask(ad, b, op, i, part);
    else if (op->code == CT_OP_ANDI) part = ct_binary(b, CT_OP_ANDI, part, ct_operand(op, 1 - i));
    tangent = ct_binary(b, CT_OP_ORI, tangent, part);
  }
  if (!is_address || ct_sole_float_type(&ad->memory, result, ct_i64.size) != &ct_f64)
    return tangent;
  ct_value *twin = moved_address(ad, b, op);
  return ct_select(b, has_address_shadow(ad, b, op), twin, tangent);
}

void ct_reverse_bits(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *adjoint = *ct_adjoint_slot(ad, ct_result(op));
  ct_bit_role role = ct_bit_role_of(op);
  if (role == CT_BITS_ARITHMETIC) {
    ct_fail_when(b, is_significant(b, adjoint), scrambled);
    return;
  }
  CT_EACH(i, op->operands) {
    if (!ct_active(ad, ct_operand(op, i))) continue;
    ct_value *part = role == CT_BITS_MOVE ? through_move(b, op, adjoint, true)
                                          : through_mask(ad, b, op, i, adjoint);
    ct_add_adjoint(ad, b, ct_operand(op, i), part);
  }
}
