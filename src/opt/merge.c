// merge.c: let one function stand for all of cotan's own that are like it, such as the tasks of a
// model's equal layers. Callees come first, so their callers may then be alike too. `prune` drops
// the others.
#include "ir/alike.h"
#include "opt/opt.h"

typedef struct {
  ct_alike alike;
  ct_map chosen;  // by function
} merger;

static ct_symbol *choose(merger *m, ct_symbol *func) {
  if (!func->body || func->body->next || func->origin) return func;
  ct_symbol *known = ct_map_get(&m->chosen, (uintptr_t)func);
  if (known) return known;
  ct_map_put(m->alike.arena, &m->chosen, (uintptr_t)func, func);
  CT_EACH_NESTED(op, func->body) {
    if (op->symbol && op->symbol->stays_apart) op->symbol = choose(m, op->symbol);
  }
  if (func->is_public || !func->stays_apart) return func;
  known = ct_first_function_like(&m->alike, func);
  ct_map_put(m->alike.arena, &m->chosen, (uintptr_t)func, known);
  return known;
}

ct_status ct_merge(ct_module *module) {
  merger m = {.alike = {.arena = module->scratch}};
  CT_EACH(i, module->symbols) choose(&m, module->symbols.items[i]);
  return CT_OK;
}
