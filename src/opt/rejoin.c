// rejoin.c: put together again the words that LLVM has cut for the members of a union.
// Takes structured IR and keeps it so. Where one arm of a branch sets a narrow member, every arm
// yields the word in pieces, and an `or` joins them after it. Half a float has no derivative, so
// the `or` moves into the arms, where it meets the masks that made the pieces.
#include "ir/builder.h"
#include "opt/opt.h"

enum { DEEPEST = 12, MOST_PIECES = 8 };

typedef struct {
  ct_value *value;
  uint64_t mask;
} piece;

// The `or` of some masked integers.
typedef struct {
  piece items[MOST_PIECES];
  size_t len;
  bool has_merged, is_full;
} word;

static bool fits(const ct_value *v) { return v->type->kind == CT_INT && v->type->bits <= 64; }

static void add_whole(word *w, ct_value *v, uint64_t mask) {
  CT_EACH(i, *w) {
    if (w->items[i].value != v) continue;
    w->items[i].mask |= mask;
    w->has_merged |= !ct_is(v, CT_OP_CONSTANT) && !ct_is(v, CT_OP_POISON);
    return;
  }
  if (w->len == MOST_PIECES) w->is_full = true;
  else w->items[w->len++] = (piece){v, mask};
}

static void add(word *w, ct_value *v, uint64_t mask, int depth) {
  int64_t kept;
  mask &= (uint64_t)ct_mask(v->type->bits);
  if (!mask || w->is_full) return;
  ct_value *x = depth && v->op && v->op->operands.len ? ct_operand(v->op, 0) : NULL;
  if (x && fits(x) && (ct_is(v, CT_OP_EXTUI) || ct_is(v, CT_OP_TRUNCI))) {
    add(w, x, mask, depth - 1);
  } else if (x && ct_is(v, CT_OP_ANDI) && ct_int_value(ct_operand(v->op, 1), &kept)) {
    add(w, x, mask & (uint64_t)kept, depth - 1);
  } else if (x && ct_is(v, CT_OP_ORI)) {
    add(w, x, mask, depth - 1);
    add(w, ct_operand(v->op, 1), mask, depth - 1);
  } else {
    add_whole(w, v, mask);
  }
}

// A branch or a select stands for all that choose as it does.
static bool is_chosen_by(const ct_value *v, const ct_op *choice) {
  if (choice->code == CT_OP_IF) return v->op == choice;
  return ct_is(v, CT_OP_SELECT) && ct_operand(v->op, 0) == ct_operand(choice, 0);
}

static ct_op *shared_choice(const word *w) {
  CT_EACH(i, *w) {
    const ct_value *v = w->items[i].value;
    for (size_t k = 0; k < i && (ct_is(v, CT_OP_IF) || ct_is(v, CT_OP_SELECT)); k++)
      if (is_chosen_by(w->items[k].value, v->op)) return v->op;
  }
  return NULL;
}

// The pieces that `choice` gives, as one of its arms has them.
static word in_arm(const word *w, const ct_op *choice, size_t arm) {
  word inner = {0};
  CT_EACH(i, *w) {
    const ct_value *v = w->items[i].value;
    if (!is_chosen_by(v, choice)) continue;
    ct_value *const *chosen = choice->code == CT_OP_IF ? ct_yielded(choice->regions[arm], v->index)
                                                       : &v->op->operands.items[1 + arm];
    if (chosen) add(&inner, *chosen, w->items[i].mask, DEEPEST);
  }
  return inner;
}

typedef struct {
  bool merges, fails;
} outlook;

static void survey(outlook *o, const word *w, int depth) {
  o->merges |= w->has_merged;
  o->fails |= w->is_full;
  const ct_op *choice = depth && !o->fails ? shared_choice(w) : NULL;
  for (size_t arm = 0; choice && arm < 2; arm++) {
    word inner = in_arm(w, choice, arm);
    survey(o, &inner, depth - 1);
  }
}

static ct_value *join(ct_builder *b, const word *w, const ct_type *type, int depth);

static ct_value *join_in_arms(ct_builder *b, const word *w, ct_op *choice, const ct_type *type,
                              int depth) {
  ct_value *joined[2] = {0};
  for (size_t arm = 0; arm < 2; arm++) {
    const ct_block *block = choice->code == CT_OP_IF ? choice->regions[arm] : NULL;
    if (block && ct_is_dead_end(block)) continue;
    ct_builder there = block ? ct_builder_before(block->last) : *b;
    word inner = in_arm(w, choice, arm);
    joined[arm] = join(&there, &inner, type, depth);
    if (block) ct_add_operand(block->last, joined[arm]);
  }
  if (choice->code == CT_OP_IF) return ct_add_result(choice, type);
  return ct_select(b, ct_operand(choice, 0), joined[0], joined[1]);
}

static ct_value *join(ct_builder *b, const word *w, const ct_type *type, int depth) {
  ct_op *choice = depth ? shared_choice(w) : NULL;
  ct_value *all = choice ? join_in_arms(b, w, choice, type, depth - 1) : NULL;
  CT_EACH(i, *w) {
    const piece *p = &w->items[i];
    if (choice && is_chosen_by(p->value, choice)) continue;
    ct_value *part = ct_resize(b, p->value, type, false);
    if (p->mask != (uint64_t)ct_mask(type->bits))
      part = ct_binary(b, CT_OP_ANDI, part, ct_const_bits(b, type, p->mask));
    all = all ? ct_binary(b, CT_OP_ORI, all, part) : part;
  }
  return all ? all : ct_zero(b, type);
}

// The old `or` stays as one of its new value and zero, for the next simplification.
ct_status ct_rejoin(ct_func *func) {
  CT_EACH_NESTED(op, func->body) {
    if (op->code != CT_OP_ORI) continue;
    const ct_type *type = ct_result(op)->type;
    if (type != &ct_i32 && type != &ct_i64) continue;
    word w = {0};
    outlook o = {0};
    add(&w, ct_result(op), UINT64_MAX, DEEPEST);
    survey(&o, &w, DEEPEST);
    if (!o.merges || o.fails) continue;
    ct_builder b = ct_builder_before(op);
    ct_value *joined = join(&b, &w, type, DEEPEST);
    op->operands.items[0] = joined;
    op->operands.items[1] = ct_zero(&b, type);
  }
  return CT_OK;
}
