// rules.c: calls to functions that have the user's own derivative rules; docs/c.md has the
// contract. What a rule returns goes through a stack slot, so that it reads the same under every
// ABI. A rule runs ahead of its function, which still runs if the rule does not give its value.
#include "ad/engine.h"

enum { SLOT_BYTES = 256, CATCH_RESULTS = 3, MAX_CALL_DEPTH = 8 };

typedef struct {
  ct_value *slot;
  unsigned size, used;
} returned;

static bool is_involved(const ct_ad *ad, const ct_op *call) {
  CT_EACH(i, call->operands) {
    if (ct_active(ad, ct_operand(call, i)) || ct_has_twin(&ad->memory, ct_operand(call, i)))
      return true;
  }
  CT_EACH(i, call->results) {
    if (ct_has_twin(&ad->memory, call->results.items[i])) return true;
  }
  return false;
}

static void reject(ct_ad *ad, const ct_op *call, const ct_func *rule, const char *why) {
  if (ad->status != CT_OK) return;
  ad->status = ct_error(ad->module->diag, call->loc, "cannot use '%s' as the rule for '%s': %s",
                        rule->display, call->symbol->display, why);
}

// The leaves of the function's result, without those that tell of an exception.
static ct_value_vec results_of(const ct_op *call) {
  size_t count = call->results.len - (call->flags & CT_CATCHES ? CATCH_RESULTS : 0);
  return (ct_value_vec){call->results.items, count, count};
}

static bool takes_shadow(const ct_ad *ad, const ct_value *v) {
  return v->type == &ct_ptr || (v->type->kind == CT_FLOAT && !ad->is_reverse);
}

// Constant memory has a null shadow here, so that a rule cannot write it by mistake.
static ct_value_vec rule_arguments(const ct_ad *ad, ct_builder *b, const ct_op *call) {
  ct_value_vec args = {0};
  CT_EACH(i, call->operands) {
    ct_value *v = ct_operand(call, i);
    CT_PUSH(ad->arena, &args, ct_recalled(ad, b, v));
    if (v->type->kind == CT_FLOAT && !ad->is_reverse)
      CT_PUSH(ad->arena, &args, ct_shadow(ad, b, v));
    if (v->type != &ct_ptr) continue;
    ct_place place = ct_place_of(ad, b, v, 0);
    CT_PUSH(ad->arena, &args, ct_select(b, place.is_real, place.twin, ct_zero(b, &ct_ptr)));
  }
  return args;
}

static ct_value *next_field(ct_builder *b, returned *r, const ct_type *type) {
  unsigned at = (r->used + ct_stride(type) - 1) / ct_stride(type) * ct_stride(type);
  r->used = at + ct_stride(type);
  return ct_field(b, r->slot, at);
}

static ct_value *next_result(ct_builder *b, returned *r, const ct_type *type) {
  ct_value *field = next_field(b, r, type);
  return r->used <= r->size ? ct_load(b, type, field, 0) : NULL;
}

// One value for each of `like`, or null if the rule returned too few.
static ct_value **next_results(const ct_ad *ad, ct_builder *b, returned *r, ct_value_vec like) {
  ct_value **values = CT_NEW_ARRAY(ad->arena, ct_value *, like.len + 1);
  CT_EACH(i, like) {
    values[i] = next_result(b, r, like.items[i]->type);
    if (!values[i]) return NULL;
  }
  return values;
}

