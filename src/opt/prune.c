// prune.c: drop the symbols that no public function reaches.
#include "opt/opt.h"

void ct_reach(ct_arena *arena, ct_map *kept, ct_symbol *symbol) {
  if (!symbol || ct_map_get(kept, (uintptr_t)symbol)) return;
  ct_map_put(arena, kept, (uintptr_t)symbol, symbol);
  ct_reach(arena, kept, symbol->rule.forward);
  ct_reach(arena, kept, symbol->rule.augmented);
  ct_reach(arena, kept, symbol->rule.reverse);
  for (ct_block *block = symbol->body; block; block = block->next) {
    CT_EACH_NESTED(op, block) ct_reach(arena, kept, op->symbol);
  }
}

ct_map ct_reached_symbols(ct_module *module) {
  ct_map kept = {0};
  CT_EACH(i, module->symbols) {
    if (module->symbols.items[i]->is_public)
      ct_reach(module->scratch, &kept, module->symbols.items[i]);
  }
  return kept;
}

ct_status ct_prune(ct_module *module) {
  ct_map kept = ct_reached_symbols(module);
  size_t count = 0;
  CT_EACH(i, module->symbols) {
    ct_symbol *symbol = module->symbols.items[i];
    if (ct_map_get(&kept, (uintptr_t)symbol)) module->symbols.items[count++] = symbol;
  }
  module->symbols.len = count;
  return CT_OK;
}
