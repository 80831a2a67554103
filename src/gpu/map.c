// map.c: each kernel on tensors as launches. A contraction that suits them gets tiles, and any
// other kernel a thread, or several, for each place.
#include "gpu/map.h"

#include <stdlib.h>

#include "gpu/site.h"
#include "tensor/passes.h"

// Whether the kernel puts at each element of its result exactly one sum.
static bool writes_all(const ct_site *s) {
  bool is_sure = s->combiner != CT_SET || ct_is_int(ct_operand(s->put, CT_AT_MASK), -1);
  bool adds_all = s->combiner != CT_SET || ct_axes_of_place(s->put) == ct_long_axes(s->kernel);
  return is_sure && adds_all && !s->collides && ct_covers_result(s->kernel);
}

static bool only_clears(const ct_site *s) {
  const ct_value *value = ct_operand(s->put, 0);
  return s->combiner == CT_SET && ct_is(value, CT_OP_CONSTANT) && !value->op->bits &&
         ct_is_map(s->kernel);
}

static void lower(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result) {
  ct_value *init = ct_kernel_init(kernel);
  ct_site s = {l->target->context,
               l,
               b,
               kernel,
               ct_kernel_put(kernel),
               result,
               (ct_combiner)kernel->imm,
               .element = init->type->element};
  bool is_half = s.element->kind == CT_FLOAT && s.element->bits < 32;
  s.sum = is_half && s.combiner != CT_SET ? &ct_f32 : s.element;
  s.collides = ct_axes_of_place(s.put) & ~ct_parallel_axes(kernel);
  if (only_clears(&s)) {
    ct_value *count = ct_element_count(b, &result->shape);
    ct_clear(b, result->pointer, ct_binary_imm(b, CT_OP_MULI, count, ct_stride(s.element)));
    return;
  }
  if (ct_is(init, CT_OP_SPLAT) && writes_all(&s)) s.start = ct_operand(init->op, 0);
  else if (ct_is(init, CT_OP_SPLAT)) ct_fill_array(l, b, init, result);
  if (!ct_map_product(&s)) ct_map_points(&s);
}

ct_status ct_map_kernels(ct_module *module) {
  ct_mapper mapper = {.arena = module->scratch, .gpu = ct_gpu_of(module)};
  char *tile = getenv("COTAN_GPU_TILE");
  for (int side = 0; tile && *tile && side < 2; side++)
    mapper.tile[side] = strtol(tile + side, &tile, 10);
  return mapper.gpu ? ct_bufferize(module, &(ct_kernel_target){lower, &mapper, false}) : CT_OK;
}
