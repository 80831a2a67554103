// copies.c: operators that rearrange elements into memory of their own.
#include "front/torch/node.h"

static ct_tensor *clone(ct_nn *n, ct_node *c) { return ct_nn_cast(n, ct_self(c), c->dtype); }

// Axes of size 1 that come before those of `shape` are dropped, as an assignment does.
ct_tensor *ct_pt2_fitted(ct_nn *n, ct_tensor *x, const ct_shape *shape) {
  if (rank_of(x) > shape->rank) x = ct_nn_squeeze(n, x, (1U << (rank_of(x) - shape->rank)) - 1);
  return ct_nn_expand(n, x, shape);
}

static ct_tensor *overwrite(ct_nn *n, ct_node *c) {
  return ct_pt2_fitted(n, ct_arg_as(c, ct_argument_name(c, 1), c->dtype), &ct_self(c)->shape);
}

static ct_tensor *concatenate(ct_nn *n, ct_node *c) {
  enum { ALONG_DIM, STACKED, HORIZONTAL, VERTICAL };
  ct_tensor_vec given = ct_arg_tensors(c, "tensors"), parts = {0};
  unsigned rank = (unsigned)json_array_size(ct_get(c->meta, "sizes"));
  unsigned axis = ct_arg_axis(c, "dim", c->variant == HORIZONTAL && rank > 1, rank);
  CT_EACH(i, given) {
    ct_tensor *part = ct_nn_cast(n, given.items[i], c->dtype);
    if (c->variant == STACKED) part = ct_nn_unsqueeze(n, part, 1U << axis);
    while (c->variant >= HORIZONTAL && rank_of(part) < rank) part = ct_nn_unsqueeze(n, part, 1);
    // An empty vector goes with tensors of any shape.
    if (rank == 1 || rank_of(part) != 1 || !ct_is_int(part->shape.sizes[0], 0))
      CT_PUSH(n->arena, &parts, part);
  }
  ct_nn_require(n, parts.len, "it needs some tensors");
  return ct_nn_concat(n, parts.len, parts.items, axis);
}

static ct_tensor *repeat(ct_nn *n, ct_node *c) {
  ct_value_vec given = ct_arg_sizes(c, ct_argument_name(c, 1));
  ct_tensor *x = ct_self(c);
  ct_value *counts[CT_MAX_RANK];
  while (rank_of(x) < given.len) x = ct_nn_unsqueeze(n, x, 1);
  for (size_t i = 0, missing = rank_of(x) - given.len; i < rank_of(x); i++)
    counts[i] = i < missing ? ct_nn_int(n, 1) : given.items[i - missing];
  return ct_nn_tile(n, x, counts);
}

ct_tensor *ct_repeat_each(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *count) {
  x = ct_nn_unsqueeze(n, x, 2U << axis);
  ct_shape shape = x->shape;
  shape.sizes[axis + 1] = count;
  ct_nn_check_shape(n, &shape);
  return ct_nn_flatten(n, ct_nn_expand(n, x, &shape), axis, axis + 2);
}

// 0 as often as the first count says, then 1, and so on.
static ct_tensor *runs(ct_nn *n, ct_node *c, ct_tensor *counts) {
  ct_nn_require(n, rank_of(counts) == 1, "it needs a vector of repeats");
  counts = ct_without_negatives(n, ct_nn_cast(n, counts, CT_I64));
  ct_value *total = ct_nn_item(n, sum_over(n, counts, 1), 0);
  total = ct_nn_same(n, total, ct_arg_size(c, "output_size", total));
  ct_shape shape = {1, {ct_nn_affine(n, total, 1, 1)}};
  ct_nn_check_shape(n, &shape);
  ct_tensor *ends = ct_nn_cumulative(n, counts, CT_ADD, 0),
            *none = ct_nn_full(n, CT_I64, 0, &shape);
  ct_tensor *steps =
      ct_nn_index_put(n, none, 0, 1, &ends, ct_nn_full(n, CT_I64, 1, &ends->shape), CT_ADD);
  return ct_nn_narrow(n, ct_nn_cumulative(n, steps, CT_ADD, 0), 0, ct_nn_int(n, 0), total);
}

static ct_tensor *repeated_indices(ct_nn *n, ct_node *c) { return runs(n, c, ct_self(c)); }

static ct_tensor *repeat_interleave(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_argument(c, "dim") ? ct_self(c) : flattened(n, ct_self(c));
  unsigned axis = ct_arg_axis(c, "dim", 0, rank_of(x));
  ct_pt2_ignore(c, "output_size");
  if (!c->variant) return ct_repeat_each(n, x, axis, ct_need_size(c, "repeats"));
  ct_shape each = {1, {x->shape.sizes[axis]}};
  ct_tensor *indices = runs(n, c, ct_nn_expand(n, ct_arg_tensor(c, "repeats"), &each));
  return ct_nn_index(n, x, axis, 1, &indices);
}

