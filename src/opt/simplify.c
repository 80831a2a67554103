// simplify.c: fold, share equal computations, and tidy ifs and loops. Takes structured IR.
// One walk in order: each op first takes the replacements of its operands. Constants gather at the
// top of the function. What falls out of use is left for dce.
#include "analysis/sums.h"
#include "opt/opt.h"

enum { MOST_ROUNDS = 8 };

typedef struct {
  ct_arena *arena;
  ct_block *body;
  ct_mapping replaced;
  ct_map computed;    // by hash; a later op takes the place of one that is out of scope
  bool wants_more;    // a loop has turned out to hand a value round unchanged
  ct_op *first_save;  // of the stack, directly in the body
} simplifier;

static void simplify_block(simplifier *s, ct_block *block);

static uintptr_t hash_op(const ct_op *op) {
  uintptr_t hash = ct_hash_word(op->code, (uintptr_t)ct_result(op)->type);
  hash = ct_hash_word(ct_hash_word(hash, (uintptr_t)op->bits), (uintptr_t)op->imm);
  hash = ct_hash_word(ct_hash_word(hash, (uintptr_t)op->symbol), (uintptr_t)(op->bits >> 64));
  CT_EACH(i, op->operands) hash = ct_hash_word(hash, ct_operand(op, i)->id);
  return hash;
}

static bool same_op(const ct_op *a, const ct_op *b) {
  if (a->code != b->code || ct_result(a)->type != ct_result(b)->type || a->bits != b->bits ||
      a->imm != b->imm || a->symbol != b->symbol)
    return false;
  CT_EACH(i, a->operands) {
    if (ct_operand(a, i) != ct_operand(b, i)) return false;
  }
  return true;
}

static bool can_share(const ct_op *op) {
  ct_form form = ct_ops[op->code].form;
  return op->results.len == 1 && form != CT_FORM_GENERIC && form != CT_FORM_CALL &&
         !op->regions[0] && !(ct_own_effects(op) & ~(unsigned)CT_TRAPS);
}

// The earlier value that equals the result of `op`, or that result itself.
static ct_value *share(simplifier *s, ct_op *op) {
  if (!can_share(op)) return ct_result(op);
  uintptr_t hash = hash_op(op);
  ct_op *earlier = ct_map_get(&s->computed, hash);
  if (earlier == op) return ct_result(op);
  if (earlier && same_op(earlier, op) && ct_encloses(earlier->block, op->block)) {
    earlier->flags &= op->flags;
    ct_erase(op);
    return ct_result(earlier);
  }
  ct_map_put(s->arena, &s->computed, hash, op);
  if (!op->operands.len && op != s->body->first) ct_move(op, s->body, s->body->first);
  return ct_result(op);
}

static void replace(simplifier *s, const ct_value *old, ct_value *fresh) {
  if (fresh->op && !fresh->op->operands.len && can_share(fresh->op)) fresh = share(s, fresh->op);
  ct_map_value(&s->replaced, old, fresh);
}

static void inline_arm(simplifier *s, ct_op *op, ct_block *arm) {
  simplify_block(s, arm);
  while (arm->first != arm->last) ct_move(arm->first, op->block, op);
  CT_EACH(i, op->results) replace(s, op->results.items[i], *ct_yielded(arm, i));
  ct_erase(op);
}

// A result whose candidates all exist ahead of the `if` is a select.
static ct_value *as_select(ct_op *op, size_t i) {
  ct_value **x = ct_yielded(op->regions[0], i), **y = ct_yielded(op->regions[1], i);
  if (!x) x = y;
  if (!y) y = x;
  if (!x || ct_is_inside(op, *x) || ct_is_inside(op, *y)) return NULL;
  ct_builder b = ct_builder_before(op);
  return ct_select(&b, ct_operand(op, 0), *x, *y);
}

