// written.c: which parameters may be written through. One search goes backwards from all addresses
// that are written, along the ways that a value can be passed on. It does not tell calls apart.
#include "front/mlir/mlir.h"
#include "ir/gpu.h"

typedef struct {
  ct_arena *arena;
  ct_value_vec *sources;  // by value id: what may become that value
  ct_value_vec pending;
  ct_value_vec hidden;  // pointers that have become integers or been stored
} search;

static void flow(search *s, ct_value *from, const ct_value *to) {
  if (from->type == &ct_ptr) CT_PUSH(s->arena, &s->sources[to->id], from);
}

// From `count` operands of `op`, starting at `first`, to the last of `to`.
static void flow_all(search *s, const ct_op *op, size_t first, size_t count,
                     const ct_value_vec *to) {
  for (size_t i = 0; i < count; i++)
    flow(s, ct_operand(op, first + i), to->items[to->len - count + i]);
}

static void note_call(search *s, const ct_op *op) {
  const ct_func *callee = op->symbol;
  if (op->code == CT_OP_CALL && callee->body) {
    flow_all(s, op, 0, op->operands.len, &callee->body->args);
    for (const ct_block *block = callee->body; block; block = block->next)
      for (size_t i = 0; block->last->code == CT_OP_RETURN && i < block->last->operands.len &&
                         i < op->results.len;
           i++)
        flow(s, ct_operand(block->last, i), op->results.items[i]);
  } else if (op->code != CT_OP_CALL ||
             (callee->summary != CT_OBSERVES && callee->summary != CT_COMPUTES)) {
    CT_EACH(i, op->operands) CT_PUSH(s->arena, &s->pending, ct_operand(op, i));
  }
}

// The shadows of a request may be written. Its arguments are, if its function writes them.
static void note_request(search *s, const ct_op *op) {
  if (!op->symbol->body) {
    note_call(s, op);
    return;
  }
  size_t next = 0;
  CT_EACH(i, op->symbol->params) {
    flow(s, ct_operand(op, next++), op->symbol->body->args.items[i]);
    for (unsigned k = 0; op->request->arguments[i] == 'd' && k < op->request->width; k++)
      CT_PUSH(s->arena, &s->pending, ct_operand(op, next++));
  }
  while (next < op->operands.len) CT_PUSH(s->arena, &s->pending, ct_operand(op, next++));
}

static void note_control(search *s, const ct_op *op) {
  const ct_op *parent = op->block->parent;
  size_t next = op->code == CT_OP_COND_BR;
  for (int i = 0; i < 2 && op->targets[i]; next += op->targets[i++]->args.len)
    flow_all(s, op, next, op->targets[i]->args.len, &op->targets[i]->args);
  const ct_op *carrier = ct_is_loop(op)                                           ? op
                         : op->code == CT_OP_YIELD || op->code == CT_OP_CONDITION ? parent
                                                                                  : NULL;
  if (!carrier) return;
  size_t count = carrier->results.len, first = op->operands.len - count;
  flow_all(s, op, first, count, &carrier->results);
  if (ct_is_loop(carrier)) flow_all(s, op, first, count, &carrier->regions[0]->args);
}

static ct_value *changed_by(const ct_op *op) {
  switch (op->code) {
    case CT_OP_FREE:
    case CT_OP_DEVICE_FREE:
    case CT_OP_DEVICE_COPY:
    case CT_OP_DEVICE_FILL:
    case CT_OP_STORE_WIDE: return ct_operand(op, 0);
    case CT_OP_ATOMIC:
    case CT_OP_WRITE_TENSOR: return ct_operand(op, 1);
    default: return ct_written_address(op);
  }
}

static void note(search *s, const ct_op *op) {
  ct_value *written = changed_by(op);
  if (op->code == CT_OP_LAUNCH && op->symbol->body)
    flow_all(s, op, CT_AT_ARGUMENTS, op->symbol->params.len, &op->symbol->body->args);
  if (written) CT_PUSH(s->arena, &s->pending, written);
  if (op->code == CT_OP_PTRTOINT || op->code == CT_OP_STORE)
    CT_PUSH(s->arena, &s->hidden, ct_operand(op, 0));
  if (op->code == CT_OP_CALL || op->code == CT_OP_FOREIGN) note_call(s, op);
  if (op->code == CT_OP_DERIVATIVE) note_request(s, op);
  for (size_t i = 0; (op->code == CT_OP_OFFSET || op->code == CT_OP_SELECT) && i < op->operands.len;
       i++)
    flow(s, ct_operand(op, i), ct_result(op));
  note_control(s, op);
}

// Whether the pointer may be any of those that were hidden.
static bool is_opaque(const ct_value *v) {
  return ct_is(v, CT_OP_INTTOPTR) || ct_is(v, CT_OP_LOAD) || ct_is(v, CT_OP_EXTRACT);
}

bool *ct_written_parameters(ct_arena *arena, const ct_func *func) {
  const ct_module *module = func->module;
  search s = {.arena = arena, .sources = CT_NEW_ARRAY(arena, ct_value_vec, module->value_count)};
  bool *is_written = CT_NEW_ARRAY(arena, bool, module->value_count);
  CT_EACH(i, module->symbols) {
    for (const ct_block *block = module->symbols.items[i]->body; block; block = block->next) {
      CT_EACH_NESTED(op, block) note(&s, op);
    }
  }
  while (s.pending.len) {
    const ct_value *v = s.pending.items[--s.pending.len];
    if (v->type != &ct_ptr || is_written[v->id]) continue;
    is_written[v->id] = true;
    const ct_value_vec *sources = ct_is(v, CT_OP_DERIVATIVE) ? &v->op->operands : &s.sources[v->id];
    CT_EACH(i, *sources) CT_PUSH(arena, &s.pending, sources->items[i]);
    while (is_opaque(v) && s.hidden.len) CT_PUSH(arena, &s.pending, s.hidden.items[--s.hidden.len]);
  }
  bool *answers = CT_NEW_ARRAY(arena, bool, func->params.len);
  CT_EACH(i, func->params) answers[i] = is_written[func->body->args.items[i]->id];
  return answers;
}
