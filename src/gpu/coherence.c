// coherence.c: keep the host's memory and its mirrors on the GPU in step.
//
// Each allocation whose address goes anywhere is noted, and forgotten when it dies. Code that gives
// the GPU no work runs as it is, whole loops and calls at a time, after errands that fetch what it
// may touch. Where its pointers come out of memory, that is everything.
#include "gpu/host.h"

#include <string.h>
#include "analysis/memory.h"

enum { READS = 1, WRITES = 2 };

// What some code touches: through each value from outside it, and through any other way.
typedef struct {
  ct_value_vec roots;
  CT_VEC(unsigned) effects;
  unsigned elsewhere;
} footprint;

typedef struct {
  ct_arena *arena;
  ct_map drivers;     // the functions, and the ops with regions, that give the GPU work
  ct_map escaped;     // values whose address is used for more than to access them
  ct_map footprints;  // by function
} keeper;

static bool has(const ct_map *set, const void *thing) { return ct_map_get(set, (uintptr_t)thing); }

static void add(keeper *k, ct_map *set, const void *thing) {
  ct_map_put(k->arena, set, (uintptr_t)thing, (void *)thing);
}

void ct_ask_errand(ct_builder *b, cotan_errand errand, ct_value *at, ct_value *other, ct_value *n) {
  ct_value *operands[] = {ct_index(b, errand), at, other, n};
  if (!at) operands[1] = ct_zero(b, &ct_ptr);
  if (!other) operands[2] = ct_zero(b, &ct_ptr);
  if (!n) operands[3] = ct_index(b, 0);
  ct_call_runtime(b, "cotan_host_errand", NULL, CT_COUNT(operands), operands);
}

static bool gives_work(const keeper *k, const ct_op *op) {
  if (op->code == CT_OP_CALL) return has(&k->drivers, op->symbol);
  return op->code == CT_OP_LAUNCH || op->code == CT_OP_DEVICE_COPY || op->code == CT_OP_DEVICE_FILL;
}

static bool is_on_host(const ct_func *func) { return func->body && !func->gpu.is_kernel; }

static void find_drivers(keeper *k, const ct_module *module) {
  for (size_t before = SIZE_MAX; before != k->drivers.len;) {
    before = k->drivers.len;
    CT_EACH(i, module->symbols) {
      const ct_func *func = module->symbols.items[i];
      if (!is_on_host(func)) continue;
      if (func->is_public) add(k, &k->drivers, func);
      CT_EACH_NESTED(op, func->body) {
        if (!gives_work(k, op)) continue;
        add(k, &k->drivers, func);
        for (const ct_op *outer = op->block->parent; outer; outer = outer->block->parent)
          add(k, &k->drivers, outer);
      }
    }
  }
}

static bool drives(const keeper *k, const ct_block *block) {
  return has(&k->drivers, block->parent ? (const void *)block->parent : block->func);
}

static bool only_accesses(const ct_op *op, size_t operand) {
  if (op->code == CT_OP_STORE) return operand == 1;
  return op->code == CT_OP_OFFSET || op->code == CT_OP_LOAD || op->code == CT_OP_ACCUMULATE ||
         op->code == CT_OP_CMPI || op->code == CT_OP_FREE;
}

static void find_escapes(keeper *k, const ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i)->type == &ct_ptr && !only_accesses(op, i))
        add(k, &k->escaped, ct_base_of(ct_operand(op, i)));
    }
  }
}

// The table of a body, and the sizes that its first entry leads to, are the wrapper's.
static bool is_table(const ct_value *root) {
  if (ct_is(root, CT_OP_LOAD) && !ct_operand(root->op, 0)->op) root = ct_operand(root->op, 0);
  return !root->op && !root->owner->parent && root->owner->func->is_public;
}

