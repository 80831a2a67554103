// values.c: the tables of shadows and adjoints, and helpers that all rules use.
#include <assert.h>

#include "ad/engine.h"
#include "ir/parallel.h"

static size_t slot_of(const ct_ad *ad, const ct_value *v) {
  assert(v->id - ad->memory.first_id < ad->memory.id_count);
  return ((size_t)(v->id - ad->memory.first_id) * ad->width) + ad->lane;
}

ct_value **ct_shadow_slot(const ct_ad *ad, const ct_value *v) {
  return &ad->shadows[slot_of(ad, v)];
}
ct_value **ct_adjoint_slot(const ct_ad *ad, const ct_value *v) {
  return &ad->adjoints[slot_of(ad, v)];
}

ct_value *ct_recalled(const ct_ad *ad, ct_builder *b, ct_value *v) {
  if (!ad->in_reverse_sweep) return v;
  if (v->op && ct_ops[v->op->code].form <= CT_FORM_ADDRESS)
    return ct_add_result(ct_clone_bare(b, v->op), v->type);
  return ct_add_result(ct_build(b, CT_OP_RECALL, CT_VALUES(v)), v->type);
}

ct_value *ct_shadow(const ct_ad *ad, ct_builder *b, ct_value *v) {
  ct_value *shadow = ct_has_shadow(ad, v) ? *ct_shadow_slot(ad, v) : NULL;
  if (!shadow && v->type != &ct_ptr) return ct_zero(b, v->type);
  return ct_recalled(ad, b, shadow ? shadow : v);
}

ct_value *ct_adjoint_or_zero(const ct_ad *ad, ct_builder *b, const ct_value *v) {
  ct_value *adjoint = ct_active(ad, v) ? *ct_adjoint_slot(ad, v) : NULL;
  return adjoint ? adjoint : ct_zero(b, v->type);
}

ct_value *ct_sum(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *x, ct_value *y) {
  if (!x || !y) return x ? x : y;
  if (v->type->kind == CT_INT) return ct_sum_bits(ad, b, v, x, y);
  unsigned flags = ad->module->options.strict ? 0 : CT_REASSOC | CT_NSZ;
  return ct_compute(b, CT_OP_ADDF, v->type, 0, flags, CT_VALUES(x, y));
}

void ct_add_adjoint(const ct_ad *ad, ct_builder *b, const ct_value *v, ct_value *more) {
  if (ct_active(ad, v)) *ct_adjoint_slot(ad, v) = ct_sum(ad, b, v, *ct_adjoint_slot(ad, v), more);
}

ct_builder ct_rule_builder(const ct_ad *ad, ct_block *block, ct_op *before, const ct_loc *loc) {
  return (ct_builder){block, before, loc, ad->module->options.strict ? 0 : CT_CONTRACT | CT_AFN, 0};
}

ct_value *ct_stack_slot(const ct_ad *ad, const ct_builder *b, int64_t bytes) {
  ct_block *body = ct_stack_home(b->block);
  bool has_turned = ad->turn && ad->turn->block == body;
  ct_builder top = {
      .block = body, .before = has_turned ? ad->turn->next : body->first, .loc = b->loc};
  return ct_reserve(&top, CT_OP_ALLOCA, ct_index(&top, bytes), 16);
}

static ct_value *from_environment(const ct_ad *ad, size_t index) {
  return ad->environment.items[(ad->lane * (ad->globals.len + ad->has_table)) + index];
}

ct_value *ct_table(const ct_ad *ad, ct_builder *b) {
  return ct_recalled(ad, b, from_environment(ad, ad->globals.len));
}

ct_value *ct_global_twin(const ct_ad *ad, const ct_symbol *global) {
  CT_EACH(i, ad->globals) {
    if (ad->globals.items[i] == global) return from_environment(ad, i);
  }
  return NULL;
}

ct_value *ct_sum_untyped(ct_builder *b, ct_value *x, ct_value *y) {
  ct_value *zero = ct_zero(b, x->type), *has_first = ct_compare(b, CT_NE, x, zero);
  ct_fail_when(b, ct_binary(b, CT_OP_ANDI, has_first, ct_compare(b, CT_NE, y, zero)),
               "cannot add two derivatives in memory of unknown type: the differentiated code only "
               "copies it as bytes or integers. Copy it by assigning elements of its own type");
  return ct_binary(b, CT_OP_ORI, x, y);
}
