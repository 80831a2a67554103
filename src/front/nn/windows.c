// windows.c: convolutions and pools. A kernel's box has the axes of the result and then the
// window's.
#include <math.h>

#include "front/nn/operators.h"

enum { LONGEST_STEP = 1 << 20 };

typedef struct {
  unsigned count;
  ct_value *before[CT_MAX_RANK], *after[CT_MAX_RANK];  // by axis of the tensor
  ct_value *strides[CT_MAX_SPATIAL], *dilations[CT_MAX_SPATIAL];
  ct_shape window, spans, positions;  // `spans` are dilated; `positions` counts where it fits
} geometry;

// The window has the sizes of `weight`, if that is not null.
static geometry describe(ct_nn *n, ct_tensor *x, ct_tensor *weight, const ct_nn_window *w) {
  unsigned rank = x->shape.rank;
  ct_nn_require(n, rank >= 3 && rank <= 2 + CT_MAX_SPATIAL,
                "its input must have a batch, channels and 1 to %d more axes", CT_MAX_SPATIAL);
  ct_nn_require(n, !weight || weight->shape.rank == rank, "its input and weight differ in rank");
  ct_nn_require(n, x->dtype != CT_BOOL, "it does not take bool");
  geometry g = {.count = rank - 2};
  for (unsigned i = 0; i < g.count; i++) {
    const ct_nn_window_axis *a = &w->axes[i];
    ct_value *size = weight ? weight->shape.sizes[2 + i] : ct_nn_int(n, a->size);
    ct_nn_require(n,
                  a->stride > 0 && a->stride <= LONGEST_STEP && a->dilation > 0 &&
                      a->dilation <= LONGEST_STEP &&
                      (weight || (a->size > 0 && a->size <= INT32_MAX)),
                  "its window, stride or dilation is out of range");
    g.before[2 + i] = a->before ? a->before : ct_nn_int(n, 0);
    g.after[2 + i] = a->after ? a->after : ct_nn_int(n, 0);
    g.strides[i] = ct_nn_int(n, a->stride);
    g.dilations[i] = ct_nn_int(n, a->dilation);
    ct_nn_push(n, &g.window, size);
    ct_nn_push(n, &g.spans, ct_nn_affine(n, size, a->dilation, 1 - a->dilation));
  }
  return g;
}

static geometry slide(ct_nn *n, ct_tensor *x, ct_tensor *weight, const ct_nn_window *w) {
  geometry g = describe(n, x, weight, w);
  for (unsigned i = 0; i < g.count; i++) {
    ct_value *reach = ct_nn_add(n, x->shape.sizes[2 + i], g.before[2 + i]);
    ct_value *room = ct_nn_sub(n, ct_nn_add(n, reach, g.after[2 + i]), g.spans.sizes[i]);
    ct_value *last = ct_nn_floor_div(n, room, g.strides[i]);
    if (w->rounds_up && !weight) {
      last = ct_nn_ceil_div(n, room, g.strides[i]);
      ct_value *is_out = ct_nn_holds(n, ct_nn_mul(n, last, g.strides[i]), CT_SGE, reach);
      last = ct_nn_choose(n, is_out, ct_nn_affine(n, last, 1, -1), last);
    }
    ct_nn_check(n, ct_nn_holds(n, last, CT_SGE, ct_nn_int(n, 0)),
                "its window is larger than its input");
    ct_nn_push(n, &g.positions, ct_nn_affine(n, last, 1, 1));
  }
  ct_nn_check_shape(n, &g.positions);
  return g;
}

// In the padded tensor.
static ct_value *tap(ct_nn_kernel *k, const geometry *g, unsigned i, ct_value *position,
                     ct_value *offset) {
  return ct_nn_step(k, position, g->strides[i],
                    ct_binary_nsw(&k->b, CT_OP_MULI, offset, g->dilations[i]));
}

