// clone.c: copying ops, and carrying values out of the regions that define them.
#include "ir/builder.h"

ct_value *ct_mapped(const ct_mapping *mapping, ct_value *value) {
  ct_value *found = ct_map_get(&mapping->map, (uintptr_t)value);
  return found ? found : value;
}

void ct_map_value(ct_mapping *mapping, const ct_value *from, ct_value *to) {
  ct_map_put(mapping->arena, &mapping->map, (uintptr_t)from, to);
}

void ct_remap(const ct_mapping *mapping, ct_block *block) {
  CT_EACH_NESTED(op, block) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(mapping, ct_operand(op, i));
  }
}

ct_op *ct_clone_bare(ct_builder *b, const ct_op *op) {
  ct_op *copy = ct_insert(b->block, b->before, op->code, op->loc), links = *copy;
  *copy = *op;
  copy->block = links.block;
  copy->prev = links.prev;
  copy->next = links.next;
  copy->operands = copy->results = (ct_value_vec){0};
  copy->regions[0] = copy->regions[1] = NULL;
  return copy;
}

ct_op *ct_clone(ct_builder *b, const ct_op *op, ct_mapping *mapping) {
  ct_op *copy = ct_clone_bare(b, op);
  CT_EACH(i, op->operands) ct_add_operand(copy, ct_mapped(mapping, ct_operand(op, i)));
  CT_EACH_BLOCK(inner, op) {
    ct_builder inside = {.block = ct_add_region(copy)};
    CT_EACH(i, inner->args) {
      const ct_value *arg = inner->args.items[i];
      ct_map_value(mapping, arg, ct_add_arg(inside.block, arg->type));
    }
    CT_EACH_OP(nested, inner) ct_clone(&inside, nested, mapping);
  }
  CT_EACH(i, op->results) {
    const ct_value *result = op->results.items[i];
    ct_map_value(mapping, result, ct_add_result(copy, result->type));
  }
  return copy;
}

ct_func *ct_clone_declaration(const ct_func *func, const char *name) {
  ct_func *copy = ct_add_symbol(func->module, name);
  const char *unique = copy->name;
  *copy = *func;
  copy->name = unique;
  copy->body = NULL;
  copy->is_public = false;
  copy->params.cap = copy->params.len;  // so that adding to either list copies it first
  copy->results.cap = copy->results.len;
  return copy;
}

ct_value *ct_export(ct_value *value) {
  ct_block *home = ct_block_of(value);
  ct_op *op = home->parent;
  CT_EACH(i, op->results) {
    ct_value **yielded = ct_yielded(home, i);
    if (yielded && *yielded == value) return op->results.items[i];
  }
  ct_builder b = ct_builder_before(op);
  ct_value *poison = ct_poison(&b, value->type);
  if (ct_is_loop(op)) ct_carry(op, poison);
  else ct_add_result(op, value->type);
  CT_EACH_BLOCK(inner, op) {
    if (!ct_is_dead_end(inner)) ct_add_operand(inner->last, inner == home ? value : poison);
  }
  return op->results.items[op->results.len - 1];
}

ct_value *ct_in_scope(ct_value *v, const ct_block *block) {
  while (!ct_encloses(ct_block_of(v), block)) {
    ct_block *home = ct_block_of(v);
    ct_builder b = ct_builder_before(home->parent);
    CT_EACH_BLOCK(arm, home->parent) {
      if (!ct_is_dead_end(arm)) ct_add_operand(arm->last, arm == home ? v : ct_zero(&b, v->type));
    }
    v = ct_add_result(home->parent, v->type);
  }
  return v;
}
