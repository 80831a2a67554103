// raise_loops.c: turn loops whose trip count is known on entry into `for k in 0..count`, and write
// every value that steps by a fixed amount as a function of k. Takes simplified, structured IR.
// The reverse sweep then needs no record of such values, and its tapes have a known size.
#include <stdlib.h>

#include "opt/opt.h"

// A carried value that moves by `step` times `scale` in each iteration.
typedef struct {
  ct_value *init, *arg, *next, *step;
  int64_t scale;
} induction;

static bool find_induction(const ct_op *loop, size_t i, induction *out) {
  ct_value *arg = ct_carried_arg(loop, i), *next = *ct_yielded(loop->regions[0], i);
  bool adds = ct_is(next, CT_OP_ADDI), moves = ct_is(next, CT_OP_OFFSET);
  if ((!adds && !moves && !ct_is(next, CT_OP_SUBI)) || arg->type->bits > 64) return false;
  size_t own = adds && ct_operand(next->op, 1) == arg;
  int64_t sign = adds ? 1 : -1;
  *out = (induction){*ct_carried_init(loop, i), arg, next, ct_operand(next->op, 1 - own),
                     moves ? next->op->imm : sign};
  return ct_operand(next->op, own) == arg && !ct_is_inside(loop, out->step);
}

static ct_value *value_after(ct_builder *b, const induction *v, ct_value *iterations) {
  const ct_type *type = v->arg->type;
  int64_t constant;
  bool is_small =
      type->bits <= 32 || (ct_int_value(v->step, &constant) && constant == (int32_t)constant);
  unsigned flags = v->next->op->flags, nsw = is_small ? flags & CT_NSW : 0;
  ct_value *step = ct_resize(b, v->step, &ct_i64, true);
  ct_value *moved = ct_compute(b, CT_OP_MULI, &ct_i64, 0, nsw, CT_VALUES(iterations, step));
  if (type == &ct_ptr)
    return ct_compute(b, CT_OP_OFFSET, type, v->scale, flags & CT_INBOUNDS,
                      CT_VALUES(v->init, moved));
  ct_value *init = ct_resize(b, v->init, &ct_i64, true);
  ct_value *wide = ct_compute(b, v->next->op->code, &ct_i64, 0, nsw, CT_VALUES(init, moved));
  return type == &ct_i64 ? wide : ct_compute(b, CT_OP_TRUNCI, type, 0, nsw, CT_VALUES(wide));
}

static const int negated[] = {CT_NE,  CT_EQ,  CT_SGE, CT_SGT, CT_SLE,
                              CT_SLT, CT_UGE, CT_UGT, CT_ULE, CT_ULT};
static const int swapped[] = {CT_EQ,  CT_NE,  CT_SGT, CT_SGE, CT_SLT,
                              CT_SLE, CT_UGT, CT_UGE, CT_ULT, CT_ULE};

static bool is_strict(int predicate) { return predicate == CT_NE || predicate % 2 == 0; }

// Whether the test fails before the value can wrap round.
static bool ends_in_time(const induction *v, int predicate, int64_t stride) {
  bool rises =
      predicate == CT_SLT || predicate == CT_SLE || predicate == CT_ULT || predicate == CT_ULE;
  if (predicate == CT_EQ || (predicate != CT_NE && rises != (stride > 0))) return false;
  if (is_strict(predicate) && (stride == 1 || stride == -1)) return true;
  unsigned flags = v->next->op->flags;
  if ((flags & CT_NUW) && stride != v->scale * (int64_t)v->step->op->bits) flags &= ~CT_NUW;
  if (predicate == CT_NE) return flags & (CT_NSW | CT_NUW | CT_INBOUNDS);
  return flags & (predicate >= CT_ULT ? CT_NUW | CT_INBOUNDS : CT_NSW);
}

// How often a do-while runs that goes on while `first`, moved by k times `length`, passes the test.
static ct_value *count_trips(ct_builder *b, int predicate, ct_value *first, ct_value *bound,
                             bool rises, ct_value *length) {
  ct_value *passes = ct_compare(b, predicate, first, bound);
  if (first->type == &ct_ptr) {
    first = ct_reinterpret(b, first, &ct_i64);
    bound = ct_reinterpret(b, bound, &ct_i64);
  }
  ct_value *gap = ct_binary(b, CT_OP_SUBI, rises ? bound : first, rises ? first : bound);
  gap = ct_resize(b, gap, &ct_i64, false);
  bool is_ordered = predicate != CT_NE;
  if (is_ordered && is_strict(predicate)) gap = ct_binary_imm(b, CT_OP_SUBI, gap, 1);
  ct_value *steps = ct_binary(b, CT_OP_DIVUI, gap, length);
  ct_value *count = ct_binary_imm(b, CT_OP_ADDI, steps, 1 + is_ordered);
  return is_ordered ? ct_select(b, passes, count, ct_index(b, 1)) : count;
}

// As a loop over the chunks of a slice: the step is no constant, but cannot wrap round. With a step
// of zero the loop would never end.
static ct_value *count_strides(ct_op *loop, const induction *v, int predicate, ct_value *bound) {
  bool rises = predicate == CT_ULT || predicate == CT_ULE;
  if (v->arg->type != &ct_i64 || predicate < CT_ULT || rises != (v->scale > 0) ||
      !(v->next->op->flags & CT_NUW))
    return NULL;
  ct_builder b = ct_builder_before(loop);
  ct_value *first = ct_binary(&b, v->next->op->code, v->init, v->step);
  return count_trips(&b, predicate, first, bound, rises,
                     ct_binary_imm(&b, CT_OP_MAXUI, v->step, 1));
}

