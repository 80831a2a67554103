// lanes.c: the ops of a lockstep loop as vector code. What is the same in all lanes stays scalar.
// The lanes that do not run may hold poison, so masks are made and applied by selects.
#include "back/lanes.h"

#include "analysis/lockstep.h"

bool ct_is_vector(const ct_emitter *e, const ct_value *value) {
  return e->lanes && ct_varies(&e->lanes->shapes, value);
}

LLVMTypeRef ct_vector_type(const ct_lanes *l, const ct_type *type) {
  return LLVMVectorType(ct_emit_type(l->e, type), l->count);
}

LLVMValueRef ct_permute(ct_lanes *l, LLVMValueRef x, LLVMValueRef y, const unsigned *picks,
                        unsigned count) {
  LLVMValueRef numbers[CT_LONGEST_VECTOR];
  for (unsigned i = 0; i < count; i++)
    numbers[i] = LLVMConstInt(ct_emit_type(l->e, &ct_i32), picks[i], false);
  return LLVMBuildShuffleVector(l->e->builder, x, y, LLVMConstVector(numbers, count), "");
}

LLVMValueRef ct_splat(ct_lanes *l, LLVMValueRef scalar) {
  LLVMValueRef none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), l->count));
  LLVMValueRef one = LLVMBuildInsertElement(l->e->builder, none, scalar, ct_word(l, 0), "");
  return ct_permute(l, one, none, (unsigned[CT_MOST_LANES]){0}, l->count);
}

LLVMValueRef ct_lane_numbers(const ct_lanes *l, const ct_type *type) {
  LLVMValueRef numbers[CT_MOST_LANES];
  for (unsigned i = 0; i < l->count; i++)
    numbers[i] = LLVMConstInt(ct_emit_type(l->e, type), i, false);
  return LLVMConstVector(numbers, l->count);
}

LLVMValueRef ct_blend(ct_lanes *l, LLVMValueRef vector, LLVMValueRef otherwise) {
  return LLVMBuildSelect(l->e->builder, l->mask, vector, otherwise, "");
}

LLVMValueRef ct_add_lanes(ct_lanes *l, LLVMValueRef vector) {
  LLVMValueRef args[] = {LLVMConstReal(LLVMGetElementType(LLVMTypeOf(vector)), -0.0), vector};
  return ct_licensed(
      ct_call_intrinsic(l->e, "llvm.vector.reduce.fadd", LLVMTypeOf(vector), 2, args), CT_REASSOC);
}

// Only a delay has no value yet. It is its source moved up by one lane.
LLVMValueRef ct_vector_of(ct_lanes *l, const ct_value *value) {
  LLVMValueRef known = ct_emitted(l->e, value);
  if (known) return ct_varies(&l->shapes, value) ? known : ct_splat(l, known);
  unsigned picks[CT_MOST_LANES] = {0}, delay = value->index - 1;
  for (unsigned i = 0; i < l->count; i++) picks[i] = l->count - 1 + i;
  LLVMValueRef source = ct_vector_of(l, *ct_yielded(value->owner, delay));
  return ct_permute(l, l->carried.items[delay], source, picks, l->count);
}

// Lets the scalar emitter see `values` as the operands, and leaves the true ones in their place.
static void exchange_operands(ct_emitter *e, const ct_op *op, LLVMValueRef values[3]) {
  LLVMValueRef before[3];
  CT_EACH(i, op->operands) before[i] = ct_emitted_operand(e, op, i);
  CT_EACH(i, op->operands) {
    e->values[ct_operand(op, i)->id] = values[i];
    values[i] = before[i];
  }
}

static LLVMValueRef compute(ct_lanes *l, const ct_op *op) {
  LLVMValueRef vectors[3] = {0};
  CT_EACH(i, op->operands) vectors[i] = ct_vector_of(l, ct_operand(op, i));
  if ((ct_own_effects(op) & CT_TRAPS) && !LLVMIsConstant(vectors[1]))
    vectors[1] =
        ct_blend(l, vectors[1],
                 ct_splat(l, LLVMConstInt(ct_emit_type(l->e, ct_result(op)->type), 1, false)));
  exchange_operands(l->e, op, vectors);
  l->e->width = l->count;
  LLVMValueRef result = ct_emit_arithmetic(l->e, op);
  l->e->width = 0;
  exchange_operands(l->e, op, vectors);
  return result;
}

static LLVMValueRef offset(ct_lanes *l, const ct_op *op) {
  uint64_t scale = (uint64_t)op->imm * (ct_is_own(&l->shapes, ct_result(op)) ? l->count : 1);
  LLVMValueRef x[] = {ct_emitted_operand(l->e, op, 0), ct_emitted_operand(l->e, op, 1),
                      ct_word(l, (int64_t)scale)};
  if (ct_is_vector(l->e, ct_operand(op, 0))) x[0] = ct_vector_of(l, ct_operand(op, 0));
  if (ct_is_vector(l->e, ct_operand(op, 1))) {
    x[1] = ct_vector_of(l, ct_operand(op, 1));
    x[2] = ct_splat(l, x[2]);
  }
  LLVMValueRef bytes = LLVMBuildMul(l->e->builder, x[1], x[2], "");
  return LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, &ct_i8), x[0], &bytes, 1, "");
}

