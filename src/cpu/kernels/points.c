// points.c: the evaluator of points.h.
#include "cpu/kernels/points.h"

static ct_value *value_at(ct_evaluator *e, const ct_point *p, ct_value *v);

enum { SUM_LICENCES = CT_REASSOC | CT_NSZ | CT_CONTRACT };

typedef struct memo_entry {
  struct memo_entry *next;
  uint64_t digits;
  bool has_lane;
  ct_value *value;
} memo_entry;

static ct_point first_lane(const ct_point *p) {
  ct_point first = *p;
  first.lane = NULL;
  return first;
}

// An access is one of whole vectors only if the lane is the last step of its address.
ct_value *ct_address_at(ct_evaluator *e, const ct_point *p, const ct_access *a) {
  const ct_value *tensor = ct_accessed_tensor(a->op);
  const ct_type *element = tensor->type->element;
  unsigned axis = e->schedule->lanes;
  bool steps = p->lane && (a->axes >> axis & 1) && ct_has_stride(a, axis);
  ct_point at = steps ? first_lane(p) : *p;
  ct_array array = ct_array_in(e->job, a->op);
  ct_value *indices[CT_MAX_RANK];
  for (unsigned i = 0; i < array.shape.rank; i++)
    indices[i] = value_at(e, &at, ct_index_of(a->op, i));
  ct_value *position = ct_position_in(e->b, &array, indices);
  ct_value *address = ct_compute(e->b, CT_OP_OFFSET, &ct_ptr, ct_stride(element), 0,
                                 CT_VALUES(array.pointer, position));
  if (!steps) return address;
  return ct_compute(e->b, CT_OP_OFFSET, &ct_ptr, (int64_t)a->strides[axis] * ct_stride(element), 0,
                    CT_VALUES(address, p->lane));
}

// Vectors of bits are packed in memory, so booleans move as bytes.
static ct_value *load(ct_builder *b, const ct_type *type, ct_value *address) {
  return ct_cast(b, CT_OP_TRUNCI, ct_load(b, type == &ct_i1 ? &ct_i8 : type, address, 0), type);
}

static void store(ct_builder *b, ct_value *value, ct_value *address) {
  ct_store(b, value->type == &ct_i1 ? ct_cast(b, CT_OP_EXTUI, value, &ct_i8) : value, address, 0);
}

// The loads stand together, after their addresses, so that they can be emitted as one.
static void extract(ct_evaluator *e, const ct_point *p, const ct_access *a, unsigned count,
                    ct_value **values) {
  const ct_type *type = ct_result(a->op)->type;
  ct_value *mask = value_at(e, p, ct_operand(a->op, CT_AT_MASK)), *address = ct_address_at(e, p, a);
  for (unsigned i = 0; i < count; i++)
    values[i] = ct_field(e->b, address, (int64_t)i * ct_stride(type));
  ct_value *zero = ct_zero(e->b, type);
  ct_builder inside = ct_when(e->b, mask);
  inside.group = ct_group_of(e->job, a->op);
  for (unsigned i = 0; i < count; i++) values[i] = load(&inside, type, values[i]);
  for (unsigned i = 0; i < count && inside.block != e->b->block; i++) {
    ct_op *branch = inside.block->parent;
    ct_add_operand(inside.block->last, values[i]);
    ct_add_operand(branch->regions[1]->last, zero);
    values[i] = ct_add_result(branch, type);
  }
}

static ct_value *compute(ct_evaluator *e, const ct_point *p, const ct_op *op) {
  ct_value *operands[3] = {0};
  if (op->code == CT_OP_EXTRACT) {
    extract(e, p, ct_access_behind(e->schedule->survey, ct_result(op)), 1, operands);
    return operands[0];
  }
  if (op->code == CT_OP_DIM) return ct_array_in(e->job, op).shape.sizes[op->imm];
  if (!op->operands.len) return ct_result(ct_clone(e->b, op, e->job->values));
  CT_EACH(i, op->operands) {
    operands[i] = value_at(e, p, ct_operand(op, i));
    if (op->code == CT_OP_SELECT && ct_is(operands[0], CT_OP_CONSTANT))
      return value_at(e, p, ct_operand(op, operands[0]->op->bits ? 1 : 2));
  }
  return ct_compute(e->b, op->code, ct_result(op)->type, op->imm, op->flags | ct_licences_of(op),
                    op->operands.len, operands);
}

static memo_entry key_of(const ct_evaluator *e, const ct_point *p, const ct_value *v) {
  unsigned axes = ct_axes_behind(e->schedule->survey, v);
  memo_entry key = {.next = ct_map_get(&e->memo, (uintptr_t)v),
                    .has_lane = p->lane && (axes >> e->schedule->lanes & 1)};
  CT_EACH_AXIS(axis, axes) key.digits |= (uint64_t)p->digits[axis] << 4 * axis;
  return key;
}

