// prepare.c: move the fixed tensors of a library's bodies to one more body, which writes them to a
// block of memory that the instance keeps. Equal computations are done once.
//
// Only what the rest of a body reads is stored. A tensor far larger than what it is made from stays
// in the call, and its inputs are stored in its place.
#include "package/prepare.h"

#include "../../runtime/code.h"
#include "analysis/fixed.h"
#include "analysis/kernels.h"
#include "ir/alike.h"
#include "opt/opt.h"
#include "tensor/guard.h"

// Packing pads, and a Winograd filter is four times its source. The other two are in bytes.
enum { MOST_GROWTH = 8, MOVED_GROWTH = 1 << 14, COMPUTED_GROWTH = 1 << 21, ALIGNMENT = 64 };

typedef struct {
  uint64_t source_bytes;
  bool stays, is_lifted;
} note;

typedef struct {
  ct_op *user;
  size_t operand;
} reading;

typedef struct {
  ct_module *module;
  ct_arena *arena;
  ct_fixed fixed;
  ct_map notes;  // by op
  ct_op_vec worklist;
  CT_VEC(reading) readings;  // of the body at hand

  ct_builder top, b;  // in the new body
  ct_mapping lifted;
  ct_alike alike;
  ct_map offsets;  // by tensor of the new body
  ct_map sources;  // by entry of the table, its address
  CT_VEC(uint64_t) source_list;
  uint64_t bytes;
  ct_value *base;
} preparer;

static note *note_of(preparer *p, const ct_op *op) {
  note *n = ct_map_get(&p->notes, (uintptr_t)op);
  if (!n) ct_map_put(p->arena, &p->notes, (uintptr_t)op, n = CT_NEW(p->arena, note));
  return n;
}

static bool is_fixed(preparer *p, const ct_op *op) {
  return op->results.len && ct_is_fixed(&p->fixed, ct_result(op));
}

static uint64_t bytes_of(const ct_value *tensor) {
  uint64_t bytes = ct_stride(tensor->type->element);
  for (unsigned i = 0; i < tensor->type->rank; i++)
    if (__builtin_mul_overflow(bytes, (uint64_t)tensor->type->dims[i], &bytes)) return UINT64_MAX;
  return bytes;
}

// The entry of the table that the tensor's address comes from, or 0.
static uint64_t entry_of(const ct_op *tensor_at) {
  const ct_value *address = ct_operand(tensor_at, 0);
  const ct_op *field = ct_is(address, CT_OP_LOAD) ? ct_operand(address->op, 0)->op : NULL;
  int64_t index = 0;
  if (!field || field->code != CT_OP_OFFSET || !ct_int_value(ct_operand(field, 1), &index) ||
      ct_operand(field, 0) != tensor_at->block->func->body->args.items[0])
    return 0;
  return (uint64_t)(index * field->imm) / ct_ptr.size;
}

// ---- What to store ----

static void measure(preparer *p, const ct_op *op) {
  note *n = note_of(p, op);
  ct_value_vec inputs = ct_inputs_of(p->arena, op);
  if (op->code == CT_OP_TENSOR_AT) n->source_bytes = bytes_of(ct_result(op));
  for (size_t i = 0; op->code != CT_OP_TENSOR_AT && i < inputs.len; i++) {
    const ct_value *v = inputs.items[i];
    uint64_t sources = ct_is_tensor(v) ? note_of(p, v->op)->source_bytes : 0;
    n->source_bytes += sources && bytes_of(v) < sources ? bytes_of(v) : sources;
  }
}

static bool only_moves(const ct_op *op) {
  return op->code == CT_OP_KERNEL && op->imm == CT_SET &&
         ct_is(ct_operand(ct_kernel_put(op), 0), CT_OP_EXTRACT);
}

static bool is_worth_storing(preparer *p, const ct_value *v) {
  if (!ct_is_tensor(v) || !v->op->regions[0]) return false;
  uint64_t allowance = only_moves(v->op) ? MOVED_GROWTH : COMPUTED_GROWTH;
  return bytes_of(v) && bytes_of(v) <= (MOST_GROWTH * note_of(p, v->op)->source_bytes) + allowance;
}

