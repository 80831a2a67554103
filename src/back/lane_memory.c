// lane_memory.c: the loads, stores and accumulations of a lockstep loop.
// Where the lanes touch consecutive records, one masked access covers all their fields, and
// shuffles sort them. Other loads gather, and other writes go lane by lane, in order.
#include <stdlib.h>
#include <string.h>

#include "back/lanes.h"

// An address spelled as `base` plus `stride` times the loop's index, and then plus `offset`.
typedef struct {
  const ct_value *base;
  int64_t stride, offset;
} walk;

// Accesses of one kind to the fields of one record in each lane.
typedef struct {
  walk start;
  unsigned width;
  const ct_op *fields[CT_MOST_FIELDS];
} record;

static walk walk_of(const ct_lanes *l, const ct_op *access) {
  const ct_value *address = ct_operand(access, access->operands.len - 1);
  int64_t offset = 0;
  if (ct_is(address, CT_OP_OFFSET) && address->op->imm == 1 &&
      ct_int_value(ct_operand(address->op, 1), &offset))
    address = ct_operand(address->op, 0);
  const ct_op *step = ct_is(address, CT_OP_OFFSET) ? address->op : NULL;
  if (!step || ct_varies(l, ct_operand(step, 0)) || offset != (int32_t)offset ||
      ct_operand(step, 1) != l->loop->regions[0]->args.items[0] || step->imm != (int32_t)step->imm)
    return (walk){0};
  return (walk){ct_operand(step, 0), step->imm, offset};
}

static bool add_field(const ct_lanes *l, record *r, const ct_op *op) {
  const ct_op *first = r->fields[0];
  if (op->code != first->code || op->group != first->group || op->flags != first->flags ||
      ct_accessed_type(op) != ct_accessed_type(first))
    return false;
  walk w = walk_of(l, op);
  int64_t size = ct_accessed_type(op)->size, gap = w.offset - r->start.offset;
  if (w.base != r->start.base || w.stride != r->start.stride || gap < 0 || gap % size ||
      gap / size >= r->width || r->fields[gap / size])
    return false;
  r->fields[gap / size] = op;
  return true;
}

static LLVMValueRef word(const ct_lanes *l, int64_t value) {
  return LLVMConstInt(ct_emit_type(l->e, &ct_i64), (uint64_t)value, true);
}

// These intrinsics are overloaded on the types of the data and of the address.
static LLVMValueRef call_masked(ct_lanes *l, const char *name, const ct_op *op, LLVMTypeRef data,
                                LLVMValueRef args[3]) {
  ct_emitter *e = l->e;
  unsigned address = !strcmp(name, "llvm.masked.store");
  LLVMTypeRef overloads[] = {data, LLVMTypeOf(args[address])};
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
      e->target, LLVMLookupIntrinsicID(name, strlen(name)), overloads, CT_COUNT(overloads));
  LLVMValueRef call =
      LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, args, 3, "");
  unsigned size = ct_accessed_type(op)->size, align = op->align && op->align < size ? 1 : size;
  LLVMAddCallSiteAttribute(call, address + 1,
                           LLVMCreateEnumAttribute(e->context, ct_attribute_kind("align"), align));
  ct_mark_alias_set(e, call, op->group);
  return call;
}

// Lanes and records are in opposite orders if the walk goes down.
static unsigned mirrored(const ct_lanes *l, const record *r, unsigned i) {
  return r->start.stride < 0 ? l->count - 1 - i : i;
}

// `into` with field `k` of each record taken from `lanes`.
static LLVMValueRef put_field(ct_lanes *l, const record *r, LLVMValueRef into, unsigned k,
                              LLVMValueRef lanes) {
  unsigned spread[CT_MOST_LANES * CT_MOST_FIELDS] = {0}, blend[CT_MOST_LANES * CT_MOST_FIELDS];
  unsigned length = l->count * r->width;
  for (unsigned i = 0; i < length; i++) {
    spread[i] = mirrored(l, r, i / r->width);
    blend[i] = i % r->width == k ? length + i : i;
  }
  return ct_shuffle(l, into, ct_shuffle(l, lanes, lanes, spread, length), blend, length);
}

static LLVMValueRef take_field(ct_lanes *l, const record *r, LLVMValueRef from, unsigned k) {
  unsigned picks[CT_MOST_LANES];
  for (unsigned i = 0; i < l->count; i++) picks[i] = (mirrored(l, r, i) * r->width) + k;
  return ct_shuffle(l, from, from, picks, l->count);
}

