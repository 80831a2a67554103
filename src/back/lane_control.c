// lane_control.c: a lockstep loop, and the branches and loops in it where lanes part.
// An innermost loop runs whole vectors first, and then one more pass under a mask. One that holds
// loops runs every pass under a mask, so that its code exists once. A sum or an extreme has a part
// in each lane.
#include "analysis/lockstep.h"
#include "analysis/loops.h"
#include "back/lanes.h"

enum { LONGEST_UNTESTED_ARM = 12 };

static ct_llvm_values empty_list(const ct_lanes *l) {
  ct_llvm_values list = {0};
  CT_RESERVE(l->e->arena, &list, 1);
  return list;
}

static ct_edge edge_from_here(const ct_lanes *l, ct_llvm_values values) {
  return (ct_edge){LLVMGetInsertBlock(l->e->builder), values};
}

static void connect(ct_edge in, ct_llvm_values phis) {
  CT_EACH(i, phis) LLVMAddIncoming(phis.items[i], &in.values.items[i], &in.from, 1);
}

static ct_llvm_values enter(const ct_lanes *l, LLVMBasicBlockRef block, ct_edge in) {
  ct_llvm_values phis = empty_list(l);
  ct_enter_block(l->e, block);
  CT_EACH(i, in.values)
    CT_PUSH(l->e->arena, &phis, LLVMBuildPhi(l->e->builder, LLVMTypeOf(in.values.items[i]), ""));
  connect(in, phis);
  return phis;
}

static ct_llvm_values join(const ct_lanes *l, LLVMBasicBlockRef block, ct_edge one, ct_edge other) {
  ct_llvm_values phis = enter(l, block, one);
  connect(other, phis);
  return phis;
}

static LLVMValueRef narrowed(ct_lanes *l, LLVMValueRef test) {
  return ct_blend(l, test, LLVMConstNull(LLVMTypeOf(test)));
}

static LLVMValueRef has_any(const ct_lanes *l, LLVMValueRef mask) {
  LLVMValueRef bits =
      LLVMBuildBitCast(l->e->builder, mask, LLVMIntTypeInContext(l->e->context, l->count), "");
  return LLVMBuildIsNotNull(l->e->builder, bits, "");
}

static bool may_run_for_nobody(const ct_lanes *l, const ct_block *arm) {
  size_t size = 0;
  for (const ct_op *op = arm->first; op != arm->last; op = op->next) {
    const ct_value *address = ct_scalar_address(op);
    bool is_masked = address && ct_varies(&l->shapes, address);
    if (op->regions[0] || ct_calls_libm(op) || (ct_own_effects(op) && !is_masked)) return false;
    size++;
  }
  return size <= LONGEST_UNTESTED_ARM;
}

static ct_llvm_values emit_yields(ct_lanes *l, const ct_block *arm) {
  ct_llvm_values given = empty_list(l);
  ct_emit_ops(l->e, arm);
  CT_EACH(i, arm->parent->results) {
    const ct_value *v = *ct_yielded(arm, i);
    CT_PUSH(l->e->arena, &given,
            ct_is_vector(l->e, arm->parent->results.items[i]) ? ct_vector_of(l, v)
                                                              : ct_emitted(l->e, v));
  }
  return given;
}

static ct_llvm_values emit_arm(ct_lanes *l, const ct_block *arm) {
  if (may_run_for_nobody(l, arm)) return emit_yields(l, arm);
  LLVMBasicBlockRef body = ct_append_block(l->e, "some"), done = ct_append_block(l->e, "join");
  ct_edge past = edge_from_here(l, (ct_llvm_values){0});
  LLVMBuildCondBr(l->e->builder, has_any(l, l->mask), body, done);
  ct_enter_block(l->e, body);
  ct_edge out = edge_from_here(l, emit_yields(l, arm));
  LLVMBuildBr(l->e->builder, done);
  CT_EACH(i, out.values)
    CT_PUSH(l->e->arena, &past.values, LLVMGetPoison(LLVMTypeOf(out.values.items[i])));
  return join(l, done, out, past);
}

