// forward.c: give values their shadows, each right after the value itself.
// In forward mode that is the whole derivative. In reverse mode only twins are shadows.
#include "ad/engine.h"
#include "ir/bits.h"
#include "ir/parallel.h"

static ct_value *tangent_of(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  ct_value *sum = NULL;
  CT_EACH(i, op->operands) {
    ct_value *x = ct_operand(op, i);
    if (!ct_flows_to_result(op, i) || !ct_active(ad, x) || !*ct_shadow_slot(ad, x)) continue;
    sum = ct_sum(ad, b, ct_result(op), sum, ct_apply_partial(ad, b, op, i, *ct_shadow_slot(ad, x)));
  }
  return sum;
}

static ct_value *shadow_of_pure(const ct_ad *ad, ct_builder *b, const ct_op *op) {
  if (ct_bit_role_of(op)) return ct_shadow_bits(ad, b, op);
  if (op->code == CT_OP_ADDRESS) return ct_global_twin(ad, op->symbol);
  if (op->code == CT_OP_OFFSET) {
    ct_value *base = ct_shadow(ad, b, ct_operand(op, 0));
    return ct_compute(b, CT_OP_OFFSET, &ct_ptr, op->imm, op->flags & CT_INBOUNDS,
                      CT_VALUES(base, ct_operand(op, 1)));
  }
  if (op->code != CT_OP_SELECT) return tangent_of(ad, b, op);
  ct_value *first = ct_shadow(ad, b, ct_operand(op, 1));
  return ct_select(b, ct_operand(op, 0), first, ct_shadow(ad, b, ct_operand(op, 2)));
}

static void yield_shadow(const ct_ad *ad, ct_block *block, size_t i) {
  ct_builder b = ct_builder_before(block->last);
  if (!ct_is_dead_end(block)) ct_add_operand(block->last, ct_shadow(ad, &b, *ct_yielded(block, i)));
}

static bool carries_shadow(const ct_ad *ad, const ct_op *op, size_t i) {
  return ct_has_shadow(ad, op->results.items[i]) ||
         (ct_is_loop(op) && ct_has_shadow(ad, ct_carried_arg(op, i)));
}

static void shadow_regions(ct_ad *ad, ct_op *op) {
  size_t count = op->results.len;
  ct_builder ahead = ct_builder_before(op);
  for (size_t i = 0; i < count; i++) {
    if (!carries_shadow(ad, op, i)) continue;
    CT_EACH_LANE(ad) {
      if (!ct_is_loop(op)) ct_add_result(op, op->results.items[i]->type);
      else
        *ct_shadow_slot(ad, ct_carried_arg(op, i)) =
            ct_carry(op, ct_shadow(ad, &ahead, *ct_carried_init(op, i)));
      *ct_shadow_slot(ad, op->results.items[i]) = op->results.items[op->results.len - 1];
    }
  }
  CT_EACH_BLOCK(inner, op) {
    ct_shadow_block(ad, inner);
    for (size_t i = 0; i < count; i++) {
      if (!carries_shadow(ad, op, i)) continue;
      CT_EACH_LANE(ad) yield_shadow(ad, inner, i);
    }
  }
}

// An exception cannot come out of a derivative, so the results that would tell of one say no.
static void stop_catching(ct_builder *b, ct_op *call, size_t count) {
  for (size_t i = count; i < call->results.len; i++) {
    ct_op *zero = ct_zero(b, call->results.items[i]->type)->op;
    zero->results.items[0] = call->results.items[i];
    *ct_result(zero) = (ct_value){ct_result(zero)->type, zero, NULL, ct_result(zero)->id, 0};
  }
  call->results.len = count;
  call->flags &= ~(unsigned)CT_CATCHES;
}

static void shadow_call(ct_ad *ad, ct_builder *b, ct_op *call, const ct_derived *callee) {
  ct_builder ahead = ct_builder_before(call);
  stop_catching(b, call, callee->returned.len);
  call->origin = NULL;
  CT_EACH(i, callee->args) {
    if (!ct_has_shadow(ad, callee->args.items[i])) continue;
    CT_EACH_LANE(ad) ct_add_operand(call, ct_shadow(ad, &ahead, ct_operand(call, i)));
  }
  CT_EACH(i, ad->environment) ct_add_operand(call, ad->environment.items[i]);
  CT_EACH(i, callee->returned) {
    if (!ct_has_shadow(ad, callee->returned.items[i])) continue;
    CT_EACH_LANE(ad)
      *ct_shadow_slot(ad, call->results.items[i]) =
          ct_add_result(call, call->results.items[i]->type);
  }
  if (ad->is_reverse) ct_add_result(call, &ct_ptr);
}

static void shadow_lane(ct_ad *ad, ct_builder *b, ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  if (form == CT_FORM_LOAD || form == CT_FORM_STORE) ct_shadow_access(ad, b, op);
  else if (form == CT_FORM_COPY || form == CT_FORM_FILL) ct_shadow_copy(ad, b, op);
  else if (op->results.len == 1 && form != CT_FORM_GENERIC && form != CT_FORM_CALL &&
           ct_has_shadow(ad, ct_result(op)))
    *ct_shadow_slot(ad, ct_result(op)) = shadow_of_pure(ad, b, op);
}

static void shadow_op(ct_ad *ad, ct_op *op) {
  ct_builder b = ct_rule_builder(ad, op->block, op->next, op->loc);
  switch (op->code) {
    case CT_OP_IF:
    case CT_OP_FOR:
    case CT_OP_WHILE:
      shadow_regions(ad, op);
      if (ct_replay_of(ad, op)) ct_shadow_replay(ad, ct_replay_of(ad, op));
      break;
    case CT_OP_ALLOCA:
    case CT_OP_ALLOCATE:
    case CT_OP_TAPE_ALLOC:
    case CT_OP_TAPE_RELEASE:
    case CT_OP_FREE: ct_shadow_lifetime(ad, &b, op); break;
    case CT_OP_CALL:
      if (ct_has_rule(op)) ct_apply_rule(ad, &b, op);
      else if (ct_is_messaging(op)) ct_shadow_message(ad, &b, op);
      else if (ct_derived_callee(ad, op)) shadow_call(ad, &b, op, ct_derived_callee(ad, op));
      break;
    default: CT_EACH_LANE(ad) shadow_lane(ad, &b, op);
  }
}

void ct_shadow_block(ct_ad *ad, ct_block *block) {
  const ct_op_vec *ops = ct_map_get(&ad->originals, (uintptr_t)block);
  for (size_t i = 0; ops && i < ops->len; i++) shadow_op(ad, ops->items[i]);
}
