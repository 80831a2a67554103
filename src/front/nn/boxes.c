// boxes.c: non-maximum suppression. Each turn of a loop picks the best box that is left in every
// set, and drops those that overlap it. So the work grows with the picks, and nothing is sorted.
#include <float.h>
#include <math.h>

#include "front/nn/arithmetic.h"
#include "front/nn/control.h"

typedef struct {
  ct_nn *n;
  ct_tensor *sides[4], *area, *scores, *limit;  // all but the last have the shape of the scores
  unsigned axis;
} contest;

static ct_value *holds_anywhere(ct_nn *n, ct_tensor *x) {
  return ct_nn_item(n, ct_nn_reduce(n, x, CT_MAX, (1U << x->shape.rank) - 1, false), 0);
}

static ct_tensor *shared_length(const contest *c, ct_tensor *best, int direction) {
  ct_nn *n = c->n;
  ct_tensor *low = c->sides[direction], *high = c->sides[2 + direction];
  low = ct_nn_binary(n, CT_NN_MAX, low, ct_nn_gather(n, low, c->axis, best));
  high = ct_nn_binary(n, CT_NN_MIN, high, ct_nn_gather(n, high, c->axis, best));
  return ct_nn_unary(n, CT_NN_RELU, subtract(n, high, low));
}

static ct_tensor *overlaps(const contest *c, ct_tensor *best) {
  ct_nn *n = c->n;
  ct_tensor *shared = shared_length(c, best, 0);
  shared = multiply(n, shared, shared_length(c, best, 1));
  ct_tensor *both = add(n, ct_nn_gather(n, c->area, c->axis, best), c->area);
  ct_tensor *share = divide(n, shared, subtract(n, both, shared));
  return ct_nn_binary(n, CT_NN_GT, ct_nn_cast(n, share, CT_F64), c->limit);
}

static ct_tensor **pick(const ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                        ct_value **again) {
  const contest *c = l->context;
  ct_nn *n = c->n;
  (void)index;
  ct_tensor *is_left = carried[0], **next = CT_NEW_ARRAY(n->arena, ct_tensor *, 2);
  ct_tensor *scores = ct_nn_where(n, is_left, c->scores, ct_nn_full(n, CT_F64, -INFINITY, NULL));
  ct_tensor *best = ct_nn_arg_extreme(n, scores, CT_MAX, c->axis, false);
  ct_tensor *places = ct_nn_iota(n, scores->shape.sizes[c->axis]);
  ct_tensor *leaves = ct_nn_binary(n, CT_NN_EQ, places, best);
  leaves = ct_nn_binary(n, CT_NN_OR, leaves, overlaps(c, best));
  next[0] = ct_nn_binary(n, CT_NN_AND, is_left, ct_nn_unary(n, CT_NN_NOT, leaves));
  ct_tensor *exists = ct_nn_gather(n, is_left, c->axis, best);
  next[1] = ct_nn_where(n, exists, best, ct_nn_full(n, CT_I64, -1, NULL));
  next[1] = ct_nn_squeeze(n, next[1], 1U << c->axis);
  *again = holds_anywhere(n, next[0]);
  return next;
}

ct_tensor *ct_nn_suppress(ct_nn *n, ct_tensor *boxes, ct_tensor *scores, ct_tensor *competes,
                          ct_tensor *limit, ct_value *most) {
  ct_nn_require(n, scores->shape.rank && boxes->shape.rank == scores->shape.rank + 1,
                "it needs a score for each box");
  contest c = {.n = n, .axis = scores->shape.rank - 1};
  boxes = ct_nn_widen(n, boxes);
  (void)ct_nn_same(n, boxes->shape.sizes[c.axis + 1], ct_nn_int(n, 4));
  ct_value *count = ct_nn_same(n, boxes->shape.sizes[c.axis], scores->shape.sizes[c.axis]);
  for (int i = 0; i < 4; i++)
    c.sides[i] =
        ct_nn_expand(n, ct_nn_select(n, boxes, c.axis + 1, ct_nn_int(n, i)), &scores->shape);
  c.area = subtract(n, c.sides[2], c.sides[0]);
  c.area = multiply(n, c.area, subtract(n, c.sides[3], c.sides[1]));
  c.scores = ct_nn_with(n, CT_NN_MAX, ct_nn_cast(n, scores, CT_F64), -DBL_MAX);
  c.limit = ct_nn_cast(n, limit, CT_F64);  // rounding it to the type of the boxes would move ties
  competes = ct_nn_expand(n, competes, &scores->shape);
  ct_tensor *picks = ct_nn_repeat(n, &(ct_nn_loop){.count = ct_nn_min(n, count, most),
                                                   .carried_count = 1,
                                                   .stacked_count = 1,
                                                   .inits = &competes,
                                                   .body = pick,
                                                   .context = &c})[1];
  return ct_nn_move_axis(n, picks, 0, c.axis);
}
