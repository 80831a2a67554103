// threads.c: turn each CT_THREADED loop into a task, which runs one iteration, and a call that
// shares the iterations among the threads. The values that a task needs from outside travel in a
// frame on the stack. A loop that carries values stays as it is, and runs in order.
#include "cpu/threads.h"

#include "ir/builder.h"

enum { SLOT_ALIGN = 8, FRAME_ALIGN = 64, ALLOCATION_SLACK = 128, DEEPEST_CALL = 4 };

typedef struct {
  ct_arena *arena;
  ct_value *frame;  // one for all the loops of the function
  int64_t frame_size, used;
  ct_builder outside, inside;
  ct_mapping fetched;
} sharer;

static bool is_shareable(const ct_op *op) {
  return op->code == CT_OP_FOR && (op->flags & CT_THREADED) && !op->results.len &&
         op->regions[0]->args.items[0]->type == &ct_i64;
}

static ct_value *fetch(sharer *s, ct_value *v) {
  if (ct_mapped(&s->fetched, v) != v) return ct_mapped(&s->fetched, v);
  if (v->op && ct_ops[v->op->code].form <= CT_FORM_ADDRESS)
    return ct_result(ct_clone(&s->inside, v->op, &s->fetched));
  ct_store(&s->outside, v, ct_field(&s->outside, s->frame, s->used), SLOT_ALIGN);
  ct_value *place = ct_field(&s->inside, s->inside.block->args.items[0], s->used);
  ct_map_value(&s->fetched, v, ct_load(&s->inside, v->type, place, SLOT_ALIGN));
  s->used += ((int64_t)v->type->size + SLOT_ALIGN - 1) / SLOT_ALIGN * SLOT_ALIGN;
  return ct_mapped(&s->fetched, v);
}

static ct_value *trip_count(ct_builder *b, const ct_op *loop) {
  ct_value *lower = ct_operand(loop, 0), *step = ct_operand(loop, 2);
  ct_value *span =
      ct_binary(b, CT_OP_SUBI, ct_binary(b, CT_OP_MAXSI, ct_operand(loop, 1), lower), lower);
  if (ct_is_int(step, 1)) return span;
  ct_value *rounded = ct_binary(b, CT_OP_ADDI, span, ct_binary_imm(b, CT_OP_SUBI, step, 1));
  return ct_binary(b, CT_OP_DIVUI, rounded, step);
}

// Adds the tape that `block` takes, where its sizes are known ahead of the loop. It is a hint.
static ct_value *add_scratch(ct_builder *b, ct_value *total, const ct_op *loop,
                             const ct_block *block, int depth) {
  CT_EACH_NESTED(op, block) {
    if (op->code == CT_OP_CALL && op->symbol->body && depth < DEEPEST_CALL)
      total = add_scratch(b, total, loop, op->symbol->body, depth + 1);
    if (op->code != CT_OP_TAPE_ALLOC) continue;
    int64_t known = 0;
    ct_value *size = ct_size_of(op);
    // An allocation in a branch may have any size while that is not taken.
    if (!ct_int_value(size, &known) && op->block == loop->regions[0] && !ct_is_inside(loop, size))
      total = ct_binary(b, CT_OP_ADDI, total, size);
    total = ct_binary_imm(b, CT_OP_ADDI, total, known + ALLOCATION_SLACK);
  }
  return total;
}

static ct_func *add_task(const ct_op *loop) {
  const ct_func *caller = loop->block->func;
  ct_func *task = ct_add_symbol(caller->module, "task");
  task->like = caller->like;
  task->features = caller->features;
  task->loc = loop->loc ? loop->loc : caller->loc;
  task->stays_apart = true;
  CT_PUSH(caller->module->arena, &task->params, &ct_ptr);
  CT_PUSH(caller->module->arena, &task->params, &ct_i64);
  ct_add_body(task);
  return task;
}

static void fill_task(sharer *s, const ct_op *loop) {
  const ct_block *body = loop->regions[0];
  ct_opcode end = ct_is_dead_end(body) ? CT_OP_UNREACHABLE : CT_OP_RETURN;
  ct_value *lower = fetch(s, ct_operand(loop, 0)), *step = fetch(s, ct_operand(loop, 2));
  ct_value *offset = ct_binary(&s->inside, CT_OP_MULI, s->inside.block->args.items[1], step);
  ct_map_value(&s->fetched, body->args.items[0], ct_binary(&s->inside, CT_OP_ADDI, lower, offset));
  CT_EACH_NESTED(op, body) {
    CT_EACH(i, op->operands) {
      if (!ct_is_inside(loop, ct_operand(op, i))) fetch(s, ct_operand(op, i));
    }
  }
  for (const ct_op *op = body->first; op != body->last; op = op->next)
    ct_clone(&s->inside, op, &s->fetched);
  ct_build(&s->inside, end, 0, NULL);
  CT_EACH_NESTED(op, s->inside.block) op->flags &= ~(unsigned)CT_THREADED;
}

static void share(sharer *s, ct_op *loop) {
  ct_func *task = add_task(loop);
  s->outside = ct_builder_before(loop);
  s->inside = (ct_builder){.block = task->body, .loc = loop->loc};
  s->fetched = (ct_mapping){.arena = s->arena};
  s->used = 0;
  fill_task(s, loop);
  if (s->used > s->frame_size) s->frame_size = s->used;
  ct_builder *b = &s->outside;
  ct_value *count = trip_count(b, loop);
  ct_value *scratch = add_scratch(b, ct_index(b, 0), loop, loop->regions[0], 0);
  ct_call_runtime(b, "cotan_host_share", NULL,
                  CT_VALUES(ct_address(b, task), s->frame, count, scratch));
  ct_erase(loop);
}

static void find_loops(ct_arena *arena, const ct_block *block, ct_op_vec *loops) {
  CT_EACH_OP(op, block) {
    if (is_shareable(op)) CT_PUSH(arena, loops, op);
    if (is_shareable(op) || (op->flags & CT_LOCKSTEP)) continue;
    CT_EACH_BLOCK(inner, op) find_loops(arena, inner, loops);
  }
}

ct_status ct_outline_threaded(ct_func *func) {
  sharer s = {.arena = func->module->scratch};
  ct_op_vec loops = {0};
  if (!func->body->next) find_loops(s.arena, func->body, &loops);
  if (!loops.len) return CT_OK;
  // A private write and its loads may now be in different functions.
  CT_EACH_NESTED(op, func->body) op->flags &= ~(unsigned)CT_PRIVATE;
  ct_builder top = ct_builder_before(func->body->first);
  ct_value *frame_size = ct_index(&top, 0);
  s.frame = ct_reserve(&top, CT_OP_ALLOCA, frame_size, FRAME_ALIGN);
  CT_EACH(i, loops) share(&s, loops.items[i]);
  frame_size->op->bits = (ct_bits)s.frame_size;
  return CT_OK;
}
