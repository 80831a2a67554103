// differentiate.c: serve each request, innermost first: copy its code, analyze that, derive it, and
// call the result. Equal requests share one derivative.
#include <string.h>

#include "ad/engine.h"
#include "ad/records.h"
#include "ir/gpu.h"
#include "opt/opt.h"

typedef struct {
  const ct_op *request;
  ct_func *root, *reverse;
  bool is_nested;
} served;

typedef struct {
  ct_module *module;
  CT_VEC(served) served;
  ct_op_vec requests;
  ct_map listed;
  ct_map open;    // the requests that wait for the ones inside them
  ct_map nested;  // the requests whose derivatives are differentiated again
} server;

// The globals that a request names stand, each with its shadows, after the arguments.
static size_t first_global(const ct_op *op) {
  size_t position = 0;
  for (const char *a = op->request->arguments; *a && *a != 'g'; a++)
    position += *a == 'd' ? 1 + op->request->width : 1;
  return position;
}

static ct_symbol_vec named_globals(ct_arena *arena, const ct_op *op) {
  ct_symbol_vec named = {0};
  size_t position = first_global(op);
  for (const char *a = strchr(op->request->arguments, 'g'); a && *a;
       a++, position += 1 + op->request->width) {
    const ct_value *address = ct_operand(op, position);
    CT_PUSH(arena, &named, ct_is(address, CT_OP_ADDRESS) ? address->op->symbol : NULL);
  }
  return named;
}

static bool has_untyped_bytes(const ct_memory *m, const ct_op *op) {
  const ct_value *to = ct_written_address(op);
  if (!to || !(ct_facts_of(m, to) & (CT_GIVEN_SHADOW | CT_RULED | CT_HOMELESS))) return false;
  bool is_store = ct_ops[op->code].form == CT_FORM_STORE;
  if (is_store && ct_accessed_type(op)->kind != CT_INT) return false;
  ct_layout layout = is_store ? ct_layout_of_access(m, op) : ct_layout_of_write(m, op);
  CT_EACH(i, layout.pieces) {
    if (!layout.pieces.items[i].type) return true;
  }
  return layout.is_ambiguous;
}

static void survey(ct_ad *ad) {
  const ct_memory *m = &ad->memory;
  CT_EACH(i, m->named) CT_PUSH(ad->arena, &ad->globals, m->named.items[i]);
  CT_EACH(i, m->globals) {
    ct_symbol *global = m->globals.items[i];
    unsigned facts = ct_global_region(m, global)->facts;
    bool is_named = false;
    CT_EACH(k, m->named) is_named |= m->named.items[k] == global;
    if (is_named || global->is_constant || global->is_inactive || !global->size) continue;
    if ((facts & CT_SHADOWED) && !(facts & CT_HOMELESS)) CT_PUSH(ad->arena, &ad->globals, global);
  }
  ad->keeps_tape |= ad->is_reverse || ad->globals.len > m->named.len;
  CT_EACH(f, m->funcs) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      const ct_value *address =
          ct_written_address(op) ? ct_written_address(op) : ct_read_address(op);
      unsigned made = op->code == CT_OP_ALLOCATE ? ct_facts(ad, ct_result(op)) : 0;
      ad->has_table |= address && (ct_facts(ad, address) & CT_TABLED);
      ad->keeps_tape |= ad->has_table || ((made & CT_SHADOWED) && ct_shadow_goes_on_tape(ad, made));
      ad->uses_tape |= ct_spares_stack(ad, op);
      ad->has_untyped = ad->has_untyped || (ad->is_reverse && has_untyped_bytes(m, op));
    }
  }
}

static void tidy(ct_func *func) {
  (void)ct_simplify(func);
  (void)ct_dce(func);
}

// Reverse loops and tapes count iterations by the index.
static ct_status check_loops(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code != CT_OP_FOR) continue;
    if (ct_operand(op, 0)->type != &ct_i64 || !ct_is_int(ct_operand(op, 0), 0) ||
        !ct_is_int(ct_operand(op, 2), 1))
      return ct_error(func->module->diag, op->loc,
                      "this loop does not count from 0 by 1; run the pass 'raise-loops' first");
  }
  return CT_OK;
}

