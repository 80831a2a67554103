// views.c: operators whose results share memory with their first argument. These rules may be run
// again, also on integers, so they take no other tensor and keep the dtype.
#include "front/torch/node.h"

static ct_tensor *same(ct_nn *n, ct_node *c) {
  (void)n;
  return ct_self(c);
}

static ct_tensor *to_declared_shape(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_pt2_ignore(c, NULL);
  return c->variant ? ct_nn_expand(n, ct_self(c), &shape) : ct_nn_reshape(n, ct_self(c), &shape);
}

static ct_tensor *reshape(ct_nn *n, ct_node *c) {
  ct_value_vec sizes = ct_arg_sizes(c, ct_argument_name(c, 1));
  ct_shape shape = {0};
  CT_EACH(i, sizes) {
    ct_value *size = sizes.items[i];
    if (ct_is_int(size, -1)) {
      ct_value *declared =
          ct_pt2_evaluate(c->importer, json_array_get(ct_get(c->meta, "sizes"), i));
      if (declared && declared->type == &ct_i64) size = declared;
    }
    ct_nn_push(n, &shape, size);
  }
  return ct_nn_reshape(n, ct_self(c), &shape);
}

static ct_tensor *conversion(ct_nn *n, ct_node *c) {
  ct_pt2_ignore(c, "other");
  if (ct_arg_flag(c, "copy", false)) c->sharing = CT_SHARES_NOTHING;
  return ct_self(c)->dtype == c->dtype ? c->x : ct_nn_cast(n, c->x, c->dtype);
}

static ct_tensor *permute(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  unsigned order[CT_MAX_RANK];
  ct_value_vec dims = ct_arg_sizes(c, "dims");
  ct_nn_require(n, dims.len == rank_of(x), "it needs to name each axis");
  CT_EACH(i, dims) order[i] = ct_nn_axis(n, ct_pt2_known(n, dims.items[i]), rank_of(x));
  return ct_nn_permute(n, x, order);
}

static ct_tensor *transpose(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  int64_t first = ct_arg_int(c, ct_argument_name(c, 1), -2);
  int64_t second = ct_arg_int(c, ct_argument_name(c, 2), -1);
  if (rank_of(x) < 2) return x;
  return ct_nn_transpose(n, x, ct_nn_axis(n, first, rank_of(x)), ct_nn_axis(n, second, rank_of(x)));
}

static ct_tensor *reverse_axes(ct_nn *n, ct_node *c) {
  unsigned order[CT_MAX_RANK], rank = rank_of(ct_self(c));
  for (unsigned i = 0; i < rank; i++) order[i] = rank - 1 - i;
  return ct_nn_permute(n, c->x, order);
}

static ct_tensor *move_axes(ct_nn *n, ct_node *c) {
  ct_value_vec from = ct_arg_sizes(c, "source"), to = ct_arg_sizes(c, "destination");
  unsigned order[CT_MAX_RANK], rank = rank_of(ct_self(c)), moved = 0, filled = 0;
  ct_nn_require(n, from.len == to.len, "it needs as many destinations as sources");
  CT_EACH(i, from) {
    unsigned source = ct_nn_axis(n, ct_pt2_known(n, from.items[i]), rank);
    unsigned place = ct_nn_axis(n, ct_pt2_known(n, to.items[i]), rank);
    order[place] = source;
    moved |= 1U << source;
    filled |= 1U << place;
  }
  for (unsigned place = 0, source = 0; place < rank; place++) {
    while (moved >> source & 1) source++;
    if (!(filled >> place & 1)) order[place] = source++;
  }
  return ct_nn_permute(n, c->x, order);
}

static unsigned own_axis(ct_node *c) { return ct_arg_axis(c, "dim", 0, rank_of(ct_self(c))); }

static ct_tensor *select_one(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  return ct_nn_select(n, c->x, axis, ct_need_size(c, "index"));
}

static ct_tensor *between(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *start, ct_value *end) {
  return ct_nn_slice(n, x, axis, ct_nn_span_of(n, x->shape.sizes[axis], start, end, NULL));
}

static ct_tensor *slice(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_value *start = ct_arg_size(c, "start", NULL), *end = ct_arg_size(c, "end", NULL);
  ct_value *step = ct_arg_size(c, "step", NULL);
  ct_nn_span span = ct_nn_span_of(n, c->x->shape.sizes[axis], start, end, step);
  span.count =
      ct_pt2_identify(c->importer, json_array_get(ct_get(c->meta, "sizes"), axis), span.count);
  return ct_nn_slice(n, c->x, axis, span);
}

static ct_tensor *narrow(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_value *start = ct_need_size(c, "start"), *length = ct_need_size(c, "length");
  ct_value *is_negative = ct_nn_holds(n, start, CT_SLT, ct_nn_int(n, 0));
  start = ct_nn_choose(n, is_negative, ct_nn_add(n, start, c->x->shape.sizes[axis]), start);
  return ct_nn_narrow(n, c->x, axis, start, length);
}

