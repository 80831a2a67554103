// graph_control.c: the adjoints of branches and counted loops, as branches and loops on tensors.
//
// The reverse of an arm, or of an iteration, runs its ops again and then their adjoints. For that a
// loop stacks what it carries, and the stacks that turn out not to be read are dead code. The
// adjoints of the tensors from outside are carried along, so each iteration adds only its own part.
// This pays where there are products, as in a recurrent layer. Other loops are better left to the
// scalar engine, which tapes single elements and sets checkpoints.
#include "ad/graph.h"
#include "analysis/affine.h"

static bool holds_products(const ct_op *op) {
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_NESTED(nested, inner) {
      if (nested->code == CT_OP_KERNEL && ct_is_contraction(nested)) return true;
    }
  }
  return false;
}

// The tensor that `v` is, but for its shape and for the elements that kernels have put.
static const ct_value *origin_of(const ct_value *v) {
  while (ct_is(v, CT_OP_RESHAPE) || ct_is(v, CT_OP_KERNEL)) v = ct_operand(v->op, 0);
  return v;
}

static bool is_read(const ct_block *body, const ct_value *arg) {
  CT_EACH_NESTED(op, body) {
    if (op == body->last || op->code == CT_OP_DIM || op->code == CT_OP_RESHAPE) continue;
    for (size_t i = op->code == CT_OP_KERNEL; i < op->operands.len; i++)
      if (origin_of(ct_operand(op, i)) == arg) return true;
  }
  return false;
}

// A tensor that changes only in part, and is also read, would cost more to stack than to compute.
static bool can_stack(const ct_op *loop, size_t slot) {
  const ct_value *arg = ct_carried_arg(loop, slot), *next = *ct_yielded(loop->regions[0], slot);
  if (!ct_is_tensor(arg)) return arg->type != &ct_ptr;
  if (arg->type->rank == CT_MAX_RANK || !ct_keeps_shape(loop, slot)) return false;
  return origin_of(next) != arg || !is_read(loop->regions[0], arg);
}

bool ct_has_control_rule(const ct_op *op) {
  if ((op->code != CT_OP_IF && op->code != CT_OP_FOR) || !holds_products(op)) return false;
  CT_EACH_BLOCK(inner, op) {
    if (ct_is_dead_end(inner)) return false;
  }
  if (op->code == CT_OP_IF) return true;
  CT_EACH(i, op->results) {
    if (!can_stack(op, i)) return false;
  }
  return ct_operand(op, 0)->type == &ct_i64 && ct_is_int(ct_operand(op, 0), 0) &&
         ct_is_int(ct_operand(op, 2), 1);
}

// The values that vary and that the regions of `op` use, with their adjoints so far.
typedef struct {
  ct_value_vec values, adjoints;
} outsiders;

static outsiders find_outsiders(ct_deriver *d, const ct_op *op) {
  outsiders o = {0};
  ct_map seen = {0};
  CT_EACH_BLOCK(inner, op) {
    CT_EACH_NESTED(user, inner) {
      CT_EACH(i, user->operands) {
        ct_value *v = ct_operand(user, i);
        if (!ct_varies(&d->sweep, v) || ct_is_inside(op, v) || ct_map_get(&seen, (uintptr_t)v))
          continue;
        ct_map_put(d->arena, &seen, (uintptr_t)v, v);
        CT_PUSH(d->arena, &o.values, v);
        CT_PUSH(d->arena, &o.adjoints, ct_derivative_or_zero(&d->sweep, &d->b, v));
      }
    }
  }
  return o;
}

