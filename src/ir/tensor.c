// tensor.c: the constructors of tensor.h.
#include "ir/tensor.h"

#include <math.h>

static ct_module *module_of(const ct_builder *b) { return b->block->func->module; }

static const ct_type *type_of_shape(const ct_builder *b, const ct_type *element,
                                    const ct_shape *shape) {
  int64_t dims[CT_MAX_RANK];
  for (unsigned i = 0; i < shape->rank; i++)
    if (!ct_int_value(shape->sizes[i], &dims[i])) dims[i] = CT_DYNAMIC;
  return ct_tensor_type(module_of(b), element, shape->rank, dims);
}

static ct_value *shaped(ct_builder *b, ct_opcode code, ct_value *first, const ct_shape *shape,
                        const ct_type *type) {
  ct_value *operands[1 + CT_MAX_RANK] = {first};
  for (unsigned i = 0; i < shape->rank; i++) operands[1 + i] = shape->sizes[i];
  return ct_compute(b, code, type, 0, 0, 1 + shape->rank, operands);
}

ct_value *ct_dim(ct_builder *b, ct_value *tensor, unsigned axis) {
  return ct_compute(b, CT_OP_DIM, &ct_i64, axis, 0, CT_VALUES(tensor));
}

ct_shape ct_shape_of(ct_builder *b, ct_value *tensor) {
  ct_shape shape = {.rank = tensor->type->rank};
  for (unsigned i = 0; i < shape.rank; i++) shape.sizes[i] = ct_dim(b, tensor, i);
  return shape;
}

ct_value *ct_element_count(ct_builder *b, const ct_shape *shape) {
  ct_value *count = ct_index(b, 1);
  for (int is_dynamic = 0; is_dynamic < 2; is_dynamic++) {  // so that equal counts look alike
    for (unsigned i = 0; i < shape->rank; i++)
      if (ct_is(shape->sizes[i], CT_OP_CONSTANT) != is_dynamic)
        count = ct_binary(b, CT_OP_MULI, shape->sizes[i], count);
  }
  return count;
}

ct_value *ct_filled(ct_builder *b, ct_value *element, const ct_shape *shape) {
  return shaped(b, CT_OP_SPLAT, element, shape, type_of_shape(b, element->type, shape));
}

ct_value *ct_zeros_like(ct_builder *b, ct_value *tensor_or_scalar) {
  ct_value *v = tensor_or_scalar;
  if (!ct_is_tensor(v)) return ct_zero(b, v->type);
  ct_shape shape = ct_shape_of(b, v);
  return shaped(b, CT_OP_SPLAT, ct_zero(b, v->type->element), &shape, v->type);
}

ct_value *ct_reshape(ct_builder *b, ct_value *tensor, const ct_shape *shape) {
  return shaped(b, CT_OP_RESHAPE, tensor, shape, type_of_shape(b, tensor->type->element, shape));
}

ct_value *ct_cast_tensor(ct_builder *b, ct_value *tensor, const ct_type *type) {
  if (tensor->type == type) return tensor;
  ct_shape shape = {.rank = type->rank};
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] =
        type->dims[i] == CT_DYNAMIC ? ct_dim(b, tensor, i) : ct_index(b, type->dims[i]);
  return shaped(b, CT_OP_RESHAPE, tensor, &shape, type);
}

static size_t gather_place(ct_value **operands, ct_value *first, ct_value *mask, unsigned rank,
                           ct_value *const *indices) {
  operands[0] = first;
  operands[CT_AT_MASK] = mask;
  for (unsigned i = 0; i < rank; i++) operands[CT_AT_INDICES + i] = indices[i];
  return CT_AT_INDICES + rank;
}

ct_value *ct_extract_if(ct_builder *b, ct_value *mask, ct_value *tensor, ct_value *const *indices) {
  ct_value *operands[CT_AT_INDICES + CT_MAX_RANK];
  size_t count = gather_place(operands, tensor, mask, tensor->type->rank, indices);
  return ct_compute(b, CT_OP_EXTRACT, tensor->type->element, 0, 0, count, operands);
}

ct_value *ct_extract(ct_builder *b, ct_value *tensor, ct_value *const *indices) {
  return ct_extract_if(b, ct_consti(b, &ct_i1, 1), tensor, indices);
}