// The analysis does not follow memory through these, and would take all of it for constant.
static ct_status check_for_kernels(const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (ct_is_gpu_op(op))
      return ct_error(
          func->module->diag, op->loc,
          "cannot differentiate code that is written for a GPU; write it with linalg or "
          "scf.parallel, which cotan differentiates and then maps to the GPU");
  }
  return CT_OK;
}

static ct_status analyze_again(ct_ad *ad) {
  ct_memory *m = &ad->memory;
  *m = (ct_memory){.arena = m->arena,
                   .request = m->request,
                   .funcs = m->funcs,
                   .named = m->named,
                   .stretches = m->stretches,
                   .first_id = m->first_id,
                   .takes_elements = m->takes_elements};
  CT_TRY(ct_analyze_memory(m));
  ad->demand = ct_find_demand(m);
  return CT_OK;
}

// Replays need a run time that cannot itself be differentiated.
static ct_status bound_tape(ct_ad *ad) {
  ct_memory *m = &ad->memory;
  if (!ad->is_reverse || ad->module->options.save_everything) return CT_OK;
  ad->undone = ct_find_stable_loads(m, !ad->is_nested);
  if (ct_choose_terms(ad)) CT_TRY(analyze_again(ad));
  bool may_replay =
      ad->module->options.tape_budget && m->request->mode == CT_REVERSE && !ad->is_nested;
  return may_replay && ct_choose_replays(ad) ? analyze_again(ad) : CT_OK;
}

// They have told which buffers are scratch, and need no derivative.
static void erase_fills_with_poison(const ct_memory *m) {
  CT_EACH(i, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[i]->body) {
      if (op->code == CT_OP_MEMSET && ct_is(ct_operand(op, 1), CT_OP_POISON)) ct_erase(op);
    }
  }
}

// The adjoint of an addition reads and clears the shadow, so threads may not share its place.
static void order_shared_additions(const ct_memory *m) {
  CT_EACH(i, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[i]->body) {
      if (op->code != CT_OP_ACCUMULATE || (op->flags & CT_UNSHARED)) continue;
      for (ct_op *outer = op->block->parent; outer; outer = outer->block->parent)
        outer->flags &= ~(unsigned)CT_THREADED;
    }
  }
}

// What held for the loops of an inner derivative need not hold once they have tapes or tables.
static void forget_independence(const ct_memory *m) {
  CT_EACH(i, m->funcs) {
    CT_EACH_NESTED(op, m->funcs.items[i]->body) {
      if (!(op->flags & CT_REFOLDED)) op->flags &= ~(unsigned)CT_INDEPENDENT;
    }
  }
}

// What is only moved and compared as integers may be floats all the same.
static bool moves_integers(const ct_memory *m, const ct_op *op) {
  const ct_value *value = op->code == CT_OP_STORE ? ct_operand(op, 0) : NULL;
  if (!value || value->type->kind != CT_INT || ct_moves_floats(m, op)) return false;
  bool is_moved =
      !value->op || value->op->regions[0] || ct_is(value, CT_OP_LOAD) || ct_is(value, CT_OP_SELECT);
  return is_moved && (ct_facts_of(m, ct_operand(op, 1)) & CT_GIVEN_SHADOW);
}

// The caller's word for the types of its memory is taken only where the code leaves some open.
static ct_status learn_types(ct_ad *ad) {
  ct_memory *m = &ad->memory;
  bool has_elements = false;
  for (size_t i = 0; m->request->elements && i < m->funcs.items[0]->params.len; i++)
    has_elements |= *m->request->elements[i] != 0;
  for (size_t f = 0; has_elements && f < m->funcs.len; f++) {
    CT_EACH_LIVE(op, m->funcs.items[f]->body) {
      m->takes_elements = has_untyped_bytes(m, op) || moves_integers(m, op);
      if (m->takes_elements) return analyze_again(ad);
    }
  }
  return CT_OK;
}

