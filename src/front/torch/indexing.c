// indexing.c: operators that read or write where tensors of indices, or masks, say.

#include "front/torch/node.h"

// Only subscripts may count from the end.
ct_tensor *ct_without_negatives(ct_nn *n, ct_tensor *indices) {
  ct_nn_require(n, !ct_nn_is_float(indices->dtype), "it needs integers as indices");
  if (!indices->below)
    ct_nn_check_all(n, ct_nn_with(n, CT_NN_GE, indices, 0), "an index or a count is negative");
  return indices;
}

static ct_tensor *index_argument(ct_node *c, const char *name) {
  return ct_without_negatives(c->importer->n, ct_arg_tensor(c, name));
}

// A vector of indices for each axis of `x`, which together name its elements that are not zero.
static ct_tensor_vec coordinates(ct_nn *n, ct_tensor *x) {
  ct_tensor *positions = ct_nn_nonzero(n, x);
  ct_tensor_vec all = {0};
  for (unsigned axis = 0; axis < rank_of(x); axis++) {
    ct_value *stride = ct_nn_product(n, &x->shape, axis + 1, rank_of(x));
    ct_nn_kernel k = ct_nn_open(n, &positions->shape);
    ct_value *index = ct_binary(&k.b, CT_OP_DIVSI, ct_nn_read(&k, positions, k.index), stride);
    if (axis) index = ct_binary(&k.b, CT_OP_REMSI, index, x->shape.sizes[axis]);
    CT_PUSH(n->arena, &all, ct_nn_close(&k, CT_I64, index));
  }
  return all;
}

// x[...], with its axes in an order in which those that have indices are adjacent.
typedef struct {
  ct_tensor *x, *indices[CT_MAX_RANK];
  unsigned axis, count, order[CT_MAX_RANK];
} subscript;

static subscript subscript_of(ct_nn *n, ct_tensor *x, ct_tensor_vec given) {
  ct_tensor *by_axis[CT_MAX_RANK] = {0};
  unsigned next = 0, axes = 0;
  CT_EACH(i, given) {
    ct_tensor *index = given.items[i];
    bool is_mask = index && index->dtype <= CT_U8;
    ct_tensor_vec each = is_mask ? coordinates(n, index) : (ct_tensor_vec){&index, 1, 1};
    for (size_t k = 0; k < each.len; k++, next++) {
      ct_nn_require(n, next < rank_of(x), "it has more indices than axes");
      if (is_mask) ct_nn_same(n, index->shape.sizes[k], x->shape.sizes[next]);
      by_axis[next] = each.items[k];
      axes |= (unsigned)(each.items[k] != NULL) << next;
    }
  }
  ct_nn_require(n, axes, "it needs an index, or a mask that has axes");
  subscript s = {.axis = (unsigned)__builtin_ctz(axes)};
  bool are_adjacent = !((axes >> s.axis) & ((axes >> s.axis) + 1));
  if (!are_adjacent) s.axis = 0;
  unsigned others = (unsigned)__builtin_popcount(axes);
  for (unsigned axis = 0; axis < rank_of(x); axis++) {
    s.order[are_adjacent ? axis : by_axis[axis] ? s.count : others++] = axis;
    if (by_axis[axis]) s.indices[s.count++] = by_axis[axis];
  }
  s.x = are_adjacent ? x : ct_nn_permute(n, x, s.order);
  return s;
}

static ct_tensor *take_subscript(ct_nn *n, ct_node *c) {
  subscript s = subscript_of(n, ct_self(c), ct_arg_tensors(c, "indices"));
  return ct_nn_index(n, s.x, s.axis, s.count, s.indices);
}

static ct_tensor *put_at(ct_nn *n, const subscript *s, ct_tensor *values, ct_combiner combiner) {
  ct_shape shape = {0}, indexed = s->indices[0]->shape;
  for (unsigned i = 1; i < s->count; i++)
    indexed = ct_nn_broadcast(n, &indexed, &s->indices[i]->shape);
  ct_nn_push_all(n, &shape, &s->x->shape, 0, s->axis);
  ct_nn_push_all(n, &shape, &indexed, 0, indexed.rank);
  ct_nn_push_all(n, &shape, &s->x->shape, s->axis + s->count, rank_of(s->x));
  return ct_nn_index_put(n, s->x, s->axis, s->count, s->indices, ct_pt2_fitted(n, values, &shape),
                         combiner);
}

