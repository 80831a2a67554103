// contraction.c: recognize a contraction, and find the strides of its arrays.
#include "tensor/loops.h"

enum { DEEPEST_INDEX = 12 };

typedef struct {
  const ct_op *kernel;
  const ct_mapping *values;
  ct_builder *b;
  ct_value *slopes[CT_MAX_RANK], *offset;
} linear_form;

static void add_to(ct_builder *b, ct_value **sum, ct_value *term) {
  *sum = *sum ? ct_binary(b, CT_OP_ADDI, *sum, term) : term;
}

// A value that depends on no index, outside the kernel; or null.
static ct_value *invariant(linear_form *f, ct_value *v, int depth) {
  if (!ct_is_inside(f->kernel, v)) return ct_mapped(f->values, v);
  if (ct_is(v, CT_OP_CONSTANT)) return ct_const_bits(f->b, v->type, v->op->bits);
  if (!depth || !v->op || ct_ops[v->op->code].form != CT_FORM_INT_BINARY || ct_own_effects(v->op))
    return NULL;
  ct_value *x = invariant(f, ct_operand(v->op, 0), depth - 1),
           *y = x ? invariant(f, ct_operand(v->op, 1), depth - 1) : NULL;
  return y ? ct_binary(f->b, v->op->code, x, y) : NULL;
}

static bool add_scaled(linear_form *f, ct_value *v, ct_value *factor, int depth) {
  int axis = ct_axis_of(f->kernel, v);
  ct_value *fixed = axis < 0 ? invariant(f, v, depth) : NULL;
  if (axis >= 0) add_to(f->b, &f->slopes[axis], factor);
  if (fixed) add_to(f->b, &f->offset, ct_binary(f->b, CT_OP_MULI, fixed, factor));
  if (axis >= 0 || fixed) return true;
  if (!depth || !(ct_is(v, CT_OP_ADDI) || ct_is(v, CT_OP_SUBI) || ct_is(v, CT_OP_MULI)))
    return false;
  ct_value *x = ct_operand(v->op, 0), *y = ct_operand(v->op, 1);
  if (v->op->code != CT_OP_MULI)
    return add_scaled(f, x, factor, depth - 1) &&
           add_scaled(f, y,
                      ct_binary_imm(f->b, CT_OP_MULI, factor, v->op->code == CT_OP_ADDI ? 1 : -1),
                      depth - 1);
  ct_value *left = invariant(f, x, depth), *scale = left ? left : invariant(f, y, depth);
  return scale &&
         add_scaled(f, left ? y : x, ct_binary(f->b, CT_OP_MULI, factor, scale), depth - 1);
}

static bool add_array(linear_form f, const ct_op *access, const ct_array *array,
                      const ct_type *type, size_t which, ct_contraction *c) {
  ct_value *stride = ct_index(f.b, 1);
  f.offset = ct_index(f.b, 0);
  for (unsigned i = array->shape.rank; i-- > 0;) {
    if (!add_scaled(&f, ct_operand(access, CT_AT_INDICES + i), stride, DEEPEST_INDEX)) return false;
    stride = ct_binary(f.b, CT_OP_MULI, ct_mapped(f.values, array->shape.sizes[i]), stride);
  }
  for (unsigned axis = 0; axis < c->rank; axis++) c->axes[axis].strides[which] = f.slopes[axis];
  c->pointers[which] = ct_compute(f.b, CT_OP_OFFSET, &ct_ptr, ct_stride(type), 0,
                                  CT_VALUES(ct_mapped(f.values, array->pointer), f.offset));
  c->types[which] = type;
  return ct_is_int(ct_operand(access, CT_AT_MASK), -1);
}

bool ct_find_contraction(const ct_lowerer *l, ct_builder *b, const ct_op *kernel,
                         const ct_array *result, const ct_mapping *values, ct_contraction *c) {
  const ct_op *put = ct_kernel_put(kernel);
  const ct_value *product = ct_operand(put, 0);
  if (kernel->imm != CT_ADD || !ct_is(product, CT_OP_MULF) || !ct_is_inside(kernel, product))
    return false;
  *c = (ct_contraction){.rank = (unsigned)kernel->operands.len - 1};
  for (unsigned axis = 0; axis < c->rank; axis++)
    c->axes[axis].size = ct_mapped(values, ct_operand(kernel, 1 + axis));
  linear_form blank = {.kernel = kernel, .values = values, .b = b};
  for (size_t i = 0; i < 2; i++) {
    const ct_value *factor = ct_operand(product->op, i);
    if (ct_is(factor, CT_OP_EXTF)) factor = ct_operand(factor->op, 0);
    if (!ct_is(factor, CT_OP_EXTRACT) || !ct_is_inside(kernel, factor)) return false;
    if (!add_array(blank, factor->op, l->find(l->context, ct_operand(factor->op, 0)), factor->type,
                   i, c))
      return false;
  }
  return add_array(blank, put, result, product->type, CT_SUM, c);
}
