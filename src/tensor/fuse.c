// fuse.c: compute the elements of a map where they are extracted.
//
// A view only moves elements, and is copied into all its readers. Any other map moves into its only
// reader, if that reads each element about once. So arithmetic is never done twice, and two kernels
// that compare elements of one tensor see the same bits.
#include "analysis/affine.h"
#include "tensor/passes.h"

enum { LARGEST_BODY = 96, LARGEST_VIEW = 48 };

typedef struct {
  ct_arena *arena;
  ct_map uses;  // by tensor
} fuser;

static size_t *uses_of(fuser *f, const ct_value *v) {
  size_t *count = ct_map_get(&f->uses, (uintptr_t)v);
  if (!count) ct_map_put(f->arena, &f->uses, (uintptr_t)v, count = CT_NEW(f->arena, size_t));
  return count;
}

static void add_uses(fuser *f, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_is_tensor(ct_operand(op, i))) ++*uses_of(f, ct_operand(op, i));
  }
}

static void drop_use(fuser *f, const ct_value *tensor);

static void drop_uses(fuser *f, const ct_op *op) {
  CT_EACH(i, op->operands) {
    if (ct_is_tensor(ct_operand(op, i))) drop_use(f, ct_operand(op, i));
  }
}

static void drop_use(fuser *f, const ct_value *tensor) {
  if (--*uses_of(f, tensor) || !(ct_is(tensor, CT_OP_RESHAPE) || ct_is(tensor, CT_OP_KERNEL)))
    return;
  ct_erase(tensor->op);
  drop_uses(f, tensor->op);
  CT_EACH_BLOCK(body, tensor->op) {
    CT_EACH_OP(op, body) drop_uses(f, op);
  }
}

static bool is_identity(const ct_value *init, ct_combiner combiner) {
  const ct_value *element = ct_is(init, CT_OP_SPLAT) ? ct_operand(init->op, 0) : NULL;
  return element && combiner == CT_ADD && (ct_is_float(element, 0) || ct_is_int(element, 0));
}

// A kernel that meets each element once becomes a plain map, which does not need its `init`.
static void normalize(fuser *f, ct_op *kernel) {
  ct_op *put = ct_kernel_put(kernel);
  ct_value *init = ct_kernel_init(kernel), *value = ct_operand(put, 0);
  ct_builder inside = ct_builder_before(put), ahead = ct_builder_before(kernel);
  if (!ct_is_map(kernel) || (kernel->imm == CT_SET && ct_is_uninitialized(init))) return;
  if (kernel->imm != CT_SET && !is_identity(init, (ct_combiner)kernel->imm)) {
    ct_value *old = ct_extract(&inside, init, put->operands.items + CT_AT_INDICES);
    if (ct_is(old, CT_OP_EXTRACT) && ct_operand(old->op, 0) == init) ++*uses_of(f, init);
    put->operands.items[0] =
        ct_binary(&inside, ct_combining_op((ct_combiner)kernel->imm, value->type), old, value);
  }
  ct_shape shape = {.rank = init->type->rank};
  for (unsigned i = 0; i < shape.rank; i++) {
    int axis = ct_axis_of(kernel, ct_operand(put, CT_AT_INDICES + i));
    bool is_static = init->type->dims[i] != CT_DYNAMIC;
    shape.sizes[i] =
        is_static ? ct_index(&ahead, init->type->dims[i]) : ct_operand(kernel, 1 + (size_t)axis);
  }
  kernel->operands.items[0] =
      ct_cast_tensor(&ahead, ct_filled(&ahead, ct_poison(&ahead, value->type), &shape), init->type);
  kernel->imm = CT_SET;
  ++*uses_of(f, ct_kernel_init(kernel));
  drop_use(f, init);
}

typedef struct {
  size_t size;
  bool computes, is_irregular, may_trap;
} profile;

