// math.c: the math functions of a kernel as arithmetic, so that it needs no device library.
// src/math has the formulas. What they leave out takes control flow: reducing a huge angle, and the
// exact remainder. 16-bit floats are computed in f32.
#include <math.h>

#include "gpu/draft.h"
#include "gpu/map.h"
#include "math/formula.h"

enum { LARGEST_PRODUCT = 4 };  // of an exponent that becomes multiplications

// The bits of 1 / (2 pi), from 64 places before the point.
static const uint64_t turns_per_radian[] = {0,
                                            0x28be60db9391054a,
                                            0x7f09d5f47d4d3770,
                                            0x36d8a5664f10e410,
                                            0x7f9458eaf7aef158,
                                            0x6dc91b8e909374b8,
                                            0x01924bba82746487,
                                            0x3f877ac72c4a69cf,
                                            0xba208d7d4baed121,
                                            0x3a671c09ad17df90,
                                            0x4e64758e60d4ce7d,
                                            0x272117e2ef7e4a0e,
                                            0xc7fe25fff7816603,
                                            0xfbcbc462d6829b47,
                                            0xdb4d9fb3c9f2c26d,
                                            0xd3d18fd9a797fa8b,
                                            0x5d49eeb1faf97c5e,
                                            0xcf41ce7de294a4ba,
                                            0x9afed7ec47e35742,
                                            0x1580cc11bf1edaea};

static ct_value *formula_of(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  ct_arena *arena = b->block->func->module->scratch;
  ct_formula *first = ct_formula_of(arena, x), *second = y ? ct_formula_of(arena, y) : NULL;
  return ct_build_formula(b, ct_is_elementary(code) ? ct_elementary(code, first, second)
                                                    : ct_composite(code, first, second));
}

// 64 of those bits, from bit `first` on.
static ct_value *window(ct_builder *b, const ct_type *wide, ct_value *first, size_t later_words) {
  ct_value *word = ct_binary_imm(b, CT_OP_SHRUI, first, 6), *pair = ct_zero(b, wide);
  for (size_t i = 0; i + later_words + 1 < CT_COUNT(turns_per_radian); i++) {
    const uint64_t *own = turns_per_radian + i + later_words;
    ct_value *is_here = ct_compare(b, CT_EQ, word, ct_index(b, (int64_t)i));
    pair = ct_select(b, is_here, ct_const_bits(b, wide, (ct_bits)own[0] << 64 | own[1]), pair);
  }
  ct_value *shift = ct_resize(b, ct_binary_imm(b, CT_OP_ANDI, first, 63), wide, false);
  return ct_binary_imm(b, CT_OP_SHRUI, ct_binary(b, CT_OP_SHLI, pair, shift), 64);
}

// The fraction of a turn that a large double is, in 128 bits. It is an integer times a power of
// two, so the earlier bits of 1 / (2 pi) only give whole turns.
static ct_value *fraction_of_turn(ct_builder *b, ct_value *x) {
  const ct_type *wide = ct_int_type(b->block->func->module, 128);
  ct_value *bits = ct_reinterpret(b, ct_unary(b, CT_OP_ABSF, x), &ct_i64);
  ct_value *first =
      ct_binary_imm(b, CT_OP_ADDI, ct_binary_imm(b, CT_OP_SHRUI, bits, 52), 64 - 1075);
  ct_value *digits = ct_binary_imm(b, CT_OP_ANDI, bits, (INT64_C(1) << 52) - 1);
  digits = ct_resize(b, ct_binary_imm(b, CT_OP_ORI, digits, INT64_C(1) << 52), wide, false);
  ct_value *parts[3];
  for (size_t i = 0; i < 3; i++) parts[i] = ct_times(b, digits, window(b, wide, first, i));
  ct_value *sum = ct_plus(b, ct_binary_imm(b, CT_OP_SHLI, parts[0], 64), parts[1]);
  sum = ct_plus(b, sum, ct_binary_imm(b, CT_OP_SHRUI, parts[2], 64));
  ct_value *is_negative = ct_compare(b, CT_F_OLT, x, ct_zero(b, x->type));
  return ct_select(b, is_negative, ct_binary(b, CT_OP_SUBI, ct_zero(b, wide), sum), sum);
}

