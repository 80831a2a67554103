// buffers.c: the lifetimes and free lists of buffers.h.
#include "tensor/buffers.h"

#include "ir/view.h"
#include "tensor/records.h"

#include <string.h>

enum { ALIGNMENT = 64 };

typedef CT_VEC(ct_buffer *) buffer_vec;

ct_home *ct_home_of(const ct_bufferizer *z, const ct_value *tensor) {
  return ct_map_get(&z->homes, (uintptr_t)tensor);
}

static void note_position(ct_bufferizer *z, ct_map *map, const void *key, size_t position) {
  size_t *noted = ct_map_get(map, (uintptr_t)key);
  if (!noted) ct_map_put(z->arena, map, (uintptr_t)key, noted = CT_NEW(z->arena, size_t));
  *noted = position;
}

static size_t position_in(const ct_map *map, const void *key) {
  const size_t *noted = ct_map_get(map, (uintptr_t)key);
  return noted ? *noted : 0;
}

// A use of a reshape is a use of its source too.
static void note_uses(ct_bufferizer *z, ct_scope *scope, const ct_op *op, size_t position) {
  for (size_t i = 0; op->code != CT_OP_DIM && i < op->operands.len; i++) {
    for (const ct_value *v = ct_operand(op, i); v && ct_is_tensor(v);
         v = ct_is(v, CT_OP_RESHAPE) ? ct_operand(v->op, 0) : NULL)
      note_position(z, &scope->last_uses, v, position);
  }
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) note_uses(z, scope, nested, position);
  }
}

static bool is_dynamic(const ct_type *type) {
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC) return true;
  return false;
}

// A tensor may be made at its destination once that address is known, and its size was checked.
static void note_destination(ct_bufferizer *z, ct_scope *scope, const ct_op *write,
                             const ct_map *positions, size_t last_check) {
  const ct_value *tensor = ct_operand(write, 0), *pointer = ct_operand(write, 1);
  size_t earliest = pointer->op ? position_in(positions, pointer->op) : 0;
  if (is_dynamic(tensor->type) && last_check > earliest) earliest = last_check;
  while (tensor->op && position_in(positions, tensor->op) > earliest &&
         !ct_map_get(&scope->destinations, (uintptr_t)tensor)) {
    ct_map_put(z->arena, &scope->destinations, (uintptr_t)tensor, (void *)write);
    if (!ct_is(tensor, CT_OP_RESHAPE) && !ct_is(tensor, CT_OP_KERNEL)) break;
    const ct_value *source = ct_operand(tensor->op, 0);
    while (ct_is(source, CT_OP_RESHAPE)) source = ct_operand(source->op, 0);
    if (ct_is(tensor, CT_OP_KERNEL) &&
        position_in(&scope->last_uses, source) > position_in(positions, tensor->op))
      break;
    tensor = ct_operand(tensor->op, 0);
  }
}

void ct_survey_block(ct_bufferizer *z, ct_scope *scope, const ct_block *block) {
  *scope = (ct_scope){.block = block};
  ct_map positions = {0};
  size_t position = 0, last_check = 0;
  CT_EACH_OP(op, block) {
    note_position(z, &positions, op, ++position);
    note_uses(z, scope, op, position);
  }
  for (const ct_op *op = block->parent ? NULL : block->first; op; op = op->next) {
    if (op->code == CT_OP_WRITE_TENSOR && (op->flags & CT_PRIVATE))
      note_destination(z, scope, op, &positions, last_check);
    else if (op->code != CT_OP_KERNEL && (ct_effects(op) & CT_WRITES))
      last_check = position_in(&positions, op);
  }
}

void ct_settle(ct_bufferizer *z, const ct_value *tensor, ct_value *pointer, const ct_shape *shape,
               ct_buffer *buffer) {
  ct_home *home = CT_NEW(z->arena, ct_home);
  *home = (ct_home){{pointer, *shape}, buffer ? buffer : CT_NEW(z->arena, ct_buffer)};
  ct_map_put(z->arena, &z->homes, (uintptr_t)tensor, home);
  size_t last_use = position_in(&z->scope->last_uses, tensor);
  if (home->buffer->owner == z->scope->block && last_use > home->buffer->last_use)
    home->buffer->last_use = last_use;
}

static ct_value *bytes_of(ct_builder *b, const ct_shape *shape, const ct_type *type) {
  return ct_binary_imm(b, CT_OP_MULI, ct_element_count(b, shape), ct_stride(type->element));
}

// Equal for buffers that are sure to be of one size, whatever the order of their axes.
static uintptr_t size_class(ct_bufferizer *z, const ct_shape *shape, const ct_type *type) {
  uint64_t known = 1, ids[CT_MAX_RANK];
  size_t count = 0;
  for (unsigned i = 0; i < shape->rank; i++) {
    int64_t size;
    size_t at = ct_int_value(shape->sizes[i], &size) ? 0 : ++count;
    if (!at) known *= (uint64_t)size;
    for (; at > 1 && ids[at - 2] > shape->sizes[i]->id; at--) ids[at - 1] = ids[at - 2];
    if (at) ids[at - 1] = shape->sizes[i]->id;
  }
  const char *text = ct_format(z->arena, "%s %llu", type->element->text, (unsigned long long)known);
  for (size_t i = 0; i < count; i++)
    text = ct_format(z->arena, "%s %llu", text, (unsigned long long)ids[i]);
  uintptr_t key = ct_hash_text(text);
  for (const char *other; (other = ct_map_get(&z->size_classes, key)) && strcmp(other, text) != 0;)
    key = ct_hash_word(key, 1);
  ct_map_put(z->arena, &z->size_classes, key, (void *)text);
  return key;
}