// The box of a convolution is [batch, groups, outer channels, positions, inner channels, window],
// without the groups if there is one. Outer channels are those of the weight's first axis.
typedef struct {
  ct_nn_kernel k;
  ct_value *narrow[CT_MAX_RANK], *wide[CT_MAX_RANK], *weight[CT_MAX_RANK];  // places
} convolution;

static convolution open_convolution(ct_nn *n, ct_value *batch, ct_tensor *weight, const geometry *g,
                                    int64_t groups) {
  ct_value *count = ct_nn_int(n, groups), *inner = weight->shape.sizes[1];
  ct_value *outer = ct_nn_floor_div(n, weight->shape.sizes[0], count);
  ct_nn_check(n, ct_nn_holds(n, ct_nn_mul(n, outer, count), CT_EQ, weight->shape.sizes[0]),
              "its groups do not divide its channels");
  ct_shape box = {1, {batch}};
  if (groups > 1) ct_nn_push(n, &box, count);
  ct_nn_push(n, &box, outer);
  unsigned first = box.rank;
  ct_nn_push_all(n, &box, &g->positions, 0, g->count);
  ct_nn_push(n, &box, inner);
  ct_nn_push_all(n, &box, &g->window, 0, g->count);
  convolution c = {.k = ct_nn_open(n, &box)};
  ct_value **index = c.k.index, *group = groups > 1 ? index[1] : ct_nn_int(n, 0);
  c.narrow[0] = c.wide[0] = index[0];
  c.narrow[1] = c.weight[0] = ct_nn_step(&c.k, group, outer, index[first - 1]);
  c.weight[1] = index[first + g->count];
  c.wide[1] = ct_nn_step(&c.k, group, inner, c.weight[1]);
  for (unsigned i = 0; i < g->count; i++) {
    c.narrow[2 + i] = index[first + i];
    c.weight[2 + i] = index[first + g->count + 1 + i];
    c.wide[2 + i] = tap(&c.k, g, i, c.narrow[2 + i], c.weight[2 + i]);
  }
  return c;
}

static ct_tensor *close_convolution(convolution *c, ct_tensor *x, ct_value *const *from,
                                    ct_tensor *weight, const ct_shape *shape, ct_value *const *to) {
  ct_nn_check_shape(c->k.n, shape);
  ct_value *element = ct_nn_read(&c->k, x, from), *factor = ct_nn_read(&c->k, weight, c->weight);
  ct_value *product = ct_binary(&c->k.b, ct_combining_op(CT_MUL, element->type), element, factor);
  return ct_nn_close_into(&c->k, ct_nn_full(c->k.n, x->dtype, 0, shape), CT_ADD, NULL, product, to);
}

static ct_tensor *add_bias(ct_nn *n, ct_tensor *y, ct_tensor *bias, ct_dtype dtype) {
  if (bias) bias = ct_nn_along(n, bias, 1, y->shape.rank);
  if (bias) (void)ct_nn_same(n, bias->shape.sizes[1], y->shape.sizes[1]);
  return ct_nn_scale_shift(n, y, NULL, bias, dtype);
}

static ct_value *all_groups(ct_nn *n, ct_tensor *x, ct_tensor *weight, int64_t groups) {
  ct_nn_same_dtype(n, x, weight);
  ct_nn_require(n, groups > 0 && groups <= LONGEST_STEP, "its number of groups is out of range");
  return ct_nn_affine(n, weight->shape.sizes[1], groups, 0);
}

ct_tensor *ct_nn_conv(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                      const ct_nn_window *window, int64_t groups) {
  geometry g = slide(n, x, weight, window);
  (void)ct_nn_same(n, x->shape.sizes[1], all_groups(n, x, weight, groups));
  ct_tensor *padded = ct_nn_pad(n, ct_nn_widen(n, x), g.before, g.after, CT_PAD_CONSTANT, NULL);
  weight = ct_nn_widen(n, weight);
  ct_shape shape = {2, {x->shape.sizes[0], weight->shape.sizes[0]}};
  ct_nn_push_all(n, &shape, &g.positions, 0, g.count);
  convolution c = open_convolution(n, shape.sizes[0], weight, &g, groups);
  return add_bias(n, close_convolution(&c, padded, c.wide, weight, &shape, c.narrow), bias,
                  x->dtype);
}

