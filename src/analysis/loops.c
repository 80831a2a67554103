// loops.c: guards, frequencies and affine forms of structured loops.
#include "analysis/loops.h"

enum { GUESSED_TRIPS = 32, MOST_COUNTED_TRIPS = 256, SEARCH_DEPTH = 8 };

static const ct_value *unextended(const ct_value *v) {
  while (ct_is(v, CT_OP_EXTSI) || ct_is(v, CT_OP_EXTUI) || ct_is(v, CT_OP_TRUNCI) ||
         (ct_is(v, CT_OP_ADDI) && ct_is(ct_operand(v->op, 1), CT_OP_CONSTANT)))
    v = ct_operand(v->op, 0);
  return v;
}

static bool depends_on(const ct_value *v, const ct_value *source, int depth) {
  if (v == source) return true;
  if (!depth || !v->op || v->op->regions[0] || ct_own_effects(v->op) & CT_READS) return false;
  CT_EACH(i, v->op->operands) {
    if (depends_on(ct_operand(v->op, i), source, depth - 1)) return true;
  }
  return false;
}

static bool counts_with(const ct_block *arm, const ct_value *tested) {
  if (ct_is(tested, CT_OP_CONSTANT)) return false;
  CT_EACH_NESTED(op, arm) {
    if (op->code == CT_OP_FOR && depends_on(ct_operand(op, 1), unextended(tested), SEARCH_DEPTH))
      return true;
  }
  return false;
}

// An `if` that only skips a loop which would not run: its test is about that loop's count.
static bool is_loop_guard(const ct_op *branch) {
  const ct_value *test = ct_operand(branch, 0);
  if (!ct_is(test, CT_OP_CMPI)) return false;
  CT_EACH_BLOCK(arm, branch) {
    if (counts_with(arm, ct_operand(test->op, 0)) || counts_with(arm, ct_operand(test->op, 1)))
      return true;
  }
  return false;
}

bool ct_is_conditional(const ct_block *inner, const ct_block *outer) {
  for (; inner != outer && inner->parent; inner = ct_outer(inner))
    if (inner->parent->code == CT_OP_IF && !is_loop_guard(inner->parent)) return true;
  return false;
}

bool ct_has_loop(const ct_block *block) {
  CT_EACH_NESTED(op, block) {
    if (ct_is_loop(op)) return true;
  }
  return false;
}

double ct_frequency(const ct_block *block) {
  const ct_op *op = block->parent;
  if (!op) return 1;
  int64_t trips = GUESSED_TRIPS;
  if (op->code == CT_OP_IF) trips = 1;
  else if (op->code != CT_OP_FOR || !ct_int_value(ct_operand(op, 1), &trips)) trips = GUESSED_TRIPS;
  if (trips > MOST_COUNTED_TRIPS) trips = MOST_COUNTED_TRIPS;
  return (double)(trips > 1 ? trips : 1) * ct_frequency(op->block);
}

static bool add_term(ct_affine *sum, ct_value *value, int64_t factor) {
  size_t at = 0;
  while (at < sum->count && sum->terms[at].value->id < value->id) at++;
  if (at < sum->count && sum->terms[at].value == value)
    return !__builtin_add_overflow(sum->terms[at].factor, factor, &sum->terms[at].factor);
  if (sum->count == CT_COUNT(sum->terms)) return false;
  for (size_t i = sum->count++; i > at; i--) sum->terms[i] = sum->terms[i - 1];
  sum->terms[at] = (ct_term){value, factor};
  return true;
}

typedef struct {
  const ct_op *loop;
  const ct_map *varying;
} setting;

static bool add_scaled(const setting *in, ct_affine *sum, ct_value *v, int64_t factor, int depth);

// Takes an op apart if it is linear. A narrow op must promise not to wrap.
static bool add_parts(const setting *in, ct_affine *sum, const ct_op *op, int64_t factor,
                      int depth) {
  ct_value *x = ct_operand(op, 0), *y = ct_operand(op, op->operands.len - 1);
  int64_t c = op->imm;
  if (ct_result(op)->type->bits < 64 && !(op->flags & CT_NSW)) return false;
  switch (op->code) {
    case CT_OP_EXTUI: return (op->flags & CT_NSW) && add_scaled(in, sum, x, factor, depth);
    case CT_OP_EXTSI:
    case CT_OP_TRUNCI: return add_scaled(in, sum, x, factor, depth);
    case CT_OP_ADDI: c = 1; break;
    case CT_OP_SUBI: c = -1; break;
    case CT_OP_OFFSET: break;
    case CT_OP_SHLI:
    case CT_OP_MULI:
      if (!ct_int_value(y, &c) || (op->code == CT_OP_SHLI && (c < 0 || c > 30))) return false;
      return !__builtin_mul_overflow(factor, op->code == CT_OP_SHLI ? (int64_t)1 << c : c, &c) &&
             add_scaled(in, sum, x, c, depth);
    default: return false;
  }
  return !__builtin_mul_overflow(factor, c, &c) && add_scaled(in, sum, x, factor, depth) &&
         add_scaled(in, sum, y, c, depth);
}

static bool is_invariant(const ct_op *loop, const ct_value *v, int depth) {
  if (!ct_is_inside(loop, v)) return true;
  if (!depth || !v->op || v->op->regions[0] || ct_own_effects(v->op)) return false;
  CT_EACH(i, v->op->operands) {
    if (!is_invariant(loop, ct_operand(v->op, i), depth - 1)) return false;
  }
  return true;
}

static bool add_scaled(const setting *in, ct_affine *sum, ct_value *v, int64_t factor, int depth) {
  int64_t c;
  if (v == in->loop->regions[0]->args.items[0])
    return !__builtin_add_overflow(sum->stride, factor, &sum->stride);
  if (ct_int_value(v, &c))
    return !__builtin_mul_overflow(c, factor, &c) &&
           !__builtin_add_overflow(sum->offset, c, &sum->offset);
  ct_affine before = *sum;
  if (depth && v->op && v->op->operands.len && !v->op->regions[0] &&
      add_parts(in, sum, v->op, factor, depth - 1))
    return true;
  *sum = before;
  bool is_fixed = in->varying ? !ct_map_get(in->varying, (uintptr_t)v)
                              : is_invariant(in->loop, v, SEARCH_DEPTH);
  return is_fixed && add_term(sum, v, factor);
}

bool ct_affine_form_among(const ct_op *loop, const ct_map *varying, ct_value *value,
                          ct_affine *out) {
  *out = (ct_affine){0};
  if (!add_scaled(&(setting){loop, varying}, out, value, 1, 2 * SEARCH_DEPTH)) return false;
  size_t kept = 0;
  for (size_t i = 0; i < out->count; i++)
    if (out->terms[i].factor) out->terms[kept++] = out->terms[i];
  out->count = kept;
  return true;
}

bool ct_affine_form(const ct_op *loop, ct_value *value, ct_affine *out) {
  return ct_affine_form_among(loop, NULL, value, out);
}

bool ct_same_terms(const ct_affine *a, const ct_affine *b) {
  if (a->count != b->count) return false;
  for (size_t i = 0; i < a->count; i++)
    if (a->terms[i].value != b->terms[i].value || a->terms[i].factor != b->terms[i].factor)
      return false;
  return true;
}
