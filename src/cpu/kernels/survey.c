// survey.c: the facts and estimates of survey.h.
#include "cpu/kernels/survey.h"

#include <math.h>

#include "back/target.h"

enum { GUESSED_SIZE = 128, FEW_FIELDS = 4, LONGEST_UNROLLED = 8, MOST_UNROLLED = 64 };

static const double gather_cycles = 1.5, scatter_cycles = 2;  // for each lane
static const double folding_cycles = 12;                      // to combine a vector's lanes

int64_t ct_bound_of(const ct_value *size) {
  int64_t bound = 0;
  if (ct_is(size, CT_OP_MINSI)) size = ct_operand(size->op, 1);
  return ct_int_value(size, &bound) && bound > 0 ? bound : 0;
}

static double dim_of(const ct_value *tensor, unsigned i) {
  if (tensor->type->dims[i] != CT_DYNAMIC) return (double)tensor->type->dims[i];
  const ct_value *size = ct_known_size(tensor, i);
  return size && ct_bound_of(size) ? (double)ct_bound_of(size) : GUESSED_SIZE;
}

double ct_bytes_of(const ct_value *tensor) {
  double bytes = ct_stride(tensor->type->element);
  for (unsigned i = 0; i < tensor->type->rank; i++) bytes *= dim_of(tensor, i);
  return bytes;
}

double ct_volume(const double *extents, unsigned axes) {
  double product = 1;
  CT_EACH_AXIS(axis, axes) product *= extents[axis];
  return product;
}

double ct_footprint(const ct_access *a, const double *extents, double *run) {
  const ct_value *tensor = ct_accessed_tensor(a->op);
  double bytes = *run = ct_stride(tensor->type->element);
  bool is_whole = true;
  for (unsigned i = tensor->type->rank; i-- > 0;) {
    const ct_linear *form = &a->forms[i];
    double span = ct_volume(extents, form->tangled), dim = dim_of(tensor, i);
    CT_EACH_AXIS(axis, form->axes) span += fabs((double)form->slopes[axis]) * (extents[axis] - 1);
    bytes *= fmin(span, dim);
    if (is_whole) *run = bytes;
    is_whole &= span >= dim;
  }
  return bytes;
}

// A linear form takes a very deep index to depend on every axis. An access has only its true ones.
static ct_access describe(ct_arena *arena, const ct_survey *s, const ct_op *op) {
  const ct_value *tensor = ct_accessed_tensor(op);
  ct_access a = {.op = op, .forms = CT_NEW_ARRAY(arena, ct_linear, tensor->type->rank)};
  double stride = 1;
  bool is_guess = false;
  for (unsigned i = tensor->type->rank; i-- > 0;) {
    ct_linear *form = &a.forms[i];
    *form = ct_linear_form(s->kernel, ct_index_of(op, i));
    form->tangled &= ct_axes_behind(s, ct_index_of(op, i));
    CT_EACH_AXIS(axis, form->axes) a.strides[axis] += stride * (double)form->slopes[axis];
    CT_EACH_AXIS(axis, form->tangled) a.strides[axis] += stride;
    a.axes |= form->axes | form->tangled;
    a.tangled |= form->tangled;
    if (is_guess) a.guessed |= form->axes;
    stride *= dim_of(tensor, i);
    is_guess |= tensor->type->dims[i] == CT_DYNAMIC || stride > INT32_MAX;
  }
  return a;
}

// The axes behind a value, and those of them that reach it other than through a place.
typedef struct {
  unsigned all, direct;
} needs;

static needs needs_of(const ct_survey *s, const ct_value *v) {
  const needs *known = ct_map_get(&s->needs, (uintptr_t)v);
  int axis = ct_axis_of(s->kernel, v);
  unsigned own = axis < 0 ? 0 : s->axes & 1U << axis;
  return known ? *known : (needs){own, own};
}

unsigned ct_axes_behind(const ct_survey *s, const ct_value *v) { return needs_of(s, v).all; }

