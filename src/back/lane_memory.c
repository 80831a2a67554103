// lane_memory.c: the loads, stores and accumulations of a lockstep loop.
// Where the lanes touch consecutive records, one masked access covers all their fields, and
// shuffles sort them. Other loads gather, and other writes go lane by lane, in order.
// In the lanes' own memory every offset is multiplied by their number, so an element is a vector.
#include <string.h>

#include <assert.h>

#include "back/lanes.h"

enum { LINE_BYTES = 64 };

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
  if (!step || ct_is_vector(l->e, ct_operand(step, 0)) || offset != (int32_t)offset ||
      ct_operand(step, 1) != l->shapes.loop->regions[0]->args.items[0] ||
      step->imm != (int32_t)step->imm)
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
  // LLVM 22 merges a masked load into a select on its mask, even across a store. This hides it.
  return address ? call : LLVMBuildFreeze(e->builder, call, "");
}

// Lanes and records are in opposite orders if the walk goes down.
static unsigned mirrored(const ct_lanes *l, const record *r, unsigned i) {
  return r->start.stride < 0 ? l->count - 1 - i : i;
}

// `into` with field `k` of each record taken from `lanes`.
static LLVMValueRef put_field(ct_lanes *l, const record *r, LLVMValueRef into, unsigned k,
                              LLVMValueRef lanes) {
  unsigned spread[CT_LONGEST_VECTOR] = {0}, blend[CT_LONGEST_VECTOR] = {0};
  unsigned length = l->count * r->width;
  for (unsigned i = 0; i < length; i++) {
    spread[i] = mirrored(l, r, i / r->width);
    blend[i] = i % r->width == k ? length + i : i;
  }
  return ct_permute(l, into, ct_permute(l, lanes, lanes, spread, length), blend, length);
}

static LLVMValueRef take_field(ct_lanes *l, const record *r, LLVMValueRef from, unsigned k) {
  unsigned picks[CT_MOST_LANES] = {0};
  for (unsigned i = 0; i < l->count; i++) picks[i] = (mirrored(l, r, i) * r->width) + k;
  return ct_permute(l, from, from, picks, l->count);
}

static LLVMValueRef lowest_address(ct_lanes *l, const record *r) {
  LLVMBuilderRef b = l->e->builder;
  LLVMValueRef bytes = LLVMBuildMul(b, l->first, ct_word(l, r->start.stride), "");
  bytes = LLVMBuildAdd(b, bytes,
                       ct_word(l, r->start.offset + (mirrored(l, r, 0) * r->start.stride)), "");
  return LLVMBuildGEP2(b, ct_emit_type(l->e, &ct_i8), ct_emitted(l->e, r->start.base), &bytes, 1,
                       "");
}

// A reverse sweep reads each array of its tape upwards, but the arrays downwards, which processors
// do not foresee.
static void prefetch(ct_lanes *l, LLVMValueRef address, int64_t distance) {
  LLVMValueRef bytes = ct_word(l, distance);
  ct_emit_prefetch(
      l->e, LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, &ct_i8), address, &bytes, 1, ""), 1);
}

static void access_records(ct_lanes *l, const record *r) {
  const ct_op *op = r->fields[0];
  assert(op);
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
  if (op->code == CT_OP_LOAD && op->imm) prefetch(l, address, op->imm);
  if (op->code != CT_OP_STORE)
    old = call_masked(l, "llvm.masked.load", op, type,
                      (LLVMValueRef[]){address, mask, LLVMConstNull(type)});
  if (op->code == CT_OP_ACCUMULATE)
    data = ct_licensed(LLVMBuildFAdd(l->e->builder, old, data, ""), op->flags);
  if (op->code != CT_OP_LOAD)
    call_masked(l, "llvm.masked.store", op, type, (LLVMValueRef[]){data, address, mask});
  for (unsigned k = 0; op->code == CT_OP_LOAD && k < r->width; k++)
    if (r->fields[k]) l->e->values[ct_result(r->fields[k])->id] = take_field(l, r, old, k);
}

static void gather(ct_lanes *l, const ct_op *op, LLVMValueRef addresses) {
  LLVMTypeRef type = ct_vector_type(l, ct_accessed_type(op));
  LLVMValueRef args[] = {addresses, l->mask, LLVMConstNull(type)};
  l->e->values[ct_result(op)->id] = call_masked(l, "llvm.masked.gather", op, type, args);
}

static void add_to_one_place(ct_lanes *l, const ct_op *op) {
  const ct_value *addend = ct_operand(op, 0);
  LLVMValueRef kept = ct_emitted(l->e, addend), vector = ct_vector_of(l, addend);
  LLVMValueRef nothing =
      ct_splat(l, LLVMConstReal(ct_emit_type(l->e, addend->type), op->flags & CT_NSZ ? 0.0 : -0.0));
  l->e->values[addend->id] = ct_add_lanes(l, ct_blend(l, vector, nothing));
  ct_emit_op(l->e, op);
  l->e->values[addend->id] = kept;
}

