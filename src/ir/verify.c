// verify.c: links, terminators and scopes; signature.c checks each op by itself.
// Blocks are visited after those that dominate them. A value is marked from its definition to the
// end of its region, so a use costs one look-up and at most one dominance query.
#include "ir/verify.h"

#include "ir/dominance.h"
#include "ir/signature.h"

typedef struct {
  ct_module *module;
  ct_arena *arena;
  ct_map symbols;
  const ct_func **defined_in;  // by value id: the function in which the value is in scope
  const ct_func **listed_in;   // by block id: the function whose body lists the block

  const ct_func *func;
  ct_dominance dominance;
  const ct_block *top;  // the block of the body that the walk is in
  const ct_op *turn;
} verifier;

static ct_status reject_func(const verifier *v, const char *fault) {
  return ct_error(v->module->diag, v->func->loc, "@%s %s", v->func->name, fault);
}

static ct_status reject(const verifier *v, const ct_op *op, const char *fault) {
  return ct_error(v->module->diag, op->loc ? op->loc : v->func->loc, "in @%s, %s %s", v->func->name,
                  ct_ops[op->code].text, fault);
}

static bool is_erased(const verifier *v, const ct_symbol *symbol) {
  return symbol && !ct_map_get(&v->symbols, (uintptr_t)symbol);
}

static void mark(verifier *v, const ct_value_vec *values, const ct_func *func) {
  CT_EACH(i, *values) v->defined_in[values->items[i]->id] = func;
}

static void mark_block(verifier *v, const ct_block *block, const ct_func *func) {
  mark(v, &block->args, func);
  CT_EACH_OP(op, block) mark(v, &op->results, func);
}

static bool is_visible(const verifier *v, const ct_value *value) {
  if (value->id >= v->module->value_count || v->defined_in[value->id] != v->func) return false;
  const ct_value_vec *list = value->op ? &value->op->results : &value->owner->args;
  if (value->index >= list->len || list->items[value->index] != value) return false;
  const ct_block *home = ct_block_of(value);
  return home->parent || home == v->top || !ct_is_reachable(&v->dominance, v->top) ||
         ct_block_dominates(&v->dominance, home, v->top);
}

static ct_status check_operands(const verifier *v, const ct_op *op) {
  CT_EACH(i, op->operands) {
    const ct_value *value = ct_operand(op, i);
    if (op->code == CT_OP_RECALL || is_visible(v, value)) continue;
    const char *source = value->op ? ct_ops[value->op->code].text : "a block's argument";
    return reject(
        v, op,
        ct_format(v->arena, "uses operand %zu (from %s) where it is not defined", i, source));
  }
  return CT_OK;
}

static bool owns(const ct_value_vec *values, const ct_op *op, const ct_block *block) {
  CT_EACH(i, *values) {
    const ct_value *value = values->items[i];
    if (!value || !value->type || value->op != op || value->index != i) return false;
    if (!op && value->owner != block) return false;
  }
  return true;
}

// What the other checks rely on: sound links, and one terminator at the end of each block.
static ct_status check_links(verifier *v, const ct_block *block, const ct_op *parent) {
  const char *fault = block->first ? NULL : "has an empty block";
  if (block->parent != parent || block->func != v->func || !owns(&block->args, NULL, block) ||
      (parent && block->next))
    fault = "has a block with broken links";
  if (fault) return parent ? reject(v, parent, fault) : reject_func(v, fault);
  CT_EACH_OP(op, block) {
    if (op->block != block || (op->next ? op->next->prev : block->last) != op)
      return reject(v, op, "has broken links");
    if (!owns(&op->results, op, NULL)) return reject(v, op, "has results with broken links");
    bool ends = ct_ops[op->code].effects & CT_CONTROL;
    if (ends && op->next) return reject(v, op, "must be the last op of its block");
    if (!ends && !op->next) return reject(v, op, "cannot end a block");
    if (op->code == CT_OP_TURN && (v->turn || block != v->func->body || block->next))
      return reject(v, op, "must be used once, directly in the only block of its function");
    if (op->code == CT_OP_TURN) v->turn = op;
    CT_EACH_BLOCK(inner, op) CT_TRY(check_links(v, inner, op));
  }
  return CT_OK;
}

static ct_status check_exit(const verifier *v, const ct_op *op) {
  if (op->code == CT_OP_YIELD || op->code == CT_OP_CONDITION)
    return reject(v, op, "cannot end a block of a function");
  for (int i = 0; i < 2; i++) {
    const ct_block *target = op->targets[i];
    if (target && v->listed_in[target->id] != v->func)
      return reject(v, op, "goes to a block that is not in the function");
    if (target == v->func->body) return reject(v, op, "cannot go to the entry block");
  }
  return CT_OK;
}

