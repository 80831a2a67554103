// control.c: regions as basic blocks. Loops come out rotated, with their test at the bottom.
#include "back/emitter.h"

enum { COLD_WEIGHT = 1, HOT_WEIGHT = 1 << 20 };

// The operands of `op` that go to the results of `owner`.
static ct_edge edge_from_here(ct_emitter *e, const ct_op *op, const ct_op *owner) {
  size_t count = op->code == CT_OP_UNREACHABLE ? 0 : owner->results.len,
         first = op->operands.len - count;
  ct_llvm_values values = ct_emitted_list(e, &op->operands, first);
  CT_EACH(i, values) {
    if (ct_is_vector(e, owner->results.items[i]))
      values.items[i] = ct_vector_of(e->lanes, ct_operand(op, first + i));
  }
  return (ct_edge){LLVMGetInsertBlock(e->builder), values};
}

void ct_enter_block(ct_emitter *e, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef last = LLVMGetLastBasicBlock(e->current.function);
  if (block != last) LLVMMoveBasicBlockAfter(block, last);
  LLVMPositionBuilderAtEnd(e->builder, block);
}

static void add_phis(ct_emitter *e, const ct_value_vec *values) {
  CT_EACH(i, *values) {
    const ct_value *value = values->items[i];
    LLVMTypeRef type = ct_is_vector(e, value) ? ct_vector_type(e->lanes, value->type)
                                              : ct_emit_type(e, value->type);
    e->values[value->id] = LLVMBuildPhi(e->builder, type, "");
  }
}

// The edge feeds the last of the phis: a loop's index comes first, and is fed apart.
static void connect(ct_emitter *e, ct_edge in, const ct_value_vec *phis) {
  ct_value **fed = phis->items;
  size_t first = phis->len - in.values.len;
  CT_EACH(i, in.values) {
    LLVMAddIncoming(ct_emitted(e, fed[first + i]), &in.values.items[i], &in.from, 1);
  }
}

static void weigh(ct_emitter *e, LLVMValueRef branch, bool is_then_cold) {
  LLVMTypeRef i32 = ct_emit_type(e, &ct_i32);
  const char name[] = "branch_weights";
  LLVMMetadataRef parts[] = {
      LLVMMDStringInContext2(e->context, name, sizeof name - 1),
      LLVMValueAsMetadata(LLVMConstInt(i32, is_then_cold ? COLD_WEIGHT : HOT_WEIGHT, false)),
      LLVMValueAsMetadata(LLVMConstInt(i32, is_then_cold ? HOT_WEIGHT : COLD_WEIGHT, false))};
  LLVMMetadataRef weights = LLVMMDNodeInContext2(e->context, parts, CT_COUNT(parts));
  LLVMSetMetadata(branch, ct_metadata_kind(e, "prof"), LLVMMetadataAsValue(e->context, weights));
}

// The edge to `join`, which brings no values if the arm never ends.
static ct_edge emit_arm(ct_emitter *e, const ct_block *arm, LLVMBasicBlockRef join) {
  ct_emit_ops(e, arm);
  ct_edge out = edge_from_here(e, arm->last, arm->parent);
  if (ct_is_dead_end(arm)) LLVMBuildUnreachable(e->builder);
  else LLVMBuildBr(e->builder, join);
  return out;
}

static void emit_if(ct_emitter *e, const ct_op *op) {
  LLVMBasicBlockRef arms[] = {ct_append_block(e, "then"), ct_append_block(e, "else")};
  LLVMBasicBlockRef join = ct_append_block(e, "join");
  LLVMValueRef branch = LLVMBuildCondBr(e->builder, ct_emitted_operand(e, op, 0), arms[0], arms[1]);
  bool is_then_cold = ct_is_dead_end(op->regions[0]);
  if (is_then_cold != ct_is_dead_end(op->regions[1])) weigh(e, branch, is_then_cold);
  ct_edge edges[2];
  for (int i = 0; i < 2; i++) {
    ct_enter_block(e, arms[i]);
    edges[i] = emit_arm(e, op->regions[i], join);
  }
  ct_enter_block(e, join);
  add_phis(e, &op->results);
  for (int i = 0; i < 2; i++) connect(e, edges[i], &op->results);
}