const ct_access *ct_access_behind(const ct_survey *s, const ct_value *v) {
  CT_EACH(i, s->reads) {
    if (s->reads.items[i].op == v->op) return &s->reads.items[i];
  }
  return NULL;
}

static double cycles_of(const ct_op *op) {
  enum { FORMULA = 8, QUOTIENT = 5 };
  ct_form form = ct_ops[op->code].form;
  if (op->code == CT_OP_DIVF || op->code == CT_OP_SQRT) return QUOTIENT;
  if (ct_ops[op->code].libm && (form == CT_FORM_UNARY || op->code == CT_OP_POWF)) return FORMULA;
  return form >= CT_FORM_UNARY && form <= CT_FORM_CAST ? 0.4 : 0;
}

static unsigned lanes_for(const ct_func *func, const ct_type *type) {
  bool is_plain = type->bits == 1 || (type->bits == 8 * type->size && 8 % type->size == 0);
  if (type->kind == CT_PTR || (type->kind == CT_FLOAT && type->bits < 32) || !is_plain) return 0;
  return ct_register_bits(func) / (type == &ct_f64 ? 64 : 32);
}

static unsigned choosing_axes(const ct_survey *s) {
  unsigned axes = 0;
  CT_EACH_OP(op, s->kernel->regions[0]) {
    int axis =
        op->code == CT_OP_CMPI && op->imm == CT_EQ ? ct_axis_of(s->kernel, ct_operand(op, 0)) : -1;
    if (axis >= 0 && ct_is(ct_operand(op, 1), CT_OP_CONSTANT) &&
        ct_is(ct_operand(s->kernel, 1 + (size_t)axis), CT_OP_CONSTANT) &&
        s->extents[axis] <= LONGEST_UNROLLED)
      axes |= 1U << axis;
  }
  axes &= s->axes;
  bool is_map = !(s->axes & ~s->put.axes);
  return is_map && ct_volume(s->extents, axes) <= MOST_UNROLLED && axes != s->axes ? axes : 0;
}

// The points that are written out together share what does not depend on them.
static double share_of(const ct_survey *s, const ct_op *op) {
  bool is_choice = op->code == CT_OP_SELECT || op->code == CT_OP_CMPI;
  if (is_choice && !(ct_axes_behind(s, ct_operand(op, 0)) & ~s->unrolled)) return 0;
  return 1 / ct_volume(s->extents, s->unrolled & ~ct_axes_behind(s, ct_result(op)));
}

static void note_needs(ct_arena *arena, ct_survey *s, const ct_op *op) {
  needs *n = CT_NEW(arena, needs);
  CT_EACH(i, op->operands) {
    needs operand = needs_of(s, ct_operand(op, i));
    n->all |= operand.all;
    if (op->code != CT_OP_EXTRACT || i < CT_AT_INDICES) n->direct |= operand.direct;
  }
  ct_map_put(arena, &s->needs, (uintptr_t)ct_result(op), n);
}

static void note_op(ct_arena *arena, ct_survey *s, const ct_op *op) {
  if (op->code == CT_OP_EXTRACT) CT_PUSH(arena, &s->reads, describe(arena, s, op));
  else s->may_trap |= ct_own_effects(op) && ct_axes_behind(s, ct_operand(op, op->operands.len - 1));
  s->arithmetic += cycles_of(op) * share_of(s, op);
  unsigned lanes = lanes_for(op->block->func, ct_result(op)->type);
  if (lanes < s->lanes) s->lanes = lanes;
}

