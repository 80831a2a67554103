// views.c: the operators that only move elements.
#include <string.h>

#include "front/nn/operators.h"
#include "front/nn/scalars.h"

static ct_tensor *reshaped(ct_nn *n, ct_tensor *x, const ct_shape *shape) {
  struct ct_tensor y = *ct_nn_wrap(n, x->value, x->dtype, shape),
                   *kept = CT_NEW(n->arena, struct ct_tensor);
  y.below = x->below;
  *kept = y;
  return kept;
}

ct_tensor *ct_nn_reshape(ct_nn *n, ct_tensor *x, const ct_shape *shape) {
  ct_value *one = ct_nn_int(n, 1), *count = ct_nn_product(n, &x->shape, 0, x->shape.rank);
  ct_value *is_open[CT_MAX_RANK] = {0}, *has_open = ct_zero(&n->b, &ct_i1);
  ct_shape own = {0};
  for (unsigned i = 0; i < shape->rank; i++) {
    is_open[i] = ct_nn_holds(n, shape->sizes[i], CT_EQ, ct_nn_int(n, -1));
    has_open = ct_nn_either(n, has_open, is_open[i]);
    ct_nn_push(n, &own, ct_nn_choose(n, is_open[i], one, shape->sizes[i]));
  }
  ct_nn_check_shape(n, &own);
  if (!ct_is_int(has_open, 0)) {
    ct_value *rest = ct_nn_choose(n, has_open, ct_nn_product(n, &own, 0, own.rank), one);
    rest = ct_nn_floor_div(n, count, rest);
    for (unsigned i = 0; i < own.rank; i++)
      own.sizes[i] = ct_nn_choose(n, is_open[i], rest, own.sizes[i]);
  }
  ct_value *fits = ct_nn_holds(n, count, CT_EQ, ct_nn_product(n, &own, 0, own.rank));
  if (!ct_is_int(fits, -1))
    ct_nn_check(n, fits,
                ct_format(n->arena, "cannot reshape %s to %s", ct_nn_shape_text(n, &x->shape),
                          ct_nn_shape_text(n, shape)));
  return reshaped(n, x, &own);
}

ct_tensor *ct_nn_flatten(ct_nn *n, ct_tensor *x, unsigned first, unsigned end) {
  ct_shape shape = {0};
  ct_nn_push_all(n, &shape, &x->shape, 0, first);
  ct_nn_push(n, &shape, ct_nn_product(n, &x->shape, first, end));
  ct_nn_push_all(n, &shape, &x->shape, end, x->shape.rank);
  return reshaped(n, x, &shape);
}

ct_tensor *ct_nn_squeeze(ct_nn *n, ct_tensor *x, unsigned axes) {
  ct_shape shape = {0};
  for (unsigned i = 0; i < x->shape.rank; i++) {
    if (axes >> i & 1) (void)ct_nn_same(n, x->shape.sizes[i], ct_nn_int(n, 1));
    else ct_nn_push(n, &shape, x->shape.sizes[i]);
  }
  return reshaped(n, x, &shape);
}

ct_tensor *ct_nn_unsqueeze(ct_nn *n, ct_tensor *x, unsigned axes) {
  ct_shape shape = {0};
  for (unsigned next = 0; axes || next < x->shape.rank; axes >>= 1) {
    ct_nn_require(n, (axes & 1) || next < x->shape.rank, "a new axis is out of range");
    ct_nn_push(n, &shape, axes & 1 ? ct_nn_int(n, 1) : x->shape.sizes[next++]);
  }
  return reshaped(n, x, &shape);
}

ct_tensor *ct_nn_along(ct_nn *n, ct_tensor *x, unsigned axis, unsigned rank) {
  ct_nn_require(n, x->shape.rank == 1 && axis < rank,
                "it has %s where it needs a vector for axis %u of %u",
                ct_nn_shape_text(n, &x->shape), axis, rank);
  return ct_nn_unsqueeze(n, x, ((1U << rank) - 1) & ~(1U << axis));
}

