// interp.c: control. Each call has a frame with a slot for every value of its function.
// An op's operands are first copied to the frame's `passed`, so that a branch or a yield can assign
// its targets in any order.
#include <stdlib.h>

#include "interp/machine.h"
#include "ir/signature.h"

enum { MAX_DEPTH = 4000 };  // of calls and regions together

typedef struct {
  unsigned slots;
  size_t most_operands;
} frame_size;

typedef ct_frame frame;

static ct_status run_block(frame *f, const ct_block *block);
static ct_status run_function(ct_machine *m, const ct_func *func, const ct_datum *args,
                              ct_datum *results);

static ct_status give_slots(ct_machine *m, frame_size *size, const ct_value_vec *values,
                            const ct_loc *loc) {
  CT_EACH(i, *values) {
    const ct_value *value = values->items[i];
    if (value->type->bits > 128)
      return ct_error(m->module->diag, loc, "the interpreter holds at most 128 bits, not %s",
                      value->type->text);
    m->slots[value->id] = size->slots++;
  }
  return CT_OK;
}

static ct_status lay_out(ct_machine *m, const ct_func *func, frame_size *size) {
  for (const ct_block *block = func->body; block; block = block->next) {
    CT_TRY(give_slots(m, size, &block->args, func->loc));
    CT_EACH_NESTED(op, block) {
      if (op->code == CT_OP_TURN || op->code == CT_OP_RECALL)
        return ct_trap(m, op, "the interpreter cannot run %s; plan what is saved first",
                       ct_ops[op->code].text);
      if (op->operands.len > size->most_operands) size->most_operands = op->operands.len;
      CT_TRY(give_slots(m, size, &op->results, op->loc));
      CT_EACH_BLOCK(inner, op) CT_TRY(give_slots(m, size, &inner->args, op->loc));
    }
  }
  return CT_OK;
}

void ct_assign(frame *f, const ct_value_vec *values, size_t skip, const ct_datum *data) {
  for (size_t i = skip; i < values->len; i++) *ct_slot(f, values->items[i]) = data[i - skip];
}

ct_status ct_decide(frame *f, const ct_op *op, bool *outcome) {
  *outcome = f->passed[0].bits;
  return f->passed[0].poison ? ct_trap(f->m, op, "%s branches on poison", ct_ops[op->code].text)
                             : CT_OK;
}

ct_status ct_pass_operands(frame *f, const ct_op *op) {
  ct_machine *m = f->m;
  if (m->max_steps && ++m->steps > m->max_steps) return ct_trap(m, op, "the program runs too long");
  CT_EACH(i, op->operands) f->passed[i] = *ct_slot(f, ct_operand(op, i));
  return CT_OK;
}

ct_status ct_check_bounds(const frame *f, const ct_op *loop) {
  const ct_datum *x = f->passed;
  if (x[0].poison || x[1].poison || x[2].poison)
    return ct_trap(f->m, loop, "scf.for has a bound or step that is poison");
  if (ct_signed_of(ct_operand(loop, 0)->type, x[2]) > 0) return CT_OK;
  return ct_trap(f->m, loop, "scf.for needs a positive step");
}

ct_status ct_follow_branch(frame *f, const ct_op *branch, const ct_block **target) {
  bool first = true, tests = branch->code == CT_OP_COND_BR;
  if (tests) CT_TRY(ct_decide(f, branch, &first));
  *target = branch->targets[!first];
  ct_assign(f, &(*target)->args, 0, f->passed + tests + (first ? 0 : branch->targets[0]->args.len));
  return CT_OK;
}

static ct_status run_if(frame *f, const ct_op *op) {
  bool taken;
  CT_TRY(ct_decide(f, op, &taken));
  CT_TRY(run_block(f, op->regions[!taken]));
  ct_assign(f, &op->results, 0, f->passed);
  return CT_OK;
}

static ct_status run_for(frame *f, const ct_op *op) {
  const ct_block *body = op->regions[0];
  const ct_type *type = ct_operand(op, 0)->type;
  const ct_datum *x = f->passed, *carried = x + 3;
  CT_TRY(ct_check_bounds(f, op));
  __int128 index = ct_signed_of(type, x[0]), upper = ct_signed_of(type, x[1]),
           step = ct_signed_of(type, x[2]);
  while (index < upper) {
    *ct_slot(f, body->args.items[0]) = (ct_datum){(ct_bits)index & ct_mask(type->bits), 0};
    ct_assign(f, &body->args, 1, carried);
    CT_TRY(run_block(f, body));
    carried = f->passed;
    if (__builtin_add_overflow(index, step, &index)) break;
  }
  ct_assign(f, &op->results, 0, carried);
  return CT_OK;
}