// It adds each input, times the window, into the whole result, and then crops that.
ct_tensor *ct_nn_conv_transpose(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                                const ct_nn_window *window, int64_t groups) {
  geometry g = describe(n, x, weight, window);
  ct_shape shape = {2, {x->shape.sizes[0], all_groups(n, x, weight, groups)}};
  (void)ct_nn_same(n, x->shape.sizes[1], weight->shape.sizes[0]);
  ct_nn_push_all(n, &g.positions, &x->shape, 2, x->shape.rank);
  for (unsigned i = 0; i < g.count; i++) {
    const ct_nn_window_axis *a = &window->axes[i];
    ct_value *last = ct_nn_affine(n, g.positions.sizes[i], a->stride, -a->stride);
    ct_nn_push(n, &shape, ct_nn_add(n, last, g.spans.sizes[i]));
    g.before[2 + i] = ct_nn_affine(n, g.before[2 + i], -1, 0);
    g.after[2 + i] = ct_nn_affine(n, g.after[2 + i], -1, a->extra);
  }
  ct_tensor *wide = ct_nn_widen(n, x);
  weight = ct_nn_widen(n, weight);
  convolution c = open_convolution(n, shape.sizes[0], weight, &g, groups);
  ct_tensor *whole = close_convolution(&c, wide, c.narrow, weight, &shape, c.wide);
  return add_bias(n, ct_nn_pad(n, whole, g.before, g.after, CT_PAD_CONSTANT, NULL), bias, x->dtype);
}

typedef struct {
  ct_nn_kernel k;
  ct_shape shape;  // of the result
  ct_value *at[CT_MAX_RANK], *mask, *element;
} pool;

// The element of `x` at these offsets in the window at hand.
static void read_tap(pool *p, ct_tensor *x, const geometry *g, ct_value *const *offsets) {
  ct_nn *n = p->k.n;
  ct_value **index = p->k.index;
  p->at[0] = index[0];
  p->at[1] = index[1];
  for (unsigned i = 0, axis = 2; i < g->count; i++, axis++) {
    ct_value *size = x->shape.sizes[axis], *last = ct_nn_affine(n, g->positions.sizes[i], 1, -1);
    ct_value *reach = ct_nn_add(n, ct_nn_mul(n, last, g->strides[i]), g->spans.sizes[i]);
    p->at[axis] = ct_binary_nsw(&p->k.b, CT_OP_SUBI, tap(&p->k, g, i, index[axis], offsets[i]),
                                g->before[axis]);
    if (!ct_is_int(g->before[axis], 0) || !ct_is_int(ct_nn_holds(n, reach, CT_SLE, size), -1))
      p->mask = ct_binary(&p->k.b, CT_OP_ANDI, p->mask, ct_nn_within(&p->k, p->at[axis], size));
  }
  p->element = ct_extract_if(&p->k.b, p->mask, x->value, p->at);
}

static pool open_pool(ct_nn *n, ct_tensor *x, const geometry *g) {
  pool p = {.shape = {2, {x->shape.sizes[0], x->shape.sizes[1]}}};
  ct_nn_push_all(n, &p.shape, &g->positions, 0, g->count);
  ct_nn_check_shape(n, &p.shape);
  ct_shape box = p.shape;
  ct_nn_push_all(n, &box, &g->window, 0, g->count);
  p.k = ct_nn_open(n, &box);
  p.mask = ct_consti(&p.k.b, &ct_i1, 1);
  read_tap(&p, x, g, p.k.index + p.shape.rank);
  return p;
}

static ct_tensor *close_pool(pool *p, ct_dtype dtype, ct_combiner combiner, ct_value *mask,
                             ct_value *value) {
  ct_nn *n = p->k.n;
  ct_tensor *init = ct_nn_filled(n, dtype, ct_identity(&n->b, combiner, value->type), &p->shape);
  return ct_nn_close_into(&p->k, init, combiner, mask, value, p->k.index);
}

