// loops.c: a kernel as a nest of loops.
// The innermost loop takes the axis along which most accesses are dense. Where the innermost loops
// do not move the kernel's place, they combine in a register.
#include "tensor/loops.h"

#include "analysis/affine.h"
#include "ir/view.h"

enum { FEWEST_POINTS = 8, DENSE = 3, FIXED = 2, STRIDED = -4 };

ct_value *ct_position_in(ct_builder *b, const ct_array *array, ct_value *const *indices) {
  ct_value *position = ct_index(b, 0);
  for (unsigned i = 0; i < array->shape.rank; i++)
    position = ct_binary_nsw(
        b, CT_OP_ADDI, ct_binary_nsw(b, CT_OP_MULI, position, array->shape.sizes[i]), indices[i]);
  return position;
}

static ct_value *address_in(ct_builder *b, const ct_array *array, const ct_type *element,
                            ct_value *const *indices) {
  return ct_element(b, array->pointer, ct_position_in(b, array, indices), ct_stride(element));
}

ct_value *ct_load_element(ct_builder *b, const ct_array *array, const ct_type *element,
                          ct_value *const *at) {
  if (ct_is_int(at[0], -1)) return ct_load(b, element, address_in(b, array, element, at + 1), 0);
  ct_op *branch = ct_if(b, at[0]);
  ct_builder inside = ct_builder_in(branch->regions[0], b),
             otherwise = ct_builder_in(branch->regions[1], b);
  ct_build(&inside, CT_OP_YIELD,
           CT_VALUES(ct_load(&inside, element, address_in(&inside, array, element, at + 1), 0)));
  ct_build(&otherwise, CT_OP_YIELD, CT_VALUES(ct_zero(&otherwise, element)));
  return ct_add_result(branch, element);
}

typedef struct {
  const ct_kernel_job *job;
  const ct_op *kernel;
  unsigned order[CT_MAX_RANK], depth;  // the axes that need loops, outermost first
  unsigned kept_depth;                 // the loops from this one on leave the place where it is
  unsigned parallel;  // for a GPU: the axes of one more loop round those, which its threads share
  bool is_strict;
} nest;

static int density(const ct_op *kernel, const ct_op *access, const ct_type *tensor, unsigned axis) {
  int score = FIXED;
  bool is_last = true;
  for (unsigned i = tensor->rank; i-- > 0; is_last &= tensor->dims[i] == 1)
    if (ct_axes_in(kernel, ct_operand(access, CT_AT_INDICES + i)) >> axis & 1)
      score = is_last ? DENSE : STRIDED;
  return score;
}

static int score_of(const ct_op *kernel, unsigned axis) {
  int64_t size = INT64_MAX;
  int score = density(kernel, ct_kernel_put(kernel), ct_result(kernel)->type, axis);
  CT_EACH_OP(op, kernel->regions[0]) {
    if (op->code == CT_OP_EXTRACT) score += density(kernel, op, ct_operand(op, 0)->type, axis);
  }
  ct_int_value(ct_operand(kernel, 1 + axis), &size);
  return size < FEWEST_POINTS ? score + STRIDED : score;
}

static void choose_order(nest *n) {
  const ct_op *kernel = n->kernel, *put = ct_kernel_put(kernel);
  unsigned rank = (unsigned)kernel->operands.len - 1, best = rank, placed = 0;
  n->parallel = ct_module_of(kernel)->options.gpu.chip ? ct_parallel_axes(kernel) : 0;
  unsigned serial = ct_long_axes(kernel) & ~n->parallel;
  for (size_t i = CT_AT_INDICES; i < put->operands.len; i++) {
    unsigned axes = ct_axes_in(kernel, ct_operand(put, i));
    placed |=
        ct_axis_of(kernel, ct_operand(put, i)) >= 0 || !ct_is_inside(kernel, ct_operand(put, i))
            ? axes
            : ~0U;
  }
  for (unsigned axis = 0; axis < rank; axis++)
    if ((serial >> axis & 1) && (best == rank || score_of(kernel, axis) >= score_of(kernel, best)))
      best = axis;
  for (unsigned is_placed = 2; is_placed-- > 0;) {
    for (unsigned axis = 0; axis < rank; axis++)
      if ((placed >> axis & 1) == is_placed && axis != best && (serial >> axis & 1))
        n->order[n->depth++] = axis;
  }
  if (best < rank) n->order[n->depth++] = best;
  for (n->kept_depth = n->depth;
       kernel->imm != CT_SET && n->kept_depth && !(placed >> n->order[n->kept_depth - 1] & 1);)
    n->kept_depth--;
  if (!ct_is_int(ct_operand(put, CT_AT_MASK), -1)) n->kept_depth = n->depth;
}

static void map_place(const nest *n, const ct_op *access, ct_value **at) {
  for (size_t i = CT_AT_MASK; i < access->operands.len; i++)
    at[i - CT_AT_MASK] = ct_mapped(n->job->values, ct_operand(access, i));
}