static ct_status check_op(const verifier *v, const ct_op *op) {
  const char *fault = ct_op_fault(v->arena, op);
  if (!fault && is_erased(v, op->symbol))
    fault = ct_format(v->arena, "names @%s, which is not in the module", op->symbol->name);
  if (!fault && op->code == CT_OP_RETURN)
    fault = ct_type_fault(v->arena, "must take", &op->operands,
                          v->turn ? &v->turn->symbol->results : &v->func->results);
  return fault ? reject(v, op, fault) : check_operands(v, op);
}

static ct_status check_block(verifier *v, const ct_block *block) {
  if (!block->parent) v->top = block;
  mark(v, &block->args, v->func);
  CT_EACH_OP(op, block) {
    CT_TRY(check_op(v, op));
    CT_EACH_BLOCK(inner, op) {
      CT_TRY(check_block(v, inner));
      mark_block(v, inner, NULL);
    }
    mark(v, &op->results, v->func);
  }
  return CT_OK;
}

static ct_status check_outline(verifier *v) {
  const ct_block *entry = v->func->body;
  v->turn = NULL;
  for (const ct_block *block = entry; block; block = block->next) {
    if (v->listed_in[block->id]) return reject_func(v, "lists a block that is listed already");
    v->listed_in[block->id] = v->func;
    CT_TRY(check_links(v, block, NULL));
  }
  for (const ct_block *block = entry; block; block = block->next)
    CT_TRY(check_exit(v, block->last));
  const char *fault =
      ct_type_fault(v->arena, "needs its body to take", &entry->args, &v->func->params);
  return fault ? reject_func(v, fault) : CT_OK;
}

// As in MLIR, a block that nothing reaches may use the values of any block.
static ct_status check_body(verifier *v) {
  CT_TRY(check_outline(v));
  v->dominance = ct_find_dominance(v->arena, v->func);
  CT_EACH(i, v->dominance.order) CT_TRY(check_block(v, v->dominance.order.items[i]));
  for (const ct_block *block = v->func->body; block; block = block->next)
    if (!ct_is_reachable(&v->dominance, block)) mark_block(v, block, v->func);
  for (const ct_block *block = v->func->body; block; block = block->next)
    if (!ct_is_reachable(&v->dominance, block)) CT_TRY(check_block(v, block));
  return CT_OK;
}

static ct_status check_symbol(verifier *v, const ct_symbol *symbol) {
  v->func = symbol;
  const ct_symbol *rules[] = {symbol->rule.forward, symbol->rule.augmented, symbol->rule.reverse};
  for (size_t i = 0; i < CT_COUNT(rules); i++)
    if (rules[i] && (is_erased(v, rules[i]) || rules[i]->is_variable))
      return reject_func(v, "has a rule that is not a function of the module");
  if (!symbol->body) return CT_OK;
  return symbol->is_variable ? reject_func(v, "is a variable with a body") : check_body(v);
}

ct_status ct_verify(ct_module *module) {
  ct_arena *tables = ct_arena_create();
  verifier v = {.module = module, .arena = ct_arena_create()};
  v.defined_in = CT_NEW_ARRAY(tables, const ct_func *, module->value_count);
  v.listed_in = CT_NEW_ARRAY(tables, const ct_func *, module->block_count);
  CT_EACH(i, module->symbols) {
    ct_map_put(tables, &v.symbols, (uintptr_t)module->symbols.items[i], module);
  }
  ct_status status = CT_OK;
  for (size_t i = 0; i < module->symbols.len && status == CT_OK; i++) {
    status = check_symbol(&v, module->symbols.items[i]);
    ct_arena_reset(v.arena);
  }
  ct_arena_destroy(v.arena);
  ct_arena_destroy(tables);
  return status;
}

ct_status ct_verify_resolved(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    const ct_func *func = module->symbols.items[i];
    for (const ct_block *block = func->body; block; block = block->next) {
      CT_EACH_NESTED(op, block) {
        if (op->code != CT_OP_DERIVATIVE && op->code != CT_OP_TURN && op->code != CT_OP_RECALL)
          continue;
        return ct_error(
            module->diag, op->loc ? op->loc : func->loc,
            "in @%s, %s is unresolved; run the passes 'differentiate' and 'plan-saving'",
            func->name, ct_ops[op->code].text);
      }
    }
  }
  return CT_OK;
}