static ct_value *row_major(ct_nn_kernel *k, unsigned count, ct_value *const *indices,
                           ct_value *const *sizes) {
  ct_value *position = ct_nn_int(k->n, 0);
  for (unsigned i = 0; i < count; i++) position = ct_nn_step(k, position, sizes[i], indices[i]);
  return position;
}

// The row-major position in its window of each first maximum, in the smallest type that holds it.
static ct_tensor *first_maxima(ct_nn *n, ct_tensor *keys, const geometry *g, ct_tensor *top) {
  bool is_float = ct_nn_is_float(keys->dtype);
  ct_nn_check_shape(n, &g->window);
  ct_value *taps = ct_nn_product(n, &g->window, 0, g->count);
  ct_dtype dtype = ct_nn_range_of(n, taps).most <= INT8_MAX ? CT_I8 : CT_I64;
  pool p = open_pool(n, keys, g);
  ct_builder *b = &p.k.b;
  ct_value *is_top =
      ct_compare(b, is_float ? CT_F_OEQ : CT_EQ, p.element, ct_nn_read(&p.k, top, p.k.index));
  if (is_float)
    is_top = ct_binary(b, CT_OP_ORI, is_top, ct_compare(b, CT_F_UNO, p.element, p.element));
  is_top = ct_binary(b, CT_OP_ANDI, is_top, p.mask);
  ct_value *position = row_major(&p.k, g->count, p.k.index + p.shape.rank, g->window.sizes);
  position = ct_select(b, is_top, position, ct_nn_affine(n, taps, 1, -1));
  return close_pool(&p, dtype, CT_MIN, NULL, ct_nn_convert(b, position, CT_I64, dtype));
}

// A map over the result, which stands at the element that `first` names.
static pool open_chosen(ct_nn *n, ct_tensor *x, const geometry *g, ct_tensor *first) {
  pool p = {.k = ct_nn_open(n, &first->shape)};
  ct_builder *b = &p.k.b;
  ct_value *offsets[CT_MAX_SPATIAL];
  ct_value *rest = ct_nn_convert(b, ct_nn_read(&p.k, first, p.k.index), first->dtype, CT_I64);
  for (unsigned i = g->count; i-- > 1; rest = ct_binary(b, CT_OP_DIVUI, rest, g->window.sizes[i]))
    offsets[i] = ct_binary(b, CT_OP_REMUI, rest, g->window.sizes[i]);
  offsets[0] = rest;
  p.mask = ct_consti(b, &ct_i1, 1);
  read_tap(&p, x, g, offsets);
  return p;
}

// The value is one reduction. The derivative is that of the first maximum alone, and what finds
// that is dead code where no derivative is taken.
ct_tensor *ct_nn_max_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window, ct_tensor **indices) {
  geometry g = slide(n, x, NULL, window);
  bool is_float = ct_nn_is_float(x->dtype);
  ct_nn_require(n, x->dtype != CT_U64, "it cannot order uint64");
  ct_tensor *keys = ct_nn_cast(n, x, is_float ? ct_nn_wide(x->dtype) : CT_I64);
  pool p = open_pool(n, keys, &g);
  ct_tensor *top = close_pool(&p, keys->dtype, CT_MAX, p.mask, p.element);
  ct_tensor *first = first_maxima(n, keys, &g, top);
  if (indices) {
    p = open_chosen(n, keys, &g, first);
    *indices = ct_nn_close(&p.k, CT_I64, row_major(&p.k, g.count, p.at + 2, x->shape.sizes + 2));
  }
  if (!is_float) return ct_nn_cast(n, top, x->dtype);
  p = open_chosen(n, keys, &g, first);
  ct_value *value = ct_binary(&p.k.b, CT_OP_SURROGATE, ct_nn_read(&p.k, top, p.k.index), p.element);
  return ct_nn_cast(n, ct_nn_close(&p.k, keys->dtype, value), x->dtype);
}