static ct_status analyze(ct_ad *ad, const ct_op *op) {
  ct_memory *m = &ad->memory;
  CT_EACH(i, m->named) {
    if (!m->named.items[i] || !m->named.items[i]->is_variable)
      return ct_error(ad->module->diag, op->loc,
                      "a derivative by a global must name the global itself");
  }
  m->first_id = ad->module->value_count;
  ct_symbol_vec funcs = ct_specialize(ad->arena, op->symbol, ad->is_reverse);
  const ct_func *root = funcs.items[0];
  m->funcs = funcs;
  ct_enter_inner_requests(ad);
  CT_EACH(i, m->funcs) {
    tidy(m->funcs.items[i]);
    CT_TRY(check_for_kernels(m->funcs.items[i]));
    CT_TRY(check_loops(m->funcs.items[i]));
  }
  if (ct_is_dead_end(root->body))
    return ct_error(ad->module->diag, op->loc,
                    "cannot differentiate '%s': it never returns; have it return its result",
                    op->symbol->display);
  CT_TRY(ct_expose_messages(ad));
  CT_TRY(ct_analyze_memory(m));
  CT_TRY(learn_types(ad));
  if (ad->module->options.memory_log) ct_print_memory(ad->module->options.memory_log, m);
  ct_warn_of_caches(m);
  CT_TRY(ct_check_inner_tapes(ad));
  ad->demand = ct_find_demand(m);
  CT_TRY(bound_tape(ad));
  ct_record_activity(ad, op);
  erase_fills_with_poison(m);
  ct_relax(ad);
  survey(ad);
  ct_survey_teams(ad);
  if (ad->keeps_tape) forget_independence(m);
  if (!ad->is_reverse) return CT_OK;
  order_shared_additions(m);
  ad->sure = ct_find_sure_values(m);
  ad->undone = ct_find_stable_loads(m, !ad->is_nested);
  CT_EACH(i, ad->forced_writes)
    ct_map_put(ad->arena, &ad->undone, (uintptr_t)ad->forced_writes.items[i], m);
  ct_mark_private_stores(ad);
  return CT_OK;
}

static ct_status derive(const ct_op *op, bool is_nested, served *out) {
  ct_module *module = ct_module_of(op);
  ct_request request = *op->request;
  if (request.mode == CT_REVERSE_END) request.mode = CT_REVERSE_BEGIN;
  ct_arena *arena = ct_arena_create();
  ct_ad ad = {.module = module,
              .arena = arena,
              .is_reverse = request.mode != CT_FORWARD,
              .is_nested = is_nested,
              .width = request.width};
  ad.memory = (ct_memory){.arena = arena, .request = &request, .named = named_globals(arena, op)};
  ad.status = analyze(&ad, op);
  if (ad.status == CT_OK) ad.status = ct_erase_phantoms(&ad);
  if (ad.status == CT_OK) {
    ad.shadows = CT_NEW_ARRAY(arena, ct_value *, (size_t)ad.memory.id_count * ad.width);
    ad.adjoints = CT_NEW_ARRAY(arena, ct_value *, (size_t)ad.memory.id_count * ad.width);
    ct_derive_functions(&ad);
    const ct_derived *root = ct_map_get(&ad.derived, (uintptr_t)ad.memory.funcs.items[0]);
    *out = (served){op, ad.memory.funcs.items[0], root->reverse, is_nested};
  }
  // An outer request differentiates ordinary IR, so this one's tape cannot wait for its pass.
  for (size_t i = 0; is_nested && ad.status == CT_OK && i < ad.memory.funcs.len; i++)
    ad.status = ct_plan_saving(ad.memory.funcs.items[i]);
  ct_arena_destroy(arena);
  return ad.status;
}

static bool is_split(const ct_request *r) {
  return r->mode == CT_REVERSE_BEGIN || r->mode == CT_REVERSE_END;
}