static bool may_have_mirror(const keeper *k, const ct_value *root) {
  if (!root->op || ct_is(root, CT_OP_LOAD)) return !is_table(root);
  if (ct_is(root, CT_OP_ADDRESS)) return !root->op->symbol->is_constant;
  if (ct_is(root, CT_OP_ALLOCA) && !drives(k, root->op->block)) return false;
  return ct_is_allocation(root->op) ? has(&k->escaped, root) : !ct_is(root, CT_OP_NULL);
}

static bool is_outside(const ct_op *region, const ct_value *v) {
  return region ? !ct_is_inside(region, v) : !v->op && !v->owner->parent;
}

// `region` is the op whose footprint it is, or null for a function.
static void add_access(keeper *k, footprint *f, const ct_op *region, ct_value *pointer,
                       unsigned effects) {
  ct_value *root = pointer ? ct_base_of(pointer) : NULL;
  if (!root || !may_have_mirror(k, root)) return;
  if (!is_outside(region, root)) {
    if (!root->op || !ct_is_allocation(root->op)) f->elsewhere |= effects;
    return;
  }
  size_t i = 0;
  while (i < f->roots.len && f->roots.items[i] != root) i++;
  if (i == f->roots.len) CT_PUSH(k->arena, &f->roots, root);
  CT_AT(k->arena, &f->effects, i) |= effects;
}

static const footprint *footprint_of(keeper *k, const ct_func *func);

static void add_op(keeper *k, footprint *f, const ct_op *region, const ct_op *op) {
  add_access(k, f, region, ct_read_address(op), READS);
  add_access(k, f, region, ct_written_address(op), WRITES);
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_OP(nested, inner) add_op(k, f, region, nested);
  }
  if (op->code != CT_OP_CALL) return;
  if (!op->symbol->body) {
    CT_EACH(i, op->operands) {
      if (ct_operand(op, i)->type == &ct_ptr) f->elsewhere |= WRITES;
    }
    return;
  }
  const footprint *callee = footprint_of(k, op->symbol);
  f->elsewhere |= callee->elsewhere;
  CT_EACH(i, callee->roots)
    add_access(k, f, region, ct_operand(op, callee->roots.items[i]->index),
               callee->effects.items[i]);
}

// A function that reaches itself is taken to touch everything.
static const footprint *footprint_of(keeper *k, const ct_func *func) {
  footprint *known = ct_map_get(&k->footprints, (uintptr_t)func), found = {0};
  if (known) return known;
  ct_map_put(k->arena, &k->footprints, (uintptr_t)func, known = CT_NEW(k->arena, footprint));
  known->elsewhere = WRITES;
  CT_EACH_OP(op, func->body) add_op(k, &found, NULL, op);
  *known = found;
  return known;
}

static void announce(keeper *k, ct_op *op) {
  ct_builder b = ct_builder_before(op);
  footprint f = {0};
  add_op(k, &f, op, op);
  if (f.roots.len && op->code == CT_OP_LOAD) {
    ct_ask_errand(&b, COTAN_READ, ct_operand(op, 0), NULL, ct_index(&b, ct_result(op)->type->size));
    return;
  }
  if (f.elsewhere)
    ct_ask_errand(&b, COTAN_TOUCH_ALL, NULL, NULL, ct_index(&b, f.elsewhere >= WRITES));
  for (size_t i = 0; f.elsewhere < WRITES && i < f.roots.len; i++)
    ct_ask_errand(&b, f.effects.items[i] & WRITES ? COTAN_WRITE : COTAN_READ, f.roots.items[i],
                  NULL, NULL);
}

// The wrapper does these on whichever side has the bytes.
static bool hand_over(ct_op *op) {
  bool fills = op->code == CT_OP_MEMSET || op->code == CT_OP_DEVICE_FILL;
  if (!fills && op->code != CT_OP_DEVICE_COPY && ct_ops[op->code].form != CT_FORM_COPY)
    return false;
  ct_builder b = ct_builder_before(op);
  ct_value *source = ct_operand(op, 1);
  if (fills) source = ct_reinterpret(&b, ct_resize(&b, source, &ct_i64, false), &ct_ptr);
  ct_ask_errand(&b, fills ? COTAN_FILL : COTAN_COPY, ct_operand(op, 0), source, ct_operand(op, 2));
  ct_erase(op);
  return true;
}

