// derive_tensors.c: serve the requests whose functions work on tensors, innermost first.
// Calls of such functions are inlined on the way, so that rules and fusion see across them.
#include <string.h>

#include "ad/ad.h"
#include "ad/graph.h"
#include "opt/opt.h"

enum { MOST_INLINED_OPS = 1 << 22 };

typedef struct {
  size_t size;
  bool is_open, is_recursive, has_stack, has_tensors;
} notes;

typedef struct {
  ct_arena *arena;
  ct_map notes;
  size_t inlined_ops;
  ct_map begun;  // forward sweeps that wait for their reverse sweeps, by what stands for the tape
} server;

static bool should_inline(const server *s, const ct_op *call) {
  const ct_func *callee = call->symbol;
  const notes *n = ct_map_get(&s->notes, (uintptr_t)callee);
  if (!n || !n->has_tensors || n->is_recursive || n->has_stack ||
      s->inlined_ops + n->size > MOST_INLINED_OPS)
    return false;
  return callee->summary != CT_COMPUTES && !callee->rule.forward && !callee->rule.reverse &&
         !(call->flags & CT_CATCHES) && !ct_is_dead_end(callee->body);
}

static const char *request_fault(const ct_op *op) {
  const ct_request *r = op->request;
  const ct_type_vec *types[] = {&op->symbol->params, &op->symbol->results};
  for (size_t k = 0; k < 2; k++) {
    CT_EACH(i, *types[k]) {
      char activity = (k ? r->results : r->arguments)[i];
      if (types[k]->items[i]->kind != CT_TENSOR || activity == 'c') continue;
      if (!ct_holds_floats(types[k]->items[i]))
        return "a tensor of integers has no derivative; mark it constant";
      if (activity == 'd' && r->mode != CT_FORWARD)
        return "a tensor is a value, so reverse mode cannot add to its shadow; mark it active";
    }
  }
  return NULL;
}

// A TURN shows ct_recompute_tensors where the reverse sweep starts.
static void end_graph(ct_deriver *d, ct_op *op, ct_value_vec *results) {
  const ct_func *func = op->block->func;
  if (func->is_public && op->block == func->body) ct_insert(op->block, op, CT_OP_TURN, op->loc);
  ct_end_graph(d, op, results);
}

static bool resumes(const ct_op *op, const ct_deriver *d) {
  const ct_request *now = op->request;
  return d && d->b.block == op->block && d->func == op->symbol && d->request->width == now->width &&
         !strcmp(d->request->arguments, now->arguments) &&
         !strcmp(d->request->results, now->results);
}

static bool serve_as_graph(server *s, ct_op *op, ct_value_vec *results) {
  ct_mode mode = op->request->mode;
  if (mode == CT_REVERSE_END) {
    uintptr_t tape = (uintptr_t)ct_operand(op, op->operands.len - 1);
    ct_deriver *d = ct_map_get(&s->begun, tape);
    if (!resumes(op, d)) return false;
    end_graph(d, op, results);
    d->func = NULL;
    return true;
  }
  if (!ct_is_graph(s->arena, op->symbol, op->request)) return false;
  ct_deriver *d = ct_begin_graph(s->arena, op, results);
  if (mode == CT_REVERSE) end_graph(d, op, results);
  if (mode != CT_REVERSE_BEGIN) return true;
  ct_value *tape = ct_add_result(ct_build(&d->b, CT_OP_NULL, 0, NULL), &ct_ptr);
  ct_map_put(s->arena, &s->begun, (uintptr_t)tape, d);
  CT_PUSH(s->arena, results, tape);
  return true;
}

// Leaves `results` empty if the engine can serve the request as it stands.
static ct_status serve(server *s, ct_op *op, ct_value_vec *results) {
  ct_func *func = op->symbol;
  bool takes_tensors = ct_has_tensor_type(&func->params) || ct_has_tensor_type(&func->results);
  bool is_split = op->request->mode != CT_FORWARD && op->request->mode != CT_REVERSE;
  const char *fault = request_fault(op);
  if (!fault && (takes_tensors || !is_split) && serve_as_graph(s, op, results)) {
    ct_erase(op);
    return CT_OK;
  }
  if (!takes_tensors) return CT_OK;
  if (!fault && is_split)
    fault =
        "on tensors, split reverse mode needs a function without side effects, and both requests "
        "in one block; use one request for both sweeps";
  if (fault)
    return ct_error(func->module->diag, op->loc, "cannot differentiate '%s': %s", func->display,
                    fault);
  *results = ct_request_in_memory(s->arena, op, ct_is_repeatable(s->arena, &(ct_map){0}, op));
  return CT_OK;
}