// `op` stays in the call, and so does what it needs but is not stored.
static void keep(preparer *p, ct_op *op) {
  CT_EACH(i, op->operands) {
    const ct_value *v = ct_operand(op, i);
    if (!ct_is_fixed(&p->fixed, v)) continue;
    note *n = note_of(p, v->op);
    if (is_worth_storing(p, v)) CT_PUSH(p->arena, &p->readings, (reading){op, i});
    else if (!n->stays) CT_PUSH(p->arena, &p->worklist, v->op);
    n->stays |= !is_worth_storing(p, v);
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) {
      if (!is_fixed(p, nested)) keep(p, nested);
    }
  }
}

static void find_readings(preparer *p, const ct_func *func) {
  p->readings.len = 0;
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_TENSOR_AT && !entry_of(op)) op->flags &= ~(unsigned)CT_FIXED;
    if (op->results.len && (op->regions[0] || ct_is_tensor(ct_result(op))) && is_fixed(p, op))
      measure(p, op);
  }
  CT_EACH_OP(op, func->body) {
    if (!is_fixed(p, op)) keep(p, op);
  }
  while (p->worklist.len) keep(p, p->worklist.items[--p->worklist.len]);
}

// ---- The new body ----

static ct_value *find_base(ct_builder *b) {
  return ct_call_runtime(b, "cotan_host_prepared", &ct_ptr, 0, NULL);
}

static void start_body(preparer *p, const ct_func *like) {
  ct_func *func = ct_clone_declaration(like, CT_PREPARE_NAME);
  func->is_public = true;
  p->b = (ct_builder){.block = ct_add_body(func), .loc = func->loc};
  p->base = find_base(&p->b);
  p->top = ct_builder_before(ct_index(&p->b, 0)->op);
  p->b.before = ct_build(&p->b, CT_OP_RETURN, 0, NULL);
}

static ct_value *source_address(preparer *p, const ct_op *tensor_at) {
  uint64_t entry = entry_of(tensor_at);
  uintptr_t key = entry ? (2 * entry) + 1 : (uintptr_t)ct_operand(tensor_at, 0)->op->symbol;
  ct_value *address = ct_map_get(&p->sources, key);
  if (address) return address;
  if (entry) {
    ct_value *table = p->b.block->args.items[0];
    address =
        ct_load(&p->top, &ct_ptr, ct_field(&p->top, table, (int64_t)(entry * ct_ptr.size)), 0);
    CT_PUSH(p->arena, &p->source_list, entry);
    p->alike.hash = ct_hash_word(p->alike.hash, entry);
  } else {
    ct_symbol *constant = ct_operand(tensor_at, 0)->op->symbol;
    address = ct_address(&p->top, constant);
    for (uint64_t i = 0; i < constant->size; i++)
      p->alike.hash = ct_hash_word(p->alike.hash, ((const unsigned char *)constant->data)[i]);
  }
  ct_map_put(p->arena, &p->sources, key, address);
  return address;
}

static void lift(preparer *p, const ct_op *op) {
  if (op->code == CT_OP_TENSOR_AT)
    ct_map_value(&p->lifted, ct_operand(op, 0), source_address(p, op));
  ct_op *copy = ct_clone(&p->b, op, &p->lifted), *first = ct_first_op_like(&p->alike, copy);
  if (first == copy) ct_guard(copy);
  else ct_erase(copy);
  CT_EACH(i, op->results) ct_map_value(&p->lifted, op->results.items[i], first->results.items[i]);
}

static void mark_lifted(preparer *p, ct_op *op) {
  note *n = note_of(p, op);
  if (!n->is_lifted) CT_PUSH(p->arena, &p->worklist, op);
  n->is_lifted = true;
}