static void guard(keeper *k, const ct_block *block) {
  CT_EACH_OP(op, block) {
    if (has(&k->drivers, op)) {
      CT_EACH_BLOCK(inner, op) guard(k, inner);
    } else if (!hand_over(op) && !gives_work(k, op)) {
      announce(k, op);
    }
  }
}

static bool yields_pointer(const ct_block *block) {
  CT_EACH(i, block->last->operands) {
    if (block->parent && ct_operand(block->last, i)->type == &ct_ptr) return true;
  }
  return false;
}

// What the host's code allocates for itself it also writes, unannounced.
static void note_allocation(keeper *k, ct_op *op) {
  ct_builder after = ct_builder_before(op->next), end = ct_builder_before(op->block->last);
  if (op->code == CT_OP_ALLOCA && yields_pointer(op->block)) op->code = CT_OP_TAPE_ALLOC;
  cotan_errand errand = op->code == CT_OP_TAPE_ALLOC ? COTAN_NOTE_TAPE : COTAN_NOTE;
  ct_ask_errand(&after, errand, ct_result(op), NULL, ct_size_of(op));
  if (!drives(k, op->block) || (op->symbol && !strcmp(op->symbol->name, "calloc")))
    ct_ask_errand(&after, COTAN_WRITE, ct_result(op), NULL, NULL);
  if (op->code == CT_OP_ALLOCA) ct_ask_errand(&end, COTAN_FORGET, ct_result(op), NULL, NULL);
}

static void note_lifetime(keeper *k, ct_op *op) {
  if (!op->next) return;
  ct_builder ahead = ct_builder_before(op), after = ct_builder_before(op->next);
  if (ct_is_allocation(op) && may_have_mirror(k, ct_result(op))) note_allocation(k, op);
  if (op->code == CT_OP_TAPE_MARK) ct_ask_errand(&after, COTAN_MARK, ct_result(op), NULL, NULL);
  if (op->code == CT_OP_TAPE_RELEASE)
    ct_ask_errand(&ahead, COTAN_RELEASE, ct_operand(op, 0), NULL, NULL);
  if (op->code == CT_OP_FREE && may_have_mirror(k, ct_base_of(ct_operand(op, 0))))
    ct_ask_errand(&ahead, op->flags & CT_DEFERRED ? COTAN_FORGET_LATER : COTAN_FORGET,
                  ct_operand(op, 0), NULL, NULL);
  if (op->code == CT_OP_ADDRESS && op->symbol->is_variable && has(&k->escaped, ct_result(op)))
    ct_ask_errand(&after, op->symbol->is_constant ? COTAN_NOTE_CONSTANT : COTAN_NOTE_GLOBAL,
                  ct_result(op), NULL, ct_index(&after, (int64_t)op->symbol->size));
}

void ct_keep_coherent(ct_module *module) {
  keeper k = {.arena = module->scratch};
  ct_symbol_vec funcs = {0};
  CT_EACH(i, module->symbols) {
    if (is_on_host(module->symbols.items[i])) CT_PUSH(k.arena, &funcs, module->symbols.items[i]);
  }
  find_drivers(&k, module);
  CT_EACH(i, funcs) find_escapes(&k, funcs.items[i]);
  CT_EACH(i, funcs) {
    if (has(&k.drivers, funcs.items[i])) guard(&k, funcs.items[i]->body);
  }
  CT_EACH(i, funcs) {
    CT_EACH_NESTED(op, funcs.items[i]->body) note_lifetime(&k, op);
  }
}