static void emit_both_arms(ct_lanes *l, const ct_op *op) {
  LLVMBuilderRef b = l->e->builder;
  LLVMValueRef outer = l->mask, test = ct_vector_of(l, ct_operand(op, 0));
  ct_llvm_values given[2];
  for (int arm = 0; arm < 2; arm++) {
    l->mask = narrowed(l, arm ? LLVMBuildNot(b, test, "") : test);
    given[arm] = emit_arm(l, op->regions[arm]);
    l->mask = outer;
  }
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    l->e->values[result->id] =
        ct_is_vector(l->e, result)
            ? LLVMBuildSelect(b, test, given[0].items[i], given[1].items[i], "")
            : given[ct_is(*ct_yielded(op->regions[0], i), CT_OP_POISON)].items[i];
  }
}

// Adds the index and the mask of an inner loop's next round to its carried values, and branches.
static ct_edge go_round(ct_lanes *l, const ct_op *op, ct_llvm_values carried, LLVMValueRef index,
                        LLVMValueRef again, LLVMBasicBlockRef targets[2]) {
  if (op->code == CT_OP_FOR)
    again = LLVMBuildICmp(l->e->builder, LLVMIntSLT, ct_splat(l, index),
                          ct_vector_of(l, ct_operand(op, 1)), "");
  LLVMValueRef mask = again ? narrowed(l, again) : l->mask;
  CT_PUSH(l->e->arena, &carried, index);
  CT_PUSH(l->e->arena, &carried, mask);
  LLVMBuildCondBr(l->e->builder, has_any(l, mask), targets[0], targets[1]);
  return edge_from_here(l, carried);
}

// The loop goes on as long as any lane wants it to.
static void emit_uneven_loop(ct_lanes *l, const ct_op *op) {
  const ct_block *body = op->regions[0];
  LLVMBasicBlockRef targets[] = {ct_append_block(l->e, "uneven"), ct_append_block(l->e, "done")};
  LLVMValueRef outer = l->mask;
  ct_llvm_values first = {0};
  CT_EACH(i, op->results) CT_PUSH(l->e->arena, &first, ct_vector_of(l, *ct_carried_init(op, i)));
  ct_edge in = go_round(l, op, first, ct_word(l, 0), NULL, targets);
  ct_llvm_values phis = enter(l, targets[0], in);
  LLVMValueRef index = phis.items[op->results.len];
  l->mask = phis.items[op->results.len + 1];
  if (op->code == CT_OP_FOR) l->e->values[body->args.items[0]->id] = index;
  CT_EACH(i, op->results) l->e->values[ct_carried_arg(op, i)->id] = phis.items[i];
  ct_llvm_values next = emit_yields(l, body);
  CT_EACH(i, next) next.items[i] = ct_blend(l, next.items[i], phis.items[i]);
  LLVMValueRef again = op->code == CT_OP_FOR ? NULL : ct_vector_of(l, ct_operand(body->last, 0));
  ct_edge back = go_round(l, op, next, LLVMBuildNSWAdd(l->e->builder, index, ct_word(l, 1), ""),
                          again, targets);
  connect(back, phis);
  phis = join(l, targets[1], in, back);
  CT_EACH(i, op->results) l->e->values[op->results.items[i]->id] = phis.items[i];
  l->mask = outer;
}

void ct_emit_divergent(ct_lanes *l, const ct_op *op) {
  (ct_is_loop(op) ? emit_uneven_loop : emit_both_arms)(l, op);
}

static LLVMValueRef choose_word(ct_lanes *l, const char *how, LLVMValueRef x, int64_t y) {
  return ct_call_intrinsic(l->e, how, LLVMTypeOf(x), 2, (LLVMValueRef[]){x, ct_word(l, y)});
}

