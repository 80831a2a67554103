// elementwise.c: the functions of CT_NN_FUNCTIONS, each as a formula on scalars, and broadcasting.
#include <math.h>
#include <string.h>

#include "front/nn/operators.h"
#include "front/nn/scalars.h"

typedef struct {
  ct_builder *b;
  ct_nn_function function;
  ct_opcode code;  // the row's, for this dtype
  bool is_float, is_unsigned;
  ct_value *x, *y, *z;
} point;

static ct_value *number(const point *p, double c) {
  return p->is_float ? ct_constf(p->b, p->x->type, c) : ct_consti(p->b, p->x->type, (int64_t)c);
}
static ct_value *call(const point *p, ct_opcode f, ct_value *x) { return ct_unary(p->b, f, x); }
static ct_value *op(const point *p, ct_value *x, ct_opcode code, ct_value *y) {
  return ct_binary(p->b, code, x, y);
}
static ct_value *plus(const point *p, double c, ct_value *x) {
  return op(p, x, CT_OP_ADDF, number(p, c));
}
static ct_value *scaled(const point *p, double c, ct_value *x) {
  return op(p, x, CT_OP_MULF, number(p, c));
}
static ct_value *inverse(const point *p, ct_value *x) { return op(p, number(p, 1), CT_OP_DIVF, x); }

static ct_value *is(const point *p, ct_value *x, ct_nn_function relation, ct_value *y) {
  static const int predicates[][3] = {{CT_EQ, CT_EQ, CT_F_OEQ},   {CT_NE, CT_NE, CT_F_UNE},
                                      {CT_SLT, CT_ULT, CT_F_OLT}, {CT_SLE, CT_ULE, CT_F_OLE},
                                      {CT_SGT, CT_UGT, CT_F_OGT}, {CT_SGE, CT_UGE, CT_F_OGE}};
  return ct_compare(p->b, predicates[relation - CT_NN_EQ][p->is_float ? 2 : p->is_unsigned], x, y);
}

// `then` if x has that relation to c.
static ct_value *where(const point *p, ct_value *x, ct_nn_function relation, double c,
                       ct_value *then, ct_value *otherwise) {
  return ct_select(p->b, is(p, x, relation, number(p, c)), then, otherwise);
}

static ct_value *plain(const point *p) {
  return p->y ? op(p, p->x, p->code, p->y) : call(p, p->code, p->x);
}
static ct_value *compare(const point *p) { return is(p, p->x, p->function, p->y); }
static ct_value *invert(const point *p) { return ct_not(p->b, p->x); }
static ct_value *rounded(const point *p) { return p->is_float ? plain(p) : p->x; }
static ct_value *detach(const point *p) {
  return p->is_float ? op(p, p->x, CT_OP_SURROGATE, number(p, 0)) : p->x;
}

static ct_value *negate(const point *p) {
  return p->is_float ? plain(p) : op(p, number(p, 0), CT_OP_SUBI, p->x);
}

static ct_value *magnitude(const point *p) {
  return p->is_float ? plain(p) : where(p, p->x, CT_NN_LT, 0, negate(p), p->x);
}

static ct_value *sign(const point *p) {
  ct_value *rest = detach(p), *one = number(p, 1);
  return where(p, p->x, CT_NN_GT, 0, one, where(p, p->x, CT_NN_LT, 0, number(p, -1), rest));
}

// Integers are never divided by 0, which was refused, nor by -1, which may overflow.
static ct_value *divide_by(const point *p, ct_opcode code) {
  if (p->is_float) return op(p, p->x, code, p->y);
  ct_value *one = number(p, 1), *y = where(p, p->y, CT_NN_EQ, 0, one, p->y);
  if (p->is_unsigned) return op(p, p->x, code == CT_OP_DIVSI ? CT_OP_DIVUI : CT_OP_REMUI, y);
  ct_value *result = op(p, p->x, code, where(p, y, CT_NN_EQ, -1, one, y));
  return code == CT_OP_DIVSI ? where(p, y, CT_NN_EQ, -1, negate(p), result) : result;
}
static ct_value *divide(const point *p) { return divide_by(p, p->code); }

