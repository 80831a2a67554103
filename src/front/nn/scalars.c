// scalars.c: the scalars outside kernels, in a normal form.
//
// An i64 is a polynomial in atoms, and each polynomial is computed once. So sizes that are equal by
// algebra are the same value, and (384 b s) / (32 b) is 12 s. Any other op is an atom, which is
// also made once. Each atom has bounds, which decide most comparisons. Sizes are taken not to
// overflow.
#include "front/nn/scalars.h"

#include <string.h>

#include "interp/machine.h"

enum { MOST_TERMS = 8, MOST_FACTORS = 5 };

typedef struct {
  int64_t coefficient;
  ct_value *factors[MOST_FACTORS];  // by rising id, then nulls
} term;

typedef struct {
  unsigned count;  // above MOST_TERMS if it grew too large
  term terms[MOST_TERMS];
} polynomial;

typedef struct {
  polynomial form;
  ct_nn_range range;
  const ct_block *checked_in;  // of a condition
} facts;

static const ct_nn_range unbounded = {INT64_MIN, INT64_MAX};

static facts *facts_of(ct_nn *n, ct_value *v) {
  facts *f = ct_map_get(&n->facts, (uintptr_t)v);
  if (f) return f;
  ct_map_put(n->arena, &n->facts, (uintptr_t)v, f = CT_NEW(n->arena, facts));
  *f = (facts){.form = {1, {{1, {v}}}}, .range = unbounded};
  if (ct_is(v, CT_OP_DIM)) f->range.least = 0;
  return f;
}

static int compare_factors(const term *x, const term *y) {
  for (unsigned i = 0; i < MOST_FACTORS; i++) {
    const ct_value *a = x->factors[i], *b = y->factors[i];
    if (a != b) return !a || (b && a->id > b->id) ? 1 : -1;
  }
  return 0;
}

static void add_term(polynomial *p, term t) {
  unsigned i = 0;
  if (p->count > MOST_TERMS || !t.coefficient) return;
  while (i < p->count && compare_factors(&p->terms[i], &t) < 0) i++;
  term *at = &p->terms[i];
  if (i < p->count && !compare_factors(at, &t)) {
    at->coefficient = (int64_t)((uint64_t)at->coefficient + (uint64_t)t.coefficient);
    if (!at->coefficient) memmove(at, at + 1, (--p->count - i) * sizeof t);
  } else if (++p->count <= MOST_TERMS) {
    memmove(at + 1, at, (p->count - 1 - i) * sizeof t);
    *at = t;
  }
}

static bool multiply_terms(term x, const term *y, term *out) {
  x.coefficient = (int64_t)((uint64_t)x.coefficient * (uint64_t)y->coefficient);
  for (unsigned i = 0; i < MOST_FACTORS && y->factors[i]; i++) {
    if (x.factors[MOST_FACTORS - 1]) return false;
    unsigned k = MOST_FACTORS - 1;
    for (; k && (!x.factors[k - 1] || x.factors[k - 1]->id > y->factors[i]->id); k--)
      x.factors[k] = x.factors[k - 1];
    x.factors[k] = y->factors[i];
  }
  *out = x;
  return true;
}

static bool divide_terms(term *x, const term *y) {
  if (y->coefficient <= 0 || x->coefficient % y->coefficient) return false;
  x->coefficient /= y->coefficient;
  for (unsigned i = 0; i < MOST_FACTORS && y->factors[i]; i++) {
    unsigned k = 0;
    while (k < MOST_FACTORS && x->factors[k] != y->factors[i]) k++;
    if (k == MOST_FACTORS) return false;
    for (; k < MOST_FACTORS; k++) x->factors[k] = k + 1 < MOST_FACTORS ? x->factors[k + 1] : NULL;
  }
  return true;
}

static polynomial combine(ct_opcode code, const polynomial *x, const polynomial *y) {
  polynomial out = code == CT_OP_MULI ? (polynomial){0} : *x;
  const polynomial sign = {1, {{code == CT_OP_SUBI ? -1 : 1, {NULL}}}};
  if (code != CT_OP_MULI) x = &sign;
  for (unsigned i = 0; i < x->count * y->count; i++) {
    term t;
    if (multiply_terms(x->terms[i / y->count], &y->terms[i % y->count], &t)) add_term(&out, t);
    else out.count = MOST_TERMS + 1;
  }
  return out;
}