static ct_tensor *sum_windows(ct_nn *n, ct_tensor *x, const geometry *g) {
  pool p = open_pool(n, x, g);
  return close_pool(&p, x->dtype, CT_ADD, NULL, p.element);
}

ct_tensor *ct_nn_sum_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window) {
  geometry g = slide(n, x, NULL, window);
  return ct_nn_cast(n, sum_windows(n, ct_nn_widen(n, x), &g), x->dtype);
}

static bool is_padded(const geometry *g) {
  for (unsigned i = 2; i < 2 + g->count; i++)
    if (!ct_is_int(g->before[i], 0) || !ct_is_int(g->after[i], 0)) return true;
  return false;
}

// Where windows differ in what they count, the divisors are the same pool of ones.
ct_tensor *ct_nn_average_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window,
                              bool counts_padding) {
  geometry g = slide(n, x, NULL, window);
  ct_tensor *sums = sum_windows(n, ct_nn_widen(n, x), &g);
  if (!window->rounds_up && (counts_padding || !is_padded(&g))) {
    ct_tensor *taps = ct_nn_filled(n, CT_I64, ct_nn_product(n, &g.window, 0, g.count), NULL);
    taps = ct_nn_cast(n, taps, sums->dtype);
    return ct_nn_cast(n, ct_nn_binary(n, CT_NN_DIV, sums, taps), x->dtype);
  }
  ct_shape counted = x->shape;
  counted.sizes[0] = counted.sizes[1] = ct_nn_int(n, 1);
  for (unsigned i = 2; counts_padding && i < counted.rank; i++) {
    counted.sizes[i] = ct_nn_add(n, ct_nn_add(n, counted.sizes[i], g.before[i]), g.after[i]);
    g.before[i] = ct_nn_int(n, 0);
  }
  ct_nn_check_shape(n, &counted);
  ct_tensor *counts = sum_windows(n, ct_nn_full(n, sums->dtype, 1, &counted), &g);
  return ct_nn_cast(n, ct_nn_binary(n, CT_NN_DIV, sums, counts), x->dtype);
}

ct_tensor *ct_nn_adaptive_average(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size) {
  ct_value *whole = x->shape.sizes[axis], *at[CT_MAX_RANK];
  if (ct_is_int(size, 1)) return ct_nn_mean(n, x, 1U << axis, true);
  if (size == whole) return x;
  ct_nn_require(n, ct_nn_is_float(x->dtype), "it does not take %s", ct_nn_dtype_name(x->dtype));
  ct_tensor *wide = ct_nn_widen(n, x);
  ct_shape box = x->shape;
  box.sizes[axis] = size;
  ct_nn_check_shape(n, &box);
  ct_nn_push(n, &box, ct_nn_affine(n, ct_nn_ceil_div(n, whole, size), 1, 1));
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *low = ct_binary(&k.b, CT_OP_MULI, k.index[axis], whole);
  ct_value *high =
      ct_binary(&k.b, CT_OP_ADDI, low, ct_nn_affine(n, ct_nn_add(n, whole, size), 1, -1));
  ct_value *start = ct_binary(&k.b, CT_OP_DIVSI, low, size),
           *end = ct_binary(&k.b, CT_OP_DIVSI, high, size);
  for (unsigned i = 0; i < x->shape.rank; i++) at[i] = k.index[i];
  at[axis] = ct_binary(&k.b, CT_OP_ADDI, start, k.index[x->shape.rank]);
  ct_value *element = ct_extract_if(&k.b, ct_compare(&k.b, CT_SLT, at[axis], end), wide->value, at);
  ct_value *count =
      ct_nn_convert(&k.b, ct_binary(&k.b, CT_OP_SUBI, end, start), CT_I64, wide->dtype);
  element = ct_binary(&k.b, CT_OP_DIVF, element, count);
  return ct_nn_cast(n, ct_nn_close_reduction(&k, wide->dtype, CT_ADD, 1U << x->shape.rank, element),
                    x->dtype);
}