// Whether a remainder has the wrong sign for a division that rounds down.
static ct_value *is_over(const point *p, ct_value *rest) {
  ct_value *zero = number(p, 0), *is_negative = is(p, rest, CT_NN_LT, zero),
           *is_positive = is(p, rest, CT_NN_GT, zero);
  return where(p, p->y, CT_NN_LT, 0, is_positive, is_negative);
}

static ct_value *modulo(const point *p) {
  ct_value *rest = divide(p), *moved = op(p, rest, p->is_float ? CT_OP_ADDF : CT_OP_ADDI, p->y);
  return ct_select(p->b, is_over(p, rest), moved, rest);
}

static ct_value *floor_divide(const point *p) {
  ct_value *rest = divide_by(p, p->is_float ? CT_OP_REMF : CT_OP_REMSI), *quotient = divide(p);
  if (p->is_float) {
    ct_value *whole = op(p, op(p, p->x, CT_OP_SUBF, rest), CT_OP_DIVF, p->y);
    quotient = call(p, CT_OP_ROUND, where(p, p->y, CT_NN_EQ, 0, quotient, whole));
  }
  ct_value *lower = op(p, quotient, p->is_float ? CT_OP_SUBF : CT_OP_SUBI, number(p, 1));
  return ct_select(p->b, is_over(p, rest), lower, quotient);
}

static ct_value *shift(const point *p) {
  unsigned bits = p->x->type->bits;
  ct_value *amount = ct_binary_imm(p->b, CT_OP_MINUI, p->y, bits - 1);
  if (p->code == CT_OP_SHRSI && !p->is_unsigned) return op(p, p->x, p->code, amount);
  ct_value *moved = op(p, p->x, p->code == CT_OP_SHLI ? CT_OP_SHLI : CT_OP_SHRUI, amount),
           *fits = is(p, amount, CT_NN_EQ, p->y);
  return ct_select(p->b, fits, moved, number(p, 0));
}

// By squaring. Seven bits of the exponent are enough for any result that does not overflow.
static ct_value *integer_power(const point *p) {
  ct_value *one = number(p, 1), *result = one, *base = p->x;
  for (unsigned bit = 0; bit < 7; bit++, base = op(p, base, CT_OP_MULI, base)) {
    ct_value *is_set = ct_binary_imm(p->b, CT_OP_ANDI, p->y, 1 << bit);
    result = op(p, result, CT_OP_MULI, where(p, is_set, CT_NN_EQ, 0, one, base));
  }
  ct_value *zero = number(p, 0), *square = op(p, p->x, CT_OP_MULI, p->x);
  result = where(p, p->y, CT_NN_LT, 0, where(p, square, CT_NN_EQ, 1, result, zero), result);
  return where(p, p->x, CT_NN_EQ, 0, where(p, p->y, CT_NN_EQ, 0, one, zero), result);
}

static ct_value *power(const point *p) {
  if (!p->is_float) return integer_power(p);
  if (ct_is_float(p->y, 0.5)) return call(p, CT_OP_SQRT, p->x);
  if (ct_is_float(p->y, -0.5)) return inverse(p, call(p, CT_OP_SQRT, p->x));
  if (ct_is_float(p->y, -1)) return inverse(p, p->x);
  ct_value *product = p->x;
  for (int exponent = 1; exponent <= 4; exponent++, product = op(p, product, CT_OP_MULF, p->x))
    if (ct_is_float(p->y, exponent)) return product;
  return plain(p);
}

static ct_value *relu(const point *p) { return where(p, p->x, CT_NN_LE, 0, number(p, 0), p->x); }

static ct_value *leaky_relu(const point *p) {
  return where(p, p->x, CT_NN_GT, 0, p->x, op(p, p->x, p->code, p->y));
}