static ct_tensor *in_parts(ct_nn *n, ct_node *c, unsigned axis, ct_value_vec sizes) {
  ct_tensor_vec parts = {0};
  ct_value *start = ct_nn_int(n, 0);
  CT_EACH(i, sizes) {
    CT_PUSH(n->arena, &parts, ct_nn_narrow(n, c->x, axis, start, sizes.items[i]));
    start = ct_nn_add(n, start, sizes.items[i]);
  }
  ct_nn_same(n, start, c->x->shape.sizes[axis]);
  return ct_first_of(c, parts);
}

// The graph has a fixed number of parts. The last takes what is left.
static ct_tensor *in_steps(ct_nn *n, ct_node *c, unsigned axis, ct_value *step) {
  ct_value_vec sizes = {0};
  ct_value *left = c->x->shape.sizes[axis];
  for (size_t i = 1; i < c->result_count; i++) {
    CT_PUSH(n->arena, &sizes, step);
    left = ct_nn_sub(n, left, step);
  }
  ct_nn_check(n, ct_nn_holds(n, left, CT_SLE, step), "it would give more parts than it did");
  CT_PUSH(n->arena, &sizes, left);
  return in_parts(n, c, axis, sizes);
}

static ct_tensor *split(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_value_vec sizes = ct_arg_sizes(c, ct_argument_name(c, 1));
  return c->variant && sizes.len ? in_steps(n, c, axis, sizes.items[0])
                                 : in_parts(n, c, axis, sizes);
}

static ct_tensor *chunk(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  return in_steps(n, c, axis,
                  ct_nn_ceil_div(n, c->x->shape.sizes[axis], ct_need_size(c, "chunks")));
}

static ct_tensor *split_evenly(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_value *count = ct_need_size(c, "sections");
  ct_value_vec sizes = {0};
  for (size_t i = 0; i < c->result_count; i++) {
    ct_value *rest = ct_nn_affine(n, c->x->shape.sizes[axis], 1, -(int64_t)i);
    CT_PUSH(n->arena, &sizes, ct_nn_ceil_div(n, rest, count));
  }
  return in_parts(n, c, axis, sizes);
}

static ct_tensor *split_at(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_value_vec cuts = ct_arg_sizes(c, "indices");
  ct_tensor_vec parts = {0};
  for (size_t i = 0; i <= cuts.len; i++)
    CT_PUSH(
        n->arena, &parts,
        between(n, c->x, axis, i ? cuts.items[i - 1] : NULL, i < cuts.len ? cuts.items[i] : NULL));
  return ct_first_of(c, parts);
}

static ct_tensor *unbind(ct_nn *n, ct_node *c) {
  unsigned axis = own_axis(c);
  ct_tensor_vec parts = {0};
  ct_nn_same(n, c->x->shape.sizes[axis], ct_nn_int(n, (int64_t)c->result_count));
  for (size_t i = 0; i < c->result_count; i++)
    CT_PUSH(n->arena, &parts, ct_nn_select(n, c->x, axis, ct_nn_int(n, (int64_t)i)));
  return ct_first_of(c, parts);
}

static ct_tensor *diagonal(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  int64_t offset = ct_arg_int(c, "offset", 0);
  unsigned rank = rank_of(x), row = ct_arg_axis(c, "dim1", 0, rank);
  unsigned column = ct_arg_axis(c, "dim2", 1, rank);
  ct_nn_require(n, row != column && offset != INT64_MIN, "it needs two axes");
  x = between(n, x, offset < 0 ? row : column, ct_nn_int(n, offset < 0 ? -offset : offset), NULL);
  ct_shape box = {0};
  for (unsigned i = 0; i < rank; i++)
    if (i != row && i != column) ct_nn_push(n, &box, x->shape.sizes[i]);
  ct_nn_push(n, &box, ct_nn_min(n, x->shape.sizes[row], x->shape.sizes[column]));
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *at[CT_MAX_RANK];
  for (unsigned i = 0, next = 0; i < rank; i++)
    at[i] = k.index[i == row || i == column ? rank - 2 : next++];
  return ct_nn_close(&k, x->dtype, ct_nn_read(&k, x, at));
}

static ct_tensor *unfold(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  unsigned axis = ct_arg_axis(c, "dimension", 0, rank_of(x));
  ct_value *size = ct_need_size(c, "size"), *step = ct_need_size(c, "step");
  return ct_nn_unfold(n, x, axis, size, step);
}

// The elements of a tensor without gaps, in the order that PyTorch keeps them in.
static ct_tensor *as_stored(ct_nn *n, ct_tensor *x, const json_t *meta) {
  unsigned order[CT_MAX_RANK], placed = 0;
  int64_t expected = 1;
  for (unsigned place = rank_of(x); place-- > 0;) {
    unsigned axis = rank_of(x);
    int64_t size = 1, stride;
    for (unsigned i = 0; i < rank_of(x) && (axis == rank_of(x) || size != 1); i++) {
      int64_t own;
      if (placed >> i & 1 || !ct_example_value(json_array_get(ct_get(meta, "sizes"), i), &own) ||
          !ct_example_value(json_array_get(ct_get(meta, "strides"), i), &stride) ||
          (own != 1 && stride != expected))
        continue;
      axis = i;
      size = own;
    }
    ct_nn_require(n, axis < rank_of(x) && !__builtin_mul_overflow(expected, size, &expected),
                  "it needs a tensor without gaps in memory; call contiguous() first");
    order[place] = axis;
    placed |= 1U << axis;
  }
  return flattened(n, ct_nn_permute(n, x, order));
}