static LLVMValueRef new_slot(ct_lanes *l) {
  enum { WIDEST_ELEMENT = 8, ALIGN = 64 };
  return ct_fixed_slot(l->e, (uint64_t)l->count * WIDEST_ELEMENT, ALIGN);
}

static LLVMValueRef spill(ct_lanes *l, LLVMValueRef vector) {
  LLVMValueRef slot = new_slot(l);
  LLVMSetAlignment(LLVMBuildStore(l->e->builder, vector, slot), LLVMGetAlignment(slot));
  return slot;
}

static LLVMValueRef element(ct_lanes *l, LLVMValueRef slot, const ct_type *type,
                            LLVMValueRef lane) {
  return LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, type), slot, &lane, 1, "");
}

static LLVMValueRef reload(ct_lanes *l, LLVMValueRef slot, const ct_type *type, LLVMValueRef lane) {
  return LLVMBuildLoad2(l->e->builder, ct_emit_type(l->e, type), element(l, slot, type, lane), "");
}

static void emit_one_lane(ct_lanes *l, const ct_op *op, const LLVMValueRef *slots,
                          LLVMValueRef lane) {
  LLVMValueRef scalars[3];
  CT_EACH(i, op->operands) {
    const ct_value *v = ct_operand(op, i);
    scalars[i] = reload(l, slots[i], v->type, lane);
    if (ct_is_own(&l->shapes, v) && v == ct_written_address(op) && i)
      scalars[i] = element(l, scalars[i], ct_accessed_type(op), lane);
  }
  exchange_operands(l->e, op, scalars);
  ct_emit_op(l->e, op);
  exchange_operands(l->e, op, scalars);
}

// The vectors wait in memory, while a loop goes through the lanes.
void ct_emit_lane_by_lane(ct_lanes *l, const ct_op *op) {
  ct_emitter *e = l->e;
  LLVMBuilderRef b = e->builder;
  LLVMValueRef slots[3], results = op->results.len ? new_slot(l) : NULL;
  LLVMValueRef runs = spill(l, LLVMBuildZExt(b, l->mask, ct_vector_type(l, &ct_i8), ""));
  CT_EACH(i, op->operands) slots[i] = spill(l, ct_vector_of(l, ct_operand(op, i)));
  LLVMBasicBlockRef ahead = LLVMGetInsertBlock(b), test = ct_append_block(e, "lane"),
                    work = ct_append_block(e, "runs");
  LLVMBasicBlockRef next = ct_append_block(e, "next"), done = ct_append_block(e, "done");
  LLVMBuildBr(b, test);
  ct_enter_block(e, test);
  LLVMValueRef lane = LLVMBuildPhi(b, ct_emit_type(e, &ct_i64), "");
  LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, reload(l, runs, &ct_i8, lane), ""), work, next);
  ct_enter_block(e, work);
  emit_one_lane(l, op, slots, lane);
  if (results)
    LLVMBuildStore(b, ct_emitted(e, ct_result(op)), element(l, results, ct_result(op)->type, lane));
  LLVMBuildBr(b, next);
  ct_enter_block(e, next);
  LLVMValueRef later = LLVMBuildNSWAdd(b, lane, ct_word(l, 1), "");
  LLVMValueRef latch =
      LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, later, ct_word(l, l->count), ""), test, done);
  // These calls mostly serve rare lanes. Written out, they would be half of a kernel's code.
  if (ct_ops[op->code].libm && !LLVMIsConstant(l->mask)) ct_keep_rolled(e, latch);
  LLVMAddIncoming(lane, (LLVMValueRef[]){ct_word(l, 0), later}, (LLVMBasicBlockRef[]){ahead, next},
                  2);
  ct_enter_block(e, done);
  if (!results) return;
  LLVMValueRef all = LLVMBuildLoad2(b, ct_vector_type(l, ct_result(op)->type), results, "");
  LLVMSetAlignment(all, LLVMGetAlignment(results));
  e->values[ct_result(op)->id] = all;
}

const ct_op *ct_emit_in_lanes(ct_lanes *l, const ct_op *op) {
  const ct_value *address = ct_scalar_address(op);
  if (ct_is_uniform(&l->shapes, op)) ct_emit_op(l->e, op);
  else if (op->regions[0]) ct_emit_divergent(l, op);
  else if (address && !ct_is_own(&l->shapes, address)) return ct_emit_shared_accesses(l, op);
  else if (ct_ops[op->code].effects & ~(unsigned)CT_TRAPS) ct_emit_own_memory(l, op);
  else if (ct_calls_libm(op) || (op->flags & CT_ERRNO)) ct_emit_lane_by_lane(l, op);
  else l->e->values[ct_result(op)->id] = op->code == CT_OP_OFFSET ? offset(l, op) : compute(l, op);
  return op;
}