ct_kernel ct_open_kernel(ct_builder *b, const ct_shape *box) {
  ct_op *op = ct_build(b, CT_OP_KERNEL, 0, NULL);
  ct_block *body = ct_add_region(op);
  ct_add_operand(op, NULL);
  for (unsigned i = 0; i < box->rank; i++) {
    ct_add_operand(op, box->sizes[i]);
    ct_add_arg(body, &ct_i64);
  }
  return (ct_kernel){op, ct_builder_in(body, b), body->args.items};
}

ct_value *ct_close_kernel(ct_kernel *k, ct_value *init, ct_combiner combiner, ct_value *mask,
                          ct_value *value, ct_value *const *place) {
  ct_value *operands[CT_AT_INDICES + CT_MAX_RANK];
  size_t count = gather_place(operands, value, mask ? mask : ct_consti(&k->b, &ct_i1, 1),
                              init->type->rank, place);
  ct_build(&k->b, CT_OP_PUT, count, operands);
  k->op->operands.items[0] = init;
  k->op->imm = combiner;
  return ct_add_result(k->op, init->type);
}

ct_shape ct_kernel_box(const ct_op *kernel) {
  ct_shape box = {.rank = (unsigned)kernel->operands.len - 1};
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = ct_operand(kernel, 1 + i);
  return box;
}

ct_value *ct_identity(ct_builder *b, ct_combiner combiner, const ct_type *type) {
  if (combiner == CT_SET) return ct_poison(b, type);
  if (type->kind == CT_FLOAT) {
    const double identities[] = {
        [CT_ADD] = 0, [CT_MUL] = 1, [CT_MAX] = -INFINITY, [CT_MIN] = INFINITY};
    return ct_constf(b, type, identities[combiner]);
  }
  ct_bits largest = ct_mask(type->bits - 1);
  const ct_bits identities[] = {
      [CT_ADD] = 0, [CT_MUL] = 1, [CT_MAX] = largest + 1, [CT_MIN] = largest};
  return ct_const_bits(b, type, identities[combiner]);
}

ct_opcode ct_combining_op(ct_combiner combiner, const ct_type *type) {
  static const ct_opcode codes[][2] = {[CT_ADD] = {CT_OP_ADDI, CT_OP_ADDF},
                                       [CT_MUL] = {CT_OP_MULI, CT_OP_MULF},
                                       [CT_MAX] = {CT_OP_MAXSI, CT_OP_MAXIMUMF},
                                       [CT_MIN] = {CT_OP_MINSI, CT_OP_MINIMUMF}};
  return codes[combiner][type->kind == CT_FLOAT];
}

ct_value *ct_close_reduction(ct_kernel *k, ct_combiner combiner, unsigned axes, ct_value *value) {
  ct_builder ahead = ct_builder_before(k->op);
  ct_shape box = ct_kernel_box(k->op), kept = {0};
  ct_value *place[CT_MAX_RANK] = {0};
  for (unsigned i = 0; i < box.rank; i++) {
    if (axes >> i & 1) continue;
    place[kept.rank] = k->index[i];
    kept.sizes[kept.rank++] = box.sizes[i];
  }
  ct_value *init = ct_filled(&ahead, ct_identity(&ahead, combiner, value->type), &kept);
  return ct_close_kernel(k, init, combiner, NULL, value, place);
}

ct_value *ct_close_map(ct_kernel *k, ct_value *value) {
  return ct_close_reduction(k, CT_SET, 0, value);
}

ct_value *ct_tensor_at(ct_builder *b, ct_value *pointer, const ct_type *element,
                       const ct_shape *shape) {
  return shaped(b, CT_OP_TENSOR_AT, pointer, shape, type_of_shape(b, element, shape));
}

ct_value *ct_constant_tensor(ct_builder *b, const ct_type *type, const void *data) {
  ct_symbol *symbol = ct_add_symbol(module_of(b), "constant");
  ct_shape shape = {.rank = type->rank};
  symbol->is_variable = symbol->is_constant = true;
  symbol->data = data;
  symbol->size = ct_stride(type->element);
  for (unsigned i = 0; i < shape.rank; i++) {
    shape.sizes[i] = ct_index(b, type->dims[i]);
    symbol->size *= (uint64_t)type->dims[i];
  }
  return ct_tensor_at(b, ct_address(b, symbol), type->element, &shape);
}

const void *ct_constant_data(const ct_value *tensor) {
  while (ct_is(tensor, CT_OP_RESHAPE)) tensor = ct_operand(tensor->op, 0);
  const ct_value *pointer = ct_is(tensor, CT_OP_TENSOR_AT) ? ct_operand(tensor->op, 0) : NULL;
  return pointer && ct_is(pointer, CT_OP_ADDRESS) && pointer->op->symbol->is_constant
             ? pointer->op->symbol->data
             : NULL;
}

