// memory.c: checked memory. Each object lies alone in the middle of a huge range of addresses, so
// an address names its object, even after a trip through integers or past the object's end.
// Beside each byte is a note of whether it was written; a byte that was not reads as poison.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "interp/machine.h"

enum { MAX_OBJECTS = (1 << (64 - CT_RANGE_BITS)) - 1, MAX_LIVE_BYTES = 1 << 30 };

typedef enum { HEAP, STACK, TAPE, GLOBAL } storage;

struct ct_object {
  uint64_t address, size;
  unsigned char *bytes;  // and then the notes; null when the object is gone
  storage kind;
  bool is_constant, is_deferred;
  bool is_mark, is_open;
};

typedef struct {
  unsigned char *bytes, *written;
} span;

typedef struct {
  const char *name;  // a mangled name stands for all that start so
  bool allocates, zeroes;
  size_t size_operand;
} allocator;

static const allocator allocators[] = {
    {"malloc", true, false, 0},        {"calloc", true, true, 1},
    {"aligned_alloc", true, false, 1}, {"memalign", true, false, 1},
    {"_Znwm", true, false, 0},         {"_Znam", true, false, 0},
    {"__rust_alloc", true, false, 0},  {"__rust_alloc_zeroed", true, true, 0},
    {"free", false, false, 0},         {"__rust_dealloc", false, false, 0},
    {"_ZdlPv", false, false, 0},       {"_ZdaPv", false, false, 0},
};

static const allocator *allocator_of(const ct_symbol *symbol) {
  for (const allocator *a = allocators; a < allocators + CT_COUNT(allocators); a++)
    if (!strncmp(symbol->name, a->name, strlen(a->name) + (a->name[1] != 'Z'))) return a;
  return NULL;
}

static bool measures(const ct_symbol *symbol) {
  return !strcmp(symbol->name, "malloc_usable_size");
}

bool ct_is_allocator(const ct_symbol *symbol) { return allocator_of(symbol) || measures(symbol); }

static ct_object *create(ct_machine *m, const ct_op *op, storage kind, ct_datum size) {
  const char *fault = NULL;
  if (size.poison) fault = "the size of this allocation is poison";
  else if (size.bits > MAX_LIVE_BYTES - m->live_bytes)
    fault = "the interpreter holds at most 1 GiB";
  else if (m->objects.len == MAX_OBJECTS) fault = "the interpreter has run out of addresses";
  unsigned char *bytes = fault ? NULL : calloc((2 * (size_t)size.bits) + 1, 1);
  if (!bytes) {
    ct_report(m->module->diag, true, op->loc, "%s", fault ? fault : "out of memory");
    return NULL;
  }
  ct_object *object = CT_NEW(m->arena, ct_object);
  CT_PUSH(m->arena, &m->objects, object);
  uint64_t address = ((2 * (uint64_t)m->objects.len) + 1) << (CT_RANGE_BITS - 1);
  *object =
      (ct_object){.address = address, .size = (uint64_t)size.bits, .bytes = bytes, .kind = kind};
  m->live_bytes += object->size;
  if (kind == STACK || kind == TAPE)
    CT_PUSH(m->arena, kind == STACK ? &m->stack : &m->tape, object);
  return object;
}

static ct_status give(const ct_object *object, ct_datum *result) {
  if (object) *result = (ct_datum){object->address, 0};
  return object ? CT_OK : CT_FAILED;
}

static void destroy(ct_machine *m, ct_object *object) {
  if (!object->bytes) return;
  free(object->bytes);
  object->bytes = NULL;
  m->live_bytes -= object->size;
  m->open_marks -= object->is_open;
}

void ct_pop_stack(ct_machine *m, size_t height) {
  while (m->stack.len > height) destroy(m, m->stack.items[--m->stack.len]);
}

void ct_free_memory(ct_machine *m) {
  CT_EACH(i, m->objects) destroy(m, m->objects.items[i]);
}

// The live object that `pointer` belongs to, or null after an error.
static ct_object *find(ct_machine *m, const ct_op *op, ct_datum pointer) {
  static const char *const ends[] = {"memory that was freed", "stack memory that was given back",
                                     "tape that was released", ""};
  size_t number = (size_t)(pointer.bits >> CT_RANGE_BITS);
  ct_object *object = number && number <= m->objects.len ? m->objects.items[number - 1] : NULL;
  const char *fault = NULL;
  if (pointer.poison) fault = "a pointer that is poison";
  else if (!object) fault = pointer.bits ? "an address of no object" : "a null pointer";
  else if (!object->bytes) fault = ends[object->kind];
  if (fault) ct_report(m->module->diag, true, op->loc, "%s uses %s", ct_ops[op->code].text, fault);
  return fault ? NULL : object;
}

