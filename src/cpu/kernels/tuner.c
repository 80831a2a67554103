// tuner.c: which functions the passes of passes.h work on, and what they know of them.
#include "cpu/kernels/passes.h"
#include "cpu/kernels/product.h"

bool ct_tunes_kernels(const ct_module *module) {
  return module->tensor_types.len && !module->options.no_vectors && !module->options.strict;
}

ct_status ct_tune_functions(ct_module *module, void (*tune)(ct_tuner *t)) {
  if (!ct_tunes_kernels(module)) return CT_OK;
  ct_map differentiated = ct_find_differentiated(module);
  CT_EACH(i, module->symbols) {
    ct_func *func = module->symbols.items[i];
    if (!func->body || func->body->next || ct_map_get(&differentiated, (uintptr_t)func)) continue;
    ct_tuner t = {.arena = ct_arena_create(), .func = func};
    t.fixed = &(ct_fixed){.arena = t.arena};
    tune(&t);
    ct_arena_destroy(t.arena);
  }
  return CT_OK;
}

void ct_find_fixed_factors(const ct_tuner *t, const ct_op *kernel, bool fixed[2]) {
  for (size_t i = 0; i < 2; i++) {
    const ct_op *factor = ct_factor_of(kernel, i);
    fixed[i] = factor && ct_is_fixed(t->fixed, ct_operand(factor, 0));
    for (size_t k = CT_AT_MASK; fixed[i] && k < factor->operands.len; k++)
      fixed[i] = !ct_linear_form(kernel, ct_operand(factor, k)).has_rest;
  }
}