static void emit_for(ct_emitter *e, const ct_op *op) {
  const ct_block *inside = op->regions[0];
  LLVMBuilderRef b = e->builder;
  LLVMValueRef lower = ct_emitted_operand(e, op, 0), upper = ct_emitted_operand(e, op, 1);
  LLVMBasicBlockRef body = ct_append_block(e, "for"), done = ct_append_block(e, "done");
  ct_edge in = edge_from_here(e, op, op);
  LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, lower, upper, ""), body, done);
  ct_enter_block(e, body);
  add_phis(e, &inside->args);
  ct_spare_dependence_tests(e, op);
  ct_emit_ops(e, inside);
  ct_set_line(e, op->loc);
  ct_edge back = edge_from_here(e, inside->last, op);
  LLVMValueRef index = ct_emitted(e, inside->args.items[0]);
  LLVMValueRef next = LLVMBuildNSWAdd(b, index, ct_emitted_operand(e, op, 2), "");
  LLVMValueRef latch =
      LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, next, upper, ""), body, done);
  bool is_final = e->lanes || (op->flags & CT_SPARE);
  if (is_final || e->current.has_too_many_loops) ct_forbid_unrolling(e, latch, is_final);
  LLVMAddIncoming(index, (LLVMValueRef[]){lower, next}, (LLVMBasicBlockRef[]){in.from, back.from},
                  2);
  connect(e, in, &inside->args);
  connect(e, back, &inside->args);
  ct_enter_block(e, done);
  add_phis(e, &op->results);
  connect(e, in, &op->results);
  connect(e, back, &op->results);
}

static void emit_while(ct_emitter *e, const ct_op *op) {
  const ct_block *inside = op->regions[0];
  LLVMBasicBlockRef body = ct_append_block(e, "while"), done = ct_append_block(e, "done");
  ct_edge in = edge_from_here(e, op, op);
  LLVMBuildBr(e->builder, body);
  ct_enter_block(e, body);
  add_phis(e, &inside->args);
  ct_emit_ops(e, inside);
  ct_edge back = edge_from_here(e, inside->last, op);
  LLVMBuildCondBr(e->builder, ct_emitted_operand(e, inside->last, 0), body, done);
  connect(e, in, &inside->args);
  connect(e, back, &inside->args);
  ct_enter_block(e, done);
  CT_EACH(i, op->results) e->values[op->results.items[i]->id] = back.values.items[i];
}

static bool concerns_memory(const ct_op *op) {
  return op->code == CT_OP_OFFSET ||
         (ct_ops[op->code].effects & (CT_READS | CT_WRITES | CT_ALLOCATES));
}

static void emit_plain(ct_emitter *e, const ct_op *op) {
  LLVMValueRef value = concerns_memory(op) ? ct_emit_memory(e, op) : ct_emit_arithmetic(e, op);
  if (op->results.len) e->values[ct_result(op)->id] = value;
}

void ct_emit_op(ct_emitter *e, const ct_op *op) {
  if (e->special && e->special(e, op)) return;
  switch (op->code) {
    case CT_OP_IF: emit_if(e, op); break;
    case CT_OP_FOR:
      if (e->lanes || !ct_emit_lockstep(e, op)) emit_for(e, op);
      break;
    case CT_OP_WHILE: emit_while(e, op); break;
    case CT_OP_CALL:
    case CT_OP_ALLOCATE: ct_emit_call(e, op); break;
    case CT_OP_FREE: (op->flags & CT_DEFERRED ? emit_plain : ct_emit_call)(e, op); break;
    case CT_OP_FOREIGN: ct_emit_foreign(e, op); break;
    case CT_OP_FAIL: ct_emit_failure(e, op->text); break;
    default: emit_plain(e, op);
  }
}

void ct_emit_ops(ct_emitter *e, const ct_block *block) {
  ct_lanes *lanes = e->lanes;
  if (ct_is_dead_end(block)) e->lanes = NULL;
  for (const ct_op *op = block->first; op != block->last; op = op->next) {
    ct_set_line(e, op->loc);
    if (e->lanes) op = ct_emit_in_lanes(e->lanes, op);
    else ct_emit_op(e, op);
  }
  ct_set_line(e, block->last->loc);
  e->lanes = lanes;
}

void ct_emit_body(ct_emitter *e) {
  const ct_block *body = e->current.func->body;
  ct_emit_ops(e, body);
  LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(e->current.function));
  LLVMValueRef *leaves = ct_emitted_list(e, &body->last->operands, 0).items;
  if (ct_is_dead_end(body)) LLVMBuildUnreachable(e->builder);
  else if (LLVMGetTypeKind(type) == LLVMVoidTypeKind) LLVMBuildRetVoid(e->builder);
  else LLVMBuildRet(e->builder, ct_join_leaves(e->builder, type, &leaves));
}