ct_value *ct_elements_of(ct_builder *b, ct_value *tensor) {
  return ct_add_result(ct_build(b, CT_OP_ELEMENTS, CT_VALUES(tensor)), &ct_ptr);
}

ct_op *ct_write_tensor(ct_builder *b, ct_value *tensor, ct_value *pointer) {
  return ct_build(b, CT_OP_WRITE_TENSOR, CT_VALUES(tensor, pointer));
}

static const ct_value *first_init(const ct_value *tensor) {
  while (ct_is(tensor, CT_OP_KERNEL)) tensor = ct_kernel_init(tensor->op);
  return tensor;
}

ct_value *ct_known_size(const ct_value *tensor, size_t axis) {
  tensor = first_init(tensor);
  bool has_sizes =
      ct_is(tensor, CT_OP_SPLAT) || ct_is(tensor, CT_OP_RESHAPE) || ct_is(tensor, CT_OP_TENSOR_AT);
  return has_sizes ? ct_operand(tensor->op, 1 + axis) : NULL;
}

bool ct_is_size_of(const ct_value *size, const ct_value *tensor, size_t axis) {
  if (tensor->type->dims[axis] != CT_DYNAMIC) return ct_is_int(size, tensor->type->dims[axis]);
  if (size == ct_known_size(tensor, axis)) return true;
  return ct_is(size, CT_OP_DIM) && first_init(ct_operand(size->op, 0)) == first_init(tensor) &&
         size->op->imm == (int64_t)axis;
}

static ct_value *fold_dim(ct_builder *b, ct_op *op) {
  ct_value **tensor = &op->operands.items[0];
  if ((*tensor)->type->dims[op->imm] != CT_DYNAMIC)
    return ct_index(b, (*tensor)->type->dims[op->imm]);
  while (ct_is(*tensor, CT_OP_KERNEL)) *tensor = ct_kernel_init((*tensor)->op);
  return ct_known_size(*tensor, (size_t)op->imm);
}

static ct_value *fold_reshape(ct_op *op) {
  ct_value **source = &op->operands.items[0];
  while (ct_is(*source, CT_OP_RESHAPE)) *source = ct_operand((*source)->op, 0);
  if (ct_is(*source, CT_OP_SPLAT)) {
    op->code = CT_OP_SPLAT;
    *source = ct_operand((*source)->op, 0);
    return NULL;
  }
  if ((*source)->type != ct_result(op)->type) return NULL;
  for (size_t i = 1; i < op->operands.len; i++)
    if (!ct_is_size_of(ct_operand(op, i), *source, i - 1)) return NULL;
  return *source;
}

static ct_value *constant_element(ct_builder *b, const ct_op *op, const unsigned char *data) {
  const ct_type *type = ct_operand(op, 0)->type;
  int64_t position = 0, index;
  for (unsigned i = 0; i < type->rank; i++) {
    if (!ct_int_value(ct_operand(op, CT_AT_INDICES + i), &index) || index < 0 ||
        index >= type->dims[i])
      return NULL;
    position = (position * type->dims[i]) + index;
  }
  if (type->element->size > sizeof(ct_bits) || type->element == &ct_ptr) return NULL;
  ct_bits bits = 0;
  for (unsigned k = type->element->size; k-- > 0;)
    bits = bits << 8 | data[(position * ct_stride(type->element)) + k];
  return ct_const_bits(b, type->element, bits);
}

static ct_value *fold_extract(ct_builder *b, const ct_op *op) {
  ct_value *tensor = ct_operand(op, 0), *mask = ct_operand(op, CT_AT_MASK);
  if (ct_is_int(mask, 0)) return ct_zero(b, tensor->type->element);
  ct_value *found = ct_is(tensor, CT_OP_SPLAT) ? ct_operand(tensor->op, 0) : NULL;
  if (ct_constant_data(tensor)) found = constant_element(b, op, ct_constant_data(tensor));
  return found && !ct_is_int(mask, -1) ? ct_select(b, mask, found, ct_zero(b, found->type)) : found;
}

ct_value *ct_fold_tensor_op(ct_builder *b, ct_op *op) {
  switch (op->code) {
    case CT_OP_DIM: return fold_dim(b, op);
    case CT_OP_RESHAPE: return fold_reshape(op);
    case CT_OP_EXTRACT: return fold_extract(b, op);
    default: return NULL;
  }
}