static ct_tensor *put_subscript(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c), *values = ct_arg_as(c, "values", x->dtype);
  ct_tensor_vec given = ct_arg_tensors(c, "indices");
  bool adds = ct_arg_flag(c, "accumulate", false);
  ct_tensor *mask = given.len == 1 ? given.items[0] : NULL;
  if (mask && mask->dtype == CT_BOOL && !rank_of(values) && rank_of(mask) <= rank_of(x)) {
    mask = ct_nn_unsqueeze(n, mask, all_axes(x) & ~all_axes(mask));
    return ct_nn_where(n, mask, adds ? add(n, x, values) : values, x);
  }
  subscript s = subscript_of(n, x, given);
  ct_tensor *changed = put_at(n, &s, values, adds ? CT_ADD : CT_SET);
  unsigned back[CT_MAX_RANK];
  for (unsigned i = 0; i < rank_of(x); i++) back[s.order[i]] = i;
  return s.x == x ? changed : ct_nn_permute(n, changed, back);
}

static ct_tensor *index_select(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, ct_self(c)), *indices = with_axis(n, index_argument(c, "index"));
  return as_declared(n, c, ct_nn_index(n, x, ct_arg_axis(c, "dim", 0, rank_of(x)), 1, &indices));
}

static ct_tensor *gather(ct_nn *n, ct_node *c) {
  ct_tensor *x = with_axis(n, ct_self(c)), *indices = with_axis(n, index_argument(c, "index"));
  ct_pt2_ignore(c, "sparse_grad");
  return as_declared(n, c, ct_nn_gather(n, x, ct_arg_axis(c, "dim", 0, rank_of(x)), indices));
}

static ct_tensor *take_along(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c), *indices = ct_arg_tensor(c, c->variant ? "index" : "indices");
  if (!ct_argument(c, "dim")) {
    if (!c->variant) indices = flattened(n, indices);
    return ct_nn_index(n, flattened(n, x), 0, 1, &indices);
  }
  ct_shape shape = ct_result_shape(c);
  unsigned axis = ct_arg_axis(c, "dim", 0, shape.rank);
  indices = ct_nn_expand(n, indices, &shape);
  shape.sizes[axis] = size_of(n, x, axis);
  return ct_nn_gather(n, ct_nn_expand(n, x, &shape), axis, indices);
}

// Where a scatter writes: by an index for each element, or else for each slice.
typedef struct {
  bool is_by_element;
  unsigned axis;
  ct_tensor *indices;
} places;

static ct_tensor *scattered(ct_nn *n, const places *p, ct_tensor *x, ct_tensor *values,
                            ct_combiner combiner) {
  if (!p->is_by_element)
    return put_at(n, &(subscript){x, {p->indices}, p->axis, 1, {0}}, values, combiner);
  if (!rank_of(values)) values = ct_nn_expand(n, values, &p->indices->shape);
  ct_nn_require(n, rank_of(values) == rank_of(p->indices), "it needs an index for each axis");
  for (unsigned i = 0; i < rank_of(values); i++)
    if (values->shape.sizes[i] != p->indices->shape.sizes[i])
      values = ct_nn_narrow(n, values, i, ct_nn_int(n, 0), p->indices->shape.sizes[i]);
  return ct_nn_scatter(n, x, p->axis, p->indices, values, combiner);
}

static ct_tensor *reduced_into(ct_nn *n, const places *p, ct_tensor *x, ct_tensor *values,
                               ct_combiner combiner, bool averages, bool includes_self) {
  if (includes_self && !averages) return scattered(n, p, x, values, combiner);
  ct_tensor *none = ct_nn_full(n, CT_I64, 0, &x->shape);
  ct_tensor *counts = scattered(n, p, none, ct_nn_full(n, CT_I64, 1, NULL), CT_ADD);
  if (!includes_self) {
    ct_value *identity = ct_identity(&n->b, combiner, ct_nn_type(x->dtype));
    ct_tensor *start = ct_nn_filled(n, x->dtype, identity, NULL);
    ct_nn_require(n, combiner < CT_MAX || !ct_nn_is_unsigned(x->dtype), "it needs a signed dtype");
    x = ct_nn_where(n, ct_nn_with(n, CT_NN_GT, counts, 0), start, x);
  }
  x = scattered(n, p, x, values, combiner);
  if (!averages) return x;
  counts = ct_nn_with(n, includes_self ? CT_NN_ADD : CT_NN_MAX, counts, 1);
  return ct_nn_binary(n, ct_nn_is_float(x->dtype) ? CT_NN_DIV : CT_NN_FLOOR_DIV, x,
                      ct_nn_cast(n, counts, x->dtype));
}