ct_tensor *ct_nn_permute(ct_nn *n, ct_tensor *x, const unsigned *order) {
  ct_shape shape = {0};
  ct_value *at[CT_MAX_RANK];
  bool moves = false;
  for (unsigned i = 0, seen = 0; i < x->shape.rank; seen |= 1U << order[i++]) {
    ct_nn_require(n, order[i] < x->shape.rank && !(seen >> order[i] & 1),
                  "its axes are no permutation");
    ct_nn_push(n, &shape, x->shape.sizes[order[i]]);
    moves |= order[i] != i;
  }
  if (!moves) return x;
  ct_nn_kernel k = ct_nn_open(n, &shape);
  for (unsigned i = 0; i < shape.rank; i++) at[order[i]] = k.index[i];
  return ct_nn_close(&k, x->dtype, ct_nn_read(&k, x, at));
}

ct_tensor *ct_nn_transpose(ct_nn *n, ct_tensor *x, unsigned first, unsigned second) {
  unsigned order[CT_MAX_RANK];
  ct_nn_require(n, first < x->shape.rank && second < x->shape.rank, "an operand has too few axes");
  for (unsigned i = 0; i < CT_MAX_RANK; i++) order[i] = i;
  order[first] = second;
  order[second] = first;
  return ct_nn_permute(n, x, order);
}

ct_tensor *ct_nn_move_axis(ct_nn *n, ct_tensor *x, unsigned from, unsigned to) {
  unsigned order[CT_MAX_RANK];
  ct_nn_require(n, from < x->shape.rank && to < x->shape.rank, "an operand has too few axes");
  for (unsigned i = 0; i < CT_MAX_RANK; i++) {
    unsigned among_others = i - (i > to);
    order[i] = i == to ? from : among_others + (among_others >= from);
  }
  return ct_nn_permute(n, x, order);
}

ct_tensor *ct_nn_expand(ct_nn *n, ct_tensor *x, const ct_shape *shape) {
  ct_nn_require(n, x->shape.rank <= shape->rank, "cannot broadcast %s to %s",
                ct_nn_shape_text(n, &x->shape), ct_nn_shape_text(n, shape));
  ct_shape own = {0};
  ct_nn_push_all(n, &own, shape, 0, shape->rank);
  if (x->shape.rank == own.rank &&
      !memcmp((const void *)x->shape.sizes, (void *)own.sizes, own.rank * sizeof(ct_value *)))
    return x;
  ct_nn_check_shape(n, &own);
  ct_shape common = ct_nn_broadcast(n, &own, &x->shape);
  for (unsigned i = 0; i < own.rank; i++) (void)ct_nn_same(n, own.sizes[i], common.sizes[i]);
  ct_nn_kernel k = ct_nn_open(n, &own);
  return ct_nn_close(&k, x->dtype, ct_nn_read_broadcast(&k, x, own.rank));
}

ct_tensor *ct_nn_tile(ct_nn *n, ct_tensor *x, ct_value *const *repeats) {
  for (unsigned axis = 0; axis < x->shape.rank; axis++) {
    if (ct_is_int(repeats[axis], 1)) continue;
    ct_tensor *single = ct_nn_unsqueeze(n, x, 1U << axis);
    ct_shape shape = single->shape;
    shape.sizes[axis] = repeats[axis];
    x = ct_nn_flatten(n, ct_nn_expand(n, single, &shape), axis, axis + 2);
  }
  return x;
}

static ct_value *from_start(ct_nn *n, ct_value *index, ct_value *size) {
  ct_value *zero = ct_nn_int(n, 0);
  return ct_nn_add(n, index, ct_nn_choose(n, ct_nn_holds(n, index, CT_SLT, zero), size, zero));
}