// The two calls of split mode share one derivative, so both are nested if either is.
static uintptr_t nesting_key(const ct_op *op) {
  return is_split(op->request) ? (uintptr_t)op->symbol : (uintptr_t)op;
}

static bool same_request(const ct_op *a, const ct_op *b) {
  const ct_request *x = a->request, *y = b->request;
  return a->symbol == b->symbol && (x->mode == y->mode || (is_split(x) && is_split(y))) &&
         x->width == y->width && !strcmp(x->arguments, y->arguments) &&
         !strcmp(x->results, y->results) && !strchr(x->arguments, 'g') &&
         x->leaves_tape == y->leaves_tape && x->unused_results == y->unused_results &&
         x->unneeded_arguments == y->unneeded_arguments;
}

static void hand_on(ct_op *op, ct_op *call, size_t count) {
  for (size_t i = 0; i < count; i++) {
    call->results.items[i] = op->results.items[i];
    call->results.items[i]->op = call;
  }
}

// The forward sweep of split mode runs on a tape of its own, which the reverse sweep uses up.
static void call_begin(ct_builder *b, ct_op *op, const served *s) {
  ct_value *outer = ct_call_runtime(b, "cotan_tape_begin", &ct_ptr, 0, NULL);
  ct_op *call = ct_call(b, s->root, op->operands.len, op->operands.items);
  size_t last = op->results.len - 1;
  hand_on(op, call, last);
  ct_op *detach =
      ct_call_runtime(b, "cotan_tape_detach", &ct_ptr, CT_VALUES(outer, call->results.items[last]))
          ->op;
  detach->results.items[0] = op->results.items[last];
  *ct_result(detach) = (ct_value){&ct_ptr, detach, NULL, ct_result(detach)->id, 0};
}

static void call_end(ct_builder *b, ct_op *op, const served *s) {
  ct_arena *arena = ct_module_of(op)->scratch;
  ct_value *tape = ct_operand(op, op->operands.len - 1);
  ct_fail_when(b, ct_compare(b, CT_EQ, tape, ct_zero(b, &ct_ptr)),
               "the reverse sweep was given no tape; pass the one that the forward sweep gave");
  ct_value *outer = ct_call_runtime(b, "cotan_tape_attach", &ct_ptr, CT_VALUES(tape));
  ct_value_vec operands = {0};
  CT_PUSH(arena, &operands, ct_call_runtime(b, "cotan_tape_frame", &ct_ptr, CT_VALUES(tape)));
  size_t position = 0;
  for (const char *a = op->request->arguments; *a; a++, position++) {
    for (unsigned lane = 0; *a != 'c' && *a != 'a' && lane < op->request->width; lane++) {
      ct_value *shadow = ct_operand(op, ++position);
      if (*a == 'd' && shadow->type == &ct_ptr) CT_PUSH(arena, &operands, shadow);
    }
  }
  while (position + 1 < op->operands.len) CT_PUSH(arena, &operands, ct_operand(op, position++));
  hand_on(op, ct_call(b, s->reverse, operands.len, operands.items), op->results.len);
  ct_call_runtime(b, "cotan_tape_dispose", NULL, CT_VALUES(outer));
}

static ct_status serve(server *s, ct_op *op, bool is_nested) {
  ct_module *module = s->module;
  if (!op->symbol->body)
    return ct_error(module->diag, op->loc, "cannot differentiate '%s': it has no body",
                    op->symbol->display);
  served found = {0};
  CT_EACH(i, s->served) {
    if (s->served.items[i].is_nested == is_nested && same_request(s->served.items[i].request, op))
      found = s->served.items[i];
  }
  if (!found.root) {
    CT_TRY(derive(op, is_nested, &found));
    CT_PUSH(module->scratch, &s->served, found);
  }
  ct_builder b = ct_builder_before(op);
  if (op->request->mode == CT_REVERSE_BEGIN) call_begin(&b, op, &found);
  else if (op->request->mode == CT_REVERSE_END) call_end(&b, op, &found);
  else hand_on(op, ct_call(&b, found.root, op->operands.len, op->operands.items), op->results.len);
  ct_erase(op);
  return CT_OK;
}

