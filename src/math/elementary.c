// elementary.c: exponentials, logarithms, powers and others as straight-line formulas.
// Each reduces its argument to a short interval, evaluates a polynomial there, and selects the
// special cases at the end. A product that must be exact has factors of few bits, so no formula
// depends on whether `mad` is fused. Adding 1.5 times 2^52 rounds a double to an integer, and
// leaves that integer in the low bits of the sum.
#include <float.h>
#include <math.h>

#include "math/coefficients.h"
#include "math/notation.h"

typedef struct {
  term high, low;
} pair;  // stands for the sum of the two; `low` may be null

// Estrin's scheme, whose chains are short.
static term evaluate(const ct_polynomial *p, term x) {
  term parts[CT_COUNT(p->terms)] = {0};
  for (unsigned i = 0; i < p->count; i++) parts[i] = real(x, p->terms[i]);
  for (size_t count = p->count; count > 1; count = (count + 1) / 2, x = mul(x, x))
    for (size_t i = 0; i < count; i += 2)
      parts[i / 2] = i + 1 < count ? mad(parts[i + 1], x, parts[i]) : parts[i];
  return parts[0];
}

static term polynomial(const ct_polynomial fits[2], term x) {
  return evaluate(&fits[is_double(x)], x);
}

static term total(pair x) { return x.low ? add(x.high, x.low) : x.high; }
static double integer_limit(term x) { return ldexp(1, (int)fraction_bits(x)); }
static term power_of_two(term biased) { return float_of(left(biased, fraction_bits(biased))); }

static term leading_bits(term x, unsigned count) {
  return float_of(masked(x, ~(uint64_t)ct_mask(fraction_bits(x) + 1 - count)));
}

// The high part of ln 2 has an exact product with any exponent.
static double ln2_high(term x) { return by_width(x, 0x1.62e4p-1, 0x1.62e42feep-1); }
static double ln2_low(term x) { return by_width(x, 0x1.7f7d1cf79abcap-20, 0x1.a39ef35793c76p-33); }

// e^x = 2^k e^r. The low bits of `count` hold k plus an offset.
typedef struct {
  term count;
  pair r;
} reduced;

static reduced reduce_by_ln2(pair sum, unsigned offset) {
  term x = total(sum);
  double shift = (1.5 * integer_limit(x)) + offset;
  term count = scaled_onto(x, M_LOG2E, real(x, shift)), k = plus(count, -shift);
  term low = sum.low ? scaled_onto(k, -ln2_low(x), sum.low) : times(k, -ln2_low(x));
  return (reduced){count, {scaled_onto(k, -ln2_high(x), sum.high), low}};
}

static term expm1_near_zero(const ct_polynomial *fit, term r) {
  return mad(mul(r, r), evaluate(fit, r), r);
}

// x 2^k in two steps, so that it overflows and underflows as it should. The offset is 2 biases.
static term scale(term x, term count) {
  term first = left(right(count, 1), fraction_bits(x));
  return mul(mul(x, float_of(first)), float_of(sub(left(count, fraction_bits(x)), first)));
}

// Where the result is zero the work is done on 0, since an underflow takes a hundred cycles.
static term exp_of_pair(const ct_polynomial *fit, pair x) {
  term vanishes = is_below(x.high, by_width(x.high, -104, -746));
  term high = unless(vanishes, 0, at_most(x.high, by_width(x.high, 89, 710)));
  reduced e = reduce_by_ln2((pair){high, x.low}, 2 * bias(high));
  return unless(vanishes, 0, scale(plus(expm1_near_zero(fit, total(e.r)), 1), e.count));
}

static term exp_formula(term x) { return exp_of_pair(&exp_fit[is_double(x)], (pair){x, NULL}); }

static term exp2_formula(term x) {
  double shift = (1.5 * integer_limit(x)) + (2 * bias(x));
  term vanishes = is_below(x, by_width(x, -151, -1076));
  x = unless(vanishes, 0, at_most(x, bias(x) + 1));
  term count = plus(x, shift), r = times(sub(x, plus(count, -shift)), M_LN2);
  return unless(vanishes, 0, scale(plus(expm1_near_zero(&exp_fit[is_double(x)], r), 1), count));
}