ct_nn_span ct_nn_span_of(ct_nn *n, ct_value *size, ct_value *start, ct_value *end, ct_value *step) {
  const int64_t far = INT64_MAX / 4;
  ct_value *zero = ct_nn_int(n, 0), *ends[] = {start, end};
  step = step ? ct_nn_min(n, step, ct_nn_int(n, far)) : ct_nn_int(n, 1);
  step = ct_nn_max(n, step, ct_nn_int(n, -far));
  ct_nn_check(n, ct_nn_holds(n, step, CT_NE, zero), "a slice has the step 0");
  ct_value *rises = ct_nn_holds(n, step, CT_SGT, zero);
  ct_value *least = ct_nn_choose(n, rises, zero, ct_nn_int(n, -1)),
           *most = ct_nn_add(n, size, least);
  for (unsigned i = 0; i < 2; i++) {
    if (!ends[i]) ends[i] = ct_nn_choose(n, rises, i ? most : least, i ? least : most);
    else if (ct_nn_range_of(n, ends[i]).least >= far) ends[i] = most;
    else if (ct_nn_range_of(n, ends[i]).most <= -far) ends[i] = least;
    else ends[i] = ct_nn_min(n, ct_nn_max(n, from_start(n, ends[i], size), least), most);
  }
  ct_value *direction = ct_nn_affine(n, least, 2, 1);
  ct_value *distance = ct_nn_max(n, ct_nn_mul(n, ct_nn_sub(n, ends[1], ends[0]), direction), zero);
  return (ct_nn_span){ends[0], ct_nn_ceil_div(n, distance, ct_nn_mul(n, step, direction)), step};
}

static void place_in_span(ct_nn_kernel *k, unsigned rank, unsigned axis, ct_nn_span span,
                          ct_value **at) {
  for (unsigned i = 0; i < rank; i++)
    at[i] = i == axis ? ct_nn_step(k, k->index[i], span.step, span.start) : k->index[i];
}

ct_tensor *ct_nn_slice(ct_nn *n, ct_tensor *x, unsigned axis, ct_nn_span span) {
  ct_shape shape = x->shape;
  ct_value *at[CT_MAX_RANK];
  if (span.count == shape.sizes[axis] && ct_is_int(span.step, 1)) return x;
  shape.sizes[axis] = span.count;
  ct_nn_kernel k = ct_nn_open(n, &shape);
  place_in_span(&k, shape.rank, axis, span, at);
  return ct_nn_close(&k, x->dtype, ct_nn_read(&k, x, at));
}

ct_tensor *ct_nn_set_slice(ct_nn *n, ct_tensor *x, unsigned axis, ct_nn_span span,
                           ct_tensor *part) {
  ct_shape shape = x->shape;
  ct_value *at[CT_MAX_RANK];
  ct_nn_same_dtype(n, x, part);
  ct_nn_require(n, part->shape.rank == shape.rank, "its operands differ in rank");
  shape.sizes[axis] = span.count;
  for (unsigned i = 0; i < shape.rank; i++)
    (void)ct_nn_same(n, shape.sizes[i], part->shape.sizes[i]);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  place_in_span(&k, shape.rank, axis, span, at);
  return ct_nn_close_into(&k, x, CT_SET, NULL, ct_nn_read(&k, part, k.index), at);
}

ct_tensor *ct_nn_narrow(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *start, ct_value *count) {
  ct_nn_require(n, axis < x->shape.rank, "an operand has too few axes");
  ct_value *size = x->shape.sizes[axis];
  const char *text = "a range lies outside its axis";
  ct_nn_check(n, ct_nn_holds(n, start, CT_ULE, size), text);
  ct_nn_check(n, ct_nn_holds(n, count, CT_ULE, ct_nn_sub(n, size, start)), text);
  return ct_nn_slice(n, x, axis, (ct_nn_span){start, count, ct_nn_int(n, 1)});
}

ct_tensor *ct_nn_select(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *index) {
  ct_nn_require(n, axis < x->shape.rank, "an operand has too few axes");
  ct_value *size = x->shape.sizes[axis], *at[CT_MAX_RANK];
  index = from_start(n, index, size);
  ct_nn_check(n, ct_nn_holds(n, index, CT_ULT, size), "an index is out of range");
  ct_shape shape = {0};
  ct_nn_push_all(n, &shape, &x->shape, 0, axis);
  ct_nn_push_all(n, &shape, &x->shape, axis + 1, x->shape.rank);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  for (unsigned i = 0; i < x->shape.rank; i++) at[i] = i == axis ? index : k.index[i - (i > axis)];
  return ct_nn_close(&k, x->dtype, ct_nn_read(&k, x, at));
}

ct_tensor *ct_nn_flip(ct_nn *n, ct_tensor *x, unsigned axis) {
  ct_value *size = x->shape.sizes[axis], *last = ct_nn_affine(n, size, 1, -1);
  return ct_nn_slice(n, x, axis, (ct_nn_span){last, size, ct_nn_int(n, -1)});
}

