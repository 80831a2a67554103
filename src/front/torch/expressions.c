// expressions.c: evaluate sympy's `srepr`, as in "Add(Symbol('s0', integer=True), Integer(1))".
//
// Integers are sizes in normal form, so a size that the file names and one that we compute are
// mostly the same value, and comparing them costs nothing.
#include <ctype.h>
#include <stdlib.h>

#include "front/torch/node.h"

enum { DEEPEST = 64, MOST_OPERANDS = 64, LARGEST_POWER = 8 };

typedef struct term {
  const char *head;  // a function's name, a number, or what was between quotes
  CT_VEC(struct term *) operands;
} term;

static term *parse(ct_nn *n, const char **text, unsigned depth) {
  ct_nn_require(n, depth < DEEPEST, "a symbolic size is nested too deeply");
  term *t = CT_NEW(n->arena, term);
  *text += strspn(*text, " '");
  size_t length = strcspn(*text, "(),'");
  t->head = ct_copy_text(n->arena, *text, length);
  *text += length + ((*text)[length] == '\'');
  if (**text != '(') return t;
  do {
    ++*text;
    CT_PUSH(n->arena, &t->operands, parse(n, text, depth + 1));
  } while (**text == ',' && t->operands.len < MOST_OPERANDS);
  ct_nn_require(n, **text == ')', "the file is damaged: cannot read a symbolic size");
  ++*text;
  return t;
}

static const term *term_of(ct_nn *n, const json_t *symbolic) {
  const json_t *expression = ct_get(symbolic, "as_expr");
  if (!expression) return NULL;
  const char *text = ct_pt2_need_text(n, expression, "expr_str");
  return parse(n, &text, 0);
}

static bool is(const term *t, const char *head) {
  return t->operands.len && !strcmp(t->head, head);
}
static const char *first_word(const term *t) { return t->operands.items[0]->head; }

static ct_value *real(ct_nn *n, ct_value *x) {
  if (x->type == &ct_f64) return x;
  return ct_nn_convert(&n->b, x, x->type == &ct_i1 ? CT_BOOL : CT_I64, CT_F64);
}

static ct_value *whole(ct_nn *n, ct_value *x) {
  if (x->type == &ct_i64) return x;
  return ct_nn_settle(n, ct_nn_convert(&n->b, x, x->type == &ct_i1 ? CT_BOOL : CT_F64, CT_I64));
}

static ct_value *modulo(ct_nn *n, ct_value *x, ct_value *y) {
  return ct_nn_sub(n, x, ct_nn_mul(n, ct_nn_floor_div(n, x, y), y));
}

static ct_value *power(ct_nn *n, ct_value *x, ct_value *y) {
  int64_t exponent;
  if (!ct_int_value(y, &exponent) || exponent > LARGEST_POWER) return NULL;
  if (exponent < 0)
    return ct_binary(&n->b, CT_OP_POWF, real(n, x), ct_constf(&n->b, &ct_f64, (double)exponent));
  ct_value *product = ct_nn_int(n, 1);
  while (exponent--) product = ct_nn_mul(n, product, x);
  return product;
}

