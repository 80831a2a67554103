// lanes.c: a lockstep loop as vector code: whole vectors first, then one more pass under a mask.
// Both arms of an `if` run, each under its mask. A sum has one part in each lane, and a delay is
// its source moved up by one lane. What is the same in all lanes stays scalar.
#include "back/lanes.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "analysis/lockstep.h"
#include "back/target.h"

static LLVMValueRef word(const ct_lanes *l, int64_t value) {
  return LLVMConstInt(ct_emit_type(l->e, &ct_i64), (uint64_t)value, true);
}

LLVMValueRef ct_shuffle(ct_lanes *l, LLVMValueRef x, LLVMValueRef y, const unsigned *picks,
                        unsigned count) {
  LLVMValueRef numbers[CT_MOST_LANES * CT_MOST_FIELDS];
  for (unsigned i = 0; i < count; i++)
    numbers[i] = LLVMConstInt(ct_emit_type(l->e, &ct_i32), picks[i], false);
  return LLVMBuildShuffleVector(l->e->builder, x, y, LLVMConstVector(numbers, count), "");
}

static LLVMValueRef splat(ct_lanes *l, LLVMValueRef scalar) {
  LLVMValueRef none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), l->count));
  LLVMValueRef one = LLVMBuildInsertElement(l->e->builder, none, scalar, word(l, 0), "");
  return ct_shuffle(l, one, none, (unsigned[CT_MOST_LANES]){0}, l->count);
}

static LLVMValueRef lane_numbers(const ct_lanes *l, const ct_type *type) {
  LLVMValueRef numbers[CT_MOST_LANES];
  for (unsigned i = 0; i < l->count; i++)
    numbers[i] = LLVMConstInt(ct_emit_type(l->e, type), i, false);
  return LLVMConstVector(numbers, l->count);
}

bool ct_varies(const ct_lanes *l, const ct_value *value) {
  return (!value->op && value->owner == l->loop->regions[0]) ||
         ct_map_get(&l->vectors, (uintptr_t)value);
}

void ct_set_vector(ct_lanes *l, const ct_value *value, LLVMValueRef vector) {
  ct_map_put(l->e->arena, &l->vectors, (uintptr_t)value, vector);
}

LLVMValueRef ct_vector_of(ct_lanes *l, const ct_value *value) {
  if (!ct_varies(l, value)) return splat(l, ct_emitted(l->e, value));
  LLVMValueRef known = ct_map_get(&l->vectors, (uintptr_t)value);
  if (known) return known;
  unsigned picks[CT_MOST_LANES], delay = value->index - 1;
  for (unsigned i = 0; i < l->count; i++) picks[i] = l->count - 1 + i;
  LLVMValueRef source = ct_vector_of(l, *ct_yielded(value->owner, delay));
  return ct_shuffle(l, l->carried[delay], source, picks, l->count);
}

static bool has_varying_operand(const ct_lanes *l, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_varies(l, ct_operand(op, i))) return true;
  }
  return false;
}

// The scalar emitter does the work, with vectors in place of the operands for a moment.
static LLVMValueRef compute(ct_lanes *l, const ct_op *op) {
  LLVMValueRef vectors[3], scalars[3];
  CT_EACH(i, op->operands) {
    scalars[i] = ct_emitted_operand(l->e, op, i);
    vectors[i] = ct_vector_of(l, ct_operand(op, i));
  }
  if (op->code == CT_OP_OFFSET) {
    LLVMValueRef bytes = LLVMBuildMul(l->e->builder, vectors[1], splat(l, word(l, op->imm)), "");
    return LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, &ct_i8), vectors[0], &bytes, 1, "");
  }
  CT_EACH(i, op->operands) l->e->values[ct_operand(op, i)->id] = vectors[i];
  l->e->lanes = l->count;
  LLVMValueRef result = ct_emit_arithmetic(l->e, op);
  l->e->lanes = 0;
  CT_EACH(i, op->operands) l->e->values[ct_operand(op, i)->id] = scalars[i];
  return result;
}

static void emit_block(ct_lanes *l, const ct_block *block);

// A condition may be poison in the lanes that do not run, so masks are made by selects.
static void emit_both_arms(ct_lanes *l, const ct_op *op) {
  LLVMBuilderRef b = l->e->builder;
  LLVMValueRef outer = l->mask, test = ct_vector_of(l, ct_operand(op, 0));
  for (int arm = 0; arm < 2; arm++) {
    LLVMValueRef taken = arm ? LLVMBuildNot(b, test, "") : test;
    l->mask = LLVMBuildSelect(b, outer, taken, LLVMConstNull(LLVMTypeOf(outer)), "");
    emit_block(l, op->regions[arm]);
  }
  l->mask = outer;
  CT_EACH(i, op->results) {
    LLVMValueRef x = ct_vector_of(l, *ct_yielded(op->regions[0], i));
    LLVMValueRef y = ct_vector_of(l, *ct_yielded(op->regions[1], i));
    ct_set_vector(l, op->results.items[i], LLVMBuildSelect(b, test, x, y, ""));
  }
}