// unit (e^x - 1), where unit 2^k is a normal number. The high part is exact where it cancels.
static pair scaled_expm1(term x, int log2_unit) {
  reduced e = reduce_by_ln2((pair){x, NULL}, bias(x) + log2_unit);
  term r = total(e.r), s = power_of_two(e.count);
  term tail = mad(mul(r, r), polynomial(exp_fit, r), e.r.low);
  return (pair){mad(s, e.r.high, plus(s, -ldexp(1, log2_unit))), mul(s, tail)};
}

static term same_if_tiny(term x, term result) {
  return choose(is_below(magnitude(x), 0.25 / integer_limit(x)), x, result);
}

static term expm1_formula(term x) {
  term half = total(scaled_expm1(at_least(at_most(x, by_width(x, 89, 710)), -40), -1));
  return same_if_tiny(x, add(half, half));
}

static term tanh_formula(term x) {
  term a = at_most(magnitude(x), 20), e = total(scaled_expm1(add(a, a), 0));
  return with_sign_of(over(e, plus(e, 2)), x);
}

// x = 2^k (1 + f), with 1 + f between the roots of 1/2 and of 2. `field` is k as an exponent field.
typedef struct {
  term k, f, field;
} decomposed;

static decomposed decompose_normal(term x) {
  uint64_t root = encoded(x, M_SQRT1_2), fraction = (uint64_t)integer_limit(x) - 1;
  term moved = add(bits_of(x), word(x, encoded(x, 1) - root));
  term biased = either(right(moved, fraction_bits(x)), word(x, encoded(x, integer_limit(x))));
  term m = float_of(add(masked(moved, fraction), word(x, root)));
  return (decomposed){plus(float_of(biased), -(integer_limit(x) + bias(x))), plus(m, -1),
                      masked(moved, ~fraction)};
}

static decomposed decompose(term x) {
  term is_denormal = is_below(x, by_width(x, FLT_MIN, DBL_MIN));
  decomposed d = decompose_normal(choose(is_denormal, times(x, integer_limit(x)), x));
  d.k = sub(d.k, unless(is_denormal, fraction_bits(x), real(x, 0)));
  return d;
}

// f - log(1 + f), from log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2s = f - s f.
static term log_shortfall(term f) {
  term s = over(f, plus(f, 2)), z = mul(s, s);
  return mul(s, mad(negated(z), polynomial(log_fit, z), f));
}

static term natural_log(decomposed d) {
  term small = sub(times(d.k, ln2_low(d.k)), log_shortfall(d.f));
  return scaled_onto(d.k, ln2_high(d.k), add(d.f, small));
}

static term is_ordinary(term x) { return both(is_above(x, 0), is_below(x, INFINITY)); }

static term with_log_cases(term x, term result) {
  return choose(is_ordinary(x), result,
                unless(is_equal(x, 0), -INFINITY, unless(is_below(x, 0), NAN, x)));
}

static term log_formula(term x) { return with_log_cases(x, natural_log(decompose(x))); }

// factor log(1 + f) + `small`. `lead` is a power of two near the factor.
static term rebased(term f, long double factor, double lead, term small) {
  term rest = scaled_onto(f, (double)(factor - lead), small);
  return scaled_onto(f, lead, scaled_onto(log_shortfall(f), (double)-factor, rest));
}

static term log2_formula(term x) {
  decomposed d = decompose(x);
  return with_log_cases(x, add(d.k, rebased(d.f, M_LOG2El, 1, real(x, -0.0))));
}

static term log10_formula(term x) {
  decomposed d = decompose(x);
  term small = times(d.k, by_width(x, 0x1.3509f79fef312p-18, 0x1.f79fef311f12bp-34));
  term part = rebased(d.f, M_LOG10El, 0.5, small);
  return with_log_cases(x, scaled_onto(d.k, by_width(x, 0x1.344p-2, 0x1.34413508p-2), part));
}

// What the rounding of 1 + x lost goes back into f. 2^(1 - k) is a float for every k; 2^-k is not.
static term log1p_formula(term x) {
  term u = plus(x, 1), lost = sub(x, plus(u, -1));
  decomposed d = decompose_normal(u);
  term twice_inverse = float_of(sub(word(x, encoded(x, INFINITY)), d.field));
  d.f = scaled_onto(mul(lost, twice_inverse), 0.5, d.f);
  return same_if_tiny(x, with_log_cases(u, natural_log(d)));
}

