// composite.c: inverse and hyperbolic functions, the angle of a point and the cube root, from the
// formulas of elementary.c. Each is written so that nothing cancels, and is good to a few units in
// the last place.
#include <math.h>

#include "math/notation.h"

static term of(ct_opcode code, term x) { return ct_elementary(code, x, NULL); }
static term root(term x) { return apply(CT_OP_SQRT, x, NULL); }
static term from(double y, term x) { return sub(real(x, y), x); }
static term is_negative(term x) { return compare(CT_SLT, bits_of(x), word(x, 0)); }

// From here on 1 is lost beside the square, and e^-x beside e^x.
static term is_huge(term a) { return is_above(a, by_width(a, 0x1p13, 0x1p28)); }
static term is_steep(term a) { return is_above(a, 22); }

static term asin_formula(term x) {
  return of(CT_OP_ATAN, over(x, root(mul(from(1, x), plus(x, 1)))));
}

static term acos_formula(term x) {
  return times(of(CT_OP_ATAN, root(over(from(1, x), plus(x, 1)))), 2);
}

// Equal sizes have the quotient 1, even if infinite, but two zeros have 0.
static term atan2_formula(term y, term x) {
  term up = magnitude(y), along = magnitude(x);
  term slope =
      choose(compare(CT_F_OEQ, up, along), unless(is_equal(up, 0), 0, real(x, 1)), over(up, along));
  term angle = of(CT_OP_ATAN, slope);
  return with_sign_of(choose(is_negative(x), from(M_PI, angle), angle), y);
}

// As a product of two roots, so that it overflows no sooner than it must.
static term half_exp(term a) {
  term half = of(CT_OP_EXP, times(a, 0.5));
  return mul(times(half, 0.5), half);
}

static term sinh_formula(term x) {
  term a = magnitude(x), e = of(CT_OP_EXPM1, a);
  return with_sign_of(choose(is_steep(a), half_exp(a), times(add(e, over(e, plus(e, 1))), 0.5)), x);
}

static term cosh_formula(term x) {
  term a = magnitude(x), e = of(CT_OP_EXP, a);
  return choose(is_steep(a), half_exp(a), scaled_onto(e, 0.5, over(real(x, 0.5), e)));
}

// log(1 + `near`), or for a huge `a` log(2a).
static term log_of_sum(term a, term near) {
  term log = of(CT_OP_LOG1P, choose(is_huge(a), plus(a, -1), near));
  return choose(is_huge(a), plus(log, M_LN2), log);
}

static term asinh_formula(term x) {
  term a = magnitude(x), square = mul(a, a);
  return with_sign_of(log_of_sum(a, add(a, over(square, plus(root(plus(square, 1)), 1)))), x);
}

static term acosh_formula(term x) {
  term t = plus(x, -1);
  return unless(is_below(x, 1), NAN, log_of_sum(x, add(t, root(mul(t, plus(x, 1))))));
}

static term atanh_formula(term x) {
  term a = magnitude(x);
  return with_sign_of(times(of(CT_OP_LOG1P, over(add(a, a), from(1, a))), 0.5), x);
}

// One step of Newton's method mends the guess.
static term cbrt_formula(term x) {
  term a = magnitude(x), guess = of(CT_OP_EXP2, times(of(CT_OP_LOG2, a), 1.0 / 3));
  term better = scaled_onto(sub(over(a, mul(guess, guess)), guess), 1.0 / 3, guess);
  return choose(both(is_above(a, 0), is_below(a, INFINITY)), with_sign_of(better, x), x);
}

static term (*const formulas[CT_OP_COUNT])(term) = {
    [CT_OP_ASIN] = asin_formula,   [CT_OP_ACOS] = acos_formula,   [CT_OP_SINH] = sinh_formula,
    [CT_OP_COSH] = cosh_formula,   [CT_OP_ASINH] = asinh_formula, [CT_OP_ACOSH] = acosh_formula,
    [CT_OP_ATANH] = atanh_formula, [CT_OP_CBRT] = cbrt_formula,
};

bool ct_is_composite(ct_opcode code) { return code == CT_OP_ATAN2 || formulas[code]; }

ct_formula *ct_composite(ct_opcode code, ct_formula *x, ct_formula *y) {
  return code == CT_OP_ATAN2 ? atan2_formula(x, y) : formulas[code](x);
}