static ct_value *cut(const point *p, ct_value *x, ct_value *least, ct_value *most, bool at_ends) {
  x = ct_select(p->b, is(p, x, at_ends ? CT_NN_LE : CT_NN_LT, least), least, x);
  return ct_select(p->b, is(p, x, at_ends ? CT_NN_GE : CT_NN_GT, most), most, x);
}
static ct_value *clamp(const point *p) { return cut(p, p->x, p->y, p->z, false); }
static ct_value *hardtanh(const point *p) { return cut(p, p->x, p->y, p->z, true); }

static ct_value *unit_cut(const point *p, ct_value *x) {
  ct_value *zero = number(p, 0);
  return cut(p, x, zero, number(p, 1), true);
}

static ct_value *hardsigmoid(const point *p) {
  return unit_cut(p, op(p, op(p, p->x, CT_OP_MULF, p->y), CT_OP_ADDF, p->z));
}

static ct_value *hardswish(const point *p) {
  return op(p, p->x, CT_OP_MULF, unit_cut(p, op(p, plus(p, 3, p->x), CT_OP_DIVF, number(p, 6))));
}

static ct_value *reciprocal(const point *p) { return inverse(p, p->x); }
static ct_value *rsqrt(const point *p) { return inverse(p, call(p, CT_OP_SQRT, p->x)); }
static ct_value *is_nan(const point *p) { return ct_compare(p->b, CT_F_UNO, p->x, p->x); }

static ct_value *is_inf(const point *p) {
  ct_value *size = call(p, CT_OP_ABSF, p->x);
  return is(p, size, CT_NN_EQ, number(p, INFINITY));
}

// The exponential never overflows, so the derivative is right in both tails.
static ct_value *sigmoid(const point *p) {
  ct_value *opposite = call(p, CT_OP_NEGF, p->x);
  ct_value *decay = call(p, CT_OP_EXP, where(p, p->x, CT_NN_LT, 0, p->x, opposite));
  ct_value *top = where(p, p->x, CT_NN_LT, 0, decay, number(p, 1));
  return op(p, top, CT_OP_DIVF, plus(p, 1, decay));
}

static ct_value *silu(const point *p) { return op(p, p->x, CT_OP_MULF, sigmoid(p)); }

static ct_value *gated(const point *p, ct_value *step) {
  ct_value *half = scaled(p, 0.5, p->x);
  return op(p, half, CT_OP_MULF, plus(p, 1, step));
}

static ct_value *gelu(const point *p) {
  return gated(p, call(p, CT_OP_ERF, scaled(p, M_SQRT1_2, p->x)));
}

static ct_value *gelu_tanh(const point *p) {
  ct_value *bend = plus(p, 1, scaled(p, 0.044715, op(p, p->x, CT_OP_MULF, p->x)));
  return gated(p, call(p, CT_OP_TANH, scaled(p, sqrt(M_2_PI), op(p, p->x, CT_OP_MULF, bend))));
}

static ct_value *softplus(const point *p) {
  double linear_from = p->x->type == &ct_f64 ? 40 : 20;
  return where(p, p->x, CT_NN_GT, linear_from, p->x,
               call(p, CT_OP_LOG1P, call(p, CT_OP_EXP, p->x)));
}

static ct_value *mish(const point *p) {
  return op(p, p->x, CT_OP_MULF, call(p, CT_OP_TANH, softplus(p)));
}

static ct_value *softsign(const point *p) {
  return op(p, p->x, CT_OP_DIVF, plus(p, 1, call(p, CT_OP_ABSF, p->x)));
}

static ct_value *elu(const point *p) {
  ct_value *tail = call(p, CT_OP_EXPM1, op(p, p->x, CT_OP_MULF, p->z));
  return where(p, p->x, CT_NN_GT, 0, p->x, op(p, tail, CT_OP_MULF, p->y));
}

