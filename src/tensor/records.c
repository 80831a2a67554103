// records.c: each kernel as it is after fusion, and each buffer's life, in the order of the code.
// Addresses serve as names, by which the reader joins records.
#include "tensor/records.h"

#include <string.h>

#include "analysis/affine.h"
#include "base/journal.h"

static json_int_t name_of(const void *thing) { return (json_int_t)(intptr_t)thing; }

static const char *kind_of(const ct_op *kernel) {
  static const char *const kinds[] = {[CT_SET] = "map",
                                      [CT_ADD] = "sum",
                                      [CT_MUL] = "product",
                                      [CT_MAX] = "maximum",
                                      [CT_MIN] = "minimum"};
  return ct_is_contraction(kernel) ? "contraction" : kinds[kernel->imm];
}

static json_t *box_of(const ct_op *kernel) {
  json_t *box = json_array();
  for (size_t i = 1; i < kernel->operands.len; i++) {
    int64_t size;
    json_array_append_new(box,
                          ct_json_count(ct_int_value(ct_operand(kernel, i), &size) ? size : -1));
  }
  return box;
}

static json_t *arithmetic_of(const ct_op *kernel) {
  json_t *counts = json_object();
  CT_EACH_OP(op, kernel->regions[0]) {
    ct_form form = ct_ops[op->code].form;
    bool chooses = form == CT_FORM_SELECT && ct_result(op)->type->kind == CT_FLOAT;
    if (!chooses && (form < CT_FORM_UNARY || form > CT_FORM_TERNARY)) continue;
    const char *name = strrchr(ct_ops[op->code].text, '.') + 1;
    json_object_set_new(counts, name,
                        json_integer(json_integer_value(json_object_get(counts, name)) + 1));
  }
  return counts;
}

// An op keeps its place when fusion moves it, so the places tell what a kernel was made from.
static json_t *places_of(ct_arena *arena, const ct_op *kernel) {
  json_t *places = json_array();
  ct_map seen = {0};
  CT_EACH_OP(op, kernel->regions[0]) {
    uintptr_t key = ct_hash_place(op->loc);
    if (ct_ops[op->code].form <= CT_FORM_ADDRESS || ct_map_get(&seen, key)) continue;
    ct_map_put(arena, &seen, key, op);
    json_array_append_new(places, ct_json_place(op->loc));
  }
  return places;
}

static json_t *code_of(const ct_op *kernel, const ct_op *earlier) {
  json_t *names = json_array();
  for (const ct_op *op = earlier ? earlier->next : kernel->block->first; op != kernel;
       op = ct_walk_next(kernel->block, op))
    if (op->symbol && op->symbol->body)
      json_array_append_new(names, ct_json_text(op->symbol->name));
  return names;
}

void ct_record_kernel(const ct_op *kernel, const ct_op *earlier, bool is_in_place) {
  ct_module *module = ct_module_of(kernel);
  if (!module->diag->journal) return;
  const ct_op *top = kernel;
  while (top->block->parent) top = top->block->parent;
  const char *form = ct_is_loop(top) ? "loop" : "branch";
  if (top->flags & CT_THREADED) form = "threaded loop";
  ct_record(module->diag, "kernel", NULL, "{s:o,s:I,s:s,s:{s:s,s:o,s:s,s:o,s:b,s:o},s:o}",
            "function", ct_json_text(kernel->block->func->name), "step", name_of(top), "form",
            top == kernel ? "single" : form, "part", "kind", kind_of(kernel), "box", box_of(kernel),
            "result", ct_result(kernel)->type->text, "arithmetic", arithmetic_of(kernel),
            "in_place", is_in_place, "code", code_of(kernel, earlier), "places",
            places_of(module->scratch, kernel));
}

static int64_t known_bytes(const ct_shape *shape, const ct_type *element) {
  int64_t bytes = ct_stride(element), size;
  for (unsigned i = 0; i < shape->rank; i++)
    if (!ct_int_value(shape->sizes[i], &size) || __builtin_mul_overflow(bytes, size, &bytes))
      return -1;
  return bytes;
}

static const char *home_of(const ct_buffer *buffer) {
  if (buffer->destination) return "output";
  if (buffer->stretch.size) return "workspace";
  return buffer->owner->parent ? "local" : "allocation";
}

// What a loop carries is made by its body.
static const ct_loc *place_of(const ct_value *tensor) {
  ct_value **next = tensor->op && ct_is_loop(tensor->op)
                        ? ct_yielded(tensor->op->regions[0], tensor->index)
                        : NULL;
  if (next && (*next)->op) tensor = *next;
  return tensor->op ? tensor->op->loc : NULL;
}

void ct_record_buffer(const ct_buffer *buffer, const ct_value *tensor, const ct_shape *shape) {
  const ct_func *func = buffer->owner->func;
  if (!func->module->diag->journal) return;
  ct_record(func->module->diag, "buffer", place_of(tensor), "{s:o,s:I,s:I,s:{s:s,s:o,s:s,s:o}}",
            "function", ct_json_text(func->name), "name", name_of(buffer), "memory",
            name_of(buffer->pointer), "buffer", "type", tensor->type->text, "bytes",
            ct_json_count(known_bytes(shape, tensor->type->element)), "home", home_of(buffer),
            "offset", ct_json_count(buffer->stretch.size ? buffer->stretch.start : -1));
}

void ct_record_dead_buffer(const ct_buffer *buffer) {
  const ct_func *func = buffer->owner->func;
  if (func->module->diag->journal)
    ct_record(func->module->diag, "dead", NULL, "{s:o,s:I}", "function", ct_json_text(func->name),
              "name", name_of(buffer));
}