// Appends `block` and its reverse sweep to `into`, and ends that with the adjoints of the
// outsiders, and then of the arguments that vary. A null seed is zero.
static void pull_block(ct_deriver *d, const ct_block *block, ct_block *into, ct_value_vec args,
                       ct_value *const *seeds, outsiders o) {
  const ct_deriver outer = *d;
  d->b = ct_builder_in(into, &outer.b);
  d->varying = (ct_op_vec){0};
  d->sweep.derivatives = d->lanes = CT_NEW(d->arena, ct_map);
  CT_EACH(i, o.values) ct_set_derivative(&d->sweep, o.values.items[i], o.adjoints.items[i]);
  ct_value_vec yielded = ct_copy_body(d, block, args), wanted = {0};
  CT_EACH(i, yielded) ct_add_derivative(&d->sweep, &d->b, yielded.items[i], seeds[i]);
  ct_sweep_back(d);
  d->sweep.derivatives = d->lanes;
  CT_EACH(i, o.values) CT_PUSH(d->arena, &wanted, ct_derivative_of(&d->sweep, o.values.items[i]));
  CT_EACH(i, args) {
    if (ct_varies(&d->sweep, args.items[i]))
      CT_PUSH(d->arena, &wanted, ct_derivative_or_zero(&d->sweep, &d->b, args.items[i]));
  }
  ct_build(&d->b, CT_OP_YIELD, wanted.len, wanted.items);
  d->b = outer.b;
  d->varying = outer.varying;
  d->sweep.derivatives = d->lanes = outer.lanes;
}

static void pull_branch(ct_deriver *d, const ct_op *op, outsiders o) {
  ct_value **seeds = CT_NEW_ARRAY(d->arena, ct_value *, op->results.len);
  CT_EACH(i, op->results) seeds[i] = ct_derivative_of(&d->sweep, op->results.items[i]);
  ct_op *back = ct_if(&d->b, ct_operand(op, 0));
  for (size_t k = 0; k < 2; k++)
    pull_block(d, op->regions[k], back->regions[k], (ct_value_vec){0}, seeds, o);
  CT_EACH(i, o.values)
    ct_set_derivative(&d->sweep, o.values.items[i], ct_add_result(back, o.values.items[i]->type));
}

static ct_shape carried_shape(ct_op *loop, size_t slot) {
  ct_builder ahead = ct_builder_before(loop);
  return ct_shape_of(&ahead, *ct_carried_init(loop, slot));
}

static void place_in_stack(const ct_kernel *k, unsigned rank, ct_value *time, ct_value **at) {
  at[0] = time;
  for (unsigned i = 0; i < rank; i++) at[1 + i] = k->index[i];
}

// Gives what the loop carried into each iteration, along a new first axis.
static ct_value *stack_up(ct_op *loop, size_t slot) {
  ct_block *body = loop->regions[0];
  ct_builder ahead = ct_builder_before(loop), top = ct_builder_before(body->first);
  ct_value *v = ct_carried_arg(loop, slot), *at[CT_MAX_RANK];
  ct_shape row = carried_shape(loop, slot), all = {.rank = 1 + row.rank};
  all.sizes[0] = ct_binary_imm(&ahead, CT_OP_MAXSI, ct_operand(loop, 1), 0);
  for (unsigned i = 0; i < row.rank; i++) all.sizes[1 + i] = row.sizes[i];
  ct_value *zero = ct_zero(&ahead, ct_is_tensor(v) ? v->type->element : v->type);
  ct_value *stack = ct_carry(loop, ct_filled(&ahead, zero, &all));
  ct_kernel k = ct_open_kernel(&top, &row);
  place_in_stack(&k, row.rank, body->args.items[0], at);
  if (ct_is_tensor(v)) v = ct_extract(&k.b, v, k.index);
  ct_add_operand(body->last, ct_close_kernel(&k, stack, CT_SET, NULL, v, at));
  return loop->results.items[loop->results.len - 1];
}

static ct_value *unstacked(ct_builder *b, ct_op *loop, size_t slot, ct_value *stack,
                           ct_value *time) {
  const ct_type *type = loop->results.items[slot]->type;
  if (type->kind != CT_TENSOR) return ct_extract(b, stack, &time);
  ct_shape row = carried_shape(loop, slot);
  ct_kernel k = ct_open_kernel(b, &row);
  ct_value *at[CT_MAX_RANK];
  place_in_stack(&k, row.rank, time, at);
  return ct_cast_tensor(b, ct_close_map(&k, ct_extract(&k.b, stack, at)), type);
}

