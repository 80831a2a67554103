// rows.c: turn rows that the lanes read many times into columns of their own memory.
// A point that is compared with every centre is one such row. It is gathered ahead of the loop over
// the centres, by a copy of that loop's first iteration.
#include "analysis/memory.h"
#include "cpu/candidate.h"

static ct_op *loop_round(const ct_op *op) {
  ct_op *outer = op->block->parent;
  return ct_is_loop(outer) ? outer : loop_round(outer);
}

static bool is_even(const ct_shapes *shapes, const ct_op *loop) {
  return loop != shapes->loop && loop->code == CT_OP_FOR && !ct_diverges(shapes, loop);
}

// Whether each iteration of `outer` would load the same, and so each of the loops in between.
static bool repeats(const ct_shapes *shapes, const ct_op *outer, const ct_op *load) {
  ct_slice slice = {.arena = shapes->arena, .loop = outer};
  ct_add_to_slice(&slice, ct_result(load));
  for (const ct_op *loop = loop_round(load); loop != outer;) {
    loop = loop_round(loop);
    CT_EACH(i, loop->regions[0]->args) {
      if (ct_in_slice(&slice, loop->regions[0]->args.items[i])) return false;
    }
  }
  return ct_can_run_ahead(&slice, shapes);
}

ct_op *ct_find_repeater(const ct_shapes *shapes, const ct_op *load) {
  ct_op *found = NULL;
  if (!is_even(shapes, loop_round(load))) return NULL;
  for (ct_op *outer = loop_round(loop_round(load));
       is_even(shapes, outer) && repeats(shapes, outer, load); outer = loop_round(outer))
    found = outer;
  return found;
}

static ct_value *element(ct_builder *b, ct_value *row, const ct_op *load) {
  return ct_element(b, row, loop_round(load)->regions[0]->args.items[0],
                    ct_accessed_type(load)->size);
}

static ct_value *gather_ahead(ct_arena *arena, ct_op *repeater, const ct_op *load, unsigned group) {
  ct_builder b = ct_builder_before(repeater);
  ct_mapping copies = {.arena = arena};
  ct_op *copy = ct_clone(&b, repeater, &copies), *gather = ct_mapped(&copies, ct_result(load))->op;
  ct_op *inner = loop_round(gather);
  ct_strip_effects(copy);
  b = ct_builder_before(inner);
  ct_value *count = ct_binary_imm(&b, CT_OP_MAXSI, ct_operand(inner, 1), 0);
  ct_value *row = ct_reserve(&b, CT_OP_TAPE_ALLOC,
                             ct_binary_imm(&b, CT_OP_MULI, count, ct_accessed_type(load)->size), 0);
  b = ct_builder_before(gather->next);
  b.group = group;
  ct_store(&b, ct_result(gather), element(&b, row, gather), 0);
  while (row->op != copy) {
    ct_op *outer = ct_block_of(row)->parent;
    b = ct_builder_before(outer);
    if (ct_is_loop(outer))
      outer->operands.items[1] = ct_binary_imm(&b, CT_OP_MINSI, ct_operand(outer, 1), 1);
    row = ct_export(row);
  }
  return row;
}

static bool is_gather(const ct_shapes *shapes, const ct_op *op) {
  ct_affine form;
  if (op->code != CT_OP_LOAD || !ct_varies(shapes, ct_operand(op, 0)) ||
      ct_is_own(shapes, ct_operand(op, 0)))
    return false;
  return !ct_walks_evenly(shapes, ct_operand(op, 0), &form) ||
         form.stride != ct_accessed_type(op)->size;
}

static ct_op *first_repeated_load(const ct_shapes *shapes, const ct_map *copied) {
  CT_EACH_LIVE(op, shapes->loop->regions[0]) {
    if (ct_map_get(copied, (uintptr_t)op) && is_gather(shapes, op) && ct_find_repeater(shapes, op))
      return op;
  }
  return NULL;
}

// A row's load no longer counts as one that can run ahead, so the shapes are found afresh each
// time.
void ct_keep_rows(const ct_shapes *shapes, ct_op *loop) {
  ct_block *body = loop->regions[0];
  ct_shapes now = *shapes;
  ct_map originals = {0};
  ct_op *load, *start = NULL;
  CT_EACH_LIVE(op, body) ct_map_put(now.arena, &originals, (uintptr_t)op, op);
  while ((load = first_repeated_load(&now, &originals))) {
    unsigned group = ++ct_module_of(loop)->group_count;
    ct_value *row = gather_ahead(now.arena, ct_find_repeater(&now, load), load, group);
    ct_builder b = ct_builder_before(load);
    load->operands.items[0] = element(&b, row, load);
    load->group = group;
    load->align = 0;
    load->origin = NULL;
    start = body->first;
    if (!ct_find_shapes(now.arena, loop, &now)) break;
  }
  if (!start) return;
  ct_builder first = ct_builder_before(start), last = ct_builder_before(body->last);
  ct_build(&last, CT_OP_TAPE_RELEASE,
           CT_VALUES(ct_add_result(ct_build(&first, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr)));
}
