// scratch.c: buffers that carry nothing from one iteration to the next.
// The walk knows whether the buffer has been filled yet: by a fill, a copy, or a loop or two that
// store every element. Sizes are compared as products. Where one of its factors is not positive,
// the buffer is empty, and so filled.
#include "analysis/footprint.h"
#include "analysis/loops.h"

enum { MOST_FACTORS = 4, WIDEST_ELEMENT = 64 };

typedef struct {
  int64_t constant;
  const ct_value *factors[MOST_FACTORS];
  size_t count;
} product;

typedef struct {
  const ct_memory *m;
  const ct_region *region;
  product size;
  bool is_read_first;
} walker;

static const ct_value *unextended(const ct_value *v) {
  while (ct_is(v, CT_OP_EXTSI) || ct_is(v, CT_OP_EXTUI)) v = ct_operand(v->op, 0);
  return v;
}

// What `v` is if the constants that were added to it and taken from it cancel.
static const ct_value *without_detour(const ct_value *v) {
  int64_t total = 0, c;
  for (const ct_value *x = v; ct_is(x, CT_OP_ADDI) || ct_is(x, CT_OP_SUBI);) {
    if (!ct_int_value(ct_operand(x->op, 1), &c) || c != (int32_t)c) break;
    total += x->op->code == CT_OP_ADDI ? c : -c;
    x = unextended(ct_operand(x->op, 0));
    if (!total) return x;
  }
  return v;
}

// The n of n > 1 ? n : 1, or null.
static const ct_value *at_least_one(const ct_op *select) {
  const ct_value *test = ct_operand(select, 0);
  if (!ct_is(test, CT_OP_CMPI) || !ct_is_int(ct_operand(select, 2), 1)) return NULL;
  size_t own = test->op->imm == CT_ULT || test->op->imm == CT_SLT;
  if (!own && test->op->imm != CT_UGT && test->op->imm != CT_SGT) return NULL;
  const ct_value *n = unextended(ct_operand(test->op, own));
  bool is_it = ct_is_int(ct_operand(test->op, !own), 1) &&
               without_detour(unextended(ct_operand(select, 1))) == n;
  return is_it ? n : NULL;
}

// Trip counts are often written as (n - 1) + 1, or as max(n, 1), and both are n at least.
static const ct_value *lower_bound(const ct_value *v) {
  v = unextended(v);
  if ((ct_is(v, CT_OP_MAXSI) || ct_is(v, CT_OP_MAXUI)) &&
      ct_is(ct_operand(v->op, 1), CT_OP_CONSTANT))
    return lower_bound(ct_operand(v->op, 0));
  if (ct_is(v, CT_OP_SELECT) && at_least_one(v->op)) return lower_bound(at_least_one(v->op));
  return without_detour(v) == v ? v : lower_bound(without_detour(v));
}

static bool multiply(product *p, const ct_value *v) {
  int64_t c;
  v = unextended(v);
  if (ct_int_value(v, &c)) return c > 0 && !__builtin_mul_overflow(p->constant, c, &p->constant);
  if (ct_is(v, CT_OP_MULI))
    return multiply(p, ct_operand(v->op, 0)) && multiply(p, ct_operand(v->op, 1));
  if (ct_is(v, CT_OP_SHLI) && ct_int_value(ct_operand(v->op, 1), &c) && c >= 0 && c < 31)
    return !__builtin_mul_overflow(p->constant, (int64_t)1 << c, &p->constant) &&
           multiply(p, ct_operand(v->op, 0));
  if (ct_is(v, CT_OP_MAXSI) && ct_is_int(ct_operand(v->op, 1), 0))
    return multiply(p, ct_operand(v->op, 0));
  // `calloc` and `new` ask for all memory where the size overflows, and get none.
  for (size_t i = 1; ct_is(v, CT_OP_SELECT) && i < 3; i++)
    if (ct_is_int(ct_operand(v->op, i), -1)) return multiply(p, ct_operand(v->op, 3 - i));
  if (p->count == MOST_FACTORS) return false;
  size_t at = p->count++;
  for (; at && p->factors[at - 1]->id > v->id; at--) p->factors[at] = p->factors[at - 1];
  p->factors[at] = v;
  return true;
}

// `rows` may be null.
static bool covers(const walker *w, const ct_op *rows, const ct_value *count, int64_t each) {
  product p = {.constant = each};
  if (rows && !multiply(&p, lower_bound(ct_operand(rows, 1)))) return false;
  if (!multiply(&p, lower_bound(count)) || p.count != w->size.count ||
      p.constant < w->size.constant)
    return false;
  for (size_t i = 0; i < p.count; i++)
    if (p.factors[i] != w->size.factors[i]) return false;
  return true;
}

static bool is_start(const walker *w, const ct_value *pointer) {
  return ct_region_of(w->m, pointer) == w->region && ct_is_start(w->m, pointer);
}

// Whether a term of an address is the index of `rows` times the bytes that `loop` walks over.
static bool steps_by_rows(ct_term term, const ct_op *rows, const ct_op *loop, int64_t stride) {
  const ct_value *row = rows->regions[0]->args.items[0], *v = unextended(term.value);
  int64_t count;
  if (v == row)
    return ct_int_value(ct_operand(loop, 1), &count) && term.factor % stride == 0 &&
           term.factor / stride == count;
  if (term.factor != stride || !ct_is(v, CT_OP_MULI) || !(v->op->flags & CT_NSW)) return false;
  size_t other = ct_operand(v->op, 0) == row;
  return ct_operand(v->op, !other) == row &&
         unextended(ct_operand(v->op, other)) == lower_bound(ct_operand(loop, 1));
}