// clang-format off
static const struct {
  const char *name;
  ct_value *(*on_sizes)(ct_nn *, ct_value *, ct_value *);
  ct_opcode on_reals;  // CONSTANT if there is none
} binaries[] = {
  {"Add", ct_nn_add, CT_OP_ADDF},           {"Mul", ct_nn_mul, CT_OP_MULF},
  {"Min", ct_nn_min, CT_OP_MINIMUMF},       {"Max", ct_nn_max, CT_OP_MAXIMUMF},
  {"Pow", power, CT_OP_POWF},               {"PowByNatural", power, CT_OP_POWF},
  {"FloorDiv", ct_nn_floor_div, 0},         {"CleanDiv", ct_nn_floor_div, 0},
  {"CeilDiv", ct_nn_ceil_div, 0},           {"Mod", modulo, 0},
  {"PythonMod", modulo, 0},                 {"FloatPow", NULL, CT_OP_POWF},
  {"FloatTrueDiv", NULL, CT_OP_DIVF},       {"IntTrueDiv", NULL, CT_OP_DIVF},
  {"Rational", NULL, CT_OP_DIVF},
};
static const struct {
  const char *name;
  int on_sizes, on_reals;
} relations[] = {
  {"Equality", CT_EQ, CT_F_OEQ},        {"Unequality", CT_NE, CT_F_UNE},
  {"LessThan", CT_SLE, CT_F_OLE},       {"StrictLessThan", CT_SLT, CT_F_OLT},
  {"GreaterThan", CT_SGE, CT_F_OGE},    {"StrictGreaterThan", CT_SGT, CT_F_OGT},
};
static const struct {
  const char *name;
  ct_opcode code;
  bool is_whole;
} unaries[] = {
  {"FloorToInt", CT_OP_FLOOR, true},        {"floor", CT_OP_FLOOR, true},
  {"CeilToInt", CT_OP_CEIL, true},          {"ceiling", CT_OP_CEIL, true},
  {"TruncToInt", CT_OP_TRUNC, true},        {"RoundToInt", CT_OP_ROUNDEVEN, true},
  {"TruncToFloat", CT_OP_TRUNC, false},     {"OpaqueUnaryFn_sqrt", CT_OP_SQRT, false},
  {"OpaqueUnaryFn_exp", CT_OP_EXP, false},  {"OpaqueUnaryFn_log", CT_OP_LOG, false},
  {"OpaqueUnaryFn_log2", CT_OP_LOG2, false},
};
// clang-format on

static ct_value *apply_unary(ct_nn *n, const char *name, ct_value *x) {
  if (!strcmp(name, "Identity")) return x;
  if (!strcmp(name, "ToFloat")) return real(n, x);
  if (!strcmp(name, "Not")) return x->type == &ct_i1 ? ct_not(&n->b, x) : NULL;
  if (!strcmp(name, "Abs") && x->type == &ct_i64) return ct_nn_max(n, x, ct_nn_affine(n, x, -1, 0));
  for (size_t i = 0; i < CT_COUNT(unaries); i++) {
    if (strcmp(name, unaries[i].name) != 0) continue;
    ct_value *y = ct_unary(&n->b, unaries[i].code, real(n, x));
    return unaries[i].is_whole ? whole(n, y) : y;
  }
  return NULL;
}

static ct_value *apply_binary(ct_nn *n, const char *name, ct_value *x, ct_value *y) {
  bool are_sizes = x->type == &ct_i64 && y->type == &ct_i64;
  if (x->type == &ct_i1 && y->type == &ct_i1 && (!strcmp(name, "And") || !strcmp(name, "Or")))
    return ct_binary(&n->b, name[0] == 'A' ? CT_OP_ANDI : CT_OP_ORI, x, y);
  for (size_t i = 0; i < CT_COUNT(binaries); i++) {
    if (strcmp(name, binaries[i].name) != 0) continue;
    if (are_sizes && binaries[i].on_sizes) return binaries[i].on_sizes(n, x, y);
    x = real(n, x);
    return binaries[i].on_reals ? ct_binary(&n->b, binaries[i].on_reals, x, real(n, y)) : NULL;
  }
  for (size_t i = 0; i < CT_COUNT(relations); i++) {
    if (strcmp(name, relations[i].name) != 0) continue;
    if (are_sizes) return ct_nn_holds(n, x, relations[i].on_sizes, y);
    x = real(n, x);
    return ct_compare(&n->b, relations[i].on_reals, x, real(n, y));
  }
  return NULL;
}

static ct_value *evaluate(ct_importer *importer, const term *t) {
  ct_nn *n = importer->n;
  if (is(t, "Symbol")) return ct_pt2_symbol_value(importer, first_word(t));
  if (is(t, "Integer")) return evaluate(importer, t->operands.items[0]);
  if (is(t, "Float")) return ct_constf(&n->b, &ct_f64, strtod(first_word(t), NULL));
  if (!t->operands.len) {
    if (!strcmp(t->head, "true") || !strcmp(t->head, "false"))
      return ct_consti(&n->b, &ct_i1, t->head[0] == 't');
    bool is_number = isdigit((unsigned char)t->head[t->head[0] == '-']);
    return is_number ? ct_nn_int(n, strtoll(t->head, NULL, 10)) : NULL;
  }
  ct_value *x = evaluate(importer, t->operands.items[0]);
  if (x && t->operands.len == 1) return apply_unary(n, t->head, x);
  for (size_t i = 1; x && i < t->operands.len; i++) {
    ct_value *y = evaluate(importer, t->operands.items[i]);
    x = y ? apply_binary(n, t->head, x, y) : NULL;
  }
  return x;
}