static void emit_block(ct_lanes *l, const ct_block *block) {
  for (const ct_op *op = block->first; op != block->last; op = op->next) {
    ct_set_line(l->e, op->loc);
    bool is_guarded_load = op->code == CT_OP_LOAD && block != l->loop->regions[0];
    if (op->code == CT_OP_IF) emit_both_arms(l, op);
    else if (!has_varying_operand(l, op) && !ct_written_address(op) && !is_guarded_load)
      ct_emit_op(l->e, op);
    else if (ct_own_effects(op) & (CT_READS | CT_WRITES)) op = ct_emit_lane_accesses(l, op);
    else ct_set_vector(l, ct_result(op), compute(l, op));
  }
}

static bool is_sum(const ct_lanes *l, size_t i) { return ct_carries_sum(l->e->arena, l->loop, i); }

// Runs the body from `first` on, and gives the next carried vectors.
static LLVMValueRef *emit_pass(ct_lanes *l, LLVMValueRef first, LLVMValueRef mask,
                               LLVMValueRef *carried) {
  const ct_block *body = l->loop->regions[0];
  *l = (ct_lanes){l->e, l->loop, l->count, {0}, first, mask, carried};
  ct_set_vector(l, body->args.items[0],
                LLVMBuildNSWAdd(l->e->builder, splat(l, first), lane_numbers(l, &ct_i64), ""));
  CT_EACH(i, l->loop->results) {
    if (is_sum(l, i)) ct_set_vector(l, ct_carried_arg(l->loop, i), carried[i]);
  }
  emit_block(l, body);
  ct_set_line(l->e, l->loop->loc);
  LLVMValueRef *next = CT_NEW_ARRAY(l->e->arena, LLVMValueRef, l->loop->results.len);
  CT_EACH(i, l->loop->results)
    next[i] =
        LLVMBuildSelect(l->e->builder, mask, ct_vector_of(l, *ct_yielded(body, i)), carried[i], "");
  return next;
}

// The carried vectors at the end of a block.
typedef struct {
  LLVMBasicBlockRef from;
  LLVMValueRef *vectors;
} edge;

static edge edge_from_here(const ct_lanes *l, LLVMValueRef *vectors) {
  return (edge){LLVMGetInsertBlock(l->e->builder), vectors};
}

static void connect(const ct_lanes *l, edge in, LLVMValueRef *phis) {
  CT_EACH(i, l->loop->results) LLVMAddIncoming(phis[i], &in.vectors[i], &in.from, 1);
}

static LLVMValueRef *enter(const ct_lanes *l, LLVMBasicBlockRef block, edge in) {
  ct_enter_block(l->e, block);
  LLVMValueRef *phis = CT_NEW_ARRAY(l->e->arena, LLVMValueRef, l->loop->results.len);
  CT_EACH(i, l->loop->results) phis[i] = LLVMBuildPhi(l->e->builder, LLVMTypeOf(in.vectors[i]), "");
  connect(l, in, phis);
  return phis;
}

static void forbid_unrolling(const ct_emitter *e, LLVMValueRef latch) {
  const char name[] = "llvm.loop.unroll.runtime.disable";
  LLVMMetadataRef text = LLVMMDStringInContext2(e->context, name, sizeof name - 1);
  LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(e->context, NULL, 0),
                             LLVMMDNodeInContext2(e->context, &text, 1)};
  LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, parts, CT_COUNT(parts));
  LLVMMetadataReplaceAllUsesWith(parts[0], node);
  LLVMSetMetadata(latch, ct_metadata_kind(e, "llvm.loop"), LLVMMetadataAsValue(e->context, node));
}

static LLVMValueRef *emit_whole_vectors(ct_lanes *l, LLVMValueRef end, LLVMValueRef *carried) {
  LLVMBuilderRef b = l->e->builder;
  LLVMBasicBlockRef body = ct_append_block(l->e, "lanes"), done = ct_append_block(l->e, "rest");
  edge in = edge_from_here(l, carried);
  LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSGT, end, word(l, 0), ""), body, done);
  LLVMValueRef *phis = enter(l, body, in), first = LLVMBuildPhi(b, LLVMTypeOf(end), "");
  LLVMValueRef all = splat(l, LLVMConstAllOnes(ct_emit_type(l->e, &ct_i1)));
  edge back = edge_from_here(l, emit_pass(l, first, all, phis));
  LLVMValueRef next = LLVMBuildNSWAdd(b, first, word(l, l->count), "");
  LLVMValueRef again = LLVMBuildICmp(b, LLVMIntSLT, next, end, "");
  forbid_unrolling(l->e, LLVMBuildCondBr(b, again, body, done));
  LLVMAddIncoming(first, (LLVMValueRef[]){word(l, 0), next},
                  (LLVMBasicBlockRef[]){in.from, back.from}, 2);
  connect(l, back, phis);
  phis = enter(l, done, in);
  connect(l, back, phis);
  return phis;
}

