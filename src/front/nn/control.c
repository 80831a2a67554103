// control.c: the branches and loops of control.h.
//
// A loop is first built in the hope that it runs its full count and that no carried size changes.
// What the body shows to be false is given up, and the loop is built again.
#include "front/nn/control.h"

#include "front/nn/scalars.h"

// Here a null size is one that may differ between the ways to a point.
static const ct_type *type_for(ct_nn *n, ct_dtype dtype, const ct_shape *shape) {
  int64_t dims[CT_MAX_RANK];
  for (unsigned i = 0; i < shape->rank; i++)
    if (!shape->sizes[i] || !ct_int_value(shape->sizes[i], &dims[i])) dims[i] = CT_DYNAMIC;
  return ct_tensor_type(n->module, ct_nn_type(dtype), shape->rank, dims);
}

static ct_tensor *received(ct_nn *n, ct_value *value, ct_dtype dtype, ct_shape shape) {
  for (unsigned i = 0; i < shape.rank; i++)
    if (!shape.sizes[i]) shape.sizes[i] = ct_dim(&n->b, value, i);
  return ct_nn_wrap(n, value, dtype, &shape);
}

// Forgets the sizes that `x` does not share. Tells whether there were any.
static bool meet(ct_nn *n, ct_dtype dtype, ct_shape *shape, ct_tensor *x) {
  bool has_changed = false;
  ct_nn_require(n, x->dtype == dtype && x->shape.rank == shape->rank,
                "a value is %s with %u axes on one path, and %s with %u on another",
                ct_nn_dtype_name(dtype), shape->rank, ct_nn_dtype_name(x->dtype), x->shape.rank);
  for (unsigned i = 0; i < shape->rank; i++) {
    if (!shape->sizes[i] || shape->sizes[i] == x->shape.sizes[i]) continue;
    shape->sizes[i] = NULL;
    has_changed = true;
  }
  return has_changed;
}

static void pass(ct_op *op, ct_value *tensor, const ct_type *type) {
  ct_builder b = ct_builder_before(op);
  ct_add_operand(op, ct_cast_tensor(&b, tensor, type));
}

ct_tensor **ct_nn_branch(ct_nn *n, ct_value *condition, size_t count,
                         ct_tensor **(*arm)(void *context, bool holds), void *context) {
  if (ct_is(condition, CT_OP_CONSTANT)) return arm(context, !ct_is_int(condition, 0));
  ct_builder outside = n->b;
  ct_op *op = ct_if(&n->b, condition), *ends[2];
  ct_tensor **given[2], **results = CT_NEW_ARRAY(n->arena, ct_tensor *, count);
  for (unsigned k = 0; k < 2; k++) {
    n->b = ct_builder_in(op->regions[k], &outside);
    given[k] = arm(context, !k);
    ends[k] = ct_build(&n->b, CT_OP_YIELD, 0, NULL);
  }
  n->b = outside;
  for (size_t i = 0; i < count; i++) {
    ct_dtype dtype = given[0][i]->dtype;
    ct_shape shape = given[0][i]->shape;
    (void)meet(n, dtype, &shape, given[1][i]);
    ct_value *result = ct_add_result(op, type_for(n, dtype, &shape));
    for (unsigned k = 0; k < 2; k++) pass(ends[k], given[k][i]->value, result->type);
    results[i] = received(n, result, dtype, shape);
  }
  return results;
}

typedef struct {
  ct_nn *n;
  const ct_nn_loop *l;
  ct_value *count;
  bool may_stop;     // then it is a do-while loop, inside a branch on whether it starts
  ct_shape *shapes;  // of the carried tensors, and then of the stacks
  ct_op *outer, *loop;
  ct_value *index, *again;
  ct_tensor **next;
} attempt;

static ct_value *carry(attempt *a, ct_value *init, const ct_type *type) {
  ct_builder ahead = ct_builder_before(a->outer);
  return ct_carry(a->loop, ct_cast_tensor(&ahead, init, type));
}

static void open_loop(attempt *a) {
  ct_nn *n = a->n;
  if (a->may_stop) {
    ct_value *zero = ct_nn_int(n, 0);
    a->outer = ct_if(&n->b, ct_nn_holds(n, a->count, CT_SGT, zero));
    a->loop = ct_insert(a->outer->regions[0], NULL, CT_OP_WHILE, n->b.loc);
    ct_add_region(a->loop);
    a->index = ct_carry(a->loop, zero);
  } else {
    a->outer = a->loop = ct_for(&n->b, a->count);
    a->index = a->loop->regions[0]->args.items[0];
  }
  ct_nn_assume(n, a->index, 0, ct_nn_range_of(n, a->count).most - 1);
  n->b = ct_builder_in(a->loop->regions[0], &n->b);
}

