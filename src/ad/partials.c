// partials.c: the partial derivative of each elementwise op, for both modes.
// Values at kinks and ties are those of PyTorch; docs/semantics.md lists them.
#include "ad/engine.h"
#include "ad/graph.h"

typedef struct {
  ct_builder *b;
  const ct_ad *ad;  // null if all values are in scope
  const ct_op *op;
} rule;

static ct_value *at_hand(rule *r, ct_value *v) { return r->ad ? ct_recalled(r->ad, r->b, v) : v; }
static ct_value *arg(rule *r, size_t i) { return at_hand(r, ct_operand(r->op, i)); }
static ct_value *result(rule *r) { return at_hand(r, ct_result(r->op)); }
static ct_value *number(rule *r, double c) { return ct_constf(r->b, ct_result(r->op)->type, c); }

static ct_value *call(rule *r, ct_opcode f, ct_value *x) { return ct_unary(r->b, f, x); }
static ct_value *negated(rule *r, ct_value *x) { return call(r, CT_OP_NEGF, x); }
static ct_value *times(rule *r, ct_value *x, ct_value *y) {
  return ct_binary(r->b, CT_OP_MULF, x, y);
}
static ct_value *squared(rule *r, ct_value *x) { return times(r, x, x); }
static ct_value *plus(rule *r, double c, ct_value *x) {
  return ct_binary(r->b, CT_OP_ADDF, x, number(r, c));
}
static ct_value *scaled(rule *r, double c, ct_value *x) { return times(r, x, number(r, c)); }
static ct_value *over(rule *r, double c, ct_value *x) {
  return ct_binary(r->b, CT_OP_DIVF, number(r, c), x);
}

// An irrational constant as the sum of two doubles, so that it serves the wider types too.
static ct_value *precisely(rule *r, const double parts[2], ct_value *x) {
  ct_value *c = number(r, parts[0]);
  return times(r, x, x->type->bits > 64 ? plus(r, parts[1], c) : c);
}
static const double ln2[] = {0.6931471805599453, 2.3190468138462996e-17};
static const double ln10[] = {2.302585092994046, -2.1707562233822494e-16};
static const double two_by_root_pi[] = {1.1283791670955126, 1.533545961316588e-17};

static ct_value *choose(rule *r, int predicate, ct_value *x, ct_value *y, double c,
                        ct_value *otherwise) {
  ct_value *holds = ct_compare(r->b, predicate, x, y);
  return ct_select(r->b, holds, number(r, c), otherwise);
}

// 1 - x^2, without the cancellation near 1.
static ct_value *one_minus_square(rule *r, ct_value *x) {
  ct_value *above = plus(r, 1, x);
  return times(r, above, plus(r, 1, negated(r, x)));
}

#define PARTIAL(name) static ct_value *partial_##name(rule *r, __attribute__((unused)) size_t i)
#define partial_none NULL
#define partial_zero NULL
#define partial_surrogate partial_one

PARTIAL(one) { return number(r, 1); }
PARTIAL(negf) { return number(r, -1); }
PARTIAL(subf) { return number(r, i ? -1 : 1); }
PARTIAL(mulf) { return arg(r, 1 - i); }
PARTIAL(fma) { return i == 2 ? number(r, 1) : arg(r, 1 - i); }
PARTIAL(sqrt) { return over(r, 0.5, result(r)); }
PARTIAL(cbrt) { return over(r, 1, scaled(r, 3, squared(r, result(r)))); }
PARTIAL(exp) { return result(r); }
PARTIAL(exp2) { return precisely(r, ln2, result(r)); }
PARTIAL(expm1) { return call(r, CT_OP_EXP, arg(r, 0)); }
PARTIAL(log) { return over(r, 1, arg(r, 0)); }
PARTIAL(log2) { return over(r, 1, precisely(r, ln2, arg(r, 0))); }
PARTIAL(log10) { return over(r, 1, precisely(r, ln10, arg(r, 0))); }
PARTIAL(log1p) { return over(r, 1, plus(r, 1, arg(r, 0))); }
PARTIAL(sin) { return call(r, CT_OP_COS, arg(r, 0)); }
PARTIAL(cos) { return negated(r, call(r, CT_OP_SIN, arg(r, 0))); }
PARTIAL(tan) { return plus(r, 1, squared(r, result(r))); }
PARTIAL(asin) { return over(r, 1, call(r, CT_OP_SQRT, one_minus_square(r, arg(r, 0)))); }
PARTIAL(acos) { return negated(r, partial_asin(r, i)); }
PARTIAL(atan) { return over(r, 1, plus(r, 1, squared(r, arg(r, 0)))); }
PARTIAL(sinh) { return call(r, CT_OP_COSH, arg(r, 0)); }
PARTIAL(cosh) { return call(r, CT_OP_SINH, arg(r, 0)); }
PARTIAL(tanh) { return one_minus_square(r, result(r)); }
PARTIAL(asinh) { return over(r, 1, call(r, CT_OP_SQRT, plus(r, 1, squared(r, arg(r, 0))))); }
PARTIAL(acosh) {
  return over(r, 1, call(r, CT_OP_SQRT, negated(r, one_minus_square(r, arg(r, 0)))));
}
PARTIAL(atanh) { return over(r, 1, one_minus_square(r, arg(r, 0))); }
PARTIAL(erf) {
  return precisely(r, two_by_root_pi, call(r, CT_OP_EXP, negated(r, squared(r, arg(r, 0)))));
}
PARTIAL(erfc) { return negated(r, partial_erf(r, i)); }