static ct_tensor *flip(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  unsigned axes = ct_arg_sizes(c, "dims").len ? ct_arg_axes(c, "dims", rank_of(x)) : c->variant;
  for (unsigned axis = 0; axis < rank_of(x); axis++)
    if (axes >> axis & 1) x = ct_nn_flip(n, x, axis);
  return x;
}

static ct_tensor *quarter_turns(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  unsigned turns = (unsigned)ct_arg_int(c, "k", 1) & 3;
  unsigned first = ct_nn_axis(n, ct_arg_int_at(c, "dims", 0, 0), rank_of(x));
  unsigned second = ct_nn_axis(n, ct_arg_int_at(c, "dims", 1, 1), rank_of(x));
  while (turns--) x = ct_nn_transpose(n, ct_nn_flip(n, x, second), first, second);
  return x;
}

static ct_tensor *rolled(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *shift) {
  ct_value *size = x->shape.sizes[axis];
  if (ct_is_int(size, 0)) return x;
  ct_value *turns = ct_nn_floor_div(n, shift, ct_nn_max(n, size, ct_nn_int(n, 1)));
  ct_value *tail = ct_nn_min(n, ct_nn_sub(n, shift, ct_nn_mul(n, turns, size)), size);
  ct_value *head = ct_nn_sub(n, size, tail);
  ct_tensor *parts[2] = {ct_nn_narrow(n, x, axis, head, tail)};
  parts[1] = ct_nn_narrow(n, x, axis, ct_nn_int(n, 0), head);
  return ct_nn_concat(n, 2, parts, axis);
}

static ct_tensor *roll(ct_nn *n, ct_node *c) {
  ct_value_vec shifts = ct_arg_sizes(c, "shifts"), dims = ct_arg_sizes(c, "dims");
  ct_tensor *x = dims.len ? ct_self(c) : flattened(n, ct_self(c));
  ct_nn_require(n, shifts.len == (dims.len ? dims.len : 1), "it needs a shift for each axis");
  CT_EACH(i, shifts) {
    unsigned axis = dims.len ? ct_nn_axis(n, ct_pt2_known(n, dims.items[i]), rank_of(x)) : 0;
    x = rolled(n, x, axis, shifts.items[i]);
  }
  return ct_nn_reshape(n, x, &c->x->shape);
}

// The variant is the direction.
static ct_tensor *roll_halfway(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  unsigned axes = ct_arg_axes(c, "dim", rank_of(x));
  for (unsigned axis = 0; axis < rank_of(x); axis++) {
    ct_value *half = ct_nn_floor_div(n, x->shape.sizes[axis], ct_nn_int(n, 2));
    if (axes >> axis & 1) x = rolled(n, x, axis, ct_nn_affine(n, half, c->variant, 0));
  }
  return x;
}

static ct_tensor *pad(ct_nn *n, ct_node *c) {
  ct_value_vec amounts = ct_arg_sizes(c, ct_argument_name(c, 1));
  ct_value *before[CT_MAX_RANK] = {0}, *after[CT_MAX_RANK] = {0};
  unsigned rank = rank_of(ct_self(c));
  ct_nn_require(n, amounts.len % 2 == 0 && amounts.len / 2 <= rank, "it needs two amounts an axis");
  CT_EACH(i, amounts) (i % 2 ? after : before)[rank - 1 - (i / 2)] = amounts.items[i];
  int mode =
      c->variant ? c->variant : ct_arg_choice(c, "mode", "constant reflect replicate circular");
  ct_tensor *x = mode == CT_PAD_WRAP ? ct_nn_crop(n, c->x, before, after) : c->x;
  return ct_nn_pad(n, x, before, after, mode, ct_arg_optional(c, "value", c->x->dtype));
}

static ct_tensor *triangle(ct_nn *n, ct_node *c) {
  return ct_nn_triangle(n, ct_self(c), c->variant, ct_arg_size(c, "diagonal", ct_nn_int(n, 0)));
}

static ct_tensor *set_slice(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c), *part = ct_arg_as(c, "src", x->dtype);
  unsigned axis = ct_arg_axis(c, "dim", 0, rank_of(x));
  ct_value *start = ct_arg_size(c, c->variant ? "index" : "start", NULL);
  ct_value *end = ct_arg_size(c, "end", NULL), *step = ct_arg_size(c, "step", NULL);
  ct_nn_span span = ct_nn_span_of(n, x->shape.sizes[axis], start, end, step);
  if (c->variant) {
    span.count = ct_nn_min(n, span.count, ct_nn_int(n, 1));
    part = ct_nn_unsqueeze(n, part, 1U << axis);
  }
  span.count = ct_nn_same(n, span.count, size_of(n, part, axis));
  return ct_nn_set_slice(n, x, axis, span, part);
}