static bool divide_exactly(const polynomial *x, const polynomial *y, polynomial *out) {
  *out = (polynomial){0};
  for (unsigned i = 0; y->count == 1 && i < x->count; i++) {
    term t = x->terms[i];
    if (!divide_terms(&t, y->terms)) return false;
    add_term(out, t);
  }
  return y->count == 1;
}

static int64_t saturated(__int128 x) {
  if (x < INT64_MIN) return INT64_MIN;
  return x > INT64_MAX ? INT64_MAX : (int64_t)x;
}
static int64_t smaller(int64_t x, int64_t y) { return x < y ? x : y; }
static int64_t larger(int64_t x, int64_t y) { return x > y ? x : y; }

static ct_nn_range multiply_ranges(ct_nn_range x, ct_nn_range y) {
  ct_nn_range out = {INT64_MAX, INT64_MIN};
  for (unsigned i = 0; i < 4; i++) {
    int64_t corner = saturated((__int128)(i & 1 ? x.least : x.most) * (i & 2 ? y.least : y.most));
    out = (ct_nn_range){smaller(out.least, corner), larger(out.most, corner)};
  }
  return out;
}

static ct_nn_range range_of_form(ct_nn *n, const polynomial *p) {
  __int128 least = 0, most = 0;
  if (p->count > MOST_TERMS) return unbounded;
  for (const term *t = p->terms; t < p->terms + p->count; t++) {
    ct_nn_range r = {t->coefficient, t->coefficient};
    for (unsigned i = 0; i < MOST_FACTORS && t->factors[i]; i++)
      r = multiply_ranges(r, facts_of(n, t->factors[i])->range);
    least += r.least == INT64_MIN && t->factors[0] ? (__int128)INT64_MIN * MOST_TERMS : r.least;
    most += r.most == INT64_MAX && t->factors[0] ? (__int128)INT64_MAX * MOST_TERMS : r.most;
  }
  return (ct_nn_range){saturated(least), saturated(most)};
}

static bool is_in_scope(const ct_nn *n, const ct_value *v) {
  return ct_encloses(ct_block_of(v), n->b.block);
}

static bool is_same_form(const polynomial *x, const polynomial *y) {
  return x->count == y->count && !memcmp(x->terms, y->terms, x->count * sizeof(term));
}

static ct_value *build_form(ct_nn *n, const polynomial *p) {
  if (!p->count || !p->terms[0].factors[0]) {  // at the start, where all can see it
    ct_block *body = n->b.block->func->body;
    return ct_index(&(ct_builder){body, body->first, n->b.loc, 0, 0}, p->terms[0].coefficient);
  }
  ct_value *sum = ct_nn_int(n, 0);
  for (const term *t = p->terms; t < p->terms + p->count; t++) {
    ct_value *product = ct_nn_int(n, t->coefficient);
    for (unsigned i = 0; i < MOST_FACTORS && t->factors[i]; i++)
      product = ct_binary(&n->b, CT_OP_MULI, t->factors[i], product);
    sum = ct_binary(&n->b, CT_OP_ADDI, sum, product);
  }
  return sum;
}

static ct_value *value_of_form(ct_nn *n, polynomial p) {
  uintptr_t key = ct_hash_word(1, p.count);
  if (!p.count) p.terms[0] = (term){0};
  for (const term *t = p.terms; t < p.terms + p.count; t++) {
    key = ct_hash_word(key, (uintptr_t)t->coefficient);
    for (unsigned i = 0; i < MOST_FACTORS; i++) key = ct_hash_word(key, (uintptr_t)t->factors[i]);
  }
  ct_value *v = ct_map_get(&n->normal_forms, key);
  if (v && is_in_scope(n, v) && is_same_form(&facts_of(n, v)->form, &p)) return v;
  v = build_form(n, &p);
  ct_map_put(n->arena, &n->normal_forms, key, v);
  facts *f = facts_of(n, v);
  f->range = range_of_form(n, &p);
  f->form = p;
  return v;
}

