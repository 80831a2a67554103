// signatures.c: the entry and the exit of each differentiated function.
//
// A callee takes, after its own arguments, their shadows and the environment; and gives, after its
// own results, their shadows and in reverse mode a tape. All signatures are fixed before any body
// is changed, so recursion needs nothing more. The root instead takes and gives what the request
// says, and makes the environment.
#include "ad/engine.h"
#include "ir/parallel.h"

static void remember_ops(ct_ad *ad, ct_block *block) {
  if (ct_is_dead_end(block)) return;
  ct_op_vec *ops = CT_NEW(ad->arena, ct_op_vec);
  ct_map_put(ad->arena, &ad->originals, (uintptr_t)block, ops);
  for (ct_op *op = block->first; op != block->last; op = op->next) {
    CT_PUSH(ad->arena, ops, op);
    CT_EACH_BLOCK(inner, op) remember_ops(ad, inner);
  }
}

static bool matters(const ct_ad *ad, ct_value_vec values) {
  CT_EACH(i, values) {
    if (ct_active(ad, values.items[i]) || ct_has_shadow(ad, values.items[i])) return true;
  }
  return false;
}

static bool needs_derivative(const ct_ad *ad, const ct_func *func) {
  CT_EACH_LIVE(op, func->body) {
    if (matters(ad, op->results) || ct_derived_callee(ad, op) || ct_calls(op, CT_EVENT))
      return true;
  }
  return !ct_is_dead_end(func->body) && matters(ad, func->body->args);
}

static ct_func *add_reverse_function(const ct_ad *ad, const ct_func *func) {
  ct_func *reverse = ct_add_symbol(ad->module, ct_format(ad->arena, "%s.reverse", func->name));
  reverse->like = func->like;
  reverse->loc = func->loc;
  CT_PUSH(ad->module->arena, &reverse->params, &ct_ptr);
  return reverse;
}

static void add_lanes(const ct_ad *ad, ct_type_vec *types, const ct_value *v) {
  for (unsigned lane = 0; lane < ad->width; lane++) CT_PUSH(ad->module->arena, types, v->type);
}

static void declare(ct_ad *ad, ct_func *func) {
  ct_derived *d = CT_NEW(ad->arena, ct_derived);
  d->args = func->body->args;
  d->returned = func->body->last->operands;
  ct_map_put(ad->arena, &ad->derived, (uintptr_t)func, d);
  func->origin = NULL;
  func->restricted = 0;
  remember_ops(ad, func->body);
  if (!ad->is_reverse || func == ad->memory.funcs.items[0]) return;
  d->reverse = add_reverse_function(ad, func);
  CT_EACH(i, d->returned) {
    if (ct_active(ad, d->returned.items[i]))
      add_lanes(ad, &d->reverse->params, d->returned.items[i]);
  }
  CT_EACH(i, d->args) {
    if (ct_active(ad, d->args.items[i])) add_lanes(ad, &d->reverse->results, d->args.items[i]);
  }
}

static void declare_all(ct_ad *ad) {
  ct_symbol_vec funcs = ad->memory.funcs;
  declare(ad, funcs.items[0]);
  for (size_t known = 0; known != ad->derived.len;) {
    known = ad->derived.len;
    for (size_t i = funcs.len; i-- > 1;)
      if (!ct_map_get(&ad->derived, (uintptr_t)funcs.items[i]) &&
          needs_derivative(ad, funcs.items[i]))
        declare(ad, funcs.items[i]);
  }
}

static void take_signature_from_body(ct_func *func, const ct_op *end) {
  ct_arena *arena = func->module->arena;
  func->params = func->results = (ct_type_vec){0};
  CT_EACH(i, func->body->args) CT_PUSH(arena, &func->params, func->body->args.items[i]->type);
  CT_EACH(i, end->operands) CT_PUSH(arena, &func->results, ct_operand(end, i)->type);
  if (end->code == CT_OP_TURN) CT_PUSH(arena, &func->results, &ct_ptr);
}

// Makes the function's return the end of its forward sweep, and gives a builder for what follows.
static ct_builder turn(ct_ad *ad, ct_op *end, ct_func *reverse) {
  end->code = CT_OP_TURN;
  end->symbol = reverse;
  ad->turn = end;
  ad->in_reverse_sweep = true;
  return ct_rule_builder(ad, end->block, NULL, end->loc);
}