static LLVMValueRef first_lanes(ct_lanes *l, LLVMValueRef count) {
  LLVMBuilderRef b = l->e->builder;
  if (ct_register_bits(l->e->current.func) < 512) {
    LLVMValueRef narrow = LLVMBuildTrunc(b, count, ct_emit_type(l->e, &ct_i32), "");
    return LLVMBuildICmp(b, LLVMIntSLT, ct_lane_numbers(l, &ct_i32), ct_splat(l, narrow), "");
  }
  LLVMValueRef bits = LLVMBuildNot(b, LLVMBuildShl(b, ct_word(l, -1), count, ""), "");
  bits = LLVMBuildTrunc(b, bits, LLVMIntTypeInContext(l->e->context, l->count), "");
  return LLVMBuildBitCast(b, bits, ct_vector_type(l, &ct_i1), "");
}

static bool is_sum(const ct_lanes *l, size_t i) {
  return ct_carries_sum(l->e->arena, l->shapes.loop, i, CT_REASSOC);
}

static bool has_parts(const ct_lanes *l, size_t i) {
  return ct_carries_extreme(l->shapes.loop, i) || is_sum(l, i);
}

// Runs the body for `count` iterations from `first` on, and gives the next carried vectors.
static ct_llvm_values emit_pass(ct_lanes *l, LLVMValueRef first, LLVMValueRef count,
                                ct_llvm_values carried) {
  const ct_op *loop = l->shapes.loop;
  const ct_block *body = loop->regions[0];
  l->first = first;
  l->mask = count ? first_lanes(l, count) : LLVMConstAllOnes(ct_vector_type(l, &ct_i1));
  l->carried = carried;
  l->e->values[body->args.items[0]->id] =
      LLVMBuildNSWAdd(l->e->builder, ct_splat(l, first), ct_lane_numbers(l, &ct_i64), "");
  CT_EACH(i, loop->results)
    l->e->values[ct_carried_arg(loop, i)->id] = has_parts(l, i) ? carried.items[i] : NULL;
  ct_emit_ops(l->e, body);
  ct_set_line(l->e, loop->loc);
  ct_llvm_values next = empty_list(l);
  CT_EACH(i, loop->results)
    CT_PUSH(l->e->arena, &next,
            ct_blend(l, ct_vector_of(l, *ct_yielded(body, i)), carried.items[i]));
  return next;
}

static ct_llvm_values emit_passes(ct_lanes *l, LLVMValueRef end, bool is_masked,
                                  ct_llvm_values carried) {
  LLVMBuilderRef b = l->e->builder;
  LLVMBasicBlockRef body = ct_append_block(l->e, "lanes"), done = ct_append_block(l->e, "rest");
  ct_edge in = edge_from_here(l, carried);
  LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSGT, end, ct_word(l, 0), ""), body, done);
  ct_llvm_values phis = enter(l, body, in);
  LLVMValueRef first = LLVMBuildPhi(b, LLVMTypeOf(end), "");
  LLVMValueRef count =
      is_masked ? choose_word(l, "llvm.smin", LLVMBuildNSWSub(b, end, first, ""), l->count) : NULL;
  ct_edge back = edge_from_here(l, emit_pass(l, first, count, phis));
  LLVMValueRef next = LLVMBuildNSWAdd(b, first, ct_word(l, l->count), "");
  ct_forbid_unrolling(
      l->e, LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, next, end, ""), body, done), true);
  LLVMAddIncoming(first, (LLVMValueRef[]){ct_word(l, 0), next},
                  (LLVMBasicBlockRef[]){in.from, back.from}, 2);
  connect(back, phis);
  return join(l, done, in, back);
}