ct_value *ct_nn_int(ct_nn *n, int64_t value) {
  return value_of_form(n, (polynomial){value != 0, {{value, {NULL}}}});
}

static ct_value *evaluate(ct_nn *n, ct_op *op) {
  ct_datum x[3], result;
  CT_EACH(i, op->operands) {
    if (!ct_is(ct_operand(op, i), CT_OP_CONSTANT)) return NULL;
    x[i] = (ct_datum){ct_operand(op, i)->op->bits, 0};
  }
  if ((ct_ops[op->code].effects & CT_TRAPS) &&
      (ct_is_int(ct_operand(op, 1), 0) || ct_is_int(ct_operand(op, 1), -1)))
    return NULL;
  ct_machine machine = {.module = n->module, .arena = n->arena};
  if (ct_run_arithmetic(&machine, op, x, &result) != CT_OK) longjmp(*n->escape, 1);
  const ct_type *type = ct_result(op)->type;
  if (result.poison) return ct_poison(&n->b, type);
  return type == &ct_i64 ? ct_nn_int(n, (int64_t)result.bits)
                         : ct_const_bits(&n->b, type, result.bits);
}

// Of x - y.
static ct_nn_range range_between(ct_nn *n, ct_value *x, ct_value *y) {
  facts *a = facts_of(n, x), *b = facts_of(n, y);
  polynomial difference = combine(CT_OP_SUBI, &a->form, &b->form);
  ct_nn_range r = range_of_form(n, &difference);
  return (ct_nn_range){larger(r.least, saturated((__int128)a->range.least - b->range.most)),
                       smaller(r.most, saturated((__int128)a->range.most - b->range.least))};
}

static ct_value *decide(ct_nn *n, int64_t predicate, ct_value *x, ct_value *y) {
  if (predicate >= CT_ULT && (facts_of(n, x)->range.least < 0 || facts_of(n, y)->range.least < 0))
    return NULL;
  ct_nn_range r = range_between(n, x, y);
  // A bit each for less, equal and greater.
  static const unsigned wanted[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6};
  unsigned possible = (r.least < 0) | (r.least <= 0 && r.most >= 0) << 1 | (r.most > 0) << 2;
  if ((possible & wanted[predicate]) && (possible & ~wanted[predicate])) return NULL;
  return ct_consti(&n->b, &ct_i1, (possible & wanted[predicate]) != 0);
}

static ct_value *by_algebra(ct_nn *n, ct_opcode code, int64_t imm, ct_value *x, ct_value *y) {
  const polynomial *a = &facts_of(n, x)->form, *b = &facts_of(n, y)->form;
  polynomial p;
  switch (code) {
    case CT_OP_ADDI:
    case CT_OP_SUBI:
    case CT_OP_MULI:
      p = combine(code, a, b);
      return p.count > MOST_TERMS ? NULL : value_of_form(n, p);
    case CT_OP_DIVSI: return divide_exactly(a, b, &p) ? value_of_form(n, p) : NULL;
    case CT_OP_REMSI: return divide_exactly(a, b, &p) ? ct_nn_int(n, 0) : NULL;
    case CT_OP_MINSI:
    case CT_OP_MAXSI: {
      ct_nn_range r = range_between(n, x, y);
      if (r.least < 0 && r.most > 0) return NULL;
      return (r.most <= 0) == (code == CT_OP_MINSI) ? x : y;
    }
    case CT_OP_CMPI: return decide(n, imm, x, y);
    default: return NULL;
  }
}