static bool starts_row(const walker *w, const ct_affine *at, const ct_op *rows, const ct_op *loop) {
  if (at->count != (rows ? 2 : 1) || at->stride <= 0) return false;
  size_t base = rows && at->terms[1].value->type == &ct_ptr;
  if (at->terms[base].value->type != &ct_ptr || at->terms[base].factor != 1 ||
      !is_start(w, at->terms[base].value))
    return false;
  return !rows || steps_by_rows(at->terms[1 - base], rows, loop, at->stride);
}

// Whether `op` and the branch before it have opposite conditions, as the halves of one branch.
static bool is_second_half(const ct_op *op) {
  const ct_value *test = ct_operand(op, 0);
  return op->prev && op->prev->code == CT_OP_IF && ct_is(test, CT_OP_XORI) &&
         ct_operand(test->op, 0) == ct_operand(op->prev, 0) &&
         ct_is_int(ct_operand(test->op, 1), -1);
}

// The bytes of its element that `block` is sure to store. The first store sets `*stride`.
static ct_bits stored_by(const walker *w, const ct_op *rows, const ct_op *loop,
                         const ct_block *block, int64_t *stride) {
  if (ct_is_dead_end(block)) return ~(ct_bits)0;
  ct_bits stored = 0, if_true = 0;
  CT_EACH_OP(op, block) {
    ct_affine at;
    if (op->code == CT_OP_IF) {
      ct_bits otherwise = is_second_half(op) ? if_true : 0;
      if_true = stored_by(w, rows, loop, op->regions[0], stride);
      stored |= if_true & (otherwise | stored_by(w, rows, loop, op->regions[1], stride));
    }
    if (op->code != CT_OP_STORE || !ct_affine_form(loop, ct_operand(op, 1), &at)) continue;
    if (!starts_row(w, &at, rows, loop)) continue;
    if (at.stride > WIDEST_ELEMENT || at.offset < 0 || at.offset >= at.stride ||
        (*stride && *stride != at.stride))
      continue;
    *stride = at.stride;
    stored |= ct_mask(ct_accessed_type(op)->size) << at.offset;
  }
  return stored;
}

// By itself, or with one run for each iteration of `rows`.
static bool loop_fills(const walker *w, const ct_op *rows, const ct_op *loop) {
  int64_t stride = 0;
  ct_bits stored = stored_by(w, rows, loop, loop->regions[0], &stride);
  return stride && stored == ct_mask((unsigned)stride) &&
         covers(w, rows, ct_operand(loop, 1), stride);
}

// LLVM writes a / b == 0 as b > a.
static bool tests_zero_quotient(const ct_op *test, bool holds, const ct_value *v) {
  size_t dividend = test->imm == (holds ? CT_UGT : CT_ULE);
  return (dividend || test->imm == (holds ? CT_ULT : CT_UGE)) && ct_is(v, CT_OP_DIVUI) &&
         ct_operand(v->op, 0) == ct_operand(test, dividend) &&
         ct_operand(v->op, 1) == ct_operand(test, !dividend);
}

static bool is_empty_in(const walker *w, const ct_op *branch, bool holds) {
  const ct_value *test = ct_operand(branch, 0);
  if (!ct_is(test, CT_OP_CMPI)) return false;
  const ct_value *bound = ct_operand(test->op, 1);
  int64_t how = test->op->imm;
  bool if_true = (how == CT_EQ && ct_is_int(bound, 0)) || (how == CT_SLT && ct_is_int(bound, 1));
  bool if_false = (how == CT_NE || how == CT_SGT) && ct_is_int(bound, 0);
  for (size_t i = 0; i < w->size.count; i++)
    if (tests_zero_quotient(test->op, holds, w->size.factors[i])) return true;
  for (size_t i = 0; (holds ? if_true : if_false) && i < w->size.count; i++)
    if (w->size.factors[i] == unextended(ct_operand(test->op, 0))) return true;
  return false;
}

static bool fills_by_rows(const walker *w, const ct_op *rows, const ct_block *block) {
  CT_EACH_OP(op, block) {
    if (op->code == CT_OP_FOR && loop_fills(w, rows, op)) return true;
    for (int arm = 0; op->code == CT_OP_IF && arm < 2; arm++)
      if (is_empty_in(w, op, arm) && fills_by_rows(w, rows, op->regions[arm])) return true;
  }
  return false;
}

static bool walk(walker *w, const ct_block *block, bool is_filled) {
  if (ct_is_dead_end(block)) return true;
  for (const ct_op *op = block->first; op && !is_filled; op = op->next) {
    const ct_value *from = ct_read_address(op), *to = ct_written_address(op);
    w->is_read_first |= from && ct_region_of(w->m, from) == w->region;
    if (to && ct_ops[op->code].form != CT_FORM_STORE)
      is_filled = is_start(w, to) && covers(w, NULL, ct_operand(op, 2), 1);
    if (ct_is_loop(op)) walk(w, op->regions[0], false);
    if (op->code == CT_OP_FOR)
      is_filled = loop_fills(w, NULL, op) || fills_by_rows(w, op, op->regions[0]);
    if (op->code != CT_OP_IF) continue;
    is_filled = walk(w, op->regions[0], is_empty_in(w, op, true));
    is_filled &= walk(w, op->regions[1], is_empty_in(w, op, false));
  }
  return is_filled;
}

bool ct_is_scratch(const ct_footprint *f, const ct_op *allocation) {
  walker w = {
      .m = f->m, .region = ct_region_of(f->m, ct_result(allocation)), .size = {.constant = 1}};
  unsigned marks = ct_marks_of(f, ct_result(allocation));
  if (!(marks & CT_IS_WRITTEN) || (marks & CT_IS_IN_CALLEE) ||
      !multiply(&w.size, ct_size_of(allocation)))
    return false;
  walk(&w, f->loop->regions[0], false);
  return !w.is_read_first;
}