// A kernel that clears a part of a carried adjoint goes last, so that it can work in place even if
// fusion moves the reading of that part down.
static void clear_last(ct_arena *arena, ct_block *block) {
  ct_map used = {0};
  ct_op *tail = block->last;
  for (ct_op *op = tail->prev, *prev; op; op = prev) {
    prev = op->prev;
    bool may_sink = op->code == CT_OP_RESHAPE ||
                    (op->code == CT_OP_KERNEL && op->imm == CT_SET && !ct_is_map(op));
    if (may_sink && !ct_map_get(&used, (uintptr_t)ct_result(op))) {
      ct_move(op, block, tail);
      tail = op;
      continue;
    }
    ct_value_vec inputs = ct_inputs_of(arena, op);
    CT_EACH(i, inputs) ct_map_put(arena, &used, (uintptr_t)inputs.items[i], op);
  }
}

static ct_value *last_adjoint(ct_deriver *d, ct_op *loop, size_t slot) {
  ct_value *result = loop->results.items[slot];
  ct_value *adjoint = ct_derivative_or_zero(&d->sweep, &d->b, result);
  if (!ct_is_tensor(result)) return adjoint;
  ct_shape shape = carried_shape(loop, slot);
  return ct_cast_tensor(&d->b, ct_reshape(&d->b, adjoint, &shape), result->type);
}

// The body of `loop` as it is now, outside the function.
static const ct_block *plain_copy(const ct_deriver *d, ct_op *loop) {
  ct_builder ahead = ct_builder_before(loop);
  ct_op *copy = ct_clone(&ahead, loop, &(ct_mapping){.arena = d->arena});
  ct_erase(copy);
  return copy->regions[0];
}

static void pull_loop(ct_deriver *d, ct_op *loop, outsiders o) {
  size_t count = loop->results.len;
  ct_value **seeds = CT_NEW_ARRAY(d->arena, ct_value *, count), *steps = ct_operand(loop, 1);
  for (size_t i = 0; i < count; i++)
    if (ct_varies(&d->sweep, loop->results.items[i])) seeds[i] = last_adjoint(d, loop, i);
  ct_op *back = ct_for(&d->b, steps);
  ct_builder b = ct_builder_in(back->regions[0], &d->b);
  ct_value *done = ct_binary_imm(&b, CT_OP_ADDI, b.block->args.items[0], 1);
  ct_value_vec args = {0};
  CT_PUSH(d->arena, &args, ct_binary(&b, CT_OP_SUBI, steps, done));
  CT_EACH(i, o.adjoints) o.adjoints.items[i] = ct_carry(back, o.adjoints.items[i]);
  const ct_block *body = plain_copy(d, loop);
  for (size_t i = 0; i < count; i++) {
    CT_PUSH(d->arena, &args, unstacked(&b, loop, i, stack_up(loop, i), args.items[0]));
    if (seeds[i]) seeds[i] = ct_carry(back, seeds[i]);
    if (seeds[i]) ct_set_varying(&d->sweep, args.items[1 + i]);
  }
  pull_block(d, body, b.block, args, seeds, o);
  clear_last(d->arena, b.block);
  ct_value **found = back->results.items;
  CT_EACH(i, o.values) ct_set_derivative(&d->sweep, o.values.items[i], *found++);
  for (size_t i = 0; i < count; i++)
    if (seeds[i]) ct_add_derivative(&d->sweep, &d->b, *ct_carried_init(loop, i), *found++);
}

void ct_pull_control(ct_deriver *d, ct_op *op) {
  d->sweep.derivatives = d->lanes;
  outsiders o = find_outsiders(d, op);
  if (op->code == CT_OP_IF) pull_branch(d, op, o);
  else pull_loop(d, op, o);
}