static ct_llvm_values emit_passes_and_tail(ct_lanes *l, LLVMValueRef count,
                                           ct_llvm_values carried) {
  LLVMBuilderRef b = l->e->builder;
  LLVMValueRef left = LLVMBuildAnd(b, count, ct_word(l, l->count - 1), "");
  LLVMValueRef end = LLVMBuildAnd(b, count, ct_word(l, -(int64_t)l->count), "");
  ct_edge in = edge_from_here(l, emit_passes(l, end, false, carried));
  LLVMBasicBlockRef tail = ct_append_block(l->e, "tail"), done = ct_append_block(l->e, "done");
  LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, left, ""), tail, done);
  ct_enter_block(l->e, tail);
  ct_edge out = edge_from_here(l, emit_pass(l, end, left, in.values));
  LLVMBuildBr(b, done);
  return join(l, done, in, out);
}

// A constant count needs only one kind of pass, or no loop at all.
static ct_llvm_values emit_all_passes(ct_lanes *l, LLVMValueRef count, ct_llvm_values carried) {
  const ct_op *loop = l->shapes.loop;
  int64_t known;
  bool is_known = ct_int_value(ct_operand(loop, 1), &known) && known > 0;
  if (is_known && known <= l->count)
    return emit_pass(l, ct_word(l, 0), known < l->count ? ct_word(l, known) : NULL, carried);
  if (is_known && known % l->count == 0) return emit_passes(l, ct_word(l, known), false, carried);
  return ct_has_loop(loop->regions[0]) ? emit_passes(l, count, true, carried)
                                       : emit_passes_and_tail(l, count, carried);
}

static LLVMValueRef result_of(ct_lanes *l, size_t i, LLVMValueRef count, LLVMValueRef carried) {
  const ct_op *loop = l->shapes.loop, *extreme = ct_carries_extreme(loop, i);
  LLVMBuilderRef b = l->e->builder;
  if (extreme) {
    const char *name = extreme->code == CT_OP_MAXIMUMF ? "llvm.vector.reduce.fmaximum"
                                                       : "llvm.vector.reduce.fminimum";
    return ct_licensed(ct_call_intrinsic(l->e, name, LLVMTypeOf(carried), 1, &carried),
                       extreme->flags);
  }
  if (is_sum(l, i))
    return LLVMBuildFAdd(b, ct_emitted(l->e, *ct_carried_init(loop, i)), ct_add_lanes(l, carried),
                         "");
  LLVMValueRef last =
      LLVMBuildAnd(b, LLVMBuildSub(b, count, ct_word(l, 1), ""), ct_word(l, l->count - 1), "");
  return LLVMBuildExtractElement(b, carried, last, "");
}

bool ct_emit_lockstep(ct_emitter *e, const ct_op *loop) {
  ct_lanes l = {.e = e};
  if (!(loop->flags & CT_LOCKSTEP) || !ct_find_shapes(e->arena, loop, &l.shapes)) return false;
  CT_EACH(i, loop->results) {
    if (!has_parts(&l, i) && !ct_carries_delay(loop, i)) return false;
  }
  const char narrowing[] = "min-legal-vector-width";  // without it, vectors of any width are legal
  LLVMRemoveStringAttributeAtIndex(e->current.function, LLVMAttributeFunctionIndex, narrowing,
                                   sizeof narrowing - 1);
  l.count = ct_count_lanes(loop);
  ct_llvm_values carried = ct_emitted_list(e, &loop->operands, 3);
  CT_EACH(i, carried)
    carried.items[i] = ct_splat(
        &l, is_sum(&l, i) ? LLVMConstReal(LLVMTypeOf(carried.items[i]), -0.0) : carried.items[i]);
  LLVMValueRef count = choose_word(&l, "llvm.smax", ct_emitted_operand(e, loop, 1), 0);
  e->lanes = &l;
  carried = emit_all_passes(&l, count, carried);
  e->lanes = NULL;
  CT_EACH(i, carried)
    e->values[loop->results.items[i]->id] = result_of(&l, i, count, carried.items[i]);
  return true;
}