// False if a hope has failed.
static bool build_body(attempt *a) {
  ct_nn *n = a->n;
  const ct_nn_loop *l = a->l;
  ct_tensor **carried = CT_NEW_ARRAY(n->arena, ct_tensor *, l->carried_count);
  open_loop(a);
  for (size_t i = 0; i < l->carried_count; i++) {
    ct_dtype dtype = l->inits[i]->dtype;
    carried[i] = received(n, carry(a, l->inits[i]->value, type_for(n, dtype, &a->shapes[i])), dtype,
                          a->shapes[i]);
  }
  a->again = ct_consti(&n->b, &ct_i1, 1);
  a->next = l->body(l, a->index, carried, &a->again);
  bool holds = a->may_stop || ct_is_int(a->again, -1);
  a->may_stop |= !holds;
  for (size_t i = 0; i < l->carried_count; i++)
    holds &= !meet(n, l->inits[i]->dtype, &a->shapes[i], a->next[i]);
  return holds;
}

// If its sizes are known ahead of the loop, a stack is made there and filled. Otherwise it grows.
static ct_tensor *stack_up(attempt *a, ct_tensor *row, ct_shape *shape) {
  ct_nn *n = a->n;
  row = ct_nn_unsqueeze(n, row, 1);
  ct_shape first = *shape = row->shape;
  bool grows = a->may_stop;
  for (unsigned i = 1; i < first.rank; i++) {
    if (!ct_is_inside(a->outer, first.sizes[i])) continue;
    grows = true;
    shape->sizes[i] = NULL;
    first.sizes[i] = ct_nn_int(n, 0);
  }
  shape->sizes[0] = grows ? NULL : a->count;
  first.sizes[0] = grows ? ct_nn_int(n, 0) : a->count;
  ct_builder inside = n->b;
  n->b = ct_builder_before(a->outer);
  ct_nn_check_shape(n, &first);
  ct_value *init = ct_nn_full(n, row->dtype, 0, &first)->value;
  n->b = inside;
  ct_tensor *stack =
      received(n, carry(a, init, type_for(n, row->dtype, shape)), row->dtype, *shape);
  if (!grows)
    return ct_nn_set_slice(n, stack, 0,
                           (ct_nn_span){a->index, row->shape.sizes[0], ct_nn_int(n, 1)}, row);
  first = row->shape;
  first.sizes[0] = stack->shape.sizes[0];
  return ct_nn_concat(n, 2, (ct_tensor *[]){ct_nn_reshape(n, stack, &first), row}, 0);
}

static void close_loop(attempt *a, size_t count) {
  ct_nn *n = a->n;
  ct_op *end;
  if (a->may_stop) {
    ct_value *next = ct_nn_affine(n, a->index, 1, 1);
    ct_value *again = ct_nn_both(n, a->again, ct_nn_holds(n, next, CT_SLT, a->count));
    end = ct_build(&n->b, CT_OP_CONDITION, CT_VALUES(again, next));
  } else {
    end = ct_build(&n->b, CT_OP_YIELD, 0, NULL);
  }
  for (size_t i = 0; i < count; i++)
    pass(end, a->next[i]->value, a->loop->results.items[a->may_stop + i]->type);
  if (!a->may_stop) return;
  ct_op *ran = ct_insert(a->outer->regions[0], NULL, CT_OP_YIELD, n->b.loc),
        *skipped = ct_insert(a->outer->regions[1], NULL, CT_OP_YIELD, n->b.loc);
  for (size_t i = 1; i <= count; i++) {
    ct_add_operand(ran, a->loop->results.items[i]);
    ct_add_operand(skipped, *ct_carried_init(a->loop, i));
    ct_add_result(a->outer, a->loop->results.items[i]->type);
  }
}

ct_tensor **ct_nn_repeat(ct_nn *n, const ct_nn_loop *l) {
  size_t count = l->carried_count + l->stacked_count;
  ct_value *zero = ct_nn_int(n, 0);
  attempt a = {
      .n = n, .l = l, .may_stop = !l->count, .shapes = CT_NEW_ARRAY(n->arena, ct_shape, count)};
  a.count = l->count ? ct_nn_max(n, l->count, zero) : ct_nn_int(n, INT64_MAX);
  if (l->starts) a.count = ct_nn_choose(n, l->starts, a.count, zero);
  for (size_t i = 0; i < l->carried_count; i++) a.shapes[i] = l->inits[i]->shape;
  ct_builder outside = n->b;
  while (!build_body(&a)) {
    ct_erase(a.outer);
    n->b = outside;
  }
  for (size_t i = l->carried_count; i < count; i++)
    a.next[i] = stack_up(&a, a.next[i], &a.shapes[i]);
  close_loop(&a, count);
  n->b = outside;
  for (size_t i = 0; i < count; i++)
    a.next[i] = received(n, a.outer->results.items[i], a.next[i]->dtype, a.shapes[i]);
  return a.next;
}
