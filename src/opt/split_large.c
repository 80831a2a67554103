// split_large.c: cut a long sequence of kernels into functions of bounded size.
// LLVM's time grows faster than a function. A value that crosses a cut goes through a frame on the
// tape. What must outlive a part stays in the function itself.
#include "opt/opt.h"

enum { PART_SIZE = 600, SLOT_BYTES = 16 };

typedef struct {
  ct_arena *arena;
  ct_func *func;
  ct_map frames;   // by function
  ct_map offsets;  // by value
  int64_t frame_size;
} splitter;

static size_t size_of(const ct_op *op) {
  size_t size = 1 + (op->operands.len / 2);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) size += size_of(nested);
  }
  return size;
}

static bool is_constant(const ct_op *op) { return op && ct_ops[op->code].form <= CT_FORM_ADDRESS; }

static bool must_stay(const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) {
      if (nested->next && must_stay(nested)) return true;
    }
  }
  CT_EACH(i, op->results) {
    if (op->results.items[i]->type->size > SLOT_BYTES) return true;
  }
  return op->code == CT_OP_ALLOCA || op->code == CT_OP_STACK_SAVE ||
         op->code == CT_OP_STACK_RESTORE || op->code == CT_OP_FOREIGN || !op->next;
}

static bool is_large(const ct_func *func) {
  if (!func->module->tensor_types.len || func->origin || func->stays_apart) return false;
  size_t size = 0;
  CT_EACH_OP(op, func->body) size += is_constant(op) ? 0 : size_of(op);
  return size > 2 * (size_t)PART_SIZE;
}

static ct_block *new_part(splitter *s, ct_op *at) {
  ct_module *module = s->func->module;
  ct_func *part = ct_add_symbol(module, ct_format(s->arena, "%s.part", s->func->name));
  part->like = s->func->like;
  part->loc = s->func->loc;
  part->stays_apart = true;
  CT_PUSH(module->arena, &part->params, &ct_ptr);
  ct_insert(ct_add_body(part), NULL, CT_OP_RETURN, at->loc);
  ct_map_put(s->arena, &s->frames, (uintptr_t)part, part->body->args.items[0]);
  ct_builder b = ct_builder_before(at);
  ct_call(&b, part, CT_VALUES(ct_map_get(&s->frames, (uintptr_t)s->func)));
  return part->body;
}

static ct_value *slot_of(splitter *s, ct_builder *b, int64_t offset) {
  return ct_field(b, ct_map_get(&s->frames, (uintptr_t)b->block->func), offset);
}

static int64_t offset_of(splitter *s, ct_value *v) {
  int64_t *offset = ct_map_get(&s->offsets, (uintptr_t)v);
  if (offset) return *offset;
  ct_map_put(s->arena, &s->offsets, (uintptr_t)v, offset = CT_NEW(s->arena, int64_t));
  *offset = s->frame_size;
  s->frame_size += ((int64_t)v->type->size + 7) / 8 * 8;
  const ct_value *frame = ct_map_get(&s->frames, (uintptr_t)s->func);
  ct_builder b = ct_builder_before(v->op ? v->op->next : frame->op->next);
  ct_store(&b, v, slot_of(s, &b, *offset), 8);
  return *offset;
}

static void connect(splitter *s, ct_func *func) {
  ct_mapping fetched = {.arena = s->arena};
  CT_EACH_OP(top, func->body) {
    ct_builder b = ct_builder_before(top);
    for (ct_op *op = top, *end = top->next; op != end; op = ct_walk_next(func->body, op)) {
      CT_EACH(i, op->operands) {
        ct_value *v = ct_operand(op, i);
        if (ct_block_of(v)->func == func) continue;
        if (ct_mapped(&fetched, v) == v && is_constant(v->op)) ct_clone(&b, v->op, &fetched);
        if (ct_mapped(&fetched, v) == v)
          ct_map_value(&fetched, v, ct_load(&b, v->type, slot_of(s, &b, offset_of(s, v)), 8));
        op->operands.items[i] = ct_mapped(&fetched, v);
      }
    }
  }
}

static bool may_release(const ct_func *func) {
  CT_EACH(i, func->results) {
    if (func->results.items[i] == &ct_ptr) return false;
  }
  return !func->is_public && func->body->last->prev &&
         func->body->last->prev->code == CT_OP_TAPE_RELEASE;
}

// Gives the constant that is to hold the frame's size.
static ct_value *open_frame(splitter *s, ct_builder *top) {
  ct_value *size = ct_index(top, 0);
  ct_map_put(s->arena, &s->frames, (uintptr_t)s->func, ct_reserve(top, CT_OP_TAPE_ALLOC, size, 0));
  return size;
}

ct_op *ct_split_after(ct_op *op) {
  ct_func *func = op->block->func;
  splitter s = {.arena = func->module->scratch, .func = func};
  ct_builder top = ct_builder_before(func->body->first);
  ct_value *frame_size = open_frame(&s, &top);
  ct_block *part = new_part(&s, func->body->last);
  ct_op *call = func->body->last->prev;
  while (op->next != call) ct_move(op->next, part, part->last);
  part->func->stays_apart = false;  // so that it is split further, if it is large
  connect(&s, part->func);
  frame_size->op->bits = (ct_bits)s.frame_size;
  return call;
}

ct_status ct_split_large(ct_func *func) {
  if (func->body->next || !is_large(func)) return CT_OK;
  splitter s = {.arena = func->module->scratch, .func = func};
  ct_op *first = func->body->first;
  ct_builder top = ct_builder_before(first), end = ct_builder_before(func->body->last);
  ct_value *mark =
      may_release(func) ? ct_add_result(ct_build(&top, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr) : NULL;
  ct_value *frame_size = open_frame(&s, &top);
  size_t first_part = func->module->symbols.len, size = 0;
  ct_block *part = NULL;
  for (ct_op *op = first, *next; op; op = next) {
    next = op->next;
    if (is_constant(op)) continue;
    if (must_stay(op) || op->code == CT_OP_TAPE_RELEASE || size > PART_SIZE) part = NULL;
    if (must_stay(op) || op->code == CT_OP_TAPE_RELEASE) continue;
    size = (part ? size : 0) + size_of(op);
    if (!part) part = new_part(&s, op);
    ct_move(op, part, part->last);
  }
  connect(&s, func);
  for (size_t i = first_part; i < func->module->symbols.len; i++)
    connect(&s, func->module->symbols.items[i]);
  if (mark) ct_build(&end, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
  frame_size->op->bits = (ct_bits)s.frame_size;
  return ct_dce(func);
}
