// outline.c: a private function for what one op does. Its code names the values around the op as
// if it stood there. At the end those become parameters, but for constants, which are copied.
#include <string.h>

#include "ir/parse/import.h"

typedef struct {
  ct_arena *arena;
  ct_func *func;
  ct_mapping inside;
  ct_value_vec captured;
} closure;

ct_builder ct_open_function(ct_import *it) {
  const char *name =
      ct_format(it->arena, "%s.%s", it->im->func->name, strchr(it->text->name, '.') + 1);
  ct_func *func = ct_add_symbol(it->r->module, name);
  func->display = it->im->func->display;
  func->loc = it->b.loc;
  return ct_builder_in(ct_add_body(func), &it->b);
}

static ct_value *capture(closure *c, ct_value *value) {
  ct_value *known = ct_mapped(&c->inside, value);
  if (ct_block_of(known)->func == c->func) return known;
  if (ct_is(value, CT_OP_CONSTANT)) {
    ct_builder top = ct_builder_before(c->func->body->first);
    return ct_result(ct_clone(&top, value->op, &c->inside));
  }
  CT_PUSH(c->arena, &c->captured, value);
  CT_PUSH(c->func->module->arena, &c->func->params, value->type);
  ct_map_value(&c->inside, value, ct_add_arg(c->func->body, value->type));
  return ct_mapped(&c->inside, value);
}

static void capture_in(closure *c, ct_block *block) {
  CT_EACH_OP(op, block) {
    CT_EACH(i, op->operands) op->operands.items[i] = capture(c, ct_operand(op, i));
    CT_EACH_BLOCK(inner, op) capture_in(c, inner);
  }
}

ct_value_vec ct_close_function(ct_import *it, ct_builder *inside, ct_value_vec results) {
  closure c = {.arena = it->arena, .func = inside->block->func, .inside.arena = it->arena};
  ct_build(inside, CT_OP_RETURN, results.len, results.items);
  CT_EACH(i, results) CT_PUSH(c.func->module->arena, &c.func->results, results.items[i]->type);
  for (ct_block *block = c.func->body; block; block = block->next) {
    if (!block->first) ct_reject(it, "has an empty block");
    capture_in(&c, block);
  }
  return ct_call(&it->b, c.func, c.captured.len, c.captured.items)->results;
}