static ct_nn_range range_of_atom(ct_nn *n, const ct_op *op) {
  size_t last = op->operands.len - 1;
  ct_nn_range x = facts_of(n, ct_operand(op, last - (last > 0)))->range,
              y = facts_of(n, ct_operand(op, last))->range;
  bool is_natural = x.least >= 0 && y.least > 0;
  switch (op->code) {
    case CT_OP_MINSI: return (ct_nn_range){smaller(x.least, y.least), smaller(x.most, y.most)};
    case CT_OP_MAXSI: return (ct_nn_range){larger(x.least, y.least), larger(x.most, y.most)};
    case CT_OP_SELECT: return (ct_nn_range){smaller(x.least, y.least), larger(x.most, y.most)};
    case CT_OP_DIVSI:
      return is_natural ? (ct_nn_range){x.least / y.most, x.most / y.least} : unbounded;
    case CT_OP_REMSI: return is_natural ? (ct_nn_range){0, y.most - 1} : unbounded;
    default: return unbounded;
  }
}

// Some exporters compute shapes in 32 bits.
static ct_value *undo_truncation(ct_nn *n, ct_value *x) {
  if (!ct_is(x, CT_OP_TRUNCI) || x->type != &ct_i32) return NULL;
  ct_value *whole = ct_operand(x->op, 0);
  ct_nn_range r = facts_of(n, whole)->range;
  return r.least >= INT32_MIN && r.most <= INT32_MAX ? whole : NULL;
}

static bool is_same_op(const ct_op *x, const ct_op *y) {
  return x->code == y->code && x->imm == y->imm && ct_result(x)->type == ct_result(y)->type &&
         !memcmp((void *)x->operands.items, (void *)y->operands.items,
                 x->operands.len * sizeof(ct_value *));
}

static ct_value *known_value(ct_nn *n, ct_op *op, uintptr_t key) {
  ct_value *x = ct_operand(op, 0), *found = evaluate(n, op);
  if (!found && op->operands.len == 2 && x->type == &ct_i64)
    found = by_algebra(n, op->code, op->imm, x, ct_operand(op, 1));
  if (!found && op->code == CT_OP_EXTSI) found = undo_truncation(n, x);
  if (!found && (found = ct_fold(op))) found = ct_nn_settle(n, found);
  if (found) return found;
  found = ct_map_get(&n->normal_forms, key);
  return found && found->op && is_in_scope(n, found) && is_same_op(found->op, op) ? found : NULL;
}

ct_value *ct_nn_compute(ct_nn *n, ct_opcode code, const ct_type *type, int64_t imm, size_t count,
                        ct_value *const *operands) {
  uintptr_t key = ct_hash_word(ct_hash_word((uintptr_t)type, code), (uintptr_t)imm);
  for (size_t i = 0; i < count; i++) key = ct_hash_word(key, (uintptr_t)operands[i]);
  ct_op *op = ct_build(&n->b, code, count, operands);
  op->imm = imm;
  ct_value *result = ct_add_result(op, type), *known = known_value(n, op, key);
  if (known) {
    ct_erase(op);
    return known;
  }
  ct_map_put(n->arena, &n->normal_forms, key, result);
  facts_of(n, result)->range = type == &ct_i64 ? range_of_atom(n, op) : unbounded;
  return result;
}

ct_value *ct_nn_settle(ct_nn *n, ct_value *scalar) {
  int64_t number;
  const ct_op *op = scalar->op;
  if (!op || ct_map_get(&n->facts, (uintptr_t)scalar)) return scalar;
  if (scalar->type == &ct_i64 && ct_int_value(scalar, &number)) return ct_nn_int(n, number);
  ct_form form = ct_ops[op->code].form;
  if (form < CT_FORM_INT_BINARY || form > CT_FORM_CAST) return scalar;
  ct_value *operands[3];
  CT_EACH(i, op->operands) operands[i] = ct_nn_settle(n, ct_operand(op, i));
  return ct_nn_compute(n, op->code, scalar->type, op->imm, op->operands.len, operands);
}

static ct_value *binary(ct_nn *n, ct_opcode code, const ct_type *type, int imm, ct_value *x,
                        ct_value *y) {
  x = ct_nn_settle(n, x);
  y = ct_nn_settle(n, y);
  return ct_nn_compute(n, code, type, imm, CT_VALUES(x, y));
}