// Gives the last of the loads that make up a whole part in each lane, or null if they do not.
static const ct_op *load_parts(ct_lanes *l, record r) {
  const ct_op *op = r.fields[0];
  unsigned size = ct_accessed_type(op)->size, found = 1;
  r.width = CT_PART_BYTES / size;
  if (op->code != CT_OP_LOAD || !r.start.base || r.start.stride <= 0 || size < sizeof(float) ||
      l->count < r.width)
    return NULL;
  for (; add_field(l, &r, op->next); op = op->next) found++;
  if (found < r.width) return NULL;
  ct_load_transposed(l, r.fields, lowest_address(l, &r), r.start.stride);
  return op;
}

const ct_op *ct_emit_shared_accesses(ct_lanes *l, const ct_op *op) {
  record r = {.start = walk_of(l, op), .fields = {op}};
  r.width = ct_count_fields(l->count, ct_accessed_type(op), r.start.stride);
  bool adds = op->code == CT_OP_ACCUMULATE && (op->flags & CT_REASSOC);
  const ct_op *last = r.width ? NULL : load_parts(l, r);
  if (last) return last;
  if (r.width && r.start.base) {
    while (add_field(l, &r, op->next)) op = op->next;
    access_records(l, &r);
  } else if (op->code == CT_OP_LOAD) {
    gather(l, op, ct_vector_of(l, ct_operand(op, 0)));
  } else {
    (adds && !ct_is_vector(l->e, ct_operand(op, 1)) ? add_to_one_place : ct_emit_lane_by_lane)(l,
                                                                                               op);
  }
  return op;
}

// A size that no machine has stays one.
static LLVMValueRef size_for_all(ct_lanes *l, const ct_value *size) {
  LLVMValueRef bytes = ct_emitted(l->e, size);
  if (ct_is_vector(l->e, size)) {
    LLVMValueRef each = ct_blend(l, ct_vector_of(l, size), ct_splat(l, ct_word(l, 0)));
    bytes = ct_call_intrinsic(l->e, "llvm.vector.reduce.umax", LLVMTypeOf(each), 1, &each);
  }
  LLVMValueRef bounds[] = {bytes, ct_word(l, INT64_MAX / CT_MOST_LANES)};
  return LLVMBuildMul(l->e->builder,
                      ct_call_intrinsic(l->e, "llvm.umin", LLVMTypeOf(bytes), 2, bounds),
                      ct_word(l, l->count), "");
}

static LLVMValueRef reserve(ct_lanes *l, const ct_op *op) {
  unsigned align = op->align > LINE_BYTES ? op->align : LINE_BYTES;
  if (op->code == CT_OP_ALLOCA)
    return ct_fixed_slot(l->e, (uint64_t)ct_operand(op, 0)->op->bits * l->count, align);
  LLVMValueRef args[] = {size_for_all(l, ct_operand(op, 0)), ct_word(l, align)};
  return ct_call_named(l->e, "cotan_tape_alloc", ct_emit_type(l->e, &ct_ptr), 2, args);
}

static LLVMValueRef described(ct_lanes *l, const ct_op *op, LLVMValueRef access) {
  unsigned bytes = l->count * ct_accessed_type(op)->size;
  LLVMSetAlignment(access, bytes < LINE_BYTES ? bytes : LINE_BYTES);
  ct_mark_alias_set(l->e, access, op->group);
  return access;
}

static LLVMValueRef load_own(ct_lanes *l, const ct_op *op, bool as_vector) {
  LLVMTypeRef type = as_vector ? ct_vector_type(l, ct_accessed_type(op))
                               : ct_emit_type(l->e, ct_accessed_type(op));
  return described(
      l, op, LLVMBuildLoad2(l->e->builder, type, ct_emitted(l->e, ct_scalar_address(op)), ""));
}

static void write_own(ct_lanes *l, const ct_op *op) {
  LLVMValueRef data = ct_vector_of(l, ct_operand(op, 0));
  if (op->code == CT_OP_ACCUMULATE)
    data = ct_licensed(LLVMBuildFAdd(l->e->builder, load_own(l, op, true), data, ""), op->flags);
  if (!ct_may_write_all_lanes(&l->shapes, op)) data = ct_blend(l, data, load_own(l, op, true));
  described(l, op, LLVMBuildStore(l->e->builder, data, ct_emitted_operand(l->e, op, 1)));
}

static void gather_own(ct_lanes *l, const ct_op *op) {
  LLVMValueRef lanes = ct_lane_numbers(l, &ct_i64), slots = ct_vector_of(l, ct_operand(op, 0));
  gather(
      l, op,
      LLVMBuildGEP2(l->e->builder, ct_emit_type(l->e, ct_accessed_type(op)), slots, &lanes, 1, ""));
}

void ct_emit_own_memory(ct_lanes *l, const ct_op *op) {
  const ct_value *address = ct_scalar_address(op);
  if (op->code == CT_OP_MEMSET) {
    LLVMValueRef bytes = size_for_all(l, ct_operand(op, 2));
    LLVMBuildMemSet(l->e->builder, ct_emitted_operand(l->e, op, 0), ct_emitted_operand(l->e, op, 1),
                    bytes, 1);
  } else if (!address) {
    l->e->values[ct_result(op)->id] = reserve(l, op);
  } else if (ct_is_vector(l->e, address)) {
    (op->code == CT_OP_LOAD ? gather_own : ct_emit_lane_by_lane)(l, op);
  } else if (op->code == CT_OP_LOAD) {
    l->e->values[ct_result(op)->id] = load_own(l, op, ct_is_vector(l->e, ct_result(op)));
  } else {
    write_own(l, op);
  }
}