static returned call_rule(ct_ad *ad, ct_builder *b, const ct_op *call, ct_func *rule,
                          ct_value_vec args) {
  returned r = {.size = rule->returned_bytes};
  r.slot = ct_stack_slot(ad, b, r.size ? r.size : SLOT_BYTES);
  ct_value_vec operands = {0};
  if (r.size) CT_PUSH(ad->arena, &operands, r.slot);
  CT_EACH(i, args) CT_PUSH(ad->arena, &operands, args.items[i]);
  bool fits = operands.len == rule->params.len;
  for (size_t i = 0; fits && i < operands.len; i++)
    fits = operands.items[i]->type == rule->params.items[i];
  if (!fits) {
    reject(
        ad, call, rule,
        ad->is_reverse
            ? "its parameters must be those of the function, each pointer followed by its shadow, "
              "and for the reverse sweep then the seed of a floating-point result and the tape"
            : "its parameters must be those of the function, each pointer or floating-point value "
              "followed by its shadow");
    return r;
  }
  ct_op *made = ct_call(b, rule, operands.len, operands.items);
  returned written = r;
  CT_EACH(i, made->results) {
    ct_store(b, made->results.items[i], next_field(b, &written, made->results.items[i]->type), 0);
    r.size = written.used;
  }
  return r;
}

// The results keep their identities, so that what is known of them still holds.
static void replace_call(ct_op *call, ct_builder *b, ct_value *const *values) {
  CT_EACH(i, call->results) {
    ct_value *result = call->results.items[i], *yes = ct_consti(b, &ct_i1, 1);
    ct_value *value = i < results_of(call).len ? values[i] : ct_zero(b, result->type);
    ct_op *forwarder = ct_build(b, CT_OP_SELECT, CT_VALUES(yes, value, value));
    CT_PUSH(ct_module_of(call)->arena, &forwarder->results, result);
    result->op = forwarder;
    result->index = 0;
  }
  ct_erase(call);
}

// Whether its body shows a write to where that argument points.
static bool writes_through(const ct_func *func, size_t position, int depth) {
  if (!func->body || position >= func->body->args.len || !depth) return false;
  const ct_value *arg = func->body->args.items[position];
  CT_EACH_NESTED(op, func->body) {
    if (ct_written_address(op) && ct_base_of(ct_written_address(op)) == arg) return true;
    for (size_t i = 0; op->code == CT_OP_CALL && i < op->operands.len; i++)
      if (ct_base_of(ct_operand(op, i)) == arg && writes_through(op->symbol, i, depth - 1))
        return true;
  }
  return false;
}

static void check_runs_once(ct_ad *ad, const ct_op *call, const ct_func *rule) {
  size_t position = rule->returned_bytes != 0;
  CT_EACH(i, call->operands) {
    if (ct_operand(call, i)->type == &ct_ptr && writes_through(rule, position, MAX_CALL_DEPTH) &&
        (!call->symbol->body || writes_through(call->symbol, i, MAX_CALL_DEPTH)))
      reject(ad, call, rule,
             "it writes what the function writes, so the function cannot run again for its value; "
             "return a struct that holds the value too");
    position += 1 + takes_shadow(ad, ct_operand(call, i));
  }
}

static void finish_call(ct_ad *ad, ct_builder *b, ct_op *call, const ct_func *rule,
                        ct_value *const *values) {
  if (values) replace_call(call, b, values);
  else check_runs_once(ad, call, rule);
}

static bool has_shadowed_result(const ct_op *call) {
  ct_value_vec results = results_of(call);
  return results.len && results.items[0]->type->kind != CT_INT;
}

static void apply_forward(ct_ad *ad, ct_builder *b, ct_op *call) {
  ct_func *rule = call->symbol->rule.forward;
  ct_value_vec results = results_of(call);
  ct_value **values = NULL;
  CT_EACH_LANE(ad) {
    returned r = call_rule(ad, b, call, rule, rule_arguments(ad, b, call));
    ct_value **tangents = values = next_results(ad, b, &r, results);
    if (!has_shadowed_result(call)) continue;
    ct_value **second = next_results(ad, b, &r, results);
    if (second) tangents = second;
    else values = NULL;
    if (!tangents) reject(ad, call, rule, "it must return the tangent of the result");
    for (size_t i = 0; tangents && i < results.len; i++)
      *ct_shadow_slot(ad, results.items[i]) = tangents[i];
  }
  finish_call(ad, b, call, rule, values);
}