enum { BY_ELEMENT = 1, ADDS = 2 };

static ct_tensor *scatter(ct_nn *n, ct_node *c) {
  enum { MEAN = 7 };
  static const ct_combiner combiners[] = {CT_SET, CT_ADD, CT_ADD, CT_MUL,
                                          CT_MUL, CT_MAX, CT_MIN, CT_ADD};
  int how = ct_arg_choice(c, "reduce", "set add sum multiply prod amax amin mean");
  ct_tensor *x = with_axis(n, ct_self(c)), *values = ct_arg_as(c, ct_argument_name(c, 3), x->dtype);
  places p = {c->variant & BY_ELEMENT, ct_arg_axis(c, "dim", 0, rank_of(x)), NULL};
  p.indices = ct_argument(c, "value") && !p.is_by_element ? ct_arg_tensor(c, "index")
                                                          : index_argument(c, "index");
  p.indices = with_axis(n, p.indices);
  x = reduced_into(n, &p, x, ct_times_arg(c, values, "alpha"),
                   c->variant & ADDS ? CT_ADD : combiners[how], how == MEAN,
                   ct_arg_flag(c, "include_self", true));
  return ct_nn_reshape(n, x, &c->x->shape);
}

// The row of `padding_idx` is read like any other, but gets no gradient.
static ct_tensor *looked_up(ct_nn *n, ct_node *c, ct_tensor *indices) {
  ct_nn_require(n, !ct_arg_flag(c, "scale_grad_by_freq", false),
                "scale_grad_by_freq is not supported");
  ct_pt2_ignore(c, "sparse");
  ct_tensor *rows = ct_nn_index(n, ct_self(c), 0, 1, &indices);
  int64_t padding = ct_arg_int(c, "padding_idx", -1);
  if (padding < 0) return rows;
  ct_tensor *is_padding = ct_nn_with(n, CT_NN_EQ, indices, (double)padding);
  is_padding = ct_nn_unsqueeze(n, is_padding, 1U << rank_of(indices));
  return ct_nn_where(n, is_padding, detached(n, rows), rows);
}

static ct_tensor *embedding(ct_nn *n, ct_node *c) {
  return looked_up(n, c, index_argument(c, "indices"));
}

// For each of `values`, how many of `bounds` are below it, or with `right` not above it.
static ct_tensor *rank_among(ct_nn *n, ct_tensor *bounds, ct_tensor *values, bool right) {
  if (rank_of(bounds) > 1) bounds = ct_nn_unsqueeze(n, bounds, 1U << (rank_of(bounds) - 1));
  values = ct_nn_unsqueeze(n, values, 1U << rank_of(values));
  ct_tensor *is_after = ct_nn_binary(n, right ? CT_NN_GT : CT_NN_GE, bounds, values);
  is_after = ct_nn_cast(n, ct_nn_unary(n, CT_NN_NOT, is_after), CT_I64);
  return sum_over(n, is_after, 1U << (rank_of(is_after) - 1));
}

static ct_tensor *search(ct_nn *n, ct_node *c) {
  const char *bounds = c->variant ? "boundaries" : "sorted_sequence";
  ct_dtype dtype = ct_pt2_promoted(c, bounds, "self");
  bool right = ct_arg_flag(c, "right", false);
  right |= ct_arg_choice(c, "side", "left right");
  ct_pt2_ignore(c, "out_int32");
  ct_tensor *values = ct_arg_as(c, "self", dtype);
  return rank_among(n, ct_arg_as(c, bounds, dtype), values, right);
}

