// bufferize.c: replace each op on tensors by ops on memory, in one walk.
//
// A tensor that a loop carries, and whose shape does not change, lives in one buffer, which the
// body changes in place where it can. The tape of such a loop is released after each iteration. Any
// other tensor goes through a branch, a loop or a call as its pointer and its dynamic sizes.
#include "opt/opt.h"
#include "tensor/buffers.h"
#include "tensor/passes.h"
#include "tensor/records.h"

static void lower_block(ct_bufferizer *z, ct_block *block, ct_scope *scope);

static const ct_array *find_array(void *context, const ct_value *tensor) {
  return &ct_home_of(context, tensor)->array;
}

static void add_parts(ct_bufferizer *z, ct_arena *arena, ct_value_vec *list, ct_value *v) {
  if (!ct_is_tensor(v)) {
    CT_PUSH(arena, list, v);
    return;
  }
  const ct_array *array = find_array(z, v);
  CT_PUSH(arena, list, array->pointer);
  for (unsigned i = 0; i < v->type->rank; i++)
    if (v->type->dims[i] == CT_DYNAMIC) CT_PUSH(arena, list, array->shape.sizes[i]);
}

static void flatten_operands(ct_bufferizer *z, ct_op *op) {
  ct_value_vec old = op->operands;
  op->operands = (ct_value_vec){0};
  CT_EACH(i, old) add_parts(z, ct_module_of(op)->arena, &op->operands, old.items[i]);
}

// Rewrites the results of `op`, or else the arguments of `block`.
static void flatten_values(ct_bufferizer *z, ct_builder *b, ct_op *op, ct_block *block) {
  ct_value_vec *list = op ? &op->results : &block->args, old = *list;
  *list = (ct_value_vec){0};
  CT_EACH(i, old) {
    ct_value *v = old.items[i];
    if (!ct_is_tensor(v)) {
      v->index = (unsigned)list->len;
      CT_PUSH(b->block->func->module->arena, list, v);
      continue;
    }
    ct_value *pointer = op ? ct_add_result(op, &ct_ptr) : ct_add_arg(block, &ct_ptr);
    ct_shape shape = {.rank = v->type->rank};
    for (unsigned k = 0; k < shape.rank; k++) {
      if (v->type->dims[k] != CT_DYNAMIC) shape.sizes[k] = ct_index(b, v->type->dims[k]);
      else shape.sizes[k] = op ? ct_add_result(op, &ct_i64) : ct_add_arg(block, &ct_i64);
    }
    ct_settle(z, v, pointer, &shape, NULL);
  }
}

static ct_shape sizes_of(const ct_op *op) {
  ct_shape shape = {.rank = ct_result(op)->type->rank};
  for (unsigned i = 0; i < shape.rank; i++) shape.sizes[i] = ct_operand(op, 1 + i);
  return shape;
}

static bool gives_tensors(const ct_op *op) {
  CT_EACH(i, op->results) {
    if (ct_is_tensor(op->results.items[i])) return true;
  }
  return false;
}

static void pin(ct_bufferizer *z, ct_value_vec values) {
  CT_EACH(i, values) {
    if (ct_is_tensor(values.items[i])) ct_home_of(z, values.items[i])->buffer->owner = NULL;
  }
}

// Whether the body of a kernel reads the buffer of `tensor` only where it puts.
static bool reads_only_in_place(const ct_bufferizer *z, const ct_op *kernel,
                                const ct_value *tensor) {
  bool is_once = kernel->imm == CT_SET;
  CT_EACH_OP(op, kernel->regions[0]) {
    if (op->code != CT_OP_EXTRACT ||
        ct_home_of(z, ct_operand(op, 0))->buffer != ct_home_of(z, tensor)->buffer)
      continue;
    if (!is_once || ct_operand(op, 0) != tensor || !ct_same_place(op, ct_kernel_put(kernel)))
      return false;
  }
  return true;
}

static bool has_shape(const ct_array *array, const ct_shape *shape) {
  for (unsigned i = 0; i < shape->rank; i++)
    if (array->shape.sizes[i] != shape->sizes[i] && !ct_is(shape->sizes[i], CT_OP_CONSTANT))
      return false;
  return true;
}