static LLVMValueRef lowest_address(ct_lanes *l, const record *r) {
  LLVMBuilderRef b = l->e->builder;
  LLVMValueRef bytes = LLVMBuildMul(b, l->first, word(l, r->start.stride), "");
  bytes =
      LLVMBuildAdd(b, bytes, word(l, r->start.offset + (mirrored(l, r, 0) * r->start.stride)), "");
  return LLVMBuildGEP2(b, ct_emit_type(l->e, &ct_i8), ct_emitted(l->e, r->start.base), &bytes, 1,
                       "");
}

static void access_records(ct_lanes *l, const record *r) {
  const ct_op *op = r->fields[0];
  unsigned length = l->count * r->width;
  LLVMTypeRef type = LLVMVectorType(ct_emit_type(l->e, ct_accessed_type(op)), length);
  LLVMValueRef mask = LLVMConstNull(LLVMVectorType(ct_emit_type(l->e, &ct_i1), length));
  LLVMValueRef address = lowest_address(l, r), data = LLVMConstNull(type), old = NULL;
  for (unsigned k = 0; k < r->width; k++) {
    if (!r->fields[k]) continue;
    mask = put_field(l, r, mask, k, l->mask);
    if (op->code != CT_OP_LOAD)
      data = put_field(l, r, data, k, ct_vector_of(l, ct_operand(r->fields[k], 0)));
  }
  if (op->code != CT_OP_STORE)
    old = call_masked(l, "llvm.masked.load", op, type,
                      (LLVMValueRef[]){address, mask, LLVMConstNull(type)});
  if (op->code == CT_OP_ACCUMULATE)
    data = ct_licensed(LLVMBuildFAdd(l->e->builder, old, data, ""), op->flags);
  if (op->code != CT_OP_LOAD)
    call_masked(l, "llvm.masked.store", op, type, (LLVMValueRef[]){data, address, mask});
  for (unsigned k = 0; op->code == CT_OP_LOAD && k < r->width; k++)
    if (r->fields[k]) ct_set_vector(l, ct_result(r->fields[k]), take_field(l, r, old, k));
}

static void gather(ct_lanes *l, const ct_op *op) {
  LLVMTypeRef type = LLVMVectorType(ct_emit_type(l->e, ct_accessed_type(op)), l->count);
  LLVMValueRef args[] = {ct_vector_of(l, ct_operand(op, 0)), l->mask, LLVMConstNull(type)};
  ct_set_vector(l, ct_result(op), call_masked(l, "llvm.masked.gather", op, type, args));
}

static void write_lane_by_lane(ct_lanes *l, const ct_op *op) {
  ct_emitter *e = l->e;
  LLVMValueRef vectors[2], scalars[2];
  for (size_t i = 0; i < 2; i++) {
    vectors[i] = ct_vector_of(l, ct_operand(op, i));
    scalars[i] = ct_emitted_operand(e, op, i);
  }
  for (unsigned lane = 0; lane < l->count; lane++) {
    LLVMBasicBlockRef write = ct_append_block(e, "lane"), done = ct_append_block(e, "next");
    LLVMBuildCondBr(e->builder, LLVMBuildExtractElement(e->builder, l->mask, word(l, lane), ""),
                    write, done);
    ct_enter_block(e, write);
    for (size_t i = 0; i < 2; i++)
      e->values[ct_operand(op, i)->id] =
          LLVMBuildExtractElement(e->builder, vectors[i], word(l, lane), "");
    ct_emit_op(e, op);
    LLVMBuildBr(e->builder, done);
    ct_enter_block(e, done);
  }
  for (size_t i = 0; i < 2; i++) e->values[ct_operand(op, i)->id] = scalars[i];
}

const ct_op *ct_emit_lane_accesses(ct_lanes *l, const ct_op *op) {
  record r = {.start = walk_of(l, op), .fields = {op}};
  int64_t size = ct_accessed_type(op)->size, step = llabs(r.start.stride);
  if (!step || step % size || step / size > CT_MOST_FIELDS) {
    (op->code == CT_OP_LOAD ? gather : write_lane_by_lane)(l, op);
    return op;
  }
  r.width = (unsigned)(step / size);
  while (add_field(l, &r, op->next)) op = op->next;
  access_records(l, &r);
  return op;
}