static ct_status reach(ct_machine *m, const ct_op *op, ct_datum pointer, uint64_t size, bool writes,
                       span *out) {
  ct_object *object = find(m, op, pointer);
  if (!object) return CT_FAILED;
  uint64_t offset = (uint64_t)pointer.bits - object->address;
  if (offset > object->size || size > object->size - offset)
    return ct_trap(m, op,
                   "%s is out of bounds: %" PRIu64 " bytes at offset %" PRId64 " of %" PRIu64,
                   ct_ops[op->code].text, size, (int64_t)offset, object->size);
  if (writes && object->is_constant)
    return ct_trap(m, op, "%s writes to a constant", ct_ops[op->code].text);
  *out = (span){object->bytes + offset, object->bytes + object->size + offset};
  return m->launch ? ct_note_access(m, op, (uint64_t)pointer.bits, size, writes) : CT_OK;
}

ct_status ct_read_memory(ct_machine *m, const ct_op *op, const ct_type *type, ct_datum pointer,
                         ct_datum *result) {
  span from;
  CT_TRY(reach(m, op, pointer, type->size, false, &from));
  *result = (ct_datum){0};
  for (unsigned i = 0; i < type->size; i++) {
    result->bits |= (ct_bits)from.bytes[i] << (8 * i);
    result->poison |= (unsigned)!from.written[i] << i;
  }
  result->bits &= ct_mask(type->bits);
  return CT_OK;
}

ct_status ct_write_memory(ct_machine *m, const ct_op *op, const ct_type *type, ct_datum value,
                          ct_datum pointer) {
  span to;
  CT_TRY(reach(m, op, pointer, type->size, true, &to));
  for (unsigned i = 0; i < type->size; i++) {
    to.bytes[i] = (unsigned char)(value.bits >> (8 * i));
    to.written[i] = !(value.poison >> i & 1);
  }
  return CT_OK;
}

static ct_status store(ct_machine *m, const ct_op *op, ct_datum value, ct_datum pointer) {
  const ct_type *type = ct_operand(op, 0)->type;
  if (op->code == CT_OP_ACCUMULATE) {
    ct_datum old;
    if (!ct_can_compute(type))
      return ct_trap(m, op, "this machine has no arithmetic for %s", type->text);
    CT_TRY(ct_read_memory(m, op, type, pointer, &old));
    value = ct_add_reals(type, old, value);
  }
  return ct_write_memory(m, op, type, value, pointer);
}

static ct_status copy_or_fill(ct_machine *m, const ct_op *op, const ct_datum *x) {
  uint64_t size = (uint64_t)x[2].bits;
  span to, from;
  if (x[2].poison) return ct_trap(m, op, "the length of %s is poison", ct_ops[op->code].text);
  if (!size) return CT_OK;
  CT_TRY(reach(m, op, x[0], size, true, &to));
  if (op->code == CT_OP_MEMSET || op->code == CT_OP_DEVICE_FILL) {
    memset(to.bytes, (int)x[1].bits, size);
    memset(to.written, !x[1].poison, size);
    return CT_OK;
  }
  CT_TRY(reach(m, op, x[1], size, false, &from));
  ct_bits distance = x[0].bits > x[1].bits ? x[0].bits - x[1].bits : x[1].bits - x[0].bits;
  if (op->code == CT_OP_MEMCPY && distance && distance < size)
    return ct_trap(m, op, "%s copies between ranges that overlap", ct_ops[op->code].text);
  memmove(to.bytes, from.bytes, size);
  memmove(to.written, from.written, size);
  return CT_OK;
}

static ct_status allocate(ct_machine *m, const ct_op *op, const allocator *a, const ct_datum *x,
                          ct_datum *result) {
  ct_datum size = x[a->size_operand];
  if (!strcmp(a->name, "calloc"))
    size =
        (ct_datum){(ct_bits)(uint64_t)x[0].bits * (uint64_t)x[1].bits, x[0].poison | x[1].poison};
  ct_object *object = create(m, op, HEAP, size);
  if (object && a->zeroes) memset(object->bytes + object->size, true, object->size);
  return give(object, result);
}

static ct_status deallocate(ct_machine *m, const ct_op *op, ct_datum pointer) {
  if (!pointer.bits && !pointer.poison) return CT_OK;
  ct_object *object = find(m, op, pointer);
  if (!object) return CT_FAILED;
  if (object->kind != HEAP || object->address != pointer.bits)
    return ct_trap(m, op, "this frees what no allocator gave");
  if (object->is_deferred)
    return ct_trap(m, op, "this frees memory whose free is deferred already");
  object->is_deferred = op->flags & CT_DEFERRED;
  if (object->is_deferred) CT_PUSH(m->arena, &m->deferred, object);
  else destroy(m, object);
  return CT_OK;
}

static ct_status measure(ct_machine *m, const ct_op *op, ct_datum pointer, ct_datum *result) {
  const ct_object *object = pointer.bits ? find(m, op, pointer) : &(ct_object){0};
  if (object) *result = (ct_datum){object->size, 0};
  return object ? CT_OK : CT_FAILED;
}