// The tensor whose memory the kernel can change in place, or null.
static const ct_value *find_donor(const ct_bufferizer *z, const ct_op *kernel,
                                  const ct_shape *shape) {
  const ct_value *init = ct_kernel_init(kernel), *result = ct_result(kernel);
  if (!ct_is(init, CT_OP_SPLAT))
    return ct_may_take(z, init, result) && reads_only_in_place(z, kernel, init) ? init : NULL;
  if (!ct_is_uninitialized(init) || ct_map_get(&z->scope->destinations, (uintptr_t)result))
    return NULL;
  CT_EACH_OP(op, kernel->regions[0]) {
    const ct_value *source = op->code == CT_OP_EXTRACT ? ct_operand(op, 0) : NULL;
    if (source && source->type == result->type &&
        has_shape(find_array(z->lowerer.context, source), shape) &&
        ct_may_take(z, source, result) && reads_only_in_place(z, kernel, source))
      return source;
  }
  return NULL;
}

static void lower_kernel(ct_bufferizer *z, ct_builder *b, const ct_op *kernel) {
  const ct_op *earlier = kernel->prev;
  ct_value *init = ct_kernel_init(kernel);
  ct_array array = {.shape =
                        ct_is(init, CT_OP_SPLAT) ? sizes_of(init->op) : find_array(z, init)->shape};
  CT_EACH_OP(op, kernel->regions[0]) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&z->replaced, ct_operand(op, i));
  }
  const ct_value *donor = find_donor(z, kernel, &array.shape);
  ct_buffer *buffer =
      donor ? ct_home_of(z, donor)->buffer : ct_new_buffer(z, b, ct_result(kernel), &array.shape);
  array.pointer = buffer->pointer;
  if (!ct_is(init, CT_OP_SPLAT))
    ct_copy_array(z, b, array.pointer, find_array(z, init), init->type);
  else if (!z->lowerer.target) ct_fill_array(&z->lowerer, b, init, &array);
  (z->lowerer.target ? z->lowerer.target->lower : ct_lower_kernel)(&z->lowerer, b, kernel, &array);
  ct_record_kernel(kernel, earlier, donor);
  ct_arena_reset(z->lowerer.arena);
  ct_settle(z, ct_result(kernel), array.pointer, &array.shape, buffer);
}

// A splat gets memory only if something reads it. A kernel or a loop that starts from one fills
// its own.
static void lower_splat(ct_bufferizer *z, ct_builder *b, const ct_op *op) {
  ct_array array = {.shape = sizes_of(op)};
  ct_buffer *buffer = ct_map_get(&z->read_splats, (uintptr_t)op)
                          ? ct_new_buffer(z, b, ct_result(op), &array.shape)
                          : NULL;
  if (buffer) array.pointer = buffer->pointer;
  if (buffer) ct_fill_array(&z->lowerer, b, ct_result(op), &array);
  ct_settle(z, ct_result(op), array.pointer, &array.shape, buffer);
}

static ct_value *read_tensor(ct_builder *b, const ct_op *op, const ct_home *home) {
  if (op->code == CT_OP_DIM) return home->array.shape.sizes[op->imm];
  if (op->code == CT_OP_EXTRACT)
    return ct_load_element(b, &home->array, ct_result(op)->type, op->operands.items + CT_AT_MASK);
  home->buffer->owner = NULL;
  return home->array.pointer;
}

static void lower_view(ct_bufferizer *z, const ct_op *op) {
  ct_shape shape = sizes_of(op);
  const ct_home *source = op->code == CT_OP_RESHAPE ? ct_home_of(z, ct_operand(op, 0)) : NULL;
  ct_settle(z, ct_result(op), source ? source->array.pointer : ct_operand(op, 0), &shape,
            source ? source->buffer : NULL);
}

static void lower_tensor_op(ct_bufferizer *z, ct_builder *b, const ct_op *op) {
  const ct_value *first = ct_operand(op, 0);
  switch (op->code) {
    case CT_OP_KERNEL: lower_kernel(z, b, op); break;
    case CT_OP_SPLAT: lower_splat(z, b, op); break;
    case CT_OP_RESHAPE:
    case CT_OP_TENSOR_AT: lower_view(z, op); break;
    case CT_OP_WRITE_TENSOR:
      ct_copy_array(z, b, ct_operand(op, 1), find_array(z, first), first->type);
      break;
    default: ct_map_value(&z->replaced, ct_result(op), read_tensor(b, op, ct_home_of(z, first)));
  }
}