ct_value *ct_pt2_evaluate(ct_importer *importer, const json_t *symbolic) {
  const term *t = term_of(importer->n, symbolic);
  if (t) return evaluate(importer, t);
  const ct_variable *number = ct_pt2_variable_of(&(ct_scope){.importer = importer}, symbolic);
  return number ? number->scalar : NULL;
}

// Splits `t` into a constant and the rest, if it is their sum or product.
static const term *without_constant(const term *t, const char *head, int64_t *constant) {
  for (size_t i = 0; is(t, head) && t->operands.len == 2 && i < 2; i++) {
    if (!is(t->operands.items[i], "Integer")) continue;
    *constant = strtoll(first_word(t->operands.items[i]), NULL, 10);
    return t->operands.items[1 - i];
  }
  return t;
}

const char *ct_pt2_affine_form(ct_nn *n, const json_t *symbolic, int64_t *scale, int64_t *offset) {
  const term *t = term_of(n, symbolic);
  *scale = 1;
  *offset = 0;
  if (t) t = without_constant(without_constant(t, "Add", offset), "Mul", scale);
  bool is_modest = *scale > 0 && *scale < INT32_MAX && *offset > INT32_MIN && *offset < INT32_MAX;
  return t && is(t, "Symbol") && is_modest ? first_word(t) : NULL;
}

ct_value *ct_pt2_symbol_value(const ct_importer *importer, const char *name) {
  CT_EACH(i, importer->symbols) {
    if (!strcmp(importer->symbols.items[i].name, name)) return importer->symbols.items[i].value;
  }
  return NULL;
}

ct_nn_range ct_pt2_symbol_range(const ct_importer *importer, const char *name) {
  const json_t *range = ct_get(importer->ranges, name);
  const json_t *least = ct_get(range, "min_val"), *most = ct_get(range, "max_val");
  ct_nn_range found = {json_is_integer(least) ? json_integer_value(least) : INT64_MIN,
                       json_is_integer(most) ? json_integer_value(most) : INT64_MAX};
  ct_nn_require(importer->n, found.least <= found.most, "the file is damaged: %s has no values",
                ct_shown(importer->n->arena, name));
  if (found.least == 2) found.least = 1;  // tracing takes sizes to be 2 or more; PyTorch allows 1
  return found;
}

static void require_range(ct_importer *importer, const char *name, ct_value *value) {
  ct_nn *n = importer->n;
  ct_nn_range range = ct_pt2_symbol_range(importer, name);
  const char *text = "a number is outside the range that the model was exported for";
  if (range.least > INT64_MIN)
    ct_nn_check(n, ct_nn_holds(n, value, CT_SGE, ct_nn_int(n, range.least)), text);
  if (range.most < INT64_MAX)
    ct_nn_check(n, ct_nn_holds(n, value, CT_SLE, ct_nn_int(n, range.most)), text);
}

ct_value *ct_pt2_identify(ct_importer *importer, const json_t *symbolic, ct_value *value) {
  ct_nn *n = importer->n;
  const term *t = term_of(n, symbolic);
  if (t && is(t, "Symbol") && !ct_pt2_symbol_value(importer, first_word(t))) {
    if (value->type == &ct_i64) require_range(importer, first_word(t), value);
    CT_PUSH(n->arena, &importer->symbols, (ct_bound_symbol){first_word(t), value});
    return value;
  }
  // An unknown truth is written as "its symbol is 1".
  if (t && value->type == &ct_i1 && is(t, "Equality") && is(t->operands.items[0], "Symbol") &&
      !ct_pt2_symbol_value(importer, first_word(t->operands.items[0])))
    CT_PUSH(n->arena, &importer->symbols,
            (ct_bound_symbol){first_word(t->operands.items[0]), whole(n, value)});
  ct_value *declared = value->type == &ct_i64 ? ct_pt2_evaluate(importer, symbolic) : NULL;
  if (!declared || declared->type != &ct_i64) return value;
  ct_nn_check(n, ct_nn_holds(n, value, CT_EQ, declared),
              "a size is not the one that the model was exported for");
  return ct_is(value, CT_OP_CONSTANT) ? value : declared;
}