ct_survey *ct_survey_kernel(ct_arena *arena, const ct_op *kernel) {
  const ct_op *put = ct_kernel_put(kernel);
  ct_survey *s = CT_NEW(arena, ct_survey);
  *s = (ct_survey){.kernel = kernel,
                   .axes = ct_long_axes(kernel),
                   .parallel = ct_parallel_axes(kernel),
                   .lanes = lanes_for(kernel->block->func, ct_operand(put, 0)->type)};
  for (unsigned axis = 0; axis + 1 < kernel->operands.len; axis++) {
    const ct_value *size = ct_operand(kernel, 1 + axis);
    s->extents[axis] = ct_bound_of(size) ? (double)ct_bound_of(size) : GUESSED_SIZE;
  }
  const ct_op *first = kernel->regions[0]->first;
  for (const ct_op *op = first; op != put; op = op->next) note_needs(arena, s, op);
  s->put = describe(arena, s, put);
  s->unrolled = choosing_axes(s);
  s->parallel &= ~s->unrolled;
  for (const ct_op *op = first; op != put; op = op->next) note_op(arena, s, op);
  s->computed = s->unrolled | needs_of(s, ct_operand(put, 0)).direct |
                needs_of(s, ct_operand(put, CT_AT_MASK)).direct | s->put.tangled;
  CT_EACH(i, s->reads) s->computed |= s->reads.items[i].tangled;
  return s;
}

ct_axis_order ct_by_stride(const ct_access *a, unsigned axes) {
  ct_axis_order order = {0};
  CT_EACH_AXIS(axis, axes) {
    unsigned at = order.count++;
    for (; at && fabs(a->strides[order.of[at - 1]]) < fabs(a->strides[axis]); at--)
      order.of[at] = order.of[at - 1];
    order.of[at] = axis;
  }
  return order;
}

bool ct_can_turn(const ct_survey *s, const ct_access *a, unsigned lanes, unsigned rows) {
  return a != &s->put && !(s->axes & ~s->put.axes) && !s->unrolled &&
         s->arithmetic <= CT_CHEAP_BODY && ct_is_dense(a, rows) && ct_has_stride(a, lanes) &&
         a->strides[lanes] >= FEW_FIELDS &&
         ct_is(ct_operand(s->kernel, 1 + rows), CT_OP_CONSTANT) &&
         !(ct_axes_behind(s, ct_operand(a->op, CT_AT_MASK)) >> rows & 1);
}

static double access_cycles(const ct_survey *s, const ct_access *a, unsigned axis) {
  bool is_put = a == &s->put;
  double stride = fabs(a->strides[axis]);
  if (!(a->axes >> axis & 1)) return is_put ? folding_cycles / s->extents[axis] * s->lanes : 0.3;
  if (ct_has_stride(a, axis) && stride <= FEW_FIELDS) return (is_put ? 1 : 0.6) * stride * stride;
  CT_EACH_AXIS(rows, s->axes) {
    if (s->extents[rows] >= FEW_FIELDS && ct_can_turn(s, a, axis, rows))
      return CT_TURNING_CYCLES * s->lanes;
  }
  return (is_put ? scatter_cycles : gather_cycles) * s->lanes;
}

static bool can_have_lanes(const ct_survey *s, unsigned axis) {
  ct_combiner combiner = (ct_combiner)s->kernel->imm;
  if (!s->lanes || (s->unrolled >> axis & 1)) return false;
  if (s->put.axes >> axis & 1) return combiner == CT_SET || !(s->put.tangled >> axis & 1);
  return combiner != CT_SET && combiner != CT_MUL &&
         ct_result(s->kernel)->type->element->kind == CT_FLOAT;
}

double ct_vector_cycles(const ct_survey *s, unsigned axis) {
  if (!can_have_lanes(s, axis)) return INFINITY;
  double cycles =
      s->arithmetic + (access_cycles(s, &s->put, axis) /
                       ct_volume(s->extents, s->put.axes >> axis & 1 ? s->axes & ~s->put.axes : 0));
  CT_EACH(i, s->reads)
    cycles += access_cycles(s, &s->reads.items[i], axis) * share_of(s, s->reads.items[i].op);
  return cycles + 0.3;
}

int ct_choose_lanes(const ct_survey *s, unsigned candidates) {
  int best = -1;
  double least = INFINITY;
  CT_EACH_AXIS(axis, s->lanes ? candidates : 0) {
    double extent = s->extents[axis];
    double cost = ct_vector_cycles(s, axis) * ceil(extent / s->lanes) / extent;
    if (cost > least || isinf(cost)) continue;
    least = cost;
    best = (int)axis;
  }
  return best;
}