// `x` with the last axis of `part` on a diagonal of these two axes.
static ct_tensor *set_diagonal(ct_nn *n, ct_node *c, ct_tensor *x, ct_tensor *part,
                               int64_t row_axis, int64_t column_axis) {
  int64_t offset = ct_arg_int(c, "offset", 0);
  unsigned rank = rank_of(x), row = ct_arg_axis(c, "dim1", row_axis, rank);
  unsigned column = ct_arg_axis(c, "dim2", column_axis, rank);
  ct_nn_require(n, row != column && rank_of(part) + 1 == rank, "it needs two axes for a diagonal");
  ct_value *starts[CT_MAX_RANK] = {0}, *at[CT_MAX_RANK], *one = ct_nn_int(n, 1);
  starts[row] = ct_nn_affine(n, ct_nn_int(n, offset < 0 ? offset : 0), -1, 0);
  starts[column] = ct_nn_int(n, offset > 0 ? offset : 0);
  for (unsigned i = 0, next = 0; i < rank; i++) {
    if (starts[i]) ct_nn_narrow(n, x, i, starts[i], size_of(n, part, -1));  // checks the bounds
    else ct_nn_same(n, x->shape.sizes[i], part->shape.sizes[next++]);
  }
  ct_nn_kernel k = ct_nn_open(n, &part->shape);
  for (unsigned i = 0, next = 0; i < rank; i++)
    at[i] = starts[i] ? ct_nn_step(&k, k.index[rank - 2], one, starts[i]) : k.index[next++];
  return ct_nn_close_into(&k, x, CT_SET, NULL, ct_nn_read(&k, part, k.index), at);
}

static ct_tensor *diagonal_scatter(ct_nn *n, ct_node *c) {
  return set_diagonal(n, c, ct_self(c), ct_arg_as(c, "src", ct_self(c)->dtype), 0, 1);
}

static ct_tensor *fill_diagonal(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  ct_nn_require(n, rank_of(x) == 2 && !ct_arg_flag(c, "wrap", false),
                "it needs a matrix, and wrap=False");
  ct_shape line = {1, {ct_nn_min(n, x->shape.sizes[0], x->shape.sizes[1])}};
  return set_diagonal(n, c, x, ct_nn_expand(n, ct_arg_as(c, "fill_value", x->dtype), &line), 0, 1);
}

static ct_tensor *diag_embed(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  return set_diagonal(n, c, ct_nn_full(n, ct_self(c)->dtype, 0, &shape), ct_self(c), -2, -1);
}

// The matrix with this diagonal, or the diagonal of this matrix.
static ct_tensor *diag(ct_nn *n, ct_node *c) {
  ct_tensor *x = ct_self(c);
  int64_t offset = ct_arg_int(c, "diagonal", 0);
  ct_shape shape = ct_result_shape(c);
  ct_nn_require(n, rank_of(x) + shape.rank == 3 && shape.rank % 3, "it needs a vector or a matrix");
  ct_tensor *steps = ct_nn_iota(n, (rank_of(x) == 1 ? x->shape : shape).sizes[0]);
  ct_tensor *places[2] = {plus(n, steps, offset < 0 ? -(double)offset : 0)};
  places[1] = plus(n, steps, offset > 0 ? (double)offset : 0);
  if (rank_of(x) == 2) return ct_nn_index(n, x, 0, 2, places);
  return ct_nn_index_put(n, ct_nn_full(n, x->dtype, 0, &shape), 0, 2, places, x, CT_SET);
}

// Splits the last three axes into `parts`, puts those in `order`, and gives the declared shape.
static ct_tensor *regrouped(ct_nn *n, ct_node *c, ct_value *const parts[5],
                            const unsigned order[5]) {
  ct_shape split = {1, {ct_nn_product(n, &c->x->shape, 0, rank_of(c->x) - 3)}};
  unsigned whole_order[6] = {0};
  for (unsigned i = 0; i < 5; i++) {
    ct_nn_push(n, &split, parts[i]);
    whole_order[1 + i] = 1 + order[i];
  }
  ct_shape shape = ct_result_shape(c);
  return ct_nn_reshape(n, ct_nn_permute(n, ct_nn_reshape(n, c->x, &split), whole_order), &shape);
}

static ct_tensor *pixel_shuffle(ct_nn *n, ct_node *c) {
  ct_value *r = ct_need_size(c, "upscale_factor"), *channels = size_of(n, ct_self(c), -3);
  channels = ct_nn_floor_div(n, channels, ct_nn_mul(n, r, r));
  return regrouped(n, c, (ct_value *[]){channels, r, r, size_of(n, c->x, -2), size_of(n, c->x, -1)},
                   (unsigned[]){0, 3, 1, 4, 2});
}