static ct_status run_while(frame *f, const ct_op *op) {
  const ct_block *body = op->regions[0];
  const ct_datum *carried = f->passed;
  for (bool again = true; again; carried = f->passed + 1) {
    ct_assign(f, &body->args, 0, carried);
    CT_TRY(run_block(f, body));
    CT_TRY(ct_decide(f, body->last, &again));
  }
  ct_assign(f, &op->results, 0, carried);
  return CT_OK;
}

static ct_status run_box(frame *f, const ct_op *kernel, size_t axis, ct_datum result) {
  const ct_block *body = kernel->regions[0];
  if (axis == body->args.len) {
    CT_TRY(run_block(f, body));
    return ct_put_element(f->m, kernel, result, f->passed);
  }
  ct_datum size = *ct_slot(f, ct_operand(kernel, 1 + axis));
  if (size.poison) return ct_trap(f->m, kernel, "a kernel's size is poison");
  for (int64_t i = 0; i < (int64_t)size.bits; i++) {
    *ct_slot(f, body->args.items[axis]) = (ct_datum){(uint64_t)i, 0};
    CT_TRY(run_box(f, kernel, axis + 1, result));
  }
  return CT_OK;
}

// The results of an op have neighbouring slots. Nothing unwinds here, so a catch gives zeros.
static ct_status run_call(frame *f, const ct_op *op, ct_datum *results) {
  const ct_func *callee = op->symbol;
  CT_EACH(i, op->results) results[i] = (ct_datum){0};
  if (callee->body) return run_function(f->m, callee, f->passed, results);
  return ct_run_external(f->m, op, f->passed, results);
}

ct_status ct_run_op(frame *f, const ct_op *op) {
  ct_machine *m = f->m;
  ct_form form = ct_ops[op->code].form;
  ct_datum *result = op->results.len ? ct_slot(f, ct_result(op)) : f->passed;
  if (form >= CT_FORM_INT_BINARY && form <= CT_FORM_OFFSET)
    return ct_run_arithmetic(m, op, f->passed, result);
  if (form == CT_FORM_TENSOR && !op->regions[0] && op->code != CT_OP_PUT)
    return ct_run_tensor_op(m, op, f->passed, result);
  switch (op->code) {
    case CT_OP_CONSTANT:
    case CT_OP_NULL: *result = (ct_datum){op->bits, 0}; return CT_OK;
    case CT_OP_POISON: *result = ct_poisoned(ct_result(op)->type); return CT_OK;
    case CT_OP_IF: return run_if(f, op);
    case CT_OP_FOR: return run_for(f, op);
    case CT_OP_WHILE: return run_while(f, op);
    case CT_OP_KERNEL:
      CT_TRY(ct_copy_tensor(m, op, f->passed[0], result));
      return run_box(f, op, 0, *result);
    case CT_OP_CALL: return run_call(f, op, result);
    case CT_OP_LAUNCH: return ct_run_launch(m, op, f->passed);
    case CT_OP_PIN: *result = f->passed[0]; return CT_OK;
    case CT_OP_FENCE: return CT_OK;
    case CT_OP_FAIL: return ct_trap(m, op, "%s", op->text);
    case CT_OP_UNREACHABLE:
      return ct_trap(m, op, "control reaches code that is marked unreachable");
    case CT_OP_DERIVATIVE:
      return ct_trap(m, op, "the interpreter cannot run a derivative request; differentiate first");
    case CT_OP_FOREIGN:
      return ct_trap(m, op, "the interpreter cannot run the foreign op '%s'",
                     op->text ? op->text : "");
    default:
      return ct_ops[op->code].effects & CT_CONTROL ? CT_OK
                                                   : ct_run_memory(m, op, f->passed, result);
  }
}

// Leaves the operands of the block's terminator in `passed`.
static ct_status run_block(frame *f, const ct_block *block) {
  ct_machine *m = f->m;
  if (++m->depth > MAX_DEPTH)
    return ct_trap(m, block->first, "calls and regions are nested more than %d deep", MAX_DEPTH);
  CT_EACH_OP(op, block) {
    CT_TRY(ct_pass_operands(f, op));
    CT_TRY(ct_run_op(f, op));
  }
  m->depth--;
  return CT_OK;
}

