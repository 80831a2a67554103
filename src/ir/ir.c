// ir.c: making, moving and asking about the parts of a module.
#include "ir/ir.h"

#include <string.h>

#define AS_INFO(id, text, form, effects, partials, libm) \
  {text, CT_FORM_##form, effects, #partials, libm},
const ct_op_info ct_ops[CT_OP_COUNT] = {CT_OPS(AS_INFO)};

ct_module *ct_module_create(ct_diag *diag) {
  ct_arena *arena = ct_arena_create();
  ct_module *module = CT_NEW(arena, ct_module);
  *module = (ct_module){.arena = arena, .scratch = ct_arena_create(), .diag = diag};
  return module;
}

void ct_module_destroy(ct_module *module) {
  if (!module) return;
  ct_arena_destroy(module->scratch);
  ct_arena_destroy(module->arena);
}

// The key under which `name` stands, or would stand. Colliding names move on to another key.
static uintptr_t key_of(const ct_module *module, const char *name) {
  for (uintptr_t key = ct_hash_text(name);; key = ct_hash_word(key, 1)) {
    const ct_symbol *symbol = ct_map_get(&module->by_name, key);
    if (!symbol || !strcmp(symbol->name, name)) return key;
  }
}

ct_symbol *ct_lookup(const ct_module *module, const char *name) {
  return ct_map_get(&module->by_name, key_of(module, name));
}

ct_symbol *ct_add_symbol(ct_module *module, const char *name) {
  const char *unique = ct_copy_text(module->arena, name, strlen(name));
  for (size_t n = module->symbols.len; ct_lookup(module, unique); n++)
    unique = ct_format(module->arena, "%s.%zu", name, n);
  ct_symbol *symbol = CT_NEW(module->arena, ct_symbol);
  *symbol = (ct_symbol){.module = module, .name = unique, .display = unique};
  ct_map_put(module->arena, &module->by_name, key_of(module, unique), symbol);
  CT_PUSH(module->arena, &module->symbols, symbol);
  return symbol;
}

ct_block *ct_new_block(ct_func *func) {
  ct_block *block = CT_NEW(func->module->arena, ct_block);
  block->func = func;
  block->id = func->module->block_count++;
  return block;
}

ct_block *ct_add_body(ct_func *func) {
  func->body = ct_new_block(func);
  CT_EACH(i, func->params) ct_add_arg(func->body, func->params.items[i]);
  return func->body;
}

ct_block *ct_add_region(ct_op *op) {
  ct_block *block = ct_new_block(op->block->func);
  block->parent = op;
  op->regions[op->regions[0] != NULL] = block;
  return block;
}

static ct_value *add_value(ct_module *module, ct_value_vec *list, const ct_type *type) {
  ct_value *value = CT_NEW(module->arena, ct_value);
  *value = (ct_value){.type = type, .id = module->value_count++, .index = (unsigned)list->len};
  CT_PUSH(module->arena, list, value);
  return value;
}

ct_value *ct_add_arg(ct_block *block, const ct_type *type) {
  ct_value *value = add_value(block->func->module, &block->args, type);
  value->owner = block;
  return value;
}

ct_value *ct_add_result(ct_op *op, const ct_type *type) {
  ct_value *value = add_value(ct_module_of(op), &op->results, type);
  value->op = op;
  return value;
}

void ct_add_operand(ct_op *op, ct_value *value) {
  CT_PUSH(ct_module_of(op)->arena, &op->operands, value);
}

static void link_op(ct_op *op, ct_block *block, ct_op *before) {
  op->block = block;
  op->next = before;
  op->prev = before ? before->prev : block->last;
  *(op->prev ? &op->prev->next : &block->first) = op;
  *(before ? &before->prev : &block->last) = op;
}

ct_op *ct_insert(ct_block *block, ct_op *before, ct_opcode code, const ct_loc *loc) {
  ct_op *op = CT_NEW(block->func->module->arena, ct_op);
  op->code = code;
  op->loc = loc;
  link_op(op, block, before);
  return op;
}

void ct_erase(ct_op *op) {
  *(op->prev ? &op->prev->next : &op->block->first) = op->next;
  *(op->next ? &op->next->prev : &op->block->last) = op->prev;
}

static void adopt(ct_op *op, ct_func *func) {
  CT_EACH_BLOCK(inner, op) {
    inner->func = func;
    CT_EACH_OP(nested, inner) adopt(nested, func);
  }
}

void ct_move(ct_op *op, ct_block *block, ct_op *before) {
  if (op->block->func != block->func) adopt(op, block->func);
  ct_erase(op);
  link_op(op, block, before);
}

ct_value **ct_carried_init(const ct_op *loop, size_t i) {
  return &loop->operands.items[i + (loop->code == CT_OP_FOR ? 3 : 0)];
}

ct_value *ct_carried_arg(const ct_op *loop, size_t i) {
  return loop->regions[0]->args.items[i + (loop->code == CT_OP_FOR)];
}

ct_value **ct_yielded(const ct_block *block, size_t i) {
  if (ct_is_dead_end(block)) return NULL;
  return &block->last->operands.items[i + (block->last->code == CT_OP_CONDITION)];
}

bool ct_encloses(const ct_block *outer, const ct_block *inner) {
  while (inner && inner != outer) inner = ct_outer(inner);
  return inner != NULL;
}

bool ct_is_inside(const ct_op *op, const ct_value *value) {
  for (const ct_block *block = ct_block_of(value); block; block = ct_outer(block))
    if (block->parent == op) return true;
  return false;
}

unsigned ct_own_effects(const ct_op *op) {
  if (op->code == CT_OP_FOREIGN) return (unsigned)op->imm;
  if (op->flags & (CT_VOLATILE | CT_ERRNO)) return ct_ops[op->code].effects | CT_WRITES;
  if (op->code == CT_OP_CALL && op->symbol->summary == CT_COMPUTES) return CT_TRAPS;
  return ct_ops[op->code].effects;
}

unsigned ct_effects(const ct_op *op) {
  unsigned effects = ct_own_effects(op);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) effects |= ct_effects(nested) & ~(unsigned)CT_CONTROL;
  }
  return effects;
}

ct_value *ct_read_address(const ct_op *op) {
  if (op->code == CT_OP_LOAD) return ct_operand(op, 0);
  bool second = op->code == CT_OP_ACCUMULATE || ct_ops[op->code].form == CT_FORM_COPY;
  return second ? ct_operand(op, 1) : NULL;
}

ct_value *ct_written_address(const ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  if (form == CT_FORM_STORE) return ct_operand(op, 1);
  return form == CT_FORM_COPY || form == CT_FORM_FILL ? ct_operand(op, 0) : NULL;
}

ct_op *ct_walk_next(const ct_block *root, const ct_op *op) {
  if (op->regions[0]) return op->regions[0]->first;
  while (!op->next) {
    const ct_block *block = op->block;
    if (block == root) return NULL;
    op = block->parent;
    if (block == op->regions[0] && op->regions[1]) return op->regions[1]->first;
  }
  return op->next;
}