static void simplify_if(simplifier *s, ct_op *op) {
  const ct_value *condition = ct_operand(op, 0);
  ct_block *arm = ct_is(condition, CT_OP_CONSTANT) ? op->regions[!condition->op->bits] : NULL;
  if (arm && !ct_is_dead_end(arm)) {
    inline_arm(s, op, arm);
    return;
  }
  CT_EACH_BLOCK(inner, op) simplify_block(s, inner);
  CT_EACH(i, op->results) {
    ct_value *select = as_select(op, i);
    if (select) replace(s, op->results.items[i], select);
  }
}

// A branch that goes the same way in all iterations may hand a value round unchanged in one arm.
// A sum would then seem to start anew.
static void settle_in_arms(const simplifier *s, const ct_op *loop, size_t i, const ct_value *next) {
  if (!ct_is(next, CT_OP_IF) || !ct_is_inside(loop, next) ||
      ct_is_inside(loop, ct_operand(next->op, 0)) || ct_is_sum(s->arena, loop, i, &(ct_op_vec){0}))
    return;
  ct_mapping settled = {.arena = s->arena};
  ct_map_value(&settled, ct_carried_arg(loop, i), *ct_carried_init(loop, i));
  CT_EACH_BLOCK(arm, next->op) {
    if (!ct_is_dead_end(arm) && *ct_yielded(arm, next->index) == ct_carried_arg(loop, i))
      ct_remap(&settled, arm);
  }
}

// A value that a loop hands round unchanged is the one that it started from.
static void simplify_loop(simplifier *s, ct_op *op) {
  CT_EACH(i, op->results) {
    ct_value *init = *ct_carried_init(op, i), *arg = ct_carried_arg(op, i);
    ct_value *next = ct_mapped(&s->replaced, *ct_yielded(op->regions[0], i));
    settle_in_arms(s, op, i, next);
    if (next == arg || next == init) replace(s, arg, init);
    if (next == arg || next == init) replace(s, op->results.items[i], init);
    else if (op->code == CT_OP_WHILE && !ct_is_inside(op, next))
      replace(s, op->results.items[i], next);
  }
  simplify_block(s, op->regions[0]);
  CT_EACH(i, op->results) s->wants_more |= *ct_yielded(op->regions[0], i) == ct_carried_arg(op, i);
}

// A slot of fixed size lasts as long as its function, also if its size has only now become known.
static void keep_fixed_slot(simplifier *s, ct_op *op) {
  if (op->block != s->body) return;
  if (op->code == CT_OP_STACK_SAVE && !s->first_save) s->first_save = op;
  if (op->code != CT_OP_ALLOCA || !s->first_save || !ct_is(ct_operand(op, 0), CT_OP_CONSTANT))
    return;
  ct_move(op, s->body, s->first_save);
}

static void simplify_op(simplifier *s, ct_op *op) {
  CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&s->replaced, ct_operand(op, i));
  keep_fixed_slot(s, op);
  if (op->code == CT_OP_IF) {
    simplify_if(s, op);
  } else if (ct_is_loop(op)) {
    simplify_loop(s, op);
  } else if (op->code == CT_OP_KERNEL) {
    simplify_block(s, op->regions[0]);
  } else if (op->results.len == 1) {
    ct_value *folded = ct_own_effects(op) & CT_WRITES ? NULL : ct_fold(op);
    if (folded) replace(s, ct_result(op), folded);
    else ct_map_value(&s->replaced, ct_result(op), share(s, op));
  }
}

static void simplify_block(simplifier *s, ct_block *block) {
  for (ct_op *op = block->first, *next; op; op = next) {
    next = op->next;  // `op` may move to the top
    simplify_op(s, op);
  }
}

ct_status ct_simplify(ct_func *func) {
  if (func->body->next) return CT_OK;
  ct_arena *arena = func->module->scratch;
  for (int round = 0, least = 2; round < least; round++) {  // each sees what loops and ifs became
    simplifier s = {.arena = arena, .body = func->body, .replaced = {.arena = arena}};
    simplify_block(&s, func->body);
    if (s.wants_more && round + 1 == least && least < MOST_ROUNDS) least++;
  }
  return CT_OK;
}