// The log of a double to 64 bits, with 26 in the high part. It is 2 atanh(h) + 2 atanh(delta),
// where h is near s and so short that h^3 / 3 is exact.
static pair precise_log(term x) {
  decomposed d = decompose(x);
  term below = plus(d.f, 2), third = leading_bits(over(d.f, times(below, 3)), 15);
  term h = times(third, 3), minus_h = negated(h), z = mul(h, h), f_high = leading_bits(d.f, 26);
  term gap = mad(minus_h, sub(d.f, f_high), mad(minus_h, f_high, scaled_onto(h, -2, d.f)));
  term delta = over(gap, mad(minus_h, d.f, below));
  term small = mad(mul(delta, delta), times(delta, 1.0 / 3), delta);
  small = mad(mul(mul(z, z), h), polynomial(atanh_fit, z), small);
  small = scaled_onto(d.k, ln2_low(x) / 2, small);
  term whole = times(d.k, ln2_high(x) / 2), cubic = mul(z, third);
  term high = leading_bits(add(add(add(whole, h), cubic), small), 26);
  term low = add(add(add(sub(whole, high), h), cubic), small);
  return (pair){add(high, high), add(low, low)};
}

// y log x for an ordinary x, as doubles. From 2^64 on, every exponent gives the same powers.
static pair log_of_power(term x, term y) {
  y = at_least(at_most(y, 0x1p64), -0x1p64);
  if (!is_double(x)) {
    term log = natural_log(decompose_normal(cast(CT_OP_EXTF, x, &ct_f64)));
    return (pair){mul(log, cast(CT_OP_EXTF, y, &ct_f64)), NULL};
  }
  pair log = precise_log(x);
  term y_high = leading_bits(y, 26), high = mul(y_high, log.high);
  term low = mad(sub(y, y_high), log.high, mul(y, log.low));
  return (pair){high, unless(is_above(magnitude(high), 1000), 0, low)};
}

static term positive_power(term x, term y) {
  term result = exp_of_pair(&exp_fit[is_double(x)], log_of_power(x, y));
  // For 0 and infinity only the signs matter, and a NaN stays one.
  term direction = mul(unless(is_equal(x, 0), -INFINITY, x), y);
  return choose(is_ordinary(x), cast(CT_OP_TRUNCF, result, x->type), at_least(direction, 0));
}

static term pow_formula(term x, term y) {
  double limit = integer_limit(x);
  term a = magnitude(y), shift = unless(is_below(a, limit), limit, real(a, 0)),
       units = add(a, shift);
  term is_fraction = compare(CT_F_ONE, sub(units, shift), a);
  term parity = unless(either(is_fraction, is_above(a, (2 * limit) - 1)), 0, units);
  term sign = both(bits_of(x), left(parity, x->type->bits - 1));
  term result = float_of(either(bits_of(positive_power(magnitude(x), y)), sign));
  result = unless(both(is_fraction, is_ordinary(negated(x))), NAN, result);
  return unless(either(is_equal(x, 1), is_equal(y, 0)), 1, result);
}

// x - k pi/2 as doubles. All parts of pi/2 but the last have 33 bits, and k has 20.
static term angle_left(term x, term k, bool is_for_double) {
  term first = scaled_onto(k, -0x1.921fb544p+0, x);
  if (!is_for_double) return scaled_onto(k, -0x1.0b4611a626331p-34, first);
  term part = times(k, 0x1.0b4611a6p-34), second = sub(first, part);
  term lost = sub(sub(first, second), part);
  return scaled_onto(k, -0x1.b839a252049c1p-104,
                     add(second, scaled_onto(k, -0x1.3198a2ep-69, lost)));
}