static LLVMValueRef first_lanes(ct_lanes *l, LLVMValueRef count) {
  LLVMBuilderRef b = l->e->builder;
  if (ct_vector_bits(l->e->current.func) < 512) {
    LLVMValueRef narrow = LLVMBuildTrunc(b, count, ct_emit_type(l->e, &ct_i32), "");
    return LLVMBuildICmp(b, LLVMIntSLT, lane_numbers(l, &ct_i32), splat(l, narrow), "");
  }
  LLVMValueRef bits = LLVMBuildNot(b, LLVMBuildShl(b, word(l, -1), count, ""), "");
  bits = LLVMBuildTrunc(b, bits, LLVMIntTypeInContext(l->e->context, l->count), "");
  return LLVMBuildBitCast(b, bits, LLVMVectorType(ct_emit_type(l->e, &ct_i1), l->count), "");
}

static LLVMValueRef *emit_tail(ct_lanes *l, LLVMValueRef first, LLVMValueRef left,
                               LLVMValueRef *carried) {
  LLVMBuilderRef b = l->e->builder;
  LLVMBasicBlockRef tail = ct_append_block(l->e, "tail"), done = ct_append_block(l->e, "done");
  edge in = edge_from_here(l, carried);
  LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, left, word(l, 0), ""), tail, done);
  ct_enter_block(l->e, tail);
  edge out = edge_from_here(l, emit_pass(l, first, first_lanes(l, left), carried));
  LLVMBuildBr(b, done);
  LLVMValueRef *phis = enter(l, done, in);
  connect(l, out, phis);
  return phis;
}

static LLVMValueRef total(ct_lanes *l, LLVMValueRef start, LLVMValueRef parts) {
  LLVMValueRef args[] = {LLVMConstReal(LLVMTypeOf(start), -0.0), parts};
  LLVMValueRef sum = ct_call_intrinsic(l->e, "llvm.vector.reduce.fadd", LLVMTypeOf(parts), 2, args);
  return LLVMBuildFAdd(l->e->builder, start, ct_licensed(sum, CT_REASSOC), "");
}

// As many of the loop's widest floats as fill a vector.
static unsigned count_lanes(const ct_op *loop) {
  unsigned bits = ct_vector_bits(loop->block->func);
  CT_EACH_NESTED(op, loop->regions[0]) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i)->type == &ct_f64) return bits / ct_f64.bits;
    }
  }
  return bits / ct_f32.bits;
}

bool ct_emit_lockstep(ct_emitter *e, const ct_op *loop) {
  if (!(loop->flags & CT_LOCKSTEP) || !ct_has_vector_form(e->arena, loop)) return false;
  const char narrowing[] = "min-legal-vector-width";  // without it, vectors of any width are legal
  LLVMRemoveStringAttributeAtIndex(e->current.function, LLVMAttributeFunctionIndex, narrowing,
                                   sizeof narrowing - 1);
  ct_lanes l = {.e = e, .loop = loop, .count = count_lanes(loop)};
  LLVMValueRef *carried = CT_NEW_ARRAY(e->arena, LLVMValueRef, loop->results.len);
  CT_EACH(i, loop->results) {
    LLVMValueRef init = ct_emitted(e, *ct_carried_init(loop, i));
    carried[i] = splat(&l, is_sum(&l, i) ? LLVMConstReal(LLVMTypeOf(init), -0.0) : init);
  }
  LLVMValueRef bounds[] = {ct_emitted_operand(e, loop, 1), word(&l, 0)};
  LLVMValueRef count = ct_call_intrinsic(e, "llvm.smax", LLVMTypeOf(bounds[0]), 2, bounds);
  LLVMValueRef left = LLVMBuildAnd(e->builder, count, word(&l, l.count - 1), "");
  LLVMValueRef end = LLVMBuildAnd(e->builder, count, word(&l, -(int64_t)l.count), "");
  carried = emit_tail(&l, end, left, emit_whole_vectors(&l, end, carried));
  LLVMValueRef last = LLVMBuildSub(e->builder, left, word(&l, 1), "");
  last = LLVMBuildAnd(e->builder, last, word(&l, l.count - 1), "");
  CT_EACH(i, loop->results)
    e->values[loop->results.items[i]->id] =
        is_sum(&l, i) ? total(&l, ct_emitted(e, *ct_carried_init(loop, i)), carried[i])
                      : LLVMBuildExtractElement(e->builder, carried[i], last, "");
  return true;
}