static void apply_augmented(ct_ad *ad, ct_builder *b, ct_op *call) {
  ct_func *rule = call->symbol->rule.augmented;
  ct_value_vec results = results_of(call);
  ct_value **tapes = CT_NEW_ARRAY(ad->arena, ct_value *, ad->width), **values = NULL;
  ct_map_put(ad->arena, &ad->tapes, (uintptr_t)call, (void *)tapes);
  if (!rule) return;
  CT_EACH_LANE(ad) {
    returned r = call_rule(ad, b, call, rule, rule_arguments(ad, b, call));
    bool starts_with_value = rule->results.len && rule->results.items[0] != &ct_ptr;
    if (!starts_with_value) tapes[ad->lane] = next_result(b, &r, &ct_ptr);
    values = next_results(ad, b, &r, results);
    if (starts_with_value) tapes[ad->lane] = next_result(b, &r, &ct_ptr);
    if (results.len && results.items[0]->type == &ct_ptr)
      *ct_shadow_slot(ad, results.items[0]) = next_result(b, &r, &ct_ptr);
  }
  finish_call(ad, b, call, rule, values);
}

static const char *limit_of(const ct_ad *ad, const ct_op *call) {
  ct_value_vec results = results_of(call);
  CT_EACH(i, results) {
    const ct_type *type = results.items[i]->type;
    if (results.len > 1 && (type->kind != CT_FLOAT || type != results.items[0]->type))
      return "the function returns a small struct of mixed types; have it fill in an argument";
  }
  bool does_work = !ad->is_reverse || call->symbol->rule.augmented;
  CT_EACH(i, call->operands) {
    const ct_value *v = ct_operand(call, i);
    unsigned facts = v->type == &ct_ptr ? ct_facts(ad, v) : 0;
    if (facts & CT_HOMELESS)
      return "it is given a constant workspace that holds values with derivatives; give that a "
             "shadow";
    if ((facts & CT_SHADOWED) && ad->width > 1 && does_work)
      return "a rule that does a function's work on memory takes one direction at a time; use a "
             "width of 1";
  }
  return NULL;
}

void ct_apply_rule(ct_ad *ad, ct_builder *b, ct_op *call) {
  ct_func *rule = ad->is_reverse ? call->symbol->rule.reverse : call->symbol->rule.forward;
  if (!rule || !is_involved(ad, call)) return;
  b->before = call;
  if (limit_of(ad, call)) reject(ad, call, rule, limit_of(ad, call));
  else if (ad->is_reverse) apply_augmented(ad, b, call);
  else apply_forward(ad, b, call);
}

void ct_reverse_rule(ct_ad *ad, ct_builder *b, const ct_op *call) {
  ct_value **tapes = (ct_value **)ct_map_get(&ad->tapes, (uintptr_t)call);
  ct_func *rule = call->symbol->rule.reverse;
  ct_value_vec results = results_of(call);
  if (!tapes) return;
  CT_EACH_LANE(ad) {
    ct_value_vec args = rule_arguments(ad, b, call);
    CT_EACH(i, results) {
      if (results.items[i]->type->kind == CT_FLOAT)
        CT_PUSH(ad->arena, &args, ct_adjoint_or_zero(ad, b, results.items[i]));
    }
    if (args.len + (rule->returned_bytes != 0) < rule->params.len)
      CT_PUSH(ad->arena, &args,
              tapes[ad->lane] ? ct_recalled(ad, b, tapes[ad->lane]) : ct_zero(b, &ct_ptr));
    returned r = call_rule(ad, b, call, rule, args);
    CT_EACH(i, call->operands) {
      const ct_value *v = ct_operand(call, i);
      ct_value *adjoint = v->type->kind == CT_FLOAT ? next_result(b, &r, v->type) : NULL;
      if (adjoint) ct_add_adjoint(ad, b, v, adjoint);
      else if (v->type->kind == CT_FLOAT && ct_active(ad, v))
        reject(ad, call, rule, "it must return the adjoint of each floating-point parameter");
    }
  }
}