ct_tensor *ct_nn_concat(ct_nn *n, size_t count, ct_tensor *const *parts, unsigned axis) {
  ct_nn_require(n, count, "it has nothing to join");
  if (count == 1) return parts[0];
  ct_shape shape = parts[0]->shape;
  for (size_t i = 1; i < count; i++) {
    ct_nn_require(n, parts[i]->shape.rank == shape.rank, "its operands differ in rank");
    for (unsigned j = 0; j < shape.rank; j++)
      shape.sizes[j] =
          (j == axis ? ct_nn_add : ct_nn_same)(n, shape.sizes[j], parts[i]->shape.sizes[j]);
  }
  ct_tensor *whole = ct_nn_full(n, parts[0]->dtype, 0, &shape);
  ct_value *start = ct_nn_int(n, 0), *one = ct_nn_int(n, 1);
  for (size_t i = 0; i < count; i++) {
    ct_value *size = parts[i]->shape.sizes[axis];
    whole = ct_nn_set_slice(n, whole, axis, (ct_nn_span){start, size, one}, parts[i]);
    start = ct_nn_add(n, start, size);
  }
  return whole;
}

// Where the element at `index`, which may be outside the axis, comes from.
static ct_value *folded_index(ct_nn_kernel *k, ct_value *index, ct_value *size,
                              ct_nn_padding mode) {
  ct_nn *n = k->n;
  ct_builder *b = &k->b;
  ct_nn_check(n, ct_nn_holds(n, size, CT_SGT, ct_nn_int(n, 0)),
              "an empty axis cannot be padded so");
  ct_value *last = ct_nn_affine(n, size, 1, -1), *period = size;
  if (mode == CT_PAD_EDGE)
    return ct_binary(b, CT_OP_MINSI, ct_binary_imm(b, CT_OP_MAXSI, index, 0), last);
  if (mode == CT_PAD_REFLECT) period = ct_nn_affine(n, last, 2, 0);
  period = ct_nn_max(n, period, ct_nn_int(n, 1));
  index = ct_binary(b, CT_OP_ADDI, ct_binary(b, CT_OP_REMSI, index, period), period);
  index = ct_binary(b, CT_OP_REMSI, index, period);
  if (mode == CT_PAD_WRAP) return index;
  return ct_binary(b, CT_OP_MINSI, index, ct_binary(b, CT_OP_SUBI, period, index));
}

static ct_value *amount_of(ct_nn *n, ct_value *amount) {
  const int64_t most = INT64_C(1) << 44;
  if (!amount) return ct_nn_int(n, 0);
  ct_nn_check(n, ct_nn_holds(n, amount, CT_SLE, ct_nn_int(n, most)), "the padding is too large");
  ct_nn_check(n, ct_nn_holds(n, amount, CT_SGE, ct_nn_int(n, -most)), "the padding is too large");
  return ct_nn_settle(n, amount);
}

ct_tensor *ct_nn_pad(ct_nn *n, ct_tensor *x, ct_value *const *before, ct_value *const *after,
                     ct_nn_padding mode, ct_tensor *fill) {
  ct_shape shape = x->shape;
  ct_value *shifts[CT_MAX_RANK], *at[CT_MAX_RANK];
  unsigned axes = 0;
  for (unsigned i = 0; i < shape.rank; i++) {
    ct_value *first = amount_of(n, before[i]), *last = amount_of(n, after[i]);
    axes |= (unsigned)(!ct_is_int(first, 0) || !ct_is_int(last, 0)) << i;
    shifts[i] = ct_nn_affine(n, first, -1, 0);
    shape.sizes[i] = ct_nn_add(n, ct_nn_add(n, shape.sizes[i], first), last);
  }
  if (!axes) return x;
  if (fill) ct_nn_same_dtype(n, x, fill);
  ct_nn_check_shape(n, &shape);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  ct_value *mask = ct_consti(&k.b, &ct_i1, 1);
  for (unsigned i = 0; i < shape.rank; i++) {
    at[i] = ct_binary_nsw(&k.b, CT_OP_ADDI, k.index[i], shifts[i]);
    if (!(axes >> i & 1)) continue;
    if (mode != CT_PAD_CONSTANT) at[i] = folded_index(&k, at[i], x->shape.sizes[i], mode);
    else mask = ct_binary(&k.b, CT_OP_ANDI, mask, ct_nn_within(&k, at[i], x->shape.sizes[i]));
  }
  ct_value *element = ct_extract_if(&k.b, mask, x->value, at);
  if (fill) element = ct_select(&k.b, mask, element, ct_nn_item(n, fill, 0));
  return ct_nn_close(&k, x->dtype, element);
}