static ct_status visit(server *s, ct_func *func);

static ct_status visit_ops(server *s, ct_func *func) {
  ct_mapping replaced = {.arena = s->arena};
  CT_EACH_NESTED(op, func->body) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&replaced, ct_operand(op, i));
    if (op->code != CT_OP_CALL && op->code != CT_OP_DERIVATIVE) continue;
    CT_TRY(visit(s, op->symbol));
    ct_value_vec results = {0};
    if (op->code == CT_OP_DERIVATIVE) CT_TRY(serve(s, op, &results));
    CT_EACH(i, results) ct_map_value(&replaced, op->results.items[i], results.items[i]);
    if (op->code == CT_OP_DERIVATIVE || !should_inline(s, op)) continue;
    s->inlined_ops += ((const notes *)ct_map_get(&s->notes, (uintptr_t)op->symbol))->size;
    ct_inline_call(op, op, &replaced);
  }
  return CT_OK;
}

static ct_status visit(server *s, ct_func *func) {
  notes *n = ct_map_get(&s->notes, (uintptr_t)func);
  if (n) n->is_recursive |= n->is_open;
  if (n || !func->body) return CT_OK;
  if (func->body->next)
    return ct_error(func->module->diag, func->loc,
                    "'%s' is made of basic blocks; run the pass 'structure' first", func->display);
  ct_map_put(s->arena, &s->notes, (uintptr_t)func, n = CT_NEW(s->arena, notes));
  n->is_open = true;
  CT_TRY(visit_ops(s, func));
  n->is_open = false;
  n->has_tensors = ct_has_tensors(func);
  if (n->has_tensors) CT_TRY(ct_simplify(func));
  if (n->has_tensors) CT_TRY(ct_dce(func));
  CT_EACH_NESTED(op, func->body) {
    n->size++;
    n->has_stack |= op->code == CT_OP_ALLOCA;
  }
  return CT_OK;
}

// The requests that are left go to the scalar engine.
static void share_ties(ct_module *module) {
  ct_map copies = {0};
  for (size_t i = 0; i < module->symbols.len; i++) {
    const ct_block *body = module->symbols.items[i]->body;
    for (ct_op *op = body ? body->first : NULL; op; op = ct_walk_next(body, op))
      if (op->code == CT_OP_DERIVATIVE)
        op->symbol = ct_sharing_ties(module->scratch, &copies, op->symbol);
  }
}

// The functions that the engine on memory has yet to derive.
static ct_map find_waiting(ct_arena *arena, const ct_module *module) {
  ct_map waiting = {0};
  CT_EACH(i, module->symbols) {
    if (!module->symbols.items[i]->body) continue;
    CT_EACH_NESTED(op, module->symbols.items[i]->body) {
      if (op->code == CT_OP_DERIVATIVE) ct_reach(arena, &waiting, op->symbol);
    }
  }
  return waiting;
}

ct_status ct_derive_tensors(ct_module *module) {
  server s = {.arena = module->scratch};
  if (!module->tensor_types.len) return CT_OK;
  CT_EACH(i, module->symbols) CT_TRY(visit(&s, module->symbols.items[i]));
  CT_EACH(i, module->symbols) {
    if (module->symbols.items[i]->body) ct_recompute_tensors(s.arena, module->symbols.items[i]);
  }
  share_ties(module);
  ct_map waiting = find_waiting(s.arena, module);
  CT_EACH(i, module->symbols) {
    ct_func *func = module->symbols.items[i];
    if (!func->is_public || !func->body || !ct_has_tensors(func)) continue;
    if (!ct_map_get(&waiting, (uintptr_t)func)) ct_drop_surrogates(s.arena, func);
    CT_TRY(ct_dce(func));
  }
  return CT_OK;
}