static profile profile_of(const ct_op *kernel) {
  profile p = {0};
  CT_EACH_OP(op, kernel->regions[0]) {
    ct_form form = ct_ops[op->code].form;
    bool divides = form == CT_FORM_INT_BINARY && (ct_own_effects(op) & CT_TRAPS);
    p.size++;
    p.computes |= form == CT_FORM_UNARY || form == CT_FORM_BINARY || form == CT_FORM_TERNARY;
    p.is_irregular |= op->code != CT_OP_PUT && (divides || form == CT_FORM_SELECT ||
                                                form == CT_FORM_COMPARE || form == CT_FORM_CAST);
    p.is_irregular |=
        op->code == CT_OP_EXTRACT && ct_result(op) != ct_operand(ct_kernel_put(kernel), 0);
    p.may_trap |= divides && !ct_is(ct_operand(op, 1), CT_OP_CONSTANT);
  }
  return p;
}

static bool reads_once(const ct_op *kernel, const ct_op *extract) {
  unsigned axes = 0;
  for (size_t i = CT_AT_INDICES; i < extract->operands.len; i++)
    axes |= ct_axes_in(kernel, ct_operand(extract, i));
  for (size_t axis = 0; axis + 1 < kernel->operands.len; axis++)
    if (!(axes >> axis & 1) && !ct_is_int(ct_operand(kernel, 1 + axis), 1)) return false;
  return !ct_slides(extract);
}

static bool is_product_of(const ct_value *size, const ct_value *x, const ct_value *y) {
  if (!ct_is(size, CT_OP_MULI)) return false;
  const ct_value *a = ct_operand(size->op, 0), *b = ct_operand(size->op, 1);
  return (a == x && b == y) || (a == y && b == x);
}

// How many axes of the reshape, from `first` on, make up this axis of its source; or -1.
static int axes_for(const ct_op *reshape, unsigned first, unsigned axis) {
  const ct_value *source = ct_operand(reshape, 0);
  const ct_type *type = ct_result(reshape)->type;
  int64_t wanted = source->type->dims[axis], product = 1;
  if (wanted == 1) return 0;
  for (unsigned i = first; i < type->rank; i++) {
    const ct_value *size = ct_operand(reshape, 1 + i),
                   *whole = wanted == CT_DYNAMIC ? ct_known_size(source, axis) : NULL;
    if (wanted == CT_DYNAMIC && product == 1 && ct_is_size_of(size, source, axis))
      return (int)(i + 1 - first);
    if (whole && product == 1 && i + 1 < type->rank &&
        is_product_of(whole, size, ct_operand(reshape, 2 + i)))
      return (int)(i + 2 - first);
    if (type->dims[i] == CT_DYNAMIC || __builtin_mul_overflow(product, type->dims[i], &product))
      return -1;
    if (product == wanted) return (int)(i + 1 - first);
  }
  return -1;
}

// Where a reshape only splits axes, an element of it is found in its source without dividing.
static bool read_through_reshape(fuser *f, ct_op *extract) {
  ct_value *view = ct_operand(extract, 0), *source = ct_operand(view->op, 0), *indices[CT_MAX_RANK];
  ct_builder b = ct_builder_before(extract);
  unsigned next = 0;
  for (unsigned axis = 0; axis < source->type->rank; axis++) {
    int count = axes_for(view->op, next, axis);
    if (count < 0) return false;
    for (indices[axis] = ct_index(&b, 0); count--; next++) {
      ct_value *scaled =
          ct_binary_nsw(&b, CT_OP_MULI, indices[axis], ct_operand(view->op, 1 + next));
      indices[axis] =
          ct_binary_nsw(&b, CT_OP_ADDI, scaled, ct_operand(extract, CT_AT_INDICES + next));
    }
  }
  extract->operands.len = CT_AT_INDICES;
  extract->operands.items[0] = source;
  for (unsigned axis = 0; axis < source->type->rank; axis++) ct_add_operand(extract, indices[axis]);
  ++*uses_of(f, source);
  drop_use(f, view);
  return true;
}