ct_tensor *ct_nn_crop(ct_nn *n, ct_tensor *x, ct_value **before, ct_value **after) {
  ct_value *cuts[2][CT_MAX_RANK] = {{NULL}}, **sides[] = {before, after}, *zero = ct_nn_int(n, 0);
  for (unsigned i = 0; i < 2 * x->shape.rank; i++) {
    ct_value **amount = &sides[i % 2][i / 2];
    cuts[i % 2][i / 2] = ct_nn_min(n, amount_of(n, *amount), zero);
    *amount = ct_nn_max(n, amount_of(n, *amount), zero);
  }
  return ct_nn_pad(n, x, cuts[0], cuts[1], CT_PAD_CONSTANT, NULL);
}

ct_tensor *ct_nn_cut_or_pad(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size) {
  ct_value *before[CT_MAX_RANK] = {0}, *after[CT_MAX_RANK] = {0}, *own = x->shape.sizes[axis];
  if (size == own) return x;
  if (ct_nn_min(n, size, own) == size) return ct_nn_narrow(n, x, axis, ct_nn_int(n, 0), size);
  after[axis] = ct_nn_sub(n, size, own);
  return ct_nn_pad(n, x, before, after, CT_PAD_CONSTANT, NULL);
}

ct_tensor *ct_nn_unfold(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size, ct_value *step) {
  ct_value *slack = ct_nn_sub(n, x->shape.sizes[axis], size), *at[CT_MAX_RANK];
  ct_nn_check(n, ct_nn_holds(n, slack, CT_SGE, ct_nn_int(n, 0)),
              "the window is longer than the axis");
  ct_shape box = x->shape;
  box.sizes[axis] = ct_nn_affine(n, ct_nn_floor_div(n, slack, step), 1, 1);
  ct_nn_push(n, &box, size);
  ct_nn_check_shape(n, &box);
  ct_nn_kernel k = ct_nn_open(n, &box);
  for (unsigned i = 0; i < x->shape.rank; i++) at[i] = k.index[i];
  at[axis] = ct_nn_step(&k, k.index[axis], step, k.index[x->shape.rank]);
  return ct_nn_close(&k, x->dtype, ct_nn_read(&k, x, at));
}

ct_tensor *ct_nn_iota(ct_nn *n, ct_value *count) {
  ct_shape shape = {1, {ct_nn_settle(n, count)}};
  ct_nn_check_shape(n, &shape);
  ct_nn_kernel k = ct_nn_open(n, &shape);
  struct ct_tensor *x = CT_NEW(n->arena, struct ct_tensor);
  *x = *ct_nn_close(&k, CT_I64, k.index[0]);
  x->below = shape.sizes[0];
  return x;
}

ct_tensor *ct_nn_positions(ct_nn *n, const ct_shape *shape) {
  ct_nn_kernel k = ct_nn_open(n, shape);
  ct_value *position = ct_index(&k.b, 0);
  for (unsigned i = 0; i < shape->rank; i++)
    position = ct_nn_step(&k, position, shape->sizes[i], k.index[i]);
  return ct_nn_close(&k, CT_I64, position);
}

ct_tensor *ct_nn_triangle(ct_nn *n, ct_tensor *x, bool is_upper, ct_value *offset) {
  unsigned rank = x->shape.rank;
  ct_nn_require(n, rank >= 2, "it needs matrices");
  ct_nn_kernel k = ct_nn_open(n, &x->shape);
  ct_value *diagonal = ct_binary(&k.b, CT_OP_SUBI, k.index[rank - 1], k.index[rank - 2]);
  ct_value *stays = ct_compare(&k.b, is_upper ? CT_SGE : CT_SLE, diagonal, offset);
  return ct_nn_close(&k, x->dtype, ct_extract_if(&k.b, stays, x->value, k.index));
}