static ct_status run_allocator(ct_machine *m, const ct_op *op, const ct_datum *x,
                               ct_datum *result) {
  if (measures(op->symbol) && op->operands.len == 1 && op->results.len == 1)
    return measure(m, op, x[0], result);
  const allocator *a = allocator_of(op->symbol);
  bool gives_pointer = op->results.len && ct_result(op)->type == &ct_ptr;
  if (!a || a->size_operand >= op->operands.len || a->allocates != gives_pointer ||
      (!a->allocates && ct_operand(op, 0)->type != &ct_ptr))
    return ct_trap(m, op, "the interpreter knows no such allocator as @%s", op->symbol->name);
  return a->allocates ? allocate(m, op, a, x, result) : deallocate(m, op, x[0]);
}

// A mark is an empty object. It outlives its release, as it may be released again.
static ct_status mark(ct_machine *m, const ct_op *op, storage kind, ct_datum *result) {
  ct_object *object = create(m, op, kind, (ct_datum){0});
  if (!object) return CT_FAILED;
  object->is_mark = true;
  object->is_open = kind == TAPE;
  m->open_marks += object->is_open;
  return give(object, result);
}

static ct_status release(ct_machine *m, const ct_op *op, storage kind, ct_datum pointer) {
  ct_object_vec *pile = kind == STACK ? &m->stack : &m->tape;
  ct_object *object = find(m, op, pointer);
  if (!object) return CT_FAILED;
  if (!object->is_mark || object->kind != kind || object->address != pointer.bits)
    return ct_trap(m, op, "%s needs a mark of the %s", ct_ops[op->code].text,
                   kind == STACK ? "stack" : "tape");
  while (pile->items[pile->len - 1] != object) destroy(m, pile->items[--pile->len]);
  m->open_marks -= object->is_open;
  object->is_open = false;
  while (kind == TAPE && !m->open_marks && m->deferred.len)
    destroy(m, m->deferred.items[--m->deferred.len]);
  return CT_OK;
}

ct_status ct_lend(ct_machine *m, const ct_op *op, const void *bytes, size_t size,
                  ct_datum *pointer) {
  ct_object *object = create(m, op, GLOBAL, (ct_datum){size, 0});
  if (object && bytes) {
    memcpy(object->bytes, bytes, size);
    memset(object->bytes + size, 1, size);
  }
  return give(object, pointer);
}

ct_status ct_take_back(ct_machine *m, const ct_op *op, ct_datum pointer, ct_buffer *buffer) {
  const ct_object *object = find(m, op, pointer);
  if (!object) return CT_FAILED;
  if (object->kind != GLOBAL) buffer->bytes = ct_alloc(m->module->arena, object->size + 1, 1);
  buffer->size = object->size;
  if (object->size) memcpy(buffer->bytes, object->bytes, object->size);
  buffer->has_poison = memchr(object->bytes + object->size, 0, object->size) != NULL;
  return CT_OK;
}

// A variable whose initial bytes the IR does not hold starts as poison.
static ct_status address(ct_machine *m, const ct_op *op, ct_datum *result) {
  ct_object *object = ct_map_get(&m->globals, (uintptr_t)op->symbol);
  if (object) return give(object, result);
  object = create(m, op, GLOBAL, (ct_datum){op->symbol->size, 0});
  if (object && op->symbol->data) {
    memcpy(object->bytes, op->symbol->data, object->size);
    memset(object->bytes + object->size, 1, object->size);
  }
  if (object) object->is_constant = op->symbol->is_constant;
  ct_map_put(m->arena, &m->globals, (uintptr_t)op->symbol, object);
  return give(object, result);
}

ct_status ct_run_memory(ct_machine *m, const ct_op *op, const ct_datum *x, ct_datum *result) {
  switch (op->code) {
    case CT_OP_ADDRESS: return address(m, op, result);
    case CT_OP_LOAD: return ct_read_memory(m, op, ct_result(op)->type, x[0], result);
    case CT_OP_STORE:
    case CT_OP_ACCUMULATE: return store(m, op, x[0], x[1]);
    case CT_OP_MEMCPY:
    case CT_OP_MEMMOVE:
    case CT_OP_DEVICE_COPY:
    case CT_OP_DEVICE_FILL:
    case CT_OP_MEMSET: return copy_or_fill(m, op, x);
    case CT_OP_DEVICE_ALLOC: return give(create(m, op, HEAP, x[0]), result);
    case CT_OP_DEVICE_FREE: return deallocate(m, op, x[0]);
    case CT_OP_CALL:
    case CT_OP_ALLOCATE:
    case CT_OP_FREE: return run_allocator(m, op, x, result);
    case CT_OP_ALLOCA: return give(create(m, op, STACK, x[0]), result);
    case CT_OP_TAPE_ALLOC: return give(create(m, op, TAPE, x[0]), result);
    case CT_OP_STACK_SAVE: return mark(m, op, STACK, result);
    case CT_OP_TAPE_MARK: return mark(m, op, TAPE, result);
    case CT_OP_STACK_RESTORE: return release(m, op, STACK, x[0]);
    case CT_OP_TAPE_RELEASE: return release(m, op, TAPE, x[0]);
    case CT_OP_PREFETCH: return CT_OK;
    default: return ct_trap(m, op, "the interpreter cannot run %s", ct_ops[op->code].text);
  }
}