// The sine of x plus some quarter turns. A sine and a cosine of one angle share all but the end.
static term shifted_sine(term x, unsigned quarters) {
  term wide = cast(CT_OP_EXTF, x, &ct_f64), count = scaled_onto(wide, M_2_PI, real(wide, 0x1.8p52));
  term r = cast(CT_OP_TRUNCF, angle_left(wide, plus(count, -0x1.8p52), is_double(x)), x->type);
  term z = mul(r, r), sine = mad(mul(r, z), polynomial(sin_fit, z), r);
  term cosine = mad(z, mad(z, polynomial(cos_fit, z), real(x, -0.5)), real(x, 1));
  term quadrant = add(cast(CT_OP_TRUNCI, bits_of(count), int_like(x)), word(x, quarters));
  term value = choose(compare(CT_EQ, masked(quadrant, 1), word(x, 0)), sine, cosine);
  return float_of(apply(CT_OP_XORI, bits_of(value), left(masked(quadrant, 2), x->type->bits - 2)));
}

static term sin_formula(term x) { return choose(is_equal(x, 0), x, shifted_sine(x, 0)); }
static term cos_formula(term x) { return shifted_sine(x, 1); }

// atan(a) = n pi/4 + atan(t), where t is a, (a - 1) / (a + 1) or -1 / a for n = 0, 1 or 2.
static term atan_formula(term x) {
  term a = magnitude(x), is_small = is_below(a, 0.5), is_large = is_above(a, 2);
  term t = over(choose(is_small, a, unless(is_large, -1, plus(a, -1))),
                unless(is_small, 1, choose(is_large, a, plus(a, 1))));
  term n = unless(is_small, 0, unless(is_large, 2, real(x, 1))), z = mul(t, t);
  double high = by_width(x, (float)M_PI_4, M_PI_4),
         low = by_width(x, M_PI_4 - high, 0x1.1a62633145c07p-55);
  term tail = mad(mul(t, z), polynomial(atan_fit, z), times(n, low));
  return with_sign_of(scaled_onto(n, high, add(t, tail)), x);
}

// erfc(a) = e^(-a^2) (1 + p) / (1 + 2a) for a >= 0. The square is split so that it stays exact, and
// the factors near 1 are multiplied as their distances from 1.
static term erfc_of_positive(term a) {
  term high = leading_bits(a, (fraction_bits(a) + 1) / 2);
  pair minus_square = {negated(mul(high, high)), mul(sub(high, a), add(a, high))};
  reduced e = reduce_by_ln2(minus_square, 2 * bias(a));
  term q = expm1_near_zero(&exp_fit[is_double(a)], total(e.r));
  term twice = add(a, a), u = over(twice, plus(a, 4));
  term p = mul(u, polynomial(erfc_fit, plus(u, -1)));
  return scale(over(plus(add(mad(p, q, p), q), 1), plus(twice, 1)), e.count);
}

static term erfc_formula(term x) {
  term vanishes = is_above(x, by_width(x, 10.1, 27.3));
  term tail = erfc_of_positive(unless(vanishes, 0, magnitude(at_least(x, -6))));
  return unless(vanishes, 0, choose(is_below(x, 0), sub(real(x, 2), tail), tail));
}

static term erf_formula(term x) {
  term a = at_most(magnitude(x), 6), near = mad(a, polynomial(erf_fit, mul(a, a)), a);
  return with_sign_of(choose(is_below(a, 1), near, sub(real(x, 1), erfc_of_positive(a))), x);
}

static term (*const formulas[CT_OP_COUNT])(term) = {
    [CT_OP_EXP] = exp_formula,     [CT_OP_EXP2] = exp2_formula, [CT_OP_EXPM1] = expm1_formula,
    [CT_OP_LOG] = log_formula,     [CT_OP_LOG2] = log2_formula, [CT_OP_LOG10] = log10_formula,
    [CT_OP_LOG1P] = log1p_formula, [CT_OP_TANH] = tanh_formula, [CT_OP_SIN] = sin_formula,
    [CT_OP_COS] = cos_formula,     [CT_OP_ATAN] = atan_formula, [CT_OP_ERF] = erf_formula,
    [CT_OP_ERFC] = erfc_formula,
};

bool ct_is_elementary(ct_opcode code) { return code == CT_OP_POWF || formulas[code]; }

ct_formula *ct_elementary(ct_opcode code, ct_formula *x, ct_formula *y) {
  return code == CT_OP_POWF ? pow_formula(x, y) : formulas[code](x);
}
