// attention.c: ONNX's Attention and RotaryEmbedding. Both work on [batch, heads, time, features].
#include <math.h>

#include "front/onnx/node.h"

enum { Q, K, V, MASK, PAST_K, PAST_V, LENGTHS };

static ct_tensor *by_heads(const node *o, size_t i, const char *attribute) {
  ct_nn *n = o->n;
  ct_value *heads = ct_nn_int(n, int_attribute(o, attribute, 0));
  if (input(o, i)->shape.rank != 3) return ct_onnx_ranked(o, i, 4);
  ct_value *const *s = input(o, i)->shape.sizes;
  ct_shape split = {4, {s[0], s[1], heads, ct_nn_floor_div(n, s[2], heads)}};
  return ct_nn_transpose(n, ct_nn_reshape(n, input(o, i), &split), 1, 2);
}

static ct_tensor *like_input(const node *o, ct_tensor *y) {
  if (input(o, 0)->shape.rank == 3) y = ct_nn_flatten(o->n, ct_nn_transpose(o->n, y, 1, 2), 2, 4);
  return ct_nn_cast(o->n, y, input(o, 0)->dtype);
}

// The keys or the values, after the past ones, with a head for each head of the queries.
static ct_tensor *memory(node *o, size_t i, ct_value *heads) {
  ct_nn *n = o->n;
  ct_tensor *x = by_heads(o, i, "kv_num_heads"), *past = optional(o, i + PAST_K - K);
  if (past) x = ct_nn_concat(n, 2, (ct_tensor *[]){ct_onnx_ranked(o, i + PAST_K - K, 4), x}, 2);
  output(o, i, x);
  if (x->shape.sizes[1] == heads) return ct_nn_widen(n, x);
  ct_shape wanted = x->shape;
  x = ct_nn_unsqueeze(n, ct_nn_widen(n, x), 4);
  ct_shape shared = x->shape;
  shared.sizes[2] = ct_nn_floor_div(n, heads, shared.sizes[1]);
  wanted.sizes[1] = heads;
  return ct_nn_reshape(n, ct_nn_expand(n, x, &shared), &wanted);
}

static ct_tensor *penalty(ct_nn *n, ct_tensor *is_allowed, ct_dtype dtype) {
  ct_tensor *none = ct_nn_full(n, dtype, 0, NULL);
  return ct_nn_where(n, is_allowed, none, ct_nn_full(n, dtype, -INFINITY, NULL));
}

static ct_tensor *masked(const node *o, ct_tensor *scores) {
  ct_nn *n = o->n;
  ct_dtype dtype = scores->dtype;
  ct_shape shape = scores->shape;
  ct_tensor *mask = optional(o, MASK);
  if (mask) {
    ct_value *before[CT_MAX_RANK] = {NULL}, *after[CT_MAX_RANK] = {NULL};
    unsigned last = ct_nn_axis(n, -1, mask->shape.rank);
    after[last] = ct_nn_sub(n, shape.sizes[3], mask->shape.sizes[last]);
    mask = mask->dtype == CT_BOOL ? penalty(n, mask, dtype) : ct_nn_cast(n, mask, dtype);
    mask =
        ct_nn_pad(n, mask, before, after, CT_PAD_CONSTANT, ct_nn_full(n, dtype, -INFINITY, NULL));
    scores = add(n, scores, ct_nn_expand(n, mask, &shape));
  }
  if (int_attribute(o, "is_causal", 0)) {
    ct_value *past = optional(o, PAST_K) ? input(o, PAST_K)->shape.sizes[2] : ct_nn_int(n, 0);
    ct_tensor *all = ct_nn_full(n, CT_BOOL, 1, &(ct_shape){2, {shape.sizes[2], shape.sizes[3]}});
    scores = add(n, scores, penalty(n, ct_nn_triangle(n, all, false, past), dtype));
  }
  if (!optional(o, LENGTHS)) return scores;
  ct_tensor *lengths = ct_nn_along(n, input(o, LENGTHS), 0, 4);
  return add(n, scores,
             penalty(n, ct_nn_binary(n, CT_NN_LT, ct_nn_iota(n, shape.sizes[3]), lengths), dtype));
}

static ct_tensor *attention(node *o) {
  ct_nn *n = o->n;
  ct_tensor *q = ct_nn_widen(n, by_heads(o, Q, "q_num_heads")),
            *k = memory(o, K, q->shape.sizes[1]), *v = memory(o, V, q->shape.sizes[1]);
  ct_tensor *scale = ct_nn_unary(n, CT_NN_RSQRT, scalar_of(n, q->shape.sizes[3], q->dtype)),
            *stages[4];
  if (CT_ATTRIBUTE(o, "scale", FLOAT))
    scale = ct_nn_full(n, q->dtype, real_attribute(o, "scale", 0), NULL);
  double cap = real_attribute(o, "softcap", 0);
  stages[0] = multiply(n, ct_nn_linear(n, q, k, NULL), scale);
  stages[1] = stages[2] = masked(o, stages[0]);
  if (cap > 0)
    stages[2] = ct_nn_with(
        n, CT_NN_MUL, ct_nn_unary(n, CT_NN_TANH, ct_nn_with(n, CT_NN_DIV, stages[1], cap)), cap);
  stages[3] = ct_nn_softmax(n, stages[2], 1U << 3);
  int64_t shown = int_attribute(o, "qk_matmul_output_mode", 0);
  if (shown >= 0 && shown < 4) output(o, 3, ct_nn_cast(n, stages[shown], input(o, Q)->dtype));
  return like_input(o, ct_nn_matmul(n, stages[3], v));
}

static ct_tensor *angles(const node *o, size_t i) {
  ct_tensor *positions = optional(o, 3),
            *table = ct_nn_widen(o->n, ct_onnx_ranked(o, i, positions ? 2 : 3));
  return ct_nn_unsqueeze(o->n, positions ? ct_nn_index(o->n, table, 0, 1, &positions) : table, 2);
}

static ct_tensor *rotary_embedding(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = ct_nn_widen(n, by_heads(o, 0, "num_heads")), *cosine = angles(o, 1),
            *sine = angles(o, 2);
  int64_t given = int_attribute(o, "rotary_embedding_dim", 0);
  bool alternates = int_attribute(o, "interleaved", 0);
  ct_value *zero = ct_nn_int(n, 0), *size = x->shape.sizes[3],
           *turned = given ? ct_nn_int(n, given) : size;
  ct_nn_check(n, ct_nn_holds(n, turned, CT_ULE, size), "it turns more features than there are");
  ct_value *half = ct_nn_floor_div(n, turned, ct_nn_int(n, 2));
  ct_nn_span first = {zero, half, ct_nn_int(n, 1 + alternates)}, second = first;
  second.start = alternates ? ct_nn_int(n, 1) : half;
  ct_tensor *a = ct_nn_slice(n, x, 3, first), *b = ct_nn_slice(n, x, 3, second);
  ct_tensor *real = multiply(n, cosine, a), *imaginary = multiply(n, sine, a);
  x = ct_nn_set_slice(n, x, 3, first, subtract(n, real, multiply(n, sine, b)));
  return like_input(o, ct_nn_set_slice(n, x, 3, second, add(n, imaginary, multiply(n, cosine, b))));
}

const ct_onnx_operator ct_onnx_attention[] = {
    {"Attention", attention, 0}, {"RotaryEmbedding", rotary_embedding, 0}, {NULL, NULL, 0}};