static void lift_all(preparer *p, const ct_func *func) {
  CT_EACH(i, p->readings)
    mark_lifted(p, ct_operand(p->readings.items[i].user, p->readings.items[i].operand)->op);
  while (p->worklist.len) {
    const ct_op *op = p->worklist.items[--p->worklist.len];
    ct_value_vec inputs = ct_inputs_of(p->arena, op);
    for (size_t i = op->code == CT_OP_TENSOR_AT; i < inputs.len; i++)
      mark_lifted(p, inputs.items[i]->op);
  }
  CT_EACH_NESTED(op, func->body) {
    const note *n = ct_map_get(&p->notes, (uintptr_t)op);
    if (n && n->is_lifted) lift(p, op);
  }
}

// Tensors lie in the order in which the first body reads them. Each is computed in its place.
static int64_t store(preparer *p, ct_value *tensor) {
  int64_t *offset = ct_map_get(&p->offsets, (uintptr_t)tensor);
  if (offset) return *offset;
  ct_map_put(p->arena, &p->offsets, (uintptr_t)tensor, offset = CT_NEW(p->arena, int64_t));
  *offset = (int64_t)p->bytes;
  p->bytes += (bytes_of(tensor) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  p->alike.hash = ct_hash_word(p->alike.hash, tensor->id);
  ct_builder after = ct_builder_before(tensor->op->next);
  ct_write_tensor(&after, tensor, ct_field(&p->top, p->base, *offset))->flags |= CT_PRIVATE;
  return *offset;
}

static ct_value *read_stored(preparer *p, ct_value *base, ct_value *tensor) {
  ct_op *outermost = tensor->op;
  while (outermost->block->parent) outermost = outermost->block->parent;
  ct_builder b = ct_builder_before(outermost);
  ct_shape shape = ct_shape_of(&b, tensor);
  ct_value *address = ct_field(&b, base, store(p, ct_mapped(&p->lifted, tensor)));
  return ct_tensor_at(&b, address, tensor->type->element, &shape);
}

static ct_status prepare_body(preparer *p, ct_func *func) {
  find_readings(p, func);
  if (!p->readings.len) return CT_OK;
  if (!p->base) start_body(p, func);
  lift_all(p, func);
  ct_builder top = ct_builder_before(func->body->first);
  ct_value *base = find_base(&top);
  ct_mapping stored = {.arena = p->arena};
  CT_EACH(i, p->readings) {
    ct_value **read = &p->readings.items[i].user->operands.items[p->readings.items[i].operand];
    if (ct_mapped(&stored, *read) == *read)
      ct_map_value(&stored, *read, read_stored(p, base, *read));
    *read = ct_mapped(&stored, *read);
  }
  return ct_dce(func);
}

static void add_preparation(const preparer *p) {
  ct_symbol *symbol = ct_add_symbol(p->module, CT_PREPARATION_NAME);
  symbol->is_variable = symbol->is_constant = symbol->is_public = true;
  symbol->size = sizeof(cotan_preparation) + (p->source_list.len * sizeof(uint64_t));
  cotan_preparation *preparation = ct_alloc(p->module->arena, 1, symbol->size);
  *preparation = (cotan_preparation){p->bytes, p->alike.hash, p->source_list.len};
  CT_EACH(i, p->source_list) preparation->sources[i] = p->source_list.items[i];
  symbol->data = preparation;
}

static bool is_body(const ct_func *func) {
  return func->is_public && func->body && !func->body->next && func->params.len == 1 &&
         func->params.items[0] == &ct_ptr && !func->results.len;
}

ct_status ct_prepare(ct_module *module) {
  ct_arena *arena = module->scratch;
  preparer p = {module, arena, {arena, {0}}, .lifted = {.arena = arena}, .alike = {.arena = arena}};
  for (size_t i = 0, count = module->tensor_types.len ? module->symbols.len : 0; i < count; i++)
    if (is_body(module->symbols.items[i])) CT_TRY(prepare_body(&p, module->symbols.items[i]));
  if (p.base) add_preparation(&p);
  return CT_OK;
}