// Yields the nearest number of quarter turns, and the angle that is left.
static void reduce_angle(ct_builder *b, ct_value *x) {
  ct_value *turn = fraction_of_turn(b, ct_resize(b, x, &ct_f64, true));
  ct_value *eighth = ct_const_bits(b, turn->type, (ct_bits)1 << 125);
  ct_value *quarters = ct_extract_bits(b, ct_plus(b, turn, eighth), 126, &ct_i32);
  ct_value *rest = ct_binary_imm(b, CT_OP_SHLI, turn, 2);
  ct_value *high = ct_cast(b, CT_OP_SITOFP, ct_extract_bits(b, rest, 64, &ct_i64), &ct_f64);
  ct_value *low = ct_cast(b, CT_OP_UITOFP, ct_extract_bits(b, rest, 0, &ct_i64), &ct_f64);
  low = ct_binary(b, CT_OP_MULF, low, ct_constf(b, &ct_f64, 0x1p-64));
  ct_value *angle = ct_binary(b, CT_OP_ADDF, high, low);
  angle = ct_binary(b, CT_OP_MULF, angle, ct_constf(b, &ct_f64, M_PI_2 * 0x1p-64));
  angle = ct_resize(b, angle, x->type, true);
  angle = ct_binary(b, CT_OP_SUBF, angle, ct_binary(b, CT_OP_SUBF, x, x));  // NaN for infinity
  ct_build(b, CT_OP_YIELD, CT_VALUES(quarters, angle));
}

static ct_value *has_bit(ct_builder *b, ct_value *number, int64_t bit) {
  ct_value *masked = ct_binary_imm(b, CT_OP_ANDI, number, bit);
  return ct_compare(b, CT_NE, masked, ct_zero(b, number->type));
}

static ct_value *circular(ct_builder *b, ct_opcode code, ct_value *x) {
  ct_value *size = ct_unary(b, CT_OP_ABSF, x);
  ct_op *branch = ct_if(b, ct_compare(b, CT_F_OGT, size, ct_constf(b, x->type, CT_LARGEST_ANGLE)));
  ct_builder large = ct_builder_in(branch->regions[0], b),
             small = ct_builder_in(branch->regions[1], b);
  reduce_angle(&large, x);
  ct_build(&small, CT_OP_YIELD, CT_VALUES(ct_zero(&small, &ct_i32), x));
  ct_value *quarters = ct_add_result(branch, &ct_i32), *angle = ct_add_result(branch, x->type);
  ct_value *sine = formula_of(b, CT_OP_SIN, angle, NULL), *results[2];
  ct_value *cosine = formula_of(b, CT_OP_COS, angle, NULL);
  for (int i = 0; i < 2; i++, quarters = ct_binary_imm(b, CT_OP_ADDI, quarters, 1)) {
    ct_value *value = ct_select(b, has_bit(b, quarters, 1), cosine, sine);
    ct_value *negated = ct_unary(b, CT_OP_NEGF, value);
    results[i] = ct_select(b, has_bit(b, quarters, 2), negated, value);
  }
  return code == CT_OP_TAN ? ct_binary(b, CT_OP_DIVF, results[0], results[1])
                           : results[code == CT_OP_COS];
}

// The largest `y` times a power of two that is at most `x`, or else `y`.
static ct_value *largest_multiple(ct_builder *b, ct_value *x, ct_value *y) {
  ct_op *loop = ct_build(b, CT_OP_WHILE, 0, NULL);
  ct_builder each = ct_builder_in(ct_add_region(loop), b);
  ct_value *step = ct_carry(loop, y), *twice = ct_binary(&each, CT_OP_ADDF, step, step);
  ct_value *fits = ct_compare(&each, CT_F_OLE, twice, x);
  ct_build(&each, CT_OP_CONDITION, CT_VALUES(fits, ct_select(&each, fits, twice, step)));
  return ct_result(loop);
}