static ct_tensor *pixel_unshuffle(ct_nn *n, ct_node *c) {
  ct_value *r = ct_need_size(c, "downscale_factor"), *channels = size_of(n, ct_self(c), -3);
  ct_value *rows = ct_nn_floor_div(n, size_of(n, c->x, -2), r);
  ct_value *columns = ct_nn_floor_div(n, size_of(n, c->x, -1), r);
  return regrouped(n, c, (ct_value *[]){channels, rows, r, columns, r},
                   (unsigned[]){0, 2, 4, 1, 3});
}

static ct_tensor *channel_shuffle(ct_nn *n, ct_node *c) {
  ct_value *groups = ct_need_size(c, "groups");
  ct_shape split = {3, {size_of(n, ct_self(c), 0), groups}};
  split.sizes[2] = ct_nn_floor_div(n, size_of(n, c->x, 1), groups);
  ct_nn_push_all(n, &split, &c->x->shape, 2, rank_of(c->x));
  return ct_nn_reshape(n, ct_nn_transpose(n, ct_nn_reshape(n, c->x, &split), 1, 2), &c->x->shape);
}

static ct_tensor *broadcast_all(ct_nn *n, ct_node *c) {
  ct_tensor_vec all = ct_arg_tensors(c, "tensors");
  bool is_crossed = ct_arg_choice(c, "indexing", "ij xy") && all.len > 1;
  ct_shape shape = ct_result_shape(c);
  ct_nn_require(n, !c->variant || all.len == shape.rank, "it needs a vector for each axis");
  CT_EACH(i, all) {
    unsigned axis = (unsigned)(is_crossed && i < 2 ? 1 - i : i);
    if (c->variant) all.items[i] = ct_nn_along(n, flattened(n, all.items[i]), axis, shape.rank);
    all.items[i] = ct_nn_expand(n, all.items[i], &shape);
  }
  return ct_first_of(c, all);
}

static ct_tensor *differences(ct_nn *n, ct_node *c) {
  unsigned axis = ct_arg_axis(c, "dim", -1, rank_of(ct_self(c)));
  ct_tensor *parts[3];
  size_t count = 0;
  if (ct_argument(c, "prepend")) parts[count++] = ct_arg_as(c, "prepend", c->dtype);
  parts[count++] = ct_nn_cast(n, c->x, c->dtype);
  if (ct_argument(c, "append")) parts[count++] = ct_arg_as(c, "append", c->dtype);
  ct_tensor *x = ct_nn_concat(n, count, parts, axis);
  int64_t order = ct_arg_int(c, "n", 1);
  ct_nn_require(n, order <= 64, "differences of so high an order are not supported");
  if (!order) return c->x;
  while (order-- > 0) {
    ct_value *length = ct_nn_affine(n, x->shape.sizes[axis], 1, -1);
    ct_tensor *later = ct_nn_narrow(n, x, axis, ct_nn_int(n, 1), length);
    x = ct_nn_binary(n, c->dtype == CT_BOOL ? CT_NN_XOR : CT_NN_SUB, later,
                     ct_nn_narrow(n, x, axis, ct_nn_int(n, 0), length));
  }
  return x;
}

// clang-format off
const ct_operator ct_copy_operators[] = {
  {"clone _to_copy prims.convert_element_type.default", clone},
  {"copy fill", overwrite},
  {"cat concat concatenate", concatenate},   {"stack", concatenate, 1},
  {"hstack", concatenate, 2},                {"vstack row_stack", concatenate, 3},
  {"repeat tile", repeat},                   {"repeat_interleave.Tensor", repeated_indices},
  {"repeat_interleave.self_int", repeat_interleave},
  {"repeat_interleave.self_Tensor", repeat_interleave, true},
  {"flip", flip},   {"flipud", flip, 1},   {"fliplr", flip, 2},   {"roll", roll},
  {"fft_fftshift", roll_halfway, 1},         {"fft_ifftshift", roll_halfway, -1},
  {"pad constant_pad_nd", pad},
  {"reflection_pad1d reflection_pad2d reflection_pad3d", pad, CT_PAD_REFLECT},
  {"replication_pad1d replication_pad2d replication_pad3d", pad, CT_PAD_EDGE},
  {"tril", triangle},                        {"triu", triangle, true},
  {"slice_scatter", set_slice},              {"select_scatter", set_slice, true},
  {"diagonal_scatter", diagonal_scatter},    {"diag_embed", diag_embed},
  {"fill_diagonal", fill_diagonal},
  {"pixel_shuffle", pixel_shuffle},          {"pixel_unshuffle", pixel_unshuffle},
  {"channel_shuffle native_channel_shuffle", channel_shuffle},      {"diff", differences},
  {"diag", diag},                            {"rot90", quarter_turns},
  {"broadcast_tensors", broadcast_all},      {"meshgrid", broadcast_all, true},
  {0},
};
// clang-format on
