// narrow.c: store a tensor in 16 bits if it only holds widened 16-bit floats.
// Models widen their operands ahead of each product. Its readers then widen each element instead,
// which halves the traffic, and shows a contraction that it can use tensor cores.
#include "analysis/kernels.h"
#include "gpu/map.h"
#include "tensor/passes.h"

// The type that holds `v` exactly, or null. Zero fits any.
static const ct_type *narrow_type(const ct_value *v) {
  if (ct_is(v, CT_OP_EXTF))
    return ct_operand(v->op, 0)->type->bits == 16 ? ct_operand(v->op, 0)->type : NULL;
  if (!ct_is(v, CT_OP_SELECT)) return NULL;
  const ct_value *x = ct_operand(v->op, 1), *y = ct_operand(v->op, 2);
  if (ct_is_float(x, 0) || ct_is_float(y, 0)) return narrow_type(ct_is_float(x, 0) ? y : x);
  return ct_is(y, CT_OP_EXTF) && narrow_type(x) == narrow_type(y) ? narrow_type(x) : NULL;
}

static ct_value *narrowed(ct_builder *b, ct_value *v, const ct_type *type) {
  if (ct_is(v, CT_OP_EXTF)) return ct_operand(v->op, 0);
  if (!ct_is(v, CT_OP_SELECT)) return ct_constf(b, type, v->op->bits ? -0.0 : 0.0);
  ct_value *x = narrowed(b, ct_operand(v->op, 1), type),
           *y = narrowed(b, ct_operand(v->op, 2), type);
  return ct_select(b, ct_operand(v->op, 0), x, y);
}

static const ct_type *with_element(ct_module *module, const ct_type *tensor,
                                   const ct_type *element) {
  return ct_tensor_type(module, element, tensor->rank, tensor->dims);
}

// `twins` has, for a wide tensor, the same elements in 16 bits. The wide one stays for any use but
// an EXTRACT, and is then widened from its twin.
static void split_map(ct_mapping *twins, ct_op *kernel, const ct_type *type) {
  ct_builder ahead = ct_builder_before(kernel);
  ct_mapping values = {.arena = twins->arena};
  ct_shape shape = ct_shape_of(&ahead, ct_kernel_init(kernel));
  const ct_type *tensor = with_element(ct_module_of(kernel), ct_result(kernel)->type, type);
  ct_value *blank =
      ct_cast_tensor(&ahead, ct_filled(&ahead, ct_poison(&ahead, type), &shape), tensor);
  ct_op *twin = ct_clone(&ahead, kernel, &values), *put = ct_kernel_put(twin);
  ct_builder inside = ct_builder_before(put);
  twin->operands.items[0] = blank;
  ct_result(twin)->type = tensor;
  put->operands.items[0] = narrowed(&inside, ct_operand(put, 0), type);
  ct_map_value(twins, ct_result(kernel), ct_result(twin));
  inside = ct_builder_before(put = ct_kernel_put(kernel));
  ct_value *element = ct_extract(&inside, ct_result(twin), put->operands.items + CT_AT_INDICES);
  put->operands.items[0] = ct_cast(&inside, CT_OP_EXTF, element, ct_operand(put, 0)->type);
}

static void read_twin(ct_mapping *twins, ct_op *op) {
  ct_value *twin = ct_mapped(twins, ct_operand(op, 0));
  if (twin == ct_operand(op, 0)) return;
  ct_builder ahead = ct_builder_before(op);
  ct_op *copy = ct_clone(&ahead, op, &(ct_mapping){.arena = twins->arena});
  const ct_type *element = twin->type->element;
  copy->operands.items[0] = twin;
  if (op->code == CT_OP_RESHAPE) {
    ct_result(copy)->type = with_element(ct_module_of(op), ct_result(op)->type, element);
    ct_map_value(twins, ct_result(op), ct_result(copy));
    return;
  }
  ct_result(copy)->type = element;
  op->code = CT_OP_EXTF;
  op->operands.items[0] = ct_result(copy);
  op->operands.len = 1;
}

static void narrow_block(ct_mapping *twins, const ct_block *block) {
  CT_EACH_OP(op, block) {
    CT_EACH_BLOCK(inner, op) narrow_block(twins, inner);
    if (op->code == CT_OP_EXTRACT || op->code == CT_OP_RESHAPE) read_twin(twins, op);
    if (op->code != CT_OP_KERNEL || op->imm != CT_SET || !ct_is_map(op)) continue;
    const ct_type *type = narrow_type(ct_operand(ct_kernel_put(op), 0));
    if (type) split_map(twins, op, type);
  }
}

ct_status ct_narrow_tensors(ct_module *module) {
  ct_map on_host = ct_find_differentiated(module);
  ct_mapping twins = {.arena = module->scratch};
  CT_EACH(i, module->symbols) {
    const ct_func *func = module->symbols.items[i];
    if (func->body && !ct_map_get(&on_host, (uintptr_t)func)) narrow_block(&twins, func->body);
  }
  return CT_OK;
}