static void derive_callee(ct_ad *ad, ct_func *func, const ct_derived *d) {
  ct_block *body = func->body;
  ct_op *end = body->last;
  CT_EACH(i, d->args) {
    if (!ct_has_shadow(ad, d->args.items[i])) continue;
    CT_EACH_LANE(ad)
      *ct_shadow_slot(ad, d->args.items[i]) = ct_add_arg(body, d->args.items[i]->type);
  }
  ad->environment = (ct_value_vec){0};
  for (size_t i = 0; i < ad->width * (ad->globals.len + ad->has_table); i++)
    CT_PUSH(ad->arena, &ad->environment, ct_add_arg(body, &ct_ptr));
  ct_shadow_block(ad, body);
  ct_builder b = ct_builder_before(end);
  CT_EACH(i, d->returned) {
    if (!ct_has_shadow(ad, d->returned.items[i])) continue;
    CT_EACH_LANE(ad) ct_add_operand(end, ct_shadow(ad, &b, d->returned.items[i]));
  }
  ct_keep_plain_copy(ad, func);
  if (ad->is_reverse) b = turn(ad, end, d->reverse);
  take_signature_from_body(func, end);
  if (!ad->is_reverse) return;
  CT_EACH(i, d->returned) {
    if (!ct_active(ad, d->returned.items[i])) continue;
    CT_EACH_LANE(ad)
      ct_add_adjoint(ad, &b, d->returned.items[i], ct_add_result(end, d->returned.items[i]->type));
  }
  ct_reverse_block(ad, &b, body);
  ct_value_vec adjoints = {0};
  CT_EACH(i, d->args) {
    if (!ct_active(ad, d->args.items[i])) continue;
    CT_EACH_LANE(ad) CT_PUSH(ad->arena, &adjoints, ct_adjoint_or_zero(ad, &b, d->args.items[i]));
  }
  ct_build(&b, CT_OP_RETURN, adjoints.len, adjoints.items);
  ad->in_reverse_sweep = false;
}

static ct_value *add_shadow_arg(ct_builder *b, ct_value *primal, size_t position) {
  ct_value *shadow = ct_add_arg(b->block, primal->type);
  if (primal->type != &ct_ptr) return shadow;
  ct_value *exists = ct_compare(b, CT_NE, primal, ct_zero(b, &ct_ptr));
  ct_fail_when(b, ct_binary(b, CT_OP_ANDI, exists, ct_compare(b, CT_EQ, shadow, primal)),
               ct_format(b->block->func->module->arena,
                         "argument %zu of the differentiated function is its own shadow; give it a "
                         "separate one, or mark it constant",
                         position + 1));
  return shadow;
}

static ct_value *private_shadow(ct_builder *b, const ct_symbol *global) {
  ct_value *bytes = ct_index(b, (int64_t)global->size),
           *twin = ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, 0);
  ct_clear(b, twin, bytes);
  return twin;
}

static void enter_root(ct_ad *ad, ct_builder *b, const ct_derived *d) {
  ct_block *body = b->block;
  body->args = ad->environment = (ct_value_vec){0};
  CT_EACH(i, d->args) {
    ct_value *arg = d->args.items[i];
    arg->index = (unsigned)body->args.len;
    CT_PUSH(ad->module->arena, &body->args, arg);
    if (ad->memory.request->arguments[i] != 'd') continue;
    CT_EACH_LANE(ad) *ct_shadow_slot(ad, arg) = add_shadow_arg(b, arg, i);
  }
  size_t named = ad->memory.named.len, each = 1 + (size_t)ad->width;
  ct_value **given = CT_NEW_ARRAY(ad->arena, ct_value *, named * each);
  for (size_t i = 0; i < named * each; i++) given[i] = ct_add_arg(body, &ct_ptr);
  CT_EACH_LANE(ad) {
    CT_EACH(i, ad->globals) {  // the named ones come first
      CT_PUSH(
          ad->arena, &ad->environment,
          i < named ? given[(i * each) + 1 + ad->lane] : private_shadow(b, ad->globals.items[i]));
    }
    if (!ad->has_table) continue;
    ct_value *is_forward = ct_index(b, !ad->is_reverse);
    ct_value *table = ct_call_runtime(b, "cotan_table_create", &ct_ptr, CT_VALUES(is_forward));
    CT_PUSH(ad->arena, &ad->environment, table);
    ct_func *keep_zeros = ct_lookup(ad->module, "cotan_table_keep_zeros");  // if requests nest
    if (keep_zeros && ad->is_reverse) ct_call(b, keep_zeros, CT_VALUES(table));
  }
}

static ct_value *add_seed(const ct_ad *ad, ct_op *end, const ct_type *type) {
  if (end->code != CT_OP_TURN) return ct_add_arg(end->block, type);
  CT_PUSH(ad->module->arena, &end->symbol->params, type);
  return ct_add_result(end, type);
}

