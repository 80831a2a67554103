// items.c: the elements of small tensors as scalars, which is how shapes are followed through a
// graph. No operator has a rule for that: its kernel is unrolled, when an element is asked for.
#include "front/nn/scalars.h"

enum { MOST_ITEMS = 256, DEEPEST = 400 };

typedef struct {
  ct_value **items;       // null if the tensor cannot be followed
  const ct_block *block;  // where they are in scope
} entry;

static ct_value **items_of(ct_nn *n, ct_value *tensor, unsigned depth);

// Or -1 if it is large or unknown.
static int64_t small_count(const ct_shape *shape) {
  int64_t count = 1, size;
  for (unsigned i = 0; i < shape->rank; i++) {
    if (!ct_int_value(shape->sizes[i], &size) || size > MOST_ITEMS) return -1;
    if ((count *= size) > MOST_ITEMS) return -1;
  }
  return count;
}

static void unravel(ct_nn *n, const ct_shape *shape, int64_t position, ct_value **indices) {
  for (unsigned i = shape->rank; i-- > 0;) {
    int64_t size = 1;
    (void)ct_int_value(shape->sizes[i], &size);
    indices[i] = ct_nn_int(n, position % size);
    position /= size;
  }
}

// Of an EXTRACT or a PUT with these operands; or -1.
static int64_t position_in(const ct_type *type, ct_value *const *operands) {
  int64_t position = 0, index;
  for (unsigned i = 0; i < type->rank; i++) {
    if (!ct_int_value(operands[CT_AT_INDICES + i], &index) || index < 0 || index >= type->dims[i])
      return -1;
    position = (position * type->dims[i]) + index;
  }
  return position;
}

static ct_value *run_op(ct_nn *n, const ct_op *op, ct_value *const *x) {
  const ct_type *type = ct_result(op)->type;
  if (op->code == CT_OP_POISON) return ct_poison(&n->b, type);
  if (op->code == CT_OP_CONSTANT) return ct_nn_settle(n, ct_const_bits(&n->b, type, op->bits));
  if (op->code == CT_OP_DIM) return NULL;
  if (op->code != CT_OP_EXTRACT)
    return ct_nn_compute(n, op->code, type, op->imm, op->operands.len, x);
  ct_value *zero = ct_nn_settle(n, ct_zero(&n->b, type));
  if (ct_is_int(x[CT_AT_MASK], 0)) return zero;
  int64_t position = position_in(x[0]->type, x);
  return position < 0 ? NULL : ct_nn_choose(n, x[CT_AT_MASK], items_of(n, x[0], 0)[position], zero);
}

static bool put(ct_nn *n, const ct_op *kernel, ct_value *const *x, ct_value **items) {
  if (ct_is_int(x[CT_AT_MASK], 0)) return true;
  int64_t position = position_in(ct_result(kernel)->type, x);
  if (position < 0) return false;
  ct_value *old = items[position], *value = x[0];
  if (kernel->imm != CT_SET)
    value = ct_nn_compute(n, ct_combining_op((ct_combiner)kernel->imm, value->type), value->type, 0,
                          CT_VALUES(old, value));
  items[position] = ct_nn_choose(n, x[CT_AT_MASK], value, old);
  return true;
}

static bool run_point(ct_nn *n, const ct_op *kernel, ct_mapping *values, ct_value **items) {
  CT_EACH_OP(op, kernel->regions[0]) {
    ct_value *x[CT_AT_INDICES + CT_MAX_RANK] = {NULL};
    CT_EACH(i, op->operands) x[i] = ct_nn_settle(n, ct_mapped(values, ct_operand(op, i)));
    if (op->code == CT_OP_PUT) return put(n, kernel, x, items);
    ct_value *result = run_op(n, op, x);
    if (!result) break;
    ct_map_value(values, ct_result(op), result);
  }
  return false;
}

static bool unroll(ct_nn *n, const ct_op *kernel, unsigned depth, int64_t count, ct_value **items) {
  ct_shape box = ct_kernel_box(kernel);
  int64_t points = small_count(&box);
  if (points < 0) return false;
  CT_EACH_OP(op, kernel->regions[0]) {
    if (op->code == CT_OP_EXTRACT && !items_of(n, ct_operand(op, 0), depth + 1)) return false;
  }
  ct_value **init = items_of(n, ct_kernel_init(kernel), depth + 1), *index[CT_MAX_RANK];
  if (!init) return false;
  for (int64_t i = 0; i < count; i++) items[i] = init[i];
  ct_mapping values = {.arena = n->arena};
  for (int64_t point = 0; point < points; point++) {
    unravel(n, &box, point, index);
    for (unsigned i = 0; i < box.rank; i++)
      ct_map_value(&values, kernel->regions[0]->args.items[i], index[i]);
    if (!run_point(n, kernel, &values, items)) return false;
  }
  return true;
}

static ct_value *extracted(ct_nn *n, ct_value *tensor, const ct_shape *shape, int64_t position) {
  ct_value *index[CT_MAX_RANK];
  unravel(n, shape, position, index);
  return ct_nn_settle(n, ct_extract(&n->b, tensor, index));
}

static ct_value **follow(ct_nn *n, ct_value *tensor, unsigned depth) {
  ct_shape shape = {.rank = tensor->type->rank};
  for (unsigned i = 0; i < shape.rank; i++) {
    if (tensor->type->dims[i] == CT_DYNAMIC) return NULL;
    shape.sizes[i] = ct_nn_int(n, tensor->type->dims[i]);
  }
  int64_t count = small_count(&shape);
  if (count < 0 || depth > DEEPEST) return NULL;
  if (ct_is(tensor, CT_OP_RESHAPE)) return items_of(n, ct_operand(tensor->op, 0), depth + 1);
  ct_value **items = CT_NEW_ARRAY(n->arena, ct_value *, (size_t)count);
  if (ct_is(tensor, CT_OP_KERNEL)) return unroll(n, tensor->op, depth, count, items) ? items : NULL;
  if (!ct_is(tensor, CT_OP_SPLAT) && !ct_constant_data(tensor)) return NULL;
  for (int64_t i = 0; i < count; i++) items[i] = extracted(n, tensor, &shape, i);
  return items;
}

static ct_value **items_of(ct_nn *n, ct_value *tensor, unsigned depth) {
  ct_value *equal = ct_map_get(&n->equals, (uintptr_t)tensor);
  if (equal) tensor = equal;
  entry *e = ct_map_get(&n->items, (uintptr_t)tensor);
  if (e && (!e->items || ct_encloses(e->block, n->b.block))) return e->items;
  e = CT_NEW(n->arena, entry);
  *e = (entry){follow(n, tensor, depth), n->b.block};
  ct_map_put(n->arena, &n->items, (uintptr_t)tensor, e);
  return e->items;
}

void ct_nn_equate(ct_nn *n, ct_value *value, ct_tensor *constant) {
  ct_map_put(n->arena, &n->equals, (uintptr_t)value, constant->value);
  n->items = (ct_map){0};
}

ct_value *ct_nn_item(ct_nn *n, ct_tensor *x, int64_t position) {
  ct_nn_require(n, position >= 0 && position < ct_nn_count(n, x),
                "one of its operands has too few elements");
  ct_value **items = items_of(n, x->value, 0);
  return items ? items[position] : extracted(n, x->value, &x->shape, position);
}