static void lower_select(ct_bufferizer *z, ct_builder *b, const ct_op *op) {
  ct_array chosen = *find_array(z, ct_operand(op, 1));
  const ct_array *other = find_array(z, ct_operand(op, 2));
  chosen.pointer = ct_select(b, ct_operand(op, 0), chosen.pointer, other->pointer);
  for (unsigned i = 0; i < chosen.shape.rank; i++)
    if (ct_result(op)->type->dims[i] == CT_DYNAMIC)
      chosen.shape.sizes[i] =
          ct_select(b, ct_operand(op, 0), chosen.shape.sizes[i], other->shape.sizes[i]);
  pin(z, op->operands);
  ct_settle(z, ct_result(op), chosen.pointer, &chosen.shape, NULL);
}

static void lower_poison(ct_bufferizer *z, ct_builder *b, const ct_value *tensor) {
  ct_shape shape = {.rank = tensor->type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] = ct_index(b, tensor->type->dims[i] == CT_DYNAMIC ? 0 : tensor->type->dims[i]);
  ct_settle(z, tensor, ct_new_buffer(z, b, tensor, &shape)->pointer, &shape, NULL);
}

static bool carries_in_place(const ct_op *loop) {
  CT_EACH(i, loop->results) {
    const ct_value *result = loop->results.items[i];
    if (ct_is_tensor(result) ? !ct_keeps_shape(loop, i) : result->type == &ct_ptr) return false;
  }
  return true;
}

static bool is_read_by(const ct_bufferizer *z, const ct_op *loop, const ct_buffer *buffer,
                       size_t but_slot) {
  CT_EACH(i, loop->results) {
    const ct_value *init = *ct_carried_init(loop, i);
    if (i != but_slot && ct_is_tensor(init) && ct_home_of(z, init)->buffer == buffer) return true;
  }
  CT_EACH_NESTED(op, loop->regions[0]) {
    for (size_t i = 0; op->code != CT_OP_DIM && i < op->operands.len; i++) {
      const ct_value *v = ct_operand(op, i);
      if (ct_is_tensor(v) && !ct_is_inside(loop, v) && ct_home_of(z, v)->buffer == buffer)
        return true;
    }
  }
  return false;
}

static ct_home carried_home(ct_bufferizer *z, ct_builder *b, const ct_op *loop, size_t slot) {
  ct_value *init = *ct_carried_init(loop, slot), *result = loop->results.items[slot];
  ct_home home = *ct_home_of(z, init);
  if (ct_may_take(z, init, result) && !is_read_by(z, loop, home.buffer, slot)) return home;
  home.buffer = ct_new_buffer(z, b, result, &home.array.shape);
  home.array.pointer = home.buffer->pointer;
  if (ct_is(init, CT_OP_SPLAT)) ct_fill_array(&z->lowerer, b, init, &home.array);
  else ct_copy_array(z, b, home.array.pointer, find_array(z, init), init->type);
  return home;
}

// What may lie in another carried tensor's buffer is copied aside, before any of them changes.
static void copy_back(ct_bufferizer *z, const ct_op *loop, const ct_home *homes) {
  ct_builder b = ct_builder_before(loop->regions[0]->last);
  ct_array *sources = CT_NEW_ARRAY(z->arena, ct_array, loop->results.len);
  z->scope->free_buffers = (ct_map){0};
  CT_EACH(i, loop->results) {
    const ct_value *next = *ct_yielded(loop->regions[0], i);
    if (!ct_is_tensor(next)) continue;
    const ct_home *home = ct_home_of(z, next);
    sources[i] = home->array;
    if (home->array.pointer == homes[i].array.pointer || !ct_is_inside(loop, next) ||
        (home->buffer->owner && home->buffer->size_class))
      continue;
    sources[i].pointer = ct_new_buffer(z, &b, next, &home->array.shape)->pointer;
    ct_copy_array(z, &b, sources[i].pointer, &home->array, next->type);
  }
  CT_EACH(i, loop->results) {
    if (homes[i].buffer)
      ct_copy_array(z, &b, homes[i].array.pointer, &sources[i], loop->results.items[i]->type);
  }
}

static void drop_tensors(ct_value_vec *list, bool renumbers) {
  size_t kept = 0;
  CT_EACH(i, *list) {
    if (ct_is_tensor(list->items[i])) continue;
    if (renumbers) list->items[i]->index = (unsigned)kept;
    list->items[kept++] = list->items[i];
  }
  list->len = kept;
}