#define BINARY(name, code)                                     \
  ct_value *ct_nn_##name(ct_nn *n, ct_value *x, ct_value *y) { \
    return binary(n, CT_OP_##code, x->type, 0, x, y);          \
  }
BINARY(add, ADDI)
BINARY(sub, SUBI)
BINARY(mul, MULI)
BINARY(min, MINSI)
BINARY(max, MAXSI)
BINARY(both, ANDI)

ct_value *ct_nn_either(ct_nn *n, ct_value *x, ct_value *y) {
  if (ct_is_int(x, -1)) return x;
  return ct_is_int(y, -1) ? y : binary(n, CT_OP_ORI, &ct_i1, 0, x, y);
}

ct_value *ct_nn_holds(ct_nn *n, ct_value *x, int predicate, ct_value *y) {
  return binary(n, CT_OP_CMPI, &ct_i1, predicate, x, y);
}

ct_value *ct_nn_choose(ct_nn *n, ct_value *condition, ct_value *x, ct_value *y) {
  x = ct_nn_settle(n, x);
  y = ct_nn_settle(n, y);
  return ct_nn_compute(n, CT_OP_SELECT, x->type, 0, CT_VALUES(condition, x, y));
}

ct_value *ct_nn_affine(ct_nn *n, ct_value *x, int64_t scale, int64_t offset) {
  ct_value *scaled = ct_nn_mul(n, x, ct_nn_int(n, scale));
  return ct_nn_add(n, scaled, ct_nn_int(n, offset));
}

ct_value *ct_nn_floor_div(ct_nn *n, ct_value *x, ct_value *y) {
  ct_value *zero = ct_nn_int(n, 0), *one = ct_nn_int(n, 1);
  ct_nn_check(n, ct_nn_holds(n, y, CT_SGT, zero), "a size is divided by one that is not positive");
  ct_value *quotient = binary(n, CT_OP_DIVSI, &ct_i64, 0, x, y);
  if (ct_nn_range_of(n, x).least >= 0) return quotient;
  ct_value *is_over = ct_nn_holds(n, binary(n, CT_OP_REMSI, &ct_i64, 0, x, y), CT_SLT, zero);
  return ct_nn_sub(n, quotient, ct_nn_choose(n, is_over, one, zero));
}

ct_value *ct_nn_ceil_div(ct_nn *n, ct_value *x, ct_value *y) {
  polynomial p;
  x = ct_nn_settle(n, x);
  y = ct_nn_settle(n, y);
  if (divide_exactly(&facts_of(n, x)->form, &facts_of(n, y)->form, &p))
    return ct_nn_floor_div(n, x, y);
  return ct_nn_affine(n, ct_nn_floor_div(n, ct_nn_affine(n, x, 1, -1), y), 1, 1);
}

ct_nn_range ct_nn_range_of(ct_nn *n, ct_value *x) { return facts_of(n, ct_nn_settle(n, x))->range; }

void ct_nn_assume(ct_nn *n, ct_value *x, int64_t least, int64_t most) {
  if (ct_is(x, CT_OP_CONSTANT)) return;
  ct_nn_range *r = &facts_of(n, x)->range;
  if (least <= r->most && most >= r->least)
    *r = (ct_nn_range){larger(r->least, least), smaller(r->most, most)};
}

void ct_nn_check(ct_nn *n, ct_value *holds, const char *text) {
  if (ct_is_int(holds, -1)) return;
  ct_nn_require(n, !ct_is_int(holds, 0), "%s", text);
  facts *f = facts_of(n, holds);
  if (f->checked_in && ct_encloses(f->checked_in, n->b.block)) return;
  f->checked_in = n->b.block;
  ct_fail_when(&n->b, ct_not(&n->b, holds),
               n->subject ? ct_format(n->arena, "%s: %s", n->subject, text) : text);
}

bool ct_nn_is_cut_from(ct_nn *n, const ct_value *part, const ct_value *whole) {
  for (size_t i = 0; ct_is(part, CT_OP_MINSI) && i < 2; i++)
    if (ct_operand(part->op, i) == whole)
      return ct_nn_range_of(n, ct_operand(part->op, 1 - i)).least > 1;
  return false;
}
