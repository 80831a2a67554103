// coverage.c: the bytes that a write covers in every iteration of a loop, known before the loop
// starts. It writes at a fixed address, or fills an array in a loop of its own, and every branch
// round it goes the same way each time. A range with gaps will not do: those may belong to another
// thread.
#include "analysis/loops.h"
#include "analysis/steps.h"
#include "ir/builder.h"

enum { DEEPEST = 12 };

typedef struct {
  const ct_op *loop;
  ct_builder b;
  ct_mapping values;
} finder;

// `v` ahead of the loop, if it is the same in all iterations; or null.
static ct_value *fixed(finder *f, ct_value *v, int depth) {
  if (!ct_is_inside(f->loop, v) || ct_mapped(&f->values, v) != v) return ct_mapped(&f->values, v);
  if (!depth || !v->op || ct_ops[v->op->code].form > CT_FORM_OFFSET || ct_own_effects(v->op))
    return NULL;
  CT_EACH(i, v->op->operands) {
    if (ct_operand(v->op, i)->type->kind == CT_FLOAT || !fixed(f, ct_operand(v->op, i), depth - 1))
      return NULL;
  }
  ct_op *copy = ct_clone(&f->b, v->op, &f->values);
  copy->flags = 0;  // it now runs where its promises may not hold
  return ct_result(copy);
}

// `bytes` if the block runs, and zero if not.
static ct_value *if_it_runs(finder *f, const ct_block *block, ct_value *bytes) {
  for (; block->parent != f->loop; block = ct_outer(block)) {
    const ct_op *op = block->parent;
    bool is_check = op->code == CT_OP_IF && ct_is_dead_end(op->regions[block == op->regions[0]]);
    if (op->code == CT_OP_WHILE || is_check) continue;
    ct_value *test = fixed(f, ct_operand(op, op->code == CT_OP_FOR), DEEPEST),
             *zero = ct_index(&f->b, 0);
    if (!test) return NULL;
    if (op->code == CT_OP_FOR) test = ct_compare(&f->b, CT_SGT, test, zero);
    bytes = block == op->regions[0] ? ct_select(&f->b, test, bytes, zero)
                                    : ct_select(&f->b, test, zero, bytes);
  }
  return bytes;
}

static const ct_op *filling_loop(const ct_op *loop, const ct_op *store) {
  const ct_op *inner = store->block->parent;
  ct_affine at;
  if (ct_ops[store->code].form != CT_FORM_STORE || inner == loop || inner->code != CT_OP_FOR)
    return NULL;
  return ct_affine_form(inner, ct_operand(store, 1), &at) &&
                 at.stride == ct_accessed_type(store)->size
             ? inner
             : NULL;
}

bool ct_find_coverage(ct_arena *arena, const ct_op *loop, ct_extent *extent) {
  const ct_op *write = extent->source;
  if (!ct_encloses(loop->regions[0], write->block)) return false;
  finder f = {loop,
              {.block = extent->code = ct_new_block(loop->block->func), .loc = loop->loc},
              {.arena = arena}};
  const ct_op *inner = filling_loop(loop, write);
  bool is_scalar = ct_ops[write->code].form == CT_FORM_STORE;
  ct_value *bytes = is_scalar ? ct_index(&f.b, ct_accessed_type(write)->size)
                              : fixed(&f, ct_operand(write, 2), DEEPEST);
  ct_value *count = inner ? fixed(&f, ct_operand(inner, 1), DEEPEST) : ct_index(&f.b, 1);
  if (!bytes || !count) return false;
  extent->bytes = if_it_runs(&f, write->block, ct_binary(&f.b, CT_OP_MULI, count, bytes));
  if (inner) ct_map_value(&f.values, inner->regions[0]->args.items[0], ct_index(&f.b, 0));
  extent->address = fixed(&f, ct_written_address(write), DEEPEST);
  return extent->address && extent->bytes;
}