// Gives the element. The producer's ops move if nothing else needs them, and are copied otherwise.
static ct_value *inline_map(fuser *f, ct_op *extract, ct_op *producer) {
  ct_builder b = ct_builder_before(extract);
  ct_mapping values = {.arena = f->arena};
  ct_op *put = ct_kernel_put(producer);
  ct_value *mask = ct_operand(extract, CT_AT_MASK);
  bool moves = *uses_of(f, ct_result(producer)) == 1;
  CT_EACH(i, producer->regions[0]->args) {
    if (ct_is_int(ct_operand(producer, 1 + i), 1))
      ct_map_value(&values, producer->regions[0]->args.items[i], ct_index(&b, 0));
  }
  for (size_t i = CT_AT_INDICES; i < put->operands.len; i++)
    if (ct_axis_of(producer, ct_operand(put, i)) >= 0)
      ct_map_value(&values, ct_operand(put, i), ct_operand(extract, i));
  for (ct_op *op = producer->regions[0]->first, *next; op != put; op = next) {
    next = op->next;
    if (moves) ct_move(op, b.block, extract);
    else add_uses(f, op = ct_clone(&b, op, &values));
    for (size_t i = 0; moves && i < op->operands.len; i++)
      op->operands.items[i] = ct_mapped(&values, ct_operand(op, i));
    ct_builder ahead = ct_builder_before(op);
    if (op->code == CT_OP_EXTRACT)
      op->operands.items[CT_AT_MASK] =
          ct_binary(&ahead, CT_OP_ANDI, ct_operand(op, CT_AT_MASK), mask);
  }
  ct_value *element = ct_mapped(&values, ct_operand(put, 0));
  drop_use(f, ct_result(producer));
  return ct_is_int(mask, -1) ? element : ct_select(&b, mask, element, ct_zero(&b, element->type));
}

static bool should_inline(fuser *f, const ct_op *kernel, const ct_op *extract, size_t *size) {
  const ct_value *tensor = ct_operand(extract, 0);
  if (!ct_is(tensor, CT_OP_KERNEL) || tensor->op->imm != CT_SET ||
      tensor->op->block != kernel->block || !ct_is_map(tensor->op))
    return false;
  profile p = profile_of(tensor->op);
  if (p.may_trap && !ct_is_int(ct_operand(extract, CT_AT_MASK), -1)) return false;
  bool is_sole = *uses_of(f, tensor) == 1, is_view = !p.computes && p.size <= LARGEST_VIEW;
  if (reads_once(kernel, extract) ? !is_sole && !is_view : !is_view || p.is_irregular) return false;
  if (*size + p.size > LARGEST_BODY) return false;
  *size += p.size;
  return true;
}

static void fuse_into(fuser *f, ct_op *kernel) {
  ct_mapping replaced = {.arena = f->arena};
  size_t size = profile_of(kernel).size;
  CT_EACH_OP(op, kernel->regions[0]) {
    CT_EACH(i, op->operands) op->operands.items[i] = ct_mapped(&replaced, ct_operand(op, i));
    if (op->code != CT_OP_EXTRACT) continue;
    if (ct_is(ct_operand(op, 0), CT_OP_RESHAPE) &&
        ct_is(ct_operand(ct_operand(op, 0)->op, 0), CT_OP_KERNEL))
      read_through_reshape(f, op);
    if (!should_inline(f, kernel, op, &size)) continue;
    ct_map_value(&replaced, ct_result(op), inline_map(f, op, ct_operand(op, 0)->op));
    ct_erase(op);
  }
}

ct_status ct_fuse(ct_func *func) {
  if (!func->module->tensor_types.len || func->body->next) return CT_OK;
  fuser f = {.arena = func->module->scratch};
  f.uses = ct_count_tensor_uses(f.arena, func->body);
  CT_EACH_NESTED(op, func->body) {
    if (op->code != CT_OP_KERNEL) continue;
    normalize(&f, op);
    fuse_into(&f, op);
  }
  return CT_OK;
}