static ct_value *compute_value(nest *n, ct_builder *b) {
  const ct_op *op = n->kernel->regions[0]->first;
  for (; op->next; op = op->next) {
    if (op->code != CT_OP_EXTRACT && op->code != CT_OP_DIM) {
      ct_clone(b, op, n->job->values)->flags |= ct_licences_of(op) & (n->depth ? ~0U : CT_CONTRACT);
      continue;
    }
    ct_array array = ct_array_in(n->job, op);
    ct_value *at[1 + CT_MAX_RANK] = {0};
    map_place(n, op, at);
    b->group = ct_group_of(n->job, op);
    ct_map_value(n->job->values, ct_result(op),
                 op->code == CT_OP_DIM ? array.shape.sizes[op->imm]
                                       : ct_load_element(b, &array, ct_result(op)->type, at));
  }
  return ct_mapped(n->job->values, ct_operand(op, 0));
}

static ct_value *combine(const nest *n, ct_builder *b, ct_value *x, ct_value *y) {
  bool reorders = x->type->kind == CT_FLOAT && !n->is_strict &&
                  (n->kernel->imm == CT_ADD || n->kernel->imm == CT_MUL);
  return ct_compute(b, ct_combining_op((ct_combiner)n->kernel->imm, x->type), x->type, 0,
                    reorders ? CT_REASSOC | CT_NSZ | CT_CONTRACT : 0, CT_VALUES(x, y));
}

static void put_value(const nest *n, ct_builder *outside, ct_value *value) {
  ct_value *at[1 + CT_MAX_RANK] = {0};
  const ct_op *put = ct_kernel_put(n->kernel);
  map_place(n, put, at);
  ct_builder b = ct_is_int(ct_operand(put, CT_AT_MASK), -1) ? *outside : ct_when(outside, at[0]);
  ct_array array = ct_array_in(n->job, put);
  ct_value *address = address_in(&b, &array, value->type, at + 1);
  b.group = ct_group_of(n->job, put);
  if (n->kernel->imm == CT_ADD && value->type->kind == CT_FLOAT)
    ct_build(&b, CT_OP_ACCUMULATE, CT_VALUES(value, address))->flags =
        (n->is_strict ? 0 : CT_REASSOC | CT_NSZ | CT_CONTRACT) | (n->parallel ? CT_UNSHARED : 0);
  else
    ct_store(&b,
             n->kernel->imm == CT_SET ? value
                                      : combine(n, &b, ct_load(&b, value->type, address, 0), value),
             address, 0);
}

// Gives `partial`, which may be null, combined with the values of these loops.
static ct_value *build_loops(nest *n, ct_builder *b, unsigned depth, ct_value *partial) {
  if (depth == n->kept_depth && !partial) {
    const ct_type *type = ct_result(n->kernel)->type->element;
    put_value(n, b,
              depth == n->depth
                  ? compute_value(n, b)
                  : build_loops(n, b, depth, ct_identity(b, (ct_combiner)n->kernel->imm, type)));
    return NULL;
  }
  if (partial && depth == n->depth) return combine(n, b, partial, compute_value(n, b));
  unsigned axis = n->order[depth];
  ct_op *loop = ct_for(b, ct_mapped(n->job->values, ct_operand(n->kernel, 1 + axis)));
  ct_builder inside = ct_builder_in(loop->regions[0], b);
  ct_map_value(n->job->values, n->kernel->regions[0]->args.items[axis],
               loop->regions[0]->args.items[0]);
  ct_value *next = build_loops(n, &inside, depth + 1, partial ? ct_carry(loop, partial) : NULL);
  ct_build(&inside, CT_OP_YIELD, partial != NULL, &next);
  return partial ? ct_result(loop) : NULL;
}

static void build_nest(const ct_kernel_job *job, ct_builder *b, const void *order) {
  nest n = *(const nest *)order;
  n.job = job;
  const ct_value_vec *indices = &n.kernel->regions[0]->args;
  CT_EACH(i, *indices) ct_map_value(job->values, indices->items[i], ct_index(b, 0));
  ct_shape box = ct_kernel_box(n.kernel);
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = ct_mapped(job->values, box.sizes[i]);
  ct_nest outer = ct_open_parallel_box(b, &box, n.parallel);
  ct_value **index = outer.index;
  CT_EACH_AXIS(axis, n.parallel) ct_map_value(job->values, indices->items[axis], *index++);
  build_loops(&n, &outer.b, 0, NULL);
  ct_close_nest(&outer, (ct_value_vec){0});
}

void ct_lower_kernel(const ct_lowerer *l, ct_builder *b, const ct_op *kernel,
                     const ct_array *result) {
  nest n = {.kernel = kernel, .is_strict = ct_module_of(kernel)->options.strict};
  choose_order(&n);
  if (n.depth || n.parallel)
    ct_call_kernel(l, b, kernel, result, &(ct_kernel_code){.build = build_nest, .context = &n});
  else
    build_nest(&(ct_kernel_job){l, l->arena, kernel, result, &(ct_mapping){.arena = l->arena}, 0},
               b, &n);
}

void ct_fill_array(const ct_lowerer *l, ct_builder *b, ct_value *splat, const ct_array *result) {
  if (ct_is_uninitialized(splat)) return;
  ct_value *element = ct_operand(splat->op, 0);
  ct_value *blank = ct_filled(b, ct_poison(b, element->type), &result->shape);
  ct_kernel k = ct_open_kernel(b, &result->shape);
  ct_close_kernel(&k, blank, CT_SET, NULL, element, k.index);
  (l->target ? l->target->lower : ct_lower_kernel)(l, b, k.op, result);
  ct_erase(k.op);
  ct_erase(blank->op);
}