// The two calls of split mode must be given the same shadows, since the tape holds the first's.
static void check_same_shadows(ct_ad *ad, ct_builder *b, const ct_derived *d, ct_op *end) {
  CT_EACH(i, d->args) {
    if (ad->memory.request->arguments[i] != 'd' || d->args.items[i]->type != &ct_ptr) continue;
    CT_EACH_LANE(ad) {
      ct_value *given = add_seed(ad, end, &ct_ptr);
      ct_fail_when(b, ct_compare(b, CT_NE, given, ct_shadow(ad, b, d->args.items[i])),
                   "the reverse sweep must be given the same shadows as the forward sweep that "
                   "made its tape");
    }
  }
}

static void reverse_root(ct_ad *ad, ct_builder *b, const ct_derived *d, ct_op *end,
                         ct_value_vec *results) {
  const ct_request *request = ad->memory.request;
  if (end->code == CT_OP_TURN) check_same_shadows(ad, b, d, end);
  if (ad->undone.len) {
    ad->redo_log = ct_stack_slot(ad, b, ct_ptr.size);
    ct_store(b, ct_zero(b, &ct_ptr), ad->redo_log, 0);
  }
  for (size_t i = 0; request->results[i]; i++) {
    if (request->results[i] != 'a') continue;
    CT_EACH_LANE(ad)
      ct_add_adjoint(ad, b, d->returned.items[i], add_seed(ad, end, d->returned.items[i]->type));
  }
  ct_reverse_block(ad, b, b->block);
  b->loc = end->loc;
  if (ad->needs_redo) ct_call_runtime(b, "cotan_redo", NULL, CT_VALUES(ad->redo_log));
  CT_EACH(i, d->args) {
    if (request->arguments[i] != 'a') continue;
    CT_EACH_LANE(ad)
      CT_PUSH(ad->module->arena, results, ct_adjoint_or_zero(ad, b, d->args.items[i]));
  }
}

static void derive_root(ct_ad *ad, ct_func *root, ct_derived *d) {
  const ct_request *request = ad->memory.request;
  ct_op *end = root->body->last;
  ct_builder b = ct_rule_builder(ad, root->body, root->body->first, root->loc);
  bool is_split = request->mode == CT_REVERSE_BEGIN;
  ct_value *mark = (ad->keeps_tape || ad->uses_tape) && !is_split && !request->leaves_tape
                       ? ct_add_result(ct_build(&b, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr)
                       : NULL;
  enter_root(ad, &b, d);
  ct_value *session = ct_begin_messages(ad, &b);
  ct_shadow_block(ad, root->body);
  b.before = end;
  ct_turn_messages(ad, &b, session);
  ct_value_vec results = {0};
  CT_EACH(i, d->returned) {
    bool is_unused = i < 64 && (request->unused_results >> i & 1);
    CT_PUSH(ad->module->arena, &results,
            is_unused ? ct_zero(&b, d->returned.items[i]->type) : d->returned.items[i]);
    if (request->results[i] != 'd') continue;
    CT_EACH_LANE(ad) CT_PUSH(ad->module->arena, &results, ct_shadow(ad, &b, d->returned.items[i]));
  }
  if (is_split) {
    end->operands = results;
    results = (ct_value_vec){0};
    b = turn(ad, end, d->reverse = add_reverse_function(ad, root));
  }
  ad->in_reverse_sweep = ad->is_reverse;
  if (ad->is_reverse) reverse_root(ad, &b, d, end, &results);
  ad->in_reverse_sweep = false;
  ct_end_messages(ad, &b, session);
  if (mark) ct_build(&b, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
  if (is_split) ct_build(&b, CT_OP_RETURN, results.len, results.items);
  else end->operands = results;
  for (size_t i = 0; is_split && i < results.len; i++)
    CT_PUSH(ad->module->arena, &d->reverse->results, results.items[i]->type);
  take_signature_from_body(root, end);
}

// The root comes last, since it holds copies of the callees that it replays.
void ct_derive_functions(ct_ad *ad) {
  declare_all(ad);
  ct_func *root = ad->memory.funcs.items[0];
  for (size_t i = 1; i < ad->memory.funcs.len; i++) {
    ct_func *func = ad->memory.funcs.items[i];
    const ct_derived *d = ct_map_get(&ad->derived, (uintptr_t)func);
    if (d) derive_callee(ad, func, d);
    else ct_keep_plain_copy(ad, func);
  }
  derive_root(ad, root, ct_map_get(&ad->derived, (uintptr_t)root));
  CT_EACH_NESTED(op, root->body) {
    if (op->flags & CT_UNNEEDED) ct_erase(op);
  }
}