static bool may_take_tape(const ct_block *block) {
  CT_EACH_NESTED(op, block) {
    bool calls = op->code == CT_OP_DERIVATIVE ||
                 (op->code == CT_OP_CALL && op->symbol->body && !op->symbol->stays_apart);
    if (op->code == CT_OP_TAPE_ALLOC || calls) return true;
  }
  return false;
}

static void release_at_end(ct_block *block) {
  if (!may_take_tape(block) || ct_is_dead_end(block)) return;
  ct_builder first = ct_builder_before(block->first), last = ct_builder_before(block->last);
  ct_value *mark = ct_add_result(ct_build(&first, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr);
  ct_build(&last, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
}

static void lower_loop_in_place(ct_bufferizer *z, ct_builder *b, ct_op *loop) {
  ct_block *body = loop->regions[0];
  ct_home *homes = CT_NEW_ARRAY(z->arena, ct_home, loop->results.len);
  ct_scope *outside = z->scope, scope;
  CT_EACH(i, loop->results) {
    if (ct_is_tensor(loop->results.items[i])) homes[i] = carried_home(z, b, loop, i);
  }
  ct_survey_block(z, z->scope = &scope, body);
  CT_EACH(i, loop->results) {
    ct_buffer *inside = homes[i].buffer ? CT_NEW(z->arena, ct_buffer) : NULL;
    if (inside) *inside = (ct_buffer){.pointer = homes[i].array.pointer, .owner = body};
    if (inside)
      ct_settle(z, ct_carried_arg(loop, i), inside->pointer, &homes[i].array.shape, inside);
  }
  lower_block(z, body, &scope);
  copy_back(z, loop, homes);
  release_at_end(body);
  z->scope = outside;
  CT_EACH(i, loop->results) {
    if (homes[i].buffer)
      ct_settle(z, loop->results.items[i], homes[i].array.pointer, &homes[i].array.shape,
                homes[i].buffer);
  }
  drop_tensors(&loop->operands, false);
  drop_tensors(&body->last->operands, false);
  drop_tensors(&body->args, true);
  drop_tensors(&loop->results, true);
}

// For a branch, a loop or a call.
static void lower_by_parts(ct_bufferizer *z, ct_builder *b, ct_op *op, ct_value_vec inputs) {
  ct_scope *outside = z->scope, scope;
  if (gives_tensors(op)) pin(z, inputs);
  flatten_operands(z, op);
  CT_EACH_BLOCK(inner, op) {
    ct_survey_block(z, z->scope = &scope, inner);
    flatten_values(z, b, NULL, inner);
    lower_block(z, inner, &scope);
    flatten_operands(z, inner->last);
  }
  z->scope = outside;
  flatten_values(z, b, op, NULL);
}

static void lower_op(ct_bufferizer *z, ct_op *op) {
  ct_builder b = ct_builder_before(op);
  ct_value_vec inputs = ct_inputs_of(z->arena, op), results = {0};
  CT_EACH(i, op->results) CT_PUSH(z->arena, &results, op->results.items[i]);
  bool goes = ct_ops[op->code].form == CT_FORM_TENSOR ||
              (gives_tensors(op) && ct_ops[op->code].form <= CT_FORM_SELECT);
  if (ct_ops[op->code].form == CT_FORM_TENSOR) lower_tensor_op(z, &b, op);
  else if (goes && op->code == CT_OP_SELECT) lower_select(z, &b, op);
  else if (goes) lower_poison(z, &b, ct_result(op));
  else if (ct_is_loop(op) && carries_in_place(op)) lower_loop_in_place(z, &b, op);
  else lower_by_parts(z, &b, op, inputs);
  CT_EACH(i, results) CT_PUSH(z->arena, &inputs, results.items[i]);
  CT_EACH(i, inputs) {
    if (ct_is_tensor(inputs.items[i])) ct_free_if_dead(z, inputs.items[i]);
  }
  if (goes) ct_erase(op);
}

// Leaves the operands of the block's last op as tensors.
static void lower_block(ct_bufferizer *z, ct_block *block, ct_scope *scope) {
  for (ct_op *op = block->first, *next; op; op = next) {
    next = op->next;
    scope->position++;
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&z->replaced, ct_operand(op, i));
    if (next) lower_op(z, op);
  }
}

static bool fills_its_own(const ct_op *op, size_t operand) {
  return op->code == CT_OP_DIM || (op->code == CT_OP_KERNEL && !operand) ||
         (ct_is_loop(op) && carries_in_place(op));
}

static ct_status survey_function(ct_bufferizer *z, const ct_func *func, bool *hands_out) {
  if (func->body->next)
    return ct_error(func->module->diag, func->loc,
                    "'%s' is made of basic blocks; run the pass 'structure' first", func->display);
  CT_EACH_NESTED(op, func->body) {
    *hands_out |= op->code == CT_OP_ELEMENTS;
    CT_EACH(i, op->operands) {
      const ct_value *v = ct_operand(op, i);
      if (ct_is(v, CT_OP_SPLAT) && !fills_its_own(op, i))
        ct_map_put(z->arena, &z->read_splats, (uintptr_t)v->op, op);
      if (ct_is_tensor(v) && (op->code == CT_OP_DERIVATIVE || op->code == CT_OP_FOREIGN))
        return ct_error(func->module->diag, op->loc,
                        "%s cannot take tensors here; it may be a function that asks for its own "
                        "derivative, or 'derive-tensors' has not run",
                        ct_ops[op->code].text);
    }
  }
  return CT_OK;
}

static ct_status lower_function(ct_bufferizer *z, ct_func *func) {
  bool hands_out = func->is_public || ct_has_tensor_type(&func->results);
  CT_EACH(i, func->results) hands_out |= func->results.items[i] == &ct_ptr;
  CT_TRY(survey_function(z, func, &hands_out));
  ct_scope scope = {.block = func->body};
  ct_builder b = ct_builder_before(func->body->first);
  z->scope = &scope;
  flatten_values(z, &b, NULL, func->body);
  ct_survey_block(z, &scope, func->body);
  lower_block(z, func->body, &scope);
  flatten_operands(z, func->body->last);
  z->scope = NULL;
  z->workspace = (ct_workspace){0};
  if (!hands_out) release_at_end(func->body);
  return CT_OK;
}

static ct_type_vec flat_types(ct_arena *arena, ct_type_vec types) {
  ct_type_vec flat = {0};
  CT_EACH(i, types) {
    CT_PUSH(arena, &flat, types.items[i]->kind == CT_TENSOR ? &ct_ptr : types.items[i]);
    for (unsigned k = 0; k < types.items[i]->rank; k++)
      if (types.items[i]->dims[k] == CT_DYNAMIC) CT_PUSH(arena, &flat, &ct_i64);
  }
  return flat;
}

// What was inlined everywhere is not worth its kernels.
static void drop_unreached(ct_module *module) {
  ct_map reached = ct_reached_symbols(module);
  size_t count = 0;
  CT_EACH(i, module->symbols) {
    ct_symbol *symbol = module->symbols.items[i];
    if (ct_map_get(&reached, (uintptr_t)symbol) || symbol->origin || !symbol->body)
      module->symbols.items[count++] = symbol;
  }
  module->symbols.len = count;
}

ct_map ct_find_differentiated(ct_module *module) {
  ct_map reached = {0};
  CT_EACH(i, module->symbols) {
    for (const ct_block *block = module->symbols.items[i]->body; block; block = block->next) {
      CT_EACH_NESTED(op, block) {
        if (op->code == CT_OP_DERIVATIVE) ct_reach(module->scratch, &reached, op->symbol);
      }
    }
  }
  return reached;
}

ct_status ct_bufferize(ct_module *module, const ct_kernel_target *target) {
  if (!module->tensor_types.len) return CT_OK;
  drop_unreached(module);
  ct_bufferizer z = {.arena = module->scratch, .replaced = {.arena = module->scratch}};
  z.lowerer = (ct_lowerer){.arena = ct_arena_create(),
                           .lasting = z.arena,
                           .find = find_array,
                           .context = &z,
                           .functions = CT_NEW(z.arena, ct_map)};
  ct_map differentiated = ct_find_differentiated(module);
  ct_status status = CT_OK;
  for (size_t i = 0, count = module->symbols.len; i < count && status == CT_OK; i++) {
    ct_func *func = module->symbols.items[i];
    if (func->body && func->summary == CT_COMPUTES) func->summary = CT_UNKNOWN;
    if (!ct_has_tensors(func)) continue;
    z.lowerer.target = ct_map_get(&differentiated, (uintptr_t)func) ? NULL : target;
    if (func->body) status = lower_function(&z, func);
    if (ct_has_tensor_type(&func->params)) func->restricted = 0;
    func->params = flat_types(module->arena, func->params);
    func->results = flat_types(module->arena, func->results);
  }
  ct_arena_destroy(z.lowerer.arena);
  return status;
}
