// site.c: a kernel's body at one point, and the way into its result.
#include "gpu/site.h"

ct_thread_point ct_thread_point_at(const ct_site *s, ct_builder *b, ct_value *const *index) {
  ct_thread_point p = {s, b, {.arena = s->lowerer->arena}};
  const ct_value_vec *axes = &s->kernel->regions[0]->args;
  CT_EACH(i, *axes)
    ct_map_value(&p.values, axes->items[i],
                 index[i] ? ct_resize(b, index[i], &ct_i64, false) : ct_index(b, 0));
  return p;
}

const ct_array *ct_array_of(const ct_site *s, const ct_op *access) {
  if (access == s->put) return s->result;
  return s->lowerer->find(s->lowerer->context, ct_operand(access, 0));
}

static bool is_small(const ct_shape *shape) {
  double count = 1;
  for (unsigned i = 0; i < shape->rank; i++) count *= ct_size_or(shape->sizes[i], INT32_MAX);
  return count < INT32_MAX;
}

ct_value *ct_evaluate_position(ct_thread_point *p, const ct_op *access) {
  const ct_shape *shape = &ct_array_of(p->site, access)->shape;
  const ct_type *type = is_small(shape) ? &ct_i32 : &ct_i64;
  ct_value *position = ct_zero(p->b, type);
  for (unsigned i = 0; i < shape->rank; i++) {
    ct_value *index = ct_resize(p->b, ct_evaluate(p, ct_index_of(access, i)), type, true);
    position = ct_times(p->b, position, ct_resize(p->b, shape->sizes[i], type, true));
    position = ct_plus(p->b, position, index);
  }
  return position;
}

static ct_value *extract(ct_thread_point *p, const ct_op *op) {
  const ct_type *type = ct_result(op)->type;
  ct_value *mask = ct_evaluate(p, ct_operand(op, CT_AT_MASK));
  ct_value *position = ct_resize(p->b, ct_evaluate_position(p, op), &ct_i64, false);
  ct_value *pointer = ct_array_of(p->site, op)->pointer, *at[] = {mask, position};
  ct_array flat = {pointer, {1, {ct_index(p->b, 0)}}};
  return ct_load_element(p->b, &flat, type, at);
}

ct_value *ct_evaluate(ct_thread_point *p, ct_value *value) {
  const ct_op *op = value->op;
  ct_value *known = ct_mapped(&p->values, value), *operands[3];
  if (known != value || !op || op->block != p->site->kernel->regions[0]) return known;
  if (op->code == CT_OP_EXTRACT) {
    known = extract(p, op);
  } else if (op->code == CT_OP_DIM) {
    known = ct_array_of(p->site, op)->shape.sizes[op->imm];
  } else if (!op->operands.len) {
    known = ct_result(ct_clone(p->b, op, &p->values));
  } else {
    CT_EACH(i, op->operands) operands[i] = ct_evaluate(p, ct_operand(op, i));
    known = ct_compute(p->b, op->code, value->type, op->imm, op->flags, op->operands.len, operands);
  }
  ct_map_value(&p->values, value, known);
  return known;
}

ct_value *ct_new_element(const ct_site *s, ct_builder *b, ct_value *old, ct_value *sum) {
  double start;
  bool adds_to_zero = old && s->combiner == CT_ADD && ct_float_value(old, &start) && start == 0;
  if (s->combiner != CT_SET && !adds_to_zero) {
    old = ct_resize(b, old, sum->type, true);
    sum = ct_binary(b, ct_combining_op(s->combiner, sum->type), old, sum);
  }
  return ct_resize(b, sum, s->element, true);
}

void ct_put_sum(const ct_site *s, ct_builder *b, ct_value *sum, ct_value *address) {
  if (s->collides) {
    ct_atomic(b, s->combiner, ct_resize(b, sum, s->element, true), address);
    return;
  }
  ct_value *old = s->start || s->combiner == CT_SET ? s->start : ct_load(b, s->element, address, 0);
  ct_store(b, ct_new_element(s, b, old, sum), address, 0);
}