// Long division, in which each difference is exact.
static ct_value *remainder_of(ct_builder *b, ct_value *x, ct_value *y) {
  ct_value *rest = ct_unary(b, CT_OP_ABSF, x), *unit = ct_unary(b, CT_OP_ABSF, y);
  ct_value *zero = ct_zero(b, x->type), *one = ct_constf(b, x->type, 1);
  ct_value *is_defined = ct_compare(b, CT_F_OLT, rest, ct_constf(b, x->type, INFINITY));
  is_defined = ct_both(b, is_defined, ct_compare(b, CT_F_OGT, unit, zero));
  rest = ct_select(b, is_defined, rest, zero);
  unit = ct_select(b, is_defined, unit, one);
  ct_value *largest = largest_multiple(b, rest, unit);
  ct_op *loop = ct_build(b, CT_OP_WHILE, 0, NULL);
  ct_builder each = ct_builder_in(ct_add_region(loop), b);
  rest = ct_carry(loop, rest);
  ct_value *step = ct_carry(loop, largest), *less = ct_binary(&each, CT_OP_SUBF, rest, step);
  rest = ct_select(&each, ct_compare(&each, CT_F_OGE, rest, step), less, rest);
  ct_value *half = ct_binary(&each, CT_OP_MULF, step, ct_constf(&each, x->type, 0.5));
  ct_build(&each, CT_OP_CONDITION, CT_VALUES(ct_compare(&each, CT_F_OGT, step, unit), rest, half));
  ct_value *result = ct_binary(b, CT_OP_COPYSIGN, ct_result(loop), x);
  return ct_select(b, is_defined, result, ct_constf(b, x->type, NAN));
}

static ct_value *power(ct_builder *b, ct_value *x, ct_value *y) {
  double exponent = 0.5;
  if (ct_float_value(y, &exponent) && exponent == -1)
    return ct_binary(b, CT_OP_DIVF, ct_constf(b, x->type, 1), x);
  if (exponent != floor(exponent) || exponent < 1 || exponent > LARGEST_PRODUCT)
    return formula_of(b, CT_OP_POWF, x, y);
  ct_value *product = x;
  for (int i = 1; i < (int)exponent; i++) product = ct_binary(b, CT_OP_MULF, product, x);
  return product;
}

static ct_value *expand(ct_builder *b, ct_opcode code, ct_value *x, ct_value *y) {
  switch (code) {
    case CT_OP_SIN:
    case CT_OP_COS:
    case CT_OP_TAN: return circular(b, code, x);
    case CT_OP_REMF: return remainder_of(b, x, y);
    case CT_OP_POWF: return power(b, x, y);
    default: return formula_of(b, code, x, y);
  }
}

static bool needs_expanding(ct_opcode code) {
  return ct_is_elementary(code) || ct_is_composite(code) || code == CT_OP_TAN || code == CT_OP_REMF;
}

ct_status ct_expand_gpu_math(ct_func *func) {
  ct_mapping replaced = {.arena = func->module->scratch};
  if (!func->gpu.is_kernel) return CT_OK;
  CT_EACH_NESTED(op, func->body) {
    op->flags &= ~(unsigned)CT_ERRNO;
    if (!needs_expanding(op->code)) continue;
    ct_builder b = ct_builder_before(op);
    const ct_type *type = ct_result(op)->type, *wide = type->bits < 32 ? &ct_f32 : type;
    ct_value *x[2] = {0};
    CT_EACH(i, op->operands)
      x[i] = ct_resize(&b, ct_mapped(&replaced, ct_operand(op, i)), wide, true);
    ct_map_value(&replaced, ct_result(op),
                 ct_resize(&b, expand(&b, op->code, x[0], x[1]), type, true));
    ct_erase(op);
  }
  ct_remap(&replaced, func->body);
  return CT_OK;
}