// A speculative call cannot reach a request that is still open, or the two would nest for ever.
static ct_status meet_open_request(const ct_op *request, ct_op *speculative_call) {
  const char *why =
      "cannot differentiate a function that asks for its own derivative; give each order "
      "of derivative a function of its own";
  ct_module *module = ct_module_of(request);
  if (!speculative_call) return ct_error(module->diag, request->loc, "%s", why);
  ct_func *stand_in =
      ct_clone_declaration(speculative_call->symbol, speculative_call->symbol->name);
  stand_in->advice = "It asks for the derivative that is being made.";
  speculative_call->symbol = stand_in;
  return CT_OK;
}

static const ct_op *find_open_request(const server *s, ct_map *seen, ct_func *func) {
  if (!func || !func->body || ct_map_get(seen, (uintptr_t)func)) return NULL;
  ct_map_put(s->module->scratch, seen, (uintptr_t)func, func);
  CT_EACH_NESTED(op, func->body) {
    if (ct_map_get(&s->open, (uintptr_t)op)) return op;
    bool calls =
        (op->code == CT_OP_CALL && !(op->flags & CT_SPECULATIVE)) || op->code == CT_OP_DERIVATIVE;
    const ct_op *found = calls ? find_open_request(s, seen, op->symbol) : NULL;
    if (found) return found;
  }
  return NULL;
}

// Lists the requests that `func` reaches, each after those inside it, and notes which are nested.
static ct_status list_requests(server *s, ct_map *seen, ct_func *func, bool is_nested) {
  if (!func || !func->body || ct_map_get(seen, (uintptr_t)func)) return CT_OK;
  ct_arena *arena = s->module->scratch;
  ct_map_put(arena, seen, (uintptr_t)func, func);
  CT_EACH_NESTED(op, func->body) {
    if (op->code == CT_OP_CALL && is_nested) {
      const ct_op *open =
          op->flags & CT_SPECULATIVE ? find_open_request(s, &(ct_map){0}, op->symbol) : NULL;
      if (open) CT_TRY(meet_open_request(open, op));
      ct_func *callees[] = {op->symbol, op->symbol->rule.forward, op->symbol->rule.augmented,
                            op->symbol->rule.reverse};
      for (size_t i = 0; i < CT_COUNT(callees); i++)
        CT_TRY(list_requests(s, seen, callees[i], true));
    }
    if (op->code != CT_OP_DERIVATIVE) continue;
    if (ct_map_get(&s->open, (uintptr_t)op)) return meet_open_request(op, NULL);
    if (is_nested) ct_map_put(arena, &s->nested, nesting_key(op), op);
    if (ct_map_get(&s->listed, (uintptr_t)op)) continue;
    ct_map_put(arena, &s->open, (uintptr_t)op, op);
    CT_TRY(list_requests(s, &(ct_map){0}, op->symbol, true));
    ct_map_put(arena, &s->open, (uintptr_t)op, NULL);
    ct_map_put(arena, &s->listed, (uintptr_t)op, op);
    CT_PUSH(arena, &s->requests, op);
  }
  return CT_OK;
}

ct_status ct_differentiate(ct_module *module) {
  server s = {.module = module};
  CT_EACH(i, module->symbols) {
    ct_func *func = module->symbols.items[i];
    if (func->body && func->body->next)
      return ct_error(module->diag, func->loc,
                      "'%s' is made of basic blocks; run the pass 'structure' first",
                      func->display);
  }
  CT_EACH(i, module->symbols)
    CT_TRY(list_requests(&s, &(ct_map){0}, module->symbols.items[i], false));
  ct_status status = CT_OK;
  CT_EACH(i, s.requests) {
    ct_op *op = s.requests.items[i];
    bool is_nested = ct_map_get(&s.nested, nesting_key(op)) != NULL;
    if (serve(&s, op, is_nested) == CT_OK) continue;
    status = CT_FAILED;
    if (is_nested) break;
  }
  return status;
}