static ct_value *count_by_test(ct_op *loop, int predicate, ct_value *tested, ct_value *bound) {
  if (ct_is_inside(loop, bound)) return NULL;
  // LLVM may widen a counter and leave its test narrow. Steps of one meet any narrow bound.
  bool is_narrowed = predicate == CT_NE && ct_is(tested, CT_OP_TRUNCI);
  if (is_narrowed) tested = ct_operand(tested->op, 0);
  CT_EACH(i, loop->results) {
    induction v;
    int64_t stride;
    if (!find_induction(loop, i, &v) || (tested != v.arg && tested != v.next)) continue;
    if (!ct_is(v.step, CT_OP_CONSTANT) && tested == v.next)
      return count_strides(loop, &v, predicate, bound);
    if (!ct_int_value(v.step, &stride) || __builtin_mul_overflow(stride, v.scale, &stride) ||
        !stride || stride == INT64_MIN || !ends_in_time(&v, predicate, stride) ||
        (is_narrowed && stride != 1 && stride != -1))
      continue;
    ct_builder b = ct_builder_before(loop);
    ct_value *first = tested == v.arg ? v.init : value_after(&b, &v, ct_index(&b, 1));
    if (is_narrowed) first = ct_resize(&b, first, bound->type, true);
    return count_trips(&b, predicate, first, bound, stride > 0, ct_index(&b, llabs(stride)));
  }
  return NULL;
}

static ct_value *count_while(ct_op *loop) {
  ct_value *again = ct_operand(loop->regions[0]->last, 0);
  bool is_negated = ct_is(again, CT_OP_XORI) && ct_is_int(ct_operand(again->op, 1), -1);
  if (is_negated) again = ct_operand(again->op, 0);
  if (!ct_is(again, CT_OP_CMPI)) return NULL;
  int predicate = is_negated ? negated[again->op->imm] : (int)again->op->imm;
  ct_value *x = ct_operand(again->op, 0), *y = ct_operand(again->op, 1);
  ct_value *count = count_by_test(loop, predicate, x, y);
  return count ? count : count_by_test(loop, swapped[predicate], y, x);
}

// Makes `loop` count from 0 to `count` with a new i64 index, which it returns.
static ct_value *recount(ct_op *loop, ct_value *count) {
  ct_builder b = ct_builder_before(loop);
  ct_block *body = loop->regions[0];
  ct_value_vec operands = loop->operands, args = body->args;
  loop->operands = body->args = (ct_value_vec){0};
  ct_add_operand(loop, ct_index(&b, 0));
  ct_add_operand(loop, count);
  ct_add_operand(loop, ct_index(&b, 1));
  ct_value *index = ct_add_arg(body, &ct_i64);
  CT_EACH(i, loop->results) {
    ct_value *arg = args.items[args.len - loop->results.len + i];
    arg->index = (unsigned)i + 1;
    CT_PUSH(ct_module_of(loop)->arena, &body->args, arg);
    ct_add_operand(loop, operands.items[operands.len - loop->results.len + i]);
  }
  loop->code = CT_OP_FOR;
  return index;
}

static void raise_while(ct_op *loop) {
  ct_value *count = count_while(loop);
  if (!count) return;
  recount(loop, count);
  ct_op *end = loop->regions[0]->last;
  end->code = CT_OP_YIELD;
  end->operands = (ct_value_vec){end->operands.items + 1, loop->results.len, loop->results.len};
}

static void normalize_for(ct_op *loop, ct_mapping *replaced) {
  ct_value *lower = ct_operand(loop, 0), *upper = ct_operand(loop, 1), *step = ct_operand(loop, 2);
  if (lower->type == &ct_i64 && ct_is_int(lower, 0) && ct_is_int(step, 1)) return;
  ct_builder b = ct_builder_before(loop);
  ct_value *gap = ct_resize(&b, ct_binary(&b, CT_OP_SUBI, upper, lower), &ct_i64, false);
  ct_value *last = ct_binary_imm(&b, CT_OP_SUBI, gap, 1);
  ct_value *count = ct_binary(&b, CT_OP_DIVUI, last, ct_resize(&b, step, &ct_i64, false));
  count = ct_binary_imm(&b, CT_OP_ADDI, count, 1);
  ct_value *runs = ct_compare(&b, CT_SLT, lower, upper), *old = loop->regions[0]->args.items[0];
  ct_value *index = recount(loop, ct_select(&b, runs, count, ct_index(&b, 0)));
  b = ct_builder_before(loop->regions[0]->first);
  ct_value *moved = ct_binary(&b, CT_OP_MULI, ct_resize(&b, index, old->type, false), step);
  ct_map_value(replaced, old, ct_binary(&b, CT_OP_ADDI, lower, moved));
}

static void rewrite_inductions(ct_op *loop, ct_mapping *replaced) {
  ct_builder outside = ct_builder_before(loop), inside = ct_builder_before(loop->regions[0]->first);
  CT_EACH(i, loop->results) {
    induction v;
    if (!find_induction(loop, i, &v)) continue;
    v.step = ct_mapped(replaced, v.step);
    ct_map_value(replaced, v.arg, value_after(&inside, &v, loop->regions[0]->args.items[0]));
    ct_value *count = ct_binary_imm(&outside, CT_OP_MAXSI, ct_operand(loop, 1), 0);
    ct_map_value(replaced, loop->results.items[i], value_after(&outside, &v, count));
  }
}

ct_status ct_raise_loops(ct_func *func) {
  if (func->body->next) return CT_OK;
  ct_mapping replaced = {.arena = func->module->scratch};
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_WHILE) raise_while(op);
  }
  CT_EACH_NESTED(op, func->body) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&replaced, ct_operand(op, i));
    if (op->code != CT_OP_FOR) continue;
    normalize_for(op, &replaced);
    rewrite_inductions(op, &replaced);
  }
  return CT_OK;
}
