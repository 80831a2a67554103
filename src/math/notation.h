// notation.h: short names for the nodes of formulas. Each op is one instruction of SSE2 or NEON, or
// a few. A float's bits are an integer of its width, and the same names serve for both.
#ifndef CT_MATH_NOTATION_H
#define CT_MATH_NOTATION_H

#include "math/formula.h"

typedef ct_formula *term;

static inline bool is_double(term x) { return x->type->bits == 64; }
static inline double by_width(term x, double f32, double f64) { return is_double(x) ? f64 : f32; }
static inline unsigned fraction_bits(term x) { return is_double(x) ? 52 : 23; }
static inline unsigned bias(term x) { return is_double(x) ? 1023 : 127; }
static inline const ct_type *float_like(term x) { return is_double(x) ? &ct_f64 : &ct_f32; }
static inline const ct_type *int_like(term x) { return is_double(x) ? &ct_i64 : &ct_i32; }
static inline uint64_t encoded(term x, double value) {
  return (uint64_t)ct_float_bits(float_like(x), value);
}

// Constants as wide as `x`.
static inline term real(term x, double value) {
  return ct_formula_node(CT_OP_CONSTANT, float_like(x), encoded(x, value), x, NULL, NULL);
}
static inline term word(term x, uint64_t bits) {
  return ct_formula_node(CT_OP_CONSTANT, int_like(x), bits, x, NULL, NULL);
}

static inline term cast(ct_opcode code, term x, const ct_type *type) {
  return x->type == type ? x : ct_formula_node(code, type, 0, x, NULL, NULL);
}
static inline term bits_of(term x) { return cast(CT_OP_BITCAST, x, int_like(x)); }
static inline term float_of(term x) { return cast(CT_OP_BITCAST, x, float_like(x)); }

static inline term apply(ct_opcode code, term x, term y) {
  return ct_formula_node(code, x->type, 0, x, y, NULL);
}
static inline bool is_real(term x) { return x->type->kind == CT_FLOAT; }
static inline term add(term x, term y) { return apply(is_real(x) ? CT_OP_ADDF : CT_OP_ADDI, x, y); }
static inline term sub(term x, term y) { return apply(is_real(x) ? CT_OP_SUBF : CT_OP_SUBI, x, y); }
static inline term mul(term x, term y) { return apply(CT_OP_MULF, x, y); }
static inline term over(term x, term y) { return apply(CT_OP_DIVF, x, y); }
static inline term plus(term x, double y) { return add(x, real(x, y)); }
static inline term times(term x, double y) { return mul(x, real(x, y)); }
static inline term negated(term x) { return apply(CT_OP_NEGF, x, NULL); }
static inline term magnitude(term x) { return apply(CT_OP_ABSF, x, NULL); }
static inline term with_sign_of(term x, term sign) { return apply(CT_OP_COPYSIGN, x, sign); }
// x y + z, rounded once or twice.
static inline term mad(term x, term y, term z) {
  return ct_formula_node(CT_OP_FMULADD, x->type, 0, x, y, z);
}
static inline term scaled_onto(term x, double y, term z) { return mad(x, real(x, y), z); }

static inline term both(term x, term y) { return apply(CT_OP_ANDI, x, y); }
static inline term either(term x, term y) { return apply(CT_OP_ORI, x, y); }
static inline term masked(term x, uint64_t mask) { return both(bits_of(x), word(x, mask)); }
static inline term left(term x, unsigned n) { return apply(CT_OP_SHLI, bits_of(x), word(x, n)); }
static inline term right(term x, unsigned n) { return apply(CT_OP_SHRUI, bits_of(x), word(x, n)); }

static inline term compare(int predicate, term x, term y) {
  return ct_formula_node(is_real(x) ? CT_OP_CMPF : CT_OP_CMPI, &ct_i1, predicate, x, y, NULL);
}
// These three are false for NaN.
static inline term is_below(term x, double y) { return compare(CT_F_OLT, x, real(x, y)); }
static inline term is_above(term x, double y) { return compare(CT_F_OGT, x, real(x, y)); }
static inline term is_equal(term x, double y) { return compare(CT_F_OEQ, x, real(x, y)); }
static inline term choose(term condition, term x, term y) {
  return ct_formula_node(CT_OP_SELECT, x->type, 0, condition, x, y);
}
static inline term unless(term condition, double value, term x) {
  return choose(condition, real(x, value), x);
}
// These two keep a NaN.
static inline term at_most(term x, double y) { return unless(is_above(x, y), y, x); }
static inline term at_least(term x, double y) { return unless(is_below(x, y), y, x); }

#endif