static bool is_planned(const ct_bufferizer *z, ct_builder *b, const ct_shape *shape,
                       const ct_type *type, int64_t *bytes) {
  const ct_kernel_target *target = z->lowerer.target;
  return target && target->is_host && !z->scope->block->parent &&
         ct_int_value(bytes_of(b, shape, type), bytes) && *bytes >= 0 &&
         *bytes < CT_LONGEST_STRETCH;
}

ct_buffer *ct_new_buffer(ct_bufferizer *z, ct_builder *b, const ct_value *tensor,
                         const ct_shape *shape) {
  ct_scope *scope = z->scope;
  ct_buffer *buffer = CT_NEW(z->arena, ct_buffer);
  *buffer = (ct_buffer){.owner = scope->block, .size_class = size_class(z, shape, tensor->type)};
  const ct_op *write = ct_map_get(&scope->destinations, (uintptr_t)tensor);
  buffer_vec *spare = ct_map_get(&scope->free_buffers, buffer->size_class);
  int64_t planned;
  if (write && !ct_map_get(&scope->destinations, (uintptr_t)write)) {
    ct_map_put(z->arena, &scope->destinations, (uintptr_t)write, buffer);
    buffer->destination = write;
    buffer->pointer = ct_mapped(&z->replaced, ct_operand(write, 1));
  } else if (is_planned(z, b, shape, tensor->type, &planned)) {
    buffer->pointer = ct_take_stretch(z->arena, &z->workspace, b, planned, &buffer->stretch);
  } else if (spare && spare->len) {
    buffer->pointer = spare->items[--spare->len]->pointer;
  } else {
    // Even an empty one has an address of its own, since a shadow at the same address is an error.
    ct_value *bytes = ct_binary_imm(b, CT_OP_MAXSI, bytes_of(b, shape, tensor->type), 1);
    bytes = ct_select(b, ct_is_too_large(b, shape), ct_index(b, INT64_MAX), bytes);
    buffer->pointer = ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, ALIGNMENT);
  }
  ct_record_buffer(buffer, tensor, shape);
  return buffer;
}

bool ct_may_take(const ct_bufferizer *z, const ct_value *tensor, const ct_value *heir) {
  const ct_buffer *buffer = ct_home_of(z, tensor)->buffer;
  if (buffer->owner != z->scope->block || buffer->last_use > z->scope->position) return false;
  return !buffer->destination ||
         buffer->destination == ct_map_get(&z->scope->destinations, (uintptr_t)heir);
}

void ct_free_if_dead(ct_bufferizer *z, const ct_value *tensor) {
  ct_buffer *buffer = ct_home_of(z, tensor)->buffer;
  if (buffer->owner != z->scope->block || buffer->last_use > z->scope->position ||
      buffer->destination || !buffer->size_class)
    return;
  ct_record_dead_buffer(buffer);
  buffer->owner = NULL;
  if (buffer->stretch.size) {
    ct_give_stretch(z->arena, &z->workspace, buffer->stretch);
    return;
  }
  buffer_vec *spare = ct_map_get(&z->scope->free_buffers, buffer->size_class);
  if (!spare)
    ct_map_put(z->arena, &z->scope->free_buffers, buffer->size_class,
               spare = CT_NEW(z->arena, buffer_vec));
  CT_PUSH(z->arena, spare, buffer);
}

// Not memcpy, so that a derivative of the copy knows what it moves.
static ct_func *copier(ct_bufferizer *z, const ct_func *user, const ct_type *element) {
  ct_func *func = ct_map_get(&z->copiers, (uintptr_t)element);
  if (func) return func;
  ct_module *module = user->module;
  ct_map_put(z->arena, &z->copiers, (uintptr_t)element, func = ct_add_symbol(module, "copy"));
  const ct_type *params[] = {&ct_ptr, &ct_ptr, &ct_i64};
  for (size_t i = 0; i < CT_COUNT(params); i++) CT_PUSH(module->arena, &func->params, params[i]);
  func->like = user->like;
  func->restricted = 3;
  func->stays_apart = true;
  ct_builder b = {.block = ct_add_body(func)};
  ct_value **args = func->body->args.items, *index;
  ct_builder inside = ct_repeat(&b, args[2], &index);
  if (module->options.gpu.chip) inside.block->parent->flags |= CT_THREADED;
  ct_value *moved =
      ct_load(&inside, element, ct_element(&inside, args[1], index, ct_stride(element)), 0);
  ct_store(&inside, moved, ct_element(&inside, args[0], index, ct_stride(element)), 0);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return func;
}

void ct_copy_array(ct_bufferizer *z, ct_builder *b, ct_value *to, const ct_array *from,
                   const ct_type *type) {
  if (to == from->pointer) return;
  if (z->lowerer.target && !z->lowerer.target->is_host) {
    ct_build(b, CT_OP_MEMCPY, CT_VALUES(to, from->pointer, bytes_of(b, &from->shape, type)));
    return;
  }
  ct_value *count = ct_element_count(b, &from->shape);
  ct_call(b, copier(z, b->block->func, type->element), CT_VALUES(to, from->pointer, count));
}