PARTIAL(divf) {  // y = a / b  gives  1 / b  and  -y / b
  ct_value *inverse = over(r, 1, arg(r, 1));
  return i ? times(r, negated(r, result(r)), inverse) : inverse;
}

PARTIAL(remf) {  // y = a - n b  gives  1  and  -n
  if (!i) return number(r, 1);
  ct_value *y = result(r), *multiple = ct_binary(r->b, CT_OP_SUBF, y, arg(r, 0));
  return call(r, CT_OP_ROUND, ct_binary(r->b, CT_OP_DIVF, multiple, arg(r, 1)));
}

PARTIAL(atan2) {  // y = atan2(a, b)  gives  b / (a^2 + b^2)  and  -a / (a^2 + b^2); zero at (0, 0)
  ct_value *a = arg(r, 0), *b = arg(r, 1), *a2 = squared(r, a);
  ct_value *radius2 = ct_binary(r->b, CT_OP_ADDF, a2, squared(r, b));
  ct_value *slope = ct_binary(r->b, CT_OP_DIVF, i ? negated(r, a) : b, radius2);
  ct_value *zero = number(r, 0), *on_axis = choose(r, CT_F_OEQ, b, zero, 0, slope);
  return ct_select(r->b, ct_compare(r->b, CT_F_OEQ, a, zero), on_axis, slope);
}

PARTIAL(powf) {  // y = a^b  gives  b a^(b-1)  and  y log a; zero for b = 0, and for a = 0 <= b
  ct_value *a = arg(r, 0), *b = arg(r, 1);
  if (!i) return ct_binary(r->b, CT_OP_SCALE, b, ct_binary(r->b, CT_OP_POWF, a, plus(r, -1, b)));
  ct_value *zero = number(r, 0), *y = result(r), *slope = times(r, y, call(r, CT_OP_LOG, a));
  ct_value *at_zero = choose(r, CT_F_OGE, b, zero, 0, slope);
  return ct_select(r->b, ct_compare(r->b, CT_F_OEQ, a, zero), at_zero, slope);
}

PARTIAL(absf) {
  if (ct_is(ct_operand(r->op, 0), CT_OP_SQRT)) return number(r, 1);  // LLVM's pow(x, 0.5)
  ct_value *x = arg(r, 0), *zero = number(r, 0);
  return choose(r, CT_F_OGT, x, zero, 1, choose(r, CT_F_OLT, x, zero, -1, zero));
}

PARTIAL(copysign) {
  ct_value *one = number(r, 1), *sign = ct_binary(r->b, CT_OP_COPYSIGN, one, arg(r, 1));
  return times(r, sign, partial_absf(r, 0));
}

// The operand that was chosen gets all, and two that tie get half each. The result cannot tell
// which was chosen, since a recomputed operand may differ from it in the last bit.
PARTIAL(extremum) {
  ct_opcode code = r->op->code;
  ct_value *own = arg(r, i), *other = arg(r, 1 - i), *share = number(r, 0);
  if (code == CT_OP_MINNUMF || code == CT_OP_MAXNUMF)  // these drop a NaN
    share = choose(r, CT_F_UNO, other, other, 1, share);
  bool is_least = code == CT_OP_MINNUMF || code == CT_OP_MINIMUMF;
  share = choose(r, is_least ? CT_F_OLT : CT_F_OGT, own, other, 1, share);
  return choose(r, CT_F_OEQ, own, other, 0.5, share);
}

#define AS_RULE(id, text, form, effects, partials, libm) partial_##partials,
static ct_value *(*const rules[CT_OP_COUNT])(rule *, size_t) = {CT_OPS(AS_RULE)};

// A zero derivative stays zero through a partial that is not finite. Only plain products go without
// that guard, where no branch can be the cause of the zero; they are what must run fast.
static bool needs_guard(const ct_op *op, const ct_value *partial, bool guards_products) {
  double c;
  if (ct_float_value(partial, &c) && __builtin_isfinite(c)) return false;
  return guards_products || (op->code != CT_OP_MULF && ct_ops[op->code].form != CT_FORM_TERNARY);
}

static ct_value *apply(rule *r, size_t operand, ct_value *derivative, bool guards_products) {
  ct_opcode code = r->op->code;
  ct_value *partial = rules[code](r, operand);
  bool may_drop = rules[code] == partial_extremum || (code == CT_OP_SCALE && operand);
  if (may_drop) return ct_binary(r->b, CT_OP_SCALE, partial, derivative);
  return ct_binary(r->b, needs_guard(r->op, partial, guards_products) ? CT_OP_SCALE : CT_OP_MULF,
                   derivative, partial);
}

ct_value *ct_apply_partial(const ct_ad *ad, ct_builder *b, const ct_op *op, size_t operand,
                           ct_value *derivative) {
  const ct_type *type = ad->in_reverse_sweep ? ct_operand(op, operand)->type : ct_result(op)->type;
  if (ct_ops[op->code].form == CT_FORM_CAST) return ct_resize(b, derivative, type, true);
  bool is_doubtful = ad->is_reverse && !ad->sure[ct_result(op)->id - ad->memory.first_id];
  return apply(&(rule){b, ad, op}, operand, derivative, is_doubtful);
}

ct_value *ct_times_partial(ct_builder *b, const ct_op *op, size_t operand, ct_value *derivative,
                           bool guards_products) {
  return apply(&(rule){b, NULL, op}, operand, derivative, guards_products);
}