static ct_tensor *as_strided(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  const json_t *meta = ct_pt2_variable_of(c->scope, ct_argument(c, ct_argument_name(c, 0)))->meta;
  ct_tensor *stored = as_stored(n, x, meta);
  ct_value_vec sizes = ct_arg_sizes(c, "size"), strides = ct_arg_sizes(c, "stride");
  ct_value *base = ct_pt2_evaluate(c->importer, ct_get(meta, "storage_offset")),
           *zero = ct_nn_int(n, 0);
  ct_nn_require(n, sizes.len == strides.len && base && base->type == &ct_i64,
                "it needs a stride for each size, and a known offset");
  ct_value *first = ct_nn_sub(n, ct_arg_size(c, "storage_offset", base), base), *last = first;
  ct_shape box = {0};
  CT_EACH(i, sizes) {
    ct_nn_push(n, &box, sizes.items[i]);
    ct_nn_check_shape(n, &(ct_shape){2, {strides.items[i], sizes.items[i]}});
    last =
        ct_nn_add(n, last, ct_nn_mul(n, ct_nn_affine(n, sizes.items[i], 1, -1), strides.items[i]));
  }
  ct_nn_check_shape(n, &box);
  ct_nn_check_shape(n, &(ct_shape){1, {ct_nn_max(n, first, zero)}});
  ct_nn_check(n, ct_nn_holds(n, first, CT_SGE, zero), "it reads outside its tensor");
  ct_nn_check(n, ct_nn_holds(n, last, CT_SLT, stored->shape.sizes[0]),
              "it reads outside its tensor");
  ct_nn_kernel k = ct_nn_open(n, &box);
  CT_EACH(i, strides) first = ct_nn_step(&k, k.index[i], strides.items[i], first);
  return ct_nn_close(&k, stored->dtype, ct_nn_read(&k, stored, &first));
}

// No view, but what decomposing makes of a write to one.
static ct_tensor *strided_scatter(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  c->x = ct_nn_positions(n, &x->shape);
  ct_tensor *places = as_strided(n, c);
  ct_tensor *part = ct_pt2_fitted(n, ct_arg_as(c, "src", x->dtype), &places->shape);
  return ct_nn_reshape(n, ct_nn_index_put(n, flattened(n, x), 0, 1, &places, part, CT_SET),
                       &x->shape);
}

static ct_tensor *detach(ct_nn *n, ct_node *c) { return detached(n, ct_self(c)); }

// clang-format off
const ct_operator ct_view_operators[] = {
  {"alias lift_fresh real conj _conj", same, .sharing = CT_RESHAPES},
  {"detach", detach, .sharing = CT_DETACHES},
  {"contiguous resolve_conj resolve_neg positive", same, .sharing = CT_MAY_KEEP},
  {"to type_as", conversion, .sharing = CT_MAY_KEEP},
  {"view _unsafe_view", reshape, .sharing = CT_RESHAPES},
  {"view.dtype", NULL},
  {"reshape", reshape, .sharing = CT_MAY_RESHAPE},
  {"squeeze unsqueeze unflatten view_as atleast_1d.default atleast_2d.default atleast_3d.default",
   to_declared_shape, .sharing = CT_RESHAPES},
  {"flatten ravel reshape_as", to_declared_shape, .sharing = CT_MAY_RESHAPE},
  {"expand expand_as broadcast_to", to_declared_shape, true, CT_REPEATS},
  {"permute", permute, .sharing = CT_VIEWS},
  {"transpose swapaxes swapdims t mT mH adjoint", transpose, .sharing = CT_VIEWS},
  {"numpy_T matrix_H", reverse_axes, .sharing = CT_VIEWS},
  {"movedim moveaxis", move_axes, .sharing = CT_VIEWS},
  {"select", select_one, .sharing = CT_VIEWS},
  {"slice", slice, .sharing = CT_VIEWS},
  {"narrow", narrow, .sharing = CT_VIEWS},
  {"split.Tensor unsafe_split.Tensor", split, true, CT_VIEWS},
  {"split split_with_sizes unsafe_split_with_sizes", split, .sharing = CT_VIEWS},
  {"chunk unsafe_chunk", chunk, .sharing = CT_VIEWS},
  {"tensor_split.sections", split_evenly, .sharing = CT_VIEWS},
  {"tensor_split.indices", split_at, .sharing = CT_VIEWS},
  {"unbind", unbind, .sharing = CT_VIEWS},
  {"diagonal", diagonal, .sharing = CT_VIEWS},
  {"unfold", unfold, .sharing = CT_REPEATS},
  {"as_strided", as_strided, .sharing = CT_REPEATS},
  {"as_strided_scatter", strided_scatter},
  {0},
};
// clang-format on