static ct_tensor *embedding_bag(ct_nn *n, ct_node *c) {
  enum { SUM, MEAN };
  int64_t mode = ct_arg_int(c, "mode", SUM);
  ct_nn_require(n, (mode == SUM || mode == MEAN) && ct_arg_int(c, "padding_idx", -1) < 0,
                "only sums and means without padding_idx are supported");
  ct_tensor *indices = index_argument(c, "indices"), *rows = looked_up(n, c, indices);
  ct_tensor *offsets = ct_arg_as(c, "offsets", CT_I64);
  ct_tensor *weights = ct_arg_optional(c, "per_sample_weights", rows->dtype);
  if (weights) rows = multiply(n, rows, ct_nn_along(n, weights, 0, 2));
  ct_shape shape = ct_result_shape(c);
  ct_nn_require(n, shape.rank == 2, "it gives a matrix");
  ct_value *bags = shape.sizes[0];
  ct_pt2_ignore(c, "include_last_offset");
  shape.sizes[0] = size_of(n, offsets, 0);  // with a bag for what follows the last offset
  places p = {.indices = rank_among(n, offsets, ct_nn_iota(n, size_of(n, indices, 0)), true)};
  p.indices = ct_without_negatives(n, plus(n, p.indices, -1));
  ct_tensor *none = ct_nn_full(n, rows->dtype, 0, &shape);
  ct_tensor *sums = reduced_into(n, &p, none, rows, CT_ADD, mode == MEAN, mode == SUM);
  return ct_nn_narrow(n, sums, 0, ct_nn_int(n, 0), bags);
}

static ct_tensor *nonzero(ct_nn *n, ct_node *c) {
  ct_tensor_vec each = coordinates(n, ct_self(c));
  ct_nn_require(n, each.len, "it needs a tensor that has axes");
  if (c->variant) return ct_first_of(c, each);
  CT_EACH(i, each) each.items[i] = ct_nn_unsqueeze(n, each.items[i], 2);
  return ct_nn_concat(n, each.len, each.items, 1);
}

static ct_tensor *masked(ct_nn *n, ct_node *c) {
  ct_tensor *mask = ct_arg_as(c, "mask", CT_BOOL);
  ct_shape shape = ct_nn_broadcast(n, &ct_self(c)->shape, &mask->shape);
  ct_tensor *flat = flattened(n, ct_nn_expand(n, c->x, &shape));
  ct_tensor *positions = ct_nn_nonzero(n, ct_nn_expand(n, mask, &shape));
  if (!c->variant) return ct_nn_index(n, flat, 0, 1, &positions);
  ct_tensor *source = flattened(n, ct_arg_as(c, "source", flat->dtype));
  source = ct_nn_narrow(n, source, 0, ct_nn_int(n, 0), positions->shape.sizes[0]);
  return ct_nn_reshape(n, ct_nn_index_put(n, flat, 0, 1, &positions, source, CT_SET), &shape);
}

// The rows and the columns of a triangle's elements.
static ct_tensor_vec triangle_places(ct_nn *n, ct_shape shape, bool is_upper, ct_value *offset) {
  ct_nn_check_shape(n, &shape);
  return coordinates(n, ct_nn_triangle(n, ct_nn_full(n, CT_BOOL, 1, &shape), is_upper, offset));
}

static ct_tensor *triangle_indices(ct_nn *n, ct_node *c) {
  ct_shape shape = {2, {ct_need_size(c, "row")}};
  shape.sizes[1] = ct_need_size(c, "col");
  ct_tensor_vec both =
      triangle_places(n, shape, c->variant, ct_arg_size(c, "offset", ct_nn_int(n, 0)));
  CT_EACH(i, both) both.items[i] = ct_nn_unsqueeze(n, both.items[i], 1);
  return ct_nn_concat(n, 2, both.items, 0);
}

static ct_tensor *pair_distances(ct_nn *n, ct_node *c) {
  ct_value *count = size_of(n, ct_self(c), 0);
  ct_tensor_vec ends = triangle_places(n, (ct_shape){2, {count, count}}, true, ct_nn_int(n, 1));
  ct_tensor *first = ct_nn_index(n, c->x, 0, 1, ends.items);
  ct_tensor *gaps = subtract(n, first, ct_nn_index(n, c->x, 0, 1, ends.items + 1));
  return ct_nn_norm(n, gaps, ct_arg_real(c, "p", 2), all_axes(gaps) & 2, false);
}

