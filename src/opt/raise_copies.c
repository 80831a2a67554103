// raise_copies.c: let a loop that only copies bytes run as one memmove, where that does the same.
// Takes counted loops. The adjoint of a float cannot be added one byte at a time, but that of a
// whole copy can. The loop stays, for a target that starts inside its source.
#include "analysis/loops.h"
#include "opt/opt.h"

static bool walks_bytes(const ct_op *loop, ct_value *address) {
  ct_affine form;
  return ct_affine_form(loop, address, &form) && form.stride == 1;
}

// The store of a loop that does nothing but load a byte and store it; or null.
static ct_op *find_byte_copy(const ct_op *loop) {
  if (loop->code != CT_OP_FOR || loop->results.len) return NULL;
  ct_op *store = loop->regions[0]->last->prev;
  while (store && !ct_own_effects(store)) store = store->prev;
  if (!store || store->code != CT_OP_STORE || ct_accessed_type(store) != &ct_i8) return NULL;
  const ct_op *load = ct_operand(store, 0)->op;
  if (!load || load->code != CT_OP_LOAD || load->block != store->block) return NULL;
  CT_EACH_OP(op, store->block) {
    bool is_expected = op == load || op == store || !op->next;
    if (op->regions[0] || (op->flags & CT_VOLATILE) || (ct_own_effects(op) && !is_expected))
      return NULL;
  }
  return walks_bytes(loop, ct_operand(load, 0)) && walks_bytes(loop, ct_operand(store, 1)) ? store
                                                                                           : NULL;
}

static ct_value *at_start(ct_builder *b, const ct_op *loop, ct_value *value) {
  if (!ct_is_inside(loop, value)) return value;
  if (!value->op) return ct_index(b, 0);
  ct_mapping first = {.arena = ct_module_of(loop)->scratch};
  CT_EACH(i, value->op->operands)
    ct_map_value(&first, ct_operand(value->op, i), at_start(b, loop, ct_operand(value->op, i)));
  return ct_result(ct_clone(b, value->op, &first));
}

static void raise_copy(ct_op *loop, const ct_op *store) {
  ct_builder b = ct_builder_before(loop);
  ct_value *to = at_start(&b, loop, ct_operand(store, 1));
  ct_value *from = at_start(&b, loop, ct_operand(ct_operand(store, 0)->op, 0));
  ct_value *bytes = ct_binary_imm(&b, CT_OP_MAXSI, ct_operand(loop, 1), 0);
  ct_value *is_before = ct_compare(&b, CT_ULE, to, from);
  ct_value *is_after = ct_compare(&b, CT_UGE, to, ct_element(&b, from, bytes, 1));
  ct_value *is_move = ct_binary(&b, CT_OP_ORI, is_before, is_after);
  ct_builder inside = ct_when(&b, is_move);
  ct_build(&inside, CT_OP_MEMMOVE, CT_VALUES(to, from, bytes))->align = 1;
  loop->operands.items[1] = ct_select(&b, is_move, ct_index(&b, 0), bytes);
}

ct_status ct_raise_copies(ct_func *func) {
  if (func->body->next) return CT_OK;
  CT_EACH_NESTED(op, func->body) {
    const ct_op *store = find_byte_copy(op);
    if (store && ct_is_int(ct_operand(op, 0), 0) && ct_is_int(ct_operand(op, 2), 1) &&
        ct_operand(op, 1)->type == &ct_i64)
      raise_copy(op, store);
  }
  return CT_OK;
}