#define AS_ROW(id, count, takes, formula, on_floats, on_ints) \
  {#id, count, takes, formula, CT_OP_##on_floats, CT_OP_##on_ints},
static const struct {
  const char *name;
  unsigned count;
  const char *takes;
  ct_value *(*formula)(const point *p);
  ct_opcode on_floats, on_ints;
} functions[] = {CT_NN_FUNCTIONS(AS_ROW)};

static ct_opcode code_for(ct_nn_function f, ct_dtype dtype) {
  if (ct_nn_is_float(dtype)) return functions[f].on_floats;
  if (dtype == CT_BOOL && f == CT_NN_ADD) return CT_OP_ORI;
  if (ct_nn_is_unsigned(dtype) && f == CT_NN_MIN) return CT_OP_MINUI;
  return ct_nn_is_unsigned(dtype) && f == CT_NN_MAX ? CT_OP_MAXUI : functions[f].on_ints;
}

static ct_value *broadcast_sizes(ct_nn *n, ct_value *x, ct_value *y) {
  ct_value *one = ct_nn_int(n, 1);
  if (x == y || y == one) return x;
  if (x == one) return y;
  if (!n->sizes_may_be_one || ct_nn_is_cut_from(n, x, y) || ct_nn_is_cut_from(n, y, x))
    return ct_nn_same(n, x, y);
  ct_value *x_gives = ct_nn_holds(n, x, CT_EQ, one), *y_gives = ct_nn_holds(n, y, CT_EQ, one);
  ct_value *gives = ct_nn_either(n, x_gives, y_gives);
  if (ct_is_int(gives, 0)) return ct_nn_same(n, x, y);
  ct_nn_check(n, ct_nn_either(n, gives, ct_nn_holds(n, x, CT_EQ, y)),
              "the sizes of its operands do not broadcast");
  return ct_is_int(y_gives, 0) ? y : ct_nn_choose(n, x_gives, y, x);
}

ct_shape ct_nn_broadcast(ct_nn *n, const ct_shape *x, const ct_shape *y) {
  if (x->rank < y->rank) return ct_nn_broadcast(n, y, x);
  ct_shape shape = *x;
  for (unsigned i = 0, axis = x->rank - y->rank; i < y->rank; i++, axis++)
    shape.sizes[axis] = broadcast_sizes(n, x->sizes[axis], y->sizes[i]);
  return shape;
}

void ct_nn_same_dtype(ct_nn *n, ct_tensor *x, ct_tensor *y) {
  ct_nn_require(n, x->dtype == y->dtype, "its operands are %s and %s, but must have one type",
                ct_nn_dtype_name(x->dtype), ct_nn_dtype_name(y->dtype));
}

static void check_operands(ct_nn *n, ct_nn_function f, ct_tensor *const *operands) {
  ct_dtype dtype = operands[0]->dtype;
  char kind = ct_nn_is_float(dtype) ? 'F' : "IB"[dtype == CT_BOOL];
  ct_nn_require(n, strchr(functions[f].takes, kind), "%s does not take %s", functions[f].name,
                ct_nn_dtype_name(dtype));
  for (unsigned i = 1; i < 3; i++) {
    ct_nn_require(n, (operands[i] != NULL) == (i < functions[f].count), "%s takes %u operands",
                  functions[f].name, functions[f].count);
    if (operands[i] && ct_nn_wide(operands[i]->dtype) != ct_nn_wide(dtype))
      ct_nn_same_dtype(n, operands[0], operands[i]);
  }
  if (kind == 'I' && (ct_ops[functions[f].on_ints].effects & CT_TRAPS))
    ct_nn_check_all(n, ct_nn_cast(n, operands[1], CT_BOOL), "an integer is divided by zero");
}

ct_tensor *ct_nn_ternary(ct_nn *n, ct_nn_function f, ct_tensor *x, ct_tensor *y, ct_tensor *z) {
  ct_tensor *operands[] = {x, y, z};
  check_operands(n, f, operands);
  ct_shape shape = x->shape;
  for (unsigned i = 1; i < functions[f].count; i++)
    shape = ct_nn_broadcast(n, &shape, &operands[i]->shape);
  ct_dtype wide = ct_nn_wide(x->dtype);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  ct_value *v[3] = {NULL};
  for (unsigned i = 0; i < functions[f].count; i++)
    v[i] = ct_nn_convert(&k.b, ct_nn_read_broadcast(&k, operands[i], shape.rank),
                         operands[i]->dtype, wide);
  point p = {&k.b, f,   code_for(f, wide), ct_nn_is_float(wide), ct_nn_is_unsigned(wide), v[0],
             v[1], v[2]};
  ct_value *result = functions[f].formula(&p);
  if (result->type == &ct_i1) return ct_nn_close(&k, CT_BOOL, result);
  return ct_nn_close(&k, x->dtype, ct_nn_convert(&k.b, result, wide, x->dtype));
}

ct_tensor *ct_nn_binary(ct_nn *n, ct_nn_function f, ct_tensor *x, ct_tensor *y) {
  return ct_nn_ternary(n, f, x, y, NULL);
}

ct_tensor *ct_nn_unary(ct_nn *n, ct_nn_function f, ct_tensor *x) {
  return ct_nn_ternary(n, f, x, NULL, NULL);
}

ct_tensor *ct_nn_with(ct_nn *n, ct_nn_function f, ct_tensor *x, double y) {
  return ct_nn_binary(n, f, x, ct_nn_full(n, ct_nn_wide(x->dtype), y, NULL));
}

ct_tensor *ct_nn_with_two(ct_nn *n, ct_nn_function f, ct_tensor *x, double y, double z) {
  ct_tensor *second = ct_nn_full(n, ct_nn_wide(x->dtype), y, NULL);
  return ct_nn_ternary(n, f, x, second, ct_nn_full(n, second->dtype, z, NULL));
}

ct_tensor *ct_nn_line(ct_nn *n, ct_tensor *x, double scale, double offset) {
  return ct_nn_with(n, CT_NN_ADD, ct_nn_with(n, CT_NN_MUL, x, scale), offset);
}

ct_tensor *ct_nn_where(ct_nn *n, ct_tensor *condition, ct_tensor *x, ct_tensor *y) {
  ct_nn_require(n, condition->dtype == CT_BOOL, "its condition must be bool");
  ct_nn_same_dtype(n, x, y);
  ct_shape shape = ct_nn_broadcast(n, &x->shape, &y->shape);
  shape = ct_nn_broadcast(n, &shape, &condition->shape);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  ct_value *holds = ct_nn_read_broadcast(&k, condition, shape.rank),
           *then = ct_nn_read_broadcast(&k, x, shape.rank),
           *otherwise = ct_nn_read_broadcast(&k, y, shape.rank);
  return ct_nn_close(&k, x->dtype, ct_select(&k.b, holds, then, otherwise));
}

ct_tensor *ct_nn_cast(ct_nn *n, ct_tensor *x, ct_dtype dtype) {
  if (x->dtype == dtype) return x;
  if (ct_is(x->value, CT_OP_SPLAT)) {
    ct_value *scalar = ct_nn_convert(&n->b, ct_operand(x->value->op, 0), x->dtype, dtype);
    return ct_nn_filled(n, dtype, ct_nn_settle(n, scalar), &x->shape);
  }
  ct_nn_kernel k = ct_nn_open(n, &x->shape);
  return ct_nn_close(&k, dtype, ct_nn_convert(&k.b, ct_nn_read(&k, x, k.index), x->dtype, dtype));
}

ct_tensor *ct_nn_widen(ct_nn *n, ct_tensor *x) {
  return x ? ct_nn_cast(n, x, ct_nn_wide(x->dtype)) : NULL;
}