static ct_status run_body(frame *f, const ct_block *block) {
  for (;;) {
    CT_TRY(run_block(f, block));
    if (block->last->code == CT_OP_RETURN) return CT_OK;
    CT_TRY(ct_follow_branch(f, block->last, &block));
  }
}

ct_status ct_open_frame(ct_machine *m, const ct_func *func, const ct_datum *args, frame *f) {
  frame_size *size = ct_map_get(&m->frame_sizes, (uintptr_t)func);
  if (!size) {
    size = CT_NEW(m->arena, frame_size);
    CT_TRY(lay_out(m, func, size));
    ct_map_put(m->arena, &m->frame_sizes, (uintptr_t)func, size);
  }
  ct_datum *data = calloc(size->slots + size->most_operands + 1, sizeof(ct_datum));
  if (!data) return ct_error(m->module->diag, func->loc, "out of memory");
  *f = (frame){m, data, data + size->slots};
  ct_assign(f, &func->body->args, 0, args);
  return CT_OK;
}

static ct_status run_function(ct_machine *m, const ct_func *func, const ct_datum *args,
                              ct_datum *results) {
  frame f;
  CT_TRY(ct_open_frame(m, func, args, &f));
  size_t height = m->stack.len;
  ct_status status = run_body(&f, func->body);
  for (size_t i = 0; status == CT_OK && i < func->results.len; i++) results[i] = f.passed[i];
  ct_pop_stack(m, height);
  free(f.values);
  return status;
}

static ct_datum lasting_tensor(ct_arena *arena, const ct_tensor_datum *t) {
  ct_tensor_datum *copy = CT_NEW(arena, ct_tensor_datum);
  *copy = *t;
  copy->elements = CT_NEW_ARRAY(arena, ct_datum, t->count);
  for (size_t i = 0; i < t->count; i++) copy->elements[i] = t->elements[i];
  return ct_datum_of_tensor(copy);
}

ct_status ct_interpret(const ct_func *func, const ct_datum *args, ct_datum *results,
                       uint64_t max_steps) {
  ct_module *module = func->module;
  if (!func->body) return ct_error(module->diag, func->loc, "'%s' has no body", func->display);
  ct_machine m = {.module = module, .arena = ct_arena_create(), .max_steps = max_steps};
  m.slots = CT_NEW_ARRAY(m.arena, unsigned, module->value_count);
  ct_status status = run_function(&m, func, args, results);
  for (size_t i = 0; status == CT_OK && i < func->results.len; i++)
    if (func->results.items[i]->kind == CT_TENSOR)
      results[i] = lasting_tensor(module->arena, ct_tensor_in(results[i]));
  ct_free_memory(&m);
  ct_arena_destroy(m.arena);
  return status;
}

static ct_status run_on(ct_machine *m, const ct_func *func, ct_buffer *buffers, size_t count) {
  const ct_op *op = func->body->last;
  ct_datum table, address;
  CT_TRY(ct_lend(m, op, NULL, count * ct_ptr.size, &table));
  for (size_t i = 0; i < count; i++) {
    CT_TRY(
        ct_lend(m, op, buffers[i].is_input ? buffers[i].bytes : NULL, buffers[i].size, &address));
    CT_TRY(ct_write_memory(m, op, &ct_ptr, address,
                           (ct_datum){table.bits + ((ct_bits)i * ct_ptr.size), 0}));
  }
  CT_TRY(run_function(m, func, &table, NULL));
  for (size_t i = 0; i < count; i++) {
    CT_TRY(ct_read_memory(m, op, &ct_ptr, (ct_datum){table.bits + ((ct_bits)i * ct_ptr.size), 0},
                          &address));
    if (buffers[i].is_output) CT_TRY(ct_take_back(m, op, address, &buffers[i]));
  }
  return CT_OK;
}

ct_status ct_interpret_on(const ct_func *func, ct_buffer *buffers, size_t count) {
  ct_machine m = {.module = func->module, .arena = ct_arena_create()};
  m.slots = CT_NEW_ARRAY(m.arena, unsigned, func->module->value_count);
  ct_status status = run_on(&m, func, buffers, count);
  ct_free_memory(&m);
  ct_arena_destroy(m.arena);
  return status;
}
