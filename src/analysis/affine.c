// affine.c: the questions of affine.h.
#include "analysis/affine.h"

#include <stdlib.h>

enum { DEEPEST_SUM = 10 };

static bool is_small(int64_t x) { return x == (int32_t)x; }

static void add_scaled(const ct_op *kernel, const ct_value *v, int64_t factor, int depth,
                       ct_linear *form) {
  int axis = ct_axis_of(kernel, v);
  int64_t number;
  bool is_open = depth && v->op && ct_is_inside(kernel, v);
  if (axis >= 0) {
    if (!ct_is_int(ct_operand(kernel, 1 + (size_t)axis), 1)) form->slopes[axis] += factor;
    return;
  }
  if (ct_int_value(v, &number) && is_small(number) && is_small(number * factor)) {
    form->offset += number * factor;
    return;
  }
  if (is_open && (v->op->code == CT_OP_ADDI || v->op->code == CT_OP_SUBI)) {
    add_scaled(kernel, ct_operand(v->op, 0), factor, depth - 1, form);
    add_scaled(kernel, ct_operand(v->op, 1), v->op->code == CT_OP_ADDI ? factor : -factor,
               depth - 1, form);
    return;
  }
  for (size_t i = 0; is_open && v->op->code == CT_OP_MULI && i < 2; i++) {
    if (!ct_int_value(ct_operand(v->op, i), &number) || !is_small(number) ||
        !is_small(number * factor))
      continue;
    add_scaled(kernel, ct_operand(v->op, 1 - i), number * factor, depth - 1, form);
    return;
  }
  form->has_rest = true;
  form->tangled |= ct_axes_in(kernel, v) & ct_long_axes(kernel);
}

ct_linear ct_linear_form(const ct_op *kernel, const ct_value *index) {
  ct_linear form = {0};
  add_scaled(kernel, index, 1, DEEPEST_SUM, &form);
  for (unsigned axis = 0; axis < CT_MAX_RANK; axis++)
    form.axes |= (unsigned)(form.slopes[axis] != 0) << axis;
  return form;
}

const ct_value *ct_accessed_tensor(const ct_op *access) {
  return access->code == CT_OP_PUT ? ct_result(access->block->parent) : ct_operand(access, 0);
}

static size_t count_indices(const ct_op *access) { return access->operands.len - CT_AT_INDICES; }

unsigned ct_axes_of_place(const ct_op *access) {
  const ct_op *kernel = access->block->parent;
  unsigned axes = 0;
  for (size_t i = 0; i < count_indices(access); i++)
    axes |= ct_axes_in(kernel, ct_index_of(access, i));
  return axes & ct_long_axes(kernel);
}

int ct_plain_index(const ct_op *access, unsigned axis) {
  const ct_op *kernel = access->block->parent;
  int position = -1;
  for (size_t i = 0; i < count_indices(access); i++) {
    if (!(ct_axes_in(kernel, ct_index_of(access, i)) >> axis & 1)) continue;
    ct_linear form = ct_linear_form(kernel, ct_index_of(access, i));
    if (position >= 0 || form.axes != 1U << axis || form.slopes[axis] != 1 || form.offset ||
        form.has_rest)
      return -1;
    position = (int)i;
  }
  return position;
}

unsigned ct_long_axes(const ct_op *kernel) {
  unsigned axes = 0;
  for (unsigned axis = 0; axis + 1 < kernel->operands.len; axis++)
    axes |= (unsigned)!ct_is_int(ct_operand(kernel, 1 + axis), 1) << axis;
  return axes;
}

// Whether one step along `axis` goes further than all steps along `others` together.
static bool outreaches(const ct_op *kernel, const ct_linear *form, unsigned axis, unsigned others) {
  int64_t reach = 0, size;
  CT_EACH_AXIS(other, others) {
    if (!ct_int_value(ct_operand(kernel, 1 + other), &size) || !is_small(size)) return false;
    reach += llabs(form->slopes[other]) * (size - 1);
    if (!is_small(reach)) return false;
  }
  return llabs(form->slopes[axis]) > reach;
}

// The axes that the value of an index tells, as a number tells its digits.
static unsigned digits_of(const ct_op *kernel, const ct_value *index) {
  ct_linear form = ct_linear_form(kernel, index);
  unsigned left = form.axes;
  for (unsigned before = 0; !form.tangled && left != before;) {
    before = left;
    CT_EACH_AXIS(axis, before) {
      if (outreaches(kernel, &form, axis, left & ~(1U << axis))) left &= ~(1U << axis);
    }
  }
  return form.axes & ~left;
}

unsigned ct_parallel_axes(const ct_op *kernel) {
  const ct_op *put = ct_kernel_put(kernel);
  unsigned axes = 0;
  if (kernel->imm == CT_SET) return ct_long_axes(kernel);
  for (size_t i = 0; i < count_indices(put); i++) axes |= digits_of(kernel, ct_index_of(put, i));
  return axes;
}

bool ct_slides(const ct_op *access) {
  const ct_op *kernel = access->block->parent;
  for (size_t i = 0; i < count_indices(access); i++) {
    ct_linear form = ct_linear_form(kernel, ct_index_of(access, i));
    if (!form.tangled && form.axes != digits_of(kernel, ct_index_of(access, i))) return true;
  }
  return false;
}

bool ct_covers_result(const ct_op *kernel) {
  const ct_op *put = ct_kernel_put(kernel);
  const ct_value *init = ct_kernel_init(kernel);
  unsigned covered = 0;
  CT_EACH_AXIS(axis, ct_axes_of_place(put)) {
    int position = ct_plain_index(put, axis);
    if (position < 0 || !ct_is_size_of(ct_operand(kernel, 1 + axis), init, (size_t)position))
      return false;
    covered |= 1U << position;
  }
  for (unsigned i = 0; i < init->type->rank; i++) {
    ct_linear form = ct_linear_form(kernel, ct_index_of(put, i));
    if (!(covered >> i & 1) && (init->type->dims[i] != 1 || form.offset || form.has_rest))
      return false;
  }
  return true;
}

bool ct_is_contraction(const ct_op *kernel) {
  const ct_value *value = ct_operand(ct_kernel_put(kernel), 0);
  return kernel->imm == CT_ADD && ct_is(value, CT_OP_MULF) && ct_is_inside(kernel, value) &&
         !ct_is_map(kernel);
}