static ct_value *remember(ct_evaluator *e, const ct_point *p, const ct_value *v, ct_value *value) {
  memo_entry *entry = CT_NEW(e->job->arena, memo_entry);
  *entry = key_of(e, p, v);
  ct_map_put(e->job->arena, &e->memo, (uintptr_t)v, entry);
  return entry->value = value;
}

static ct_value *value_at(ct_evaluator *e, const ct_point *p, ct_value *v) {
  if (!ct_is_inside(e->job->kernel, v)) return ct_mapped(e->job->values, v);
  memo_entry key = key_of(e, p, v);
  for (const memo_entry *known = key.next; known; known = known->next)
    if (known->digits == key.digits && known->has_lane == key.has_lane) return known->value;
  if (v->op) return remember(e, p, v, compute(e, p, v->op));
  ct_value *index = p->index[v->index];
  return remember(e, p, v, key.has_lane ? ct_binary_nsw(e->b, CT_OP_ADDI, index, p->lane) : index);
}

void ct_read_run(ct_evaluator *e, const ct_point *points, unsigned count, const ct_access *a) {
  ct_value *values[CT_MOST_ROWS];
  extract(e, points, a, count, values);
  for (unsigned i = 0; i < count; i++) remember(e, &points[i], ct_result(a->op), values[i]);
}

static ct_value *combine(ct_builder *b, ct_combiner combiner, ct_value *x, ct_value *y) {
  if (combiner == CT_SET) return y;
  return ct_compute(b, ct_combining_op(combiner, x->type), x->type, 0,
                    x->type->kind == CT_FLOAT ? SUM_LICENCES : 0, CT_VALUES(x, y));
}

// Whether a point that is masked out gives a neutral value, in place of putting none.
static bool is_mask_in_value(const ct_nest_plan *c) {
  const ct_survey *s = c->survey;
  return c->initial || ((c->inner.count || c->folds_lanes) &&
                        (ct_axes_behind(s, ct_operand(s->put.op, CT_AT_MASK)) & ~s->put.axes));
}

static ct_value *initial(const ct_evaluator *e) {
  return ct_mapped(e->job->values, e->schedule->initial);
}

ct_value *ct_combine_at(ct_evaluator *e, const ct_point *p, ct_value *partial) {
  const ct_op *kernel = e->job->kernel, *put = ct_kernel_put(kernel);
  ct_combiner combiner = (ct_combiner)kernel->imm;
  ct_value *given = ct_operand(put, 0), *mask = ct_operand(put, CT_AT_MASK);
  bool is_masked = is_mask_in_value(e->schedule) && !ct_is_int(mask, -1);
  if (partial && !is_masked && ct_is_contraction(kernel)) {
    ct_value *x = value_at(e, p, ct_operand(given->op, 0));
    ct_value *y = value_at(e, p, ct_operand(given->op, 1));
    return ct_compute(e->b, CT_OP_FMULADD, x->type, 0, SUM_LICENCES, CT_VALUES(x, y, partial));
  }
  ct_value *value = value_at(e, p, given);
  if (is_masked) {
    ct_value *neutral = combiner == CT_SET ? initial(e) : ct_identity(e->b, combiner, value->type);
    value = ct_select(e->b, value_at(e, p, mask), value, neutral);
  }
  return partial ? combine(e->b, combiner, partial, value) : value;
}

void ct_put_at(ct_evaluator *e, const ct_point *p, ct_value *value, ct_value *guard) {
  const ct_nest_plan *c = e->schedule;
  const ct_access *put = &c->survey->put;
  ct_combiner combiner = (ct_combiner)e->job->kernel->imm;
  ct_value *mask = guard ? guard : ct_consti(e->b, &ct_i1, 1);
  if (!is_mask_in_value(c))
    mask = ct_binary(e->b, CT_OP_ANDI, value_at(e, p, ct_operand(put->op, CT_AT_MASK)), mask);
  ct_value *address = ct_address_at(e, p, put);
  ct_builder b = ct_when(e->b, mask);
  b.group = ct_group_of(e->job, put->op);
  if (c->initial || combiner == CT_SET) {
    store(&b, combiner == CT_SET ? value : combine(&b, combiner, initial(e), value), address);
  } else if (combiner == CT_ADD && value->type->kind == CT_FLOAT) {
    ct_build(&b, CT_OP_ACCUMULATE, CT_VALUES(value, address))->flags = SUM_LICENCES;
  } else {
    store(&b, combine(&b, combiner, load(&b, value->type, address), value), address);
  }
}
