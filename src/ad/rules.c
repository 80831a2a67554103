// rules.c: calls to functions that have the user's own derivative rules; docs/c.md has the
// contract. What a rule returns goes through a stack slot, so that it reads the same under every
// ABI.
#include "ad/engine.h"

enum { SLOT_BYTES = 256 };

typedef struct {
  ct_value *slot;
  unsigned size, used;
} returned;

static bool is_involved(const ct_ad *ad, const ct_op *call) {
  CT_EACH(i, call->operands) {
    if (ct_active(ad, ct_operand(call, i)) || ct_has_twin(&ad->memory, ct_operand(call, i)))
      return true;
  }
  return false;
}

static void reject(ct_ad *ad, const ct_op *call, const ct_func *rule, const char *why) {
  ad->status = ct_error(ad->module->diag, call->loc, "cannot use '%s' as the rule for '%s': %s",
                        rule->display, call->symbol->display, why);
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

// The result keeps its identity, so that what is known of it still holds.
static void replace_call(ct_op *call, ct_builder *b, ct_value *value) {
  ct_erase(call);
  if (!value) return;
  ct_value *yes = ct_consti(b, &ct_i1, 1);
  ct_op *forwarder = ct_build(b, CT_OP_SELECT, CT_VALUES(yes, value, value));
  forwarder->results = call->results;
  ct_result(forwarder)->op = forwarder;
}

static void apply_forward(ct_ad *ad, ct_builder *b, ct_op *call, ct_value *result) {
  ct_func *rule = call->symbol->rule.forward;
  ct_value *value = NULL;
  CT_EACH_LANE(ad) {
    returned r = call_rule(ad, b, call, rule, rule_arguments(ad, b, call));
    if (!result) continue;
    ct_value *first = next_result(b, &r, result->type), *second = next_result(b, &r, result->type);
    value = second || result->type->kind == CT_INT ? first : NULL;
    if (!first) reject(ad, call, rule, "it must return the tangent of the result");
    else if (result->type->kind != CT_INT) *ct_shadow_slot(ad, result) = second ? second : first;
  }
  if (value || !result) replace_call(call, b, value);
}

static void apply_augmented(ct_ad *ad, ct_builder *b, ct_op *call, ct_value *result) {
  ct_func *rule = call->symbol->rule.augmented;
  ct_value **tapes = CT_NEW_ARRAY(ad->arena, ct_value *, ad->width), *value = NULL;
  ct_map_put(ad->arena, &ad->tapes, (uintptr_t)call, (void *)tapes);
  if (!rule) return;
  CT_EACH_LANE(ad) {
    returned r = call_rule(ad, b, call, rule, rule_arguments(ad, b, call));
    bool is_value_alone = rule->results.len == 1 && rule->results.items[0] != &ct_ptr;
    if (!is_value_alone) tapes[ad->lane] = next_result(b, &r, &ct_ptr);
    if (result) value = next_result(b, &r, result->type);
    if (result && result->type == &ct_ptr)
      *ct_shadow_slot(ad, result) = next_result(b, &r, &ct_ptr);
  }
  if (value || !result) replace_call(call, b, value);
}

static const char *limit_of(const ct_ad *ad, const ct_op *call) {
  if (call->results.len > 1)
    return "a function with a rule must return one number or pointer, and not throw into a handler";
  CT_EACH(i, call->operands) {
    unsigned facts = ct_operand(call, i)->type == &ct_ptr ? ct_facts(ad, ct_operand(call, i)) : 0;
    if (facts & CT_HOMELESS)
      return "it is given a constant workspace that holds values with derivatives; give that a "
             "shadow";
    if ((facts & CT_SHADOWED) && ad->width > 1)
      return "a function with a rule and pointer arguments takes one direction at a time; use a "
             "width of 1";
  }
  return NULL;
}

void ct_apply_rule(ct_ad *ad, ct_builder *b, ct_op *call) {
  ct_func *rule = ad->is_reverse ? call->symbol->rule.reverse : call->symbol->rule.forward;
  if (!rule || !is_involved(ad, call)) return;
  ct_value *result = call->results.len ? ct_result(call) : NULL;
  if (limit_of(ad, call)) reject(ad, call, rule, limit_of(ad, call));
  else if (ad->is_reverse) apply_augmented(ad, b, call, result);
  else apply_forward(ad, b, call, result);
}

void ct_reverse_rule(ct_ad *ad, ct_builder *b, const ct_op *call) {
  ct_value **tapes = (ct_value **)ct_map_get(&ad->tapes, (uintptr_t)call);
  ct_func *rule = call->symbol->rule.reverse;
  if (!tapes) return;
  CT_EACH_LANE(ad) {
    ct_value_vec args = rule_arguments(ad, b, call);
    if (call->results.len && ct_result(call)->type->kind == CT_FLOAT)
      CT_PUSH(ad->arena, &args, ct_adjoint_or_zero(ad, b, ct_result(call)));
    if (args.len + (rule->returned_bytes != 0) < rule->params.len)
      CT_PUSH(ad->arena, &args,
              tapes[ad->lane] ? ct_recalled(ad, b, tapes[ad->lane]) : ct_zero(b, &ct_ptr));
    returned r = call_rule(ad, b, call, rule, args);
    CT_EACH(i, call->operands) {
      const ct_value *v = ct_operand(call, i);
      ct_value *adjoint = v->type->kind == CT_FLOAT ? next_result(b, &r, v->type) : NULL;
      if (adjoint) ct_add_adjoint(ad, b, v, adjoint);
      else if (v->type->kind == CT_FLOAT && ct_active(ad, v) && ad->status == CT_OK)
        reject(ad, call, rule, "it must return the adjoint of each floating-point parameter");
    }
  }
}