static ct_tensor *is_in(ct_nn *n, ct_node *c) {
  const char *first = ct_argument_name(c, 0), *second = ct_argument_name(c, 1);
  ct_dtype dtype = ct_pt2_promoted(c, first, second);
  ct_tensor *x = ct_arg_as(c, first, dtype), *set = flattened(n, ct_arg_as(c, second, dtype));
  unsigned last = 1U << rank_of(x);
  bool inverts = ct_arg_flag(c, "invert", false);
  ct_pt2_ignore(c, "assume_unique");
  x = ct_nn_binary(n, inverts ? CT_NN_NE : CT_NN_EQ, ct_nn_unsqueeze(n, x, last), set);
  return ct_nn_reduce(n, x, inverts ? CT_MIN : CT_MAX, last, false);
}

static ct_tensor *histogram(ct_nn *n, ct_node *c) {
  double least = ct_arg_real(c, "min", 0), most = ct_arg_real(c, "max", 0);
  ct_nn_require(n, least < most, "it needs a range that is not empty");
  ct_shape bins = {1, {ct_arg_size(c, "bins", ct_nn_int(n, 100))}};
  ct_nn_check_shape(n, &bins);
  ct_tensor *x = ct_nn_widen(n, flattened(n, ct_self(c)));
  if (!ct_nn_is_float(x->dtype)) x = ct_nn_cast(n, x, CT_F64);
  ct_tensor *counts = ct_nn_with(n, CT_NN_GE, x, least);
  counts = ct_nn_binary(n, CT_NN_AND, counts, ct_nn_with(n, CT_NN_LE, x, most));
  x = plus(n, x, -least);
  x = ct_nn_with(n, CT_NN_DIV, multiply(n, x, scalar_of(n, bins.sizes[0], x->dtype)), most - least);
  places p = {.indices = ct_nn_with(n, CT_NN_MAX, ct_nn_cast(n, x, CT_I64), 0)};
  ct_tensor *last = scalar_of(n, ct_nn_affine(n, bins.sizes[0], 1, -1), CT_I64);
  p.indices = ct_nn_binary(n, CT_NN_MIN, p.indices, last);
  return scattered(n, &p, ct_nn_full(n, CT_I64, 0, &bins), ct_nn_cast(n, counts, CT_I64), CT_ADD);
}

static ct_tensor *bincount(ct_nn *n, ct_node *c) {
  places p = {.indices = ct_without_negatives(n, ct_arg_as(c, "self", CT_I64))};
  ct_tensor *top = ct_nn_reduce(n, p.indices, CT_MAX, all_axes(p.indices), false);
  ct_value *needed = ct_nn_affine(n, ct_nn_item(n, top, 0), 1, 1);
  ct_shape bins = {1, {ct_nn_max(n, needed, ct_arg_size(c, "minlength", ct_nn_int(n, 0)))}};
  ct_nn_check_shape(n, &bins);
  ct_tensor *weights = ct_arg_optional(c, "weights", c->dtype);
  if (!weights) weights = ct_nn_full(n, c->dtype, 1, NULL);
  return scattered(n, &p, ct_nn_full(n, c->dtype, 0, &bins), weights, CT_ADD);
}

// clang-format off
const ct_operator ct_indexing_operators[] = {
  {"index _unsafe_index", take_subscript},        {"index_put _unsafe_index_put", put_subscript},
  {"index_select", index_select},                 {"gather", gather},
  {"take_along_dim", take_along},                 {"take", take_along, true},
  {"scatter scatter_reduce", scatter, BY_ELEMENT}, {"scatter_add", scatter, BY_ELEMENT | ADDS},
  {"index_copy index_fill index_reduce", scatter}, {"index_add", scatter, ADDS},
  {"embedding", embedding},
  {"embedding_bag _embedding_bag _embedding_bag_forward_only", embedding_bag},
  {"searchsorted", search},                       {"bucketize", search, true},
  {"nonzero argwhere", nonzero},                  {"nonzero_numpy where.default", nonzero, true},
  {"masked_select", masked},                      {"masked_scatter", masked, true},
  {"bincount", bincount},                         {"histc", histogram},
  {"tril_indices", triangle_indices},             {"triu_indices", triangle_indices, true},
  {"pdist _pdist_forward", pair_distances},       {"isin", is_in},
  {0},
};
// clang-format on
