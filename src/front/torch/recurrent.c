// recurrent.c: LSTM, GRU and Elman layers. The inputs of all steps meet their weights at once, and
// a loop does the rest, so the code does not grow with the length of the sequence.
#include "front/torch/node.h"

enum { TANH, RELU, GRU, LSTM };

typedef struct {
  ct_tensor *from_input, *from_state, *input_bias, *state_bias, *projection;
} weights;

typedef struct {
  unsigned count;
  ct_tensor *parts[2];  // h, and an LSTM's c
} state;

static ct_tensor *gate(ct_nn *n, ct_tensor *gates, int position, int count) {
  ct_value *width = ct_nn_floor_div(n, size_of(n, gates, -1), ct_nn_int(n, count));
  return ct_nn_narrow(n, gates, rank_of(gates) - 1, ct_nn_affine(n, width, position, 0), width);
}

static ct_tensor *sigmoid(ct_nn *n, ct_tensor *x) { return ct_nn_unary(n, CT_NN_SIGMOID, x); }
static ct_tensor *squashed(ct_nn *n, ct_tensor *x) { return ct_nn_unary(n, CT_NN_TANH, x); }

static state lstm_step(ct_nn *n, const weights *w, ct_tensor *gates, ct_tensor *cell) {
  ct_tensor *admitted = sigmoid(n, gate(n, gates, 0, 4));
  admitted = multiply(n, admitted, squashed(n, gate(n, gates, 2, 4)));
  cell = add(n, multiply(n, sigmoid(n, gate(n, gates, 1, 4)), cell), admitted);
  ct_tensor *h = sigmoid(n, gate(n, gates, 3, 4));
  h = multiply(n, h, squashed(n, cell));
  return (state){2, {w->projection ? ct_nn_linear(n, h, w->projection, NULL) : h, cell}};
}

// `driven` is what the input adds to the gates.
static state step(ct_nn *n, int kind, const weights *w, ct_tensor *driven, state s) {
  ct_tensor *fed_back = ct_nn_linear(n, s.parts[0], w->from_state, w->state_bias);
  ct_tensor *gates = add(n, driven, fed_back);
  if (kind == LSTM) return lstm_step(n, w, gates, s.parts[1]);
  if (kind != GRU)
    return (state){1, {ct_nn_unary(n, kind == TANH ? CT_NN_TANH : CT_NN_RELU, gates)}};
  ct_tensor *reset = sigmoid(n, gate(n, gates, 0, 3)), *keep = sigmoid(n, gate(n, gates, 1, 3));
  ct_tensor *fresh = multiply(n, reset, gate(n, fed_back, 2, 3));
  fresh = squashed(n, add(n, fresh, gate(n, driven, 2, 3)));
  return (state){1, {add(n, fresh, multiply(n, keep, subtract(n, s.parts[0], fresh)))}};
}

static ct_tensor *carried(ct_nn *n, ct_op *loop, ct_tensor *start) {
  return ct_nn_wrap(n, ct_carry(loop, start->value), start->dtype, &start->shape);
}

// Gives h for each step, and leaves the last state in `s`.
static ct_tensor *sweep(ct_nn *n, int kind, const weights *w, ct_tensor *x, state *s,
                        bool reverses) {
  ct_tensor *driven = ct_nn_linear(n, x, w->from_input, w->input_bias);
  ct_value *length = x->shape.sizes[0], *one = ct_nn_int(n, 1);
  ct_shape shape = {1, {length}};
  ct_nn_push_all(n, &shape, &s->parts[0]->shape, 0, rank_of(s->parts[0]));
  ct_tensor *starts[3] = {ct_nn_full(n, x->dtype, 0, &shape), s->parts[0], s->parts[1]};
  const ct_builder outside = n->b;
  ct_op *loop = ct_for(&n->b, length);
  n->b = ct_builder_in(loop->regions[0], &outside);
  ct_value *time = loop->regions[0]->args.items[0], *next[3];
  if (reverses) time = ct_nn_sub(n, length, ct_nn_add(n, time, one));
  ct_nn_span now = {time, one, one};
  ct_tensor *history = carried(n, loop, starts[0]);
  for (unsigned i = 0; i < s->count; i++) s->parts[i] = carried(n, loop, starts[1 + i]);
  *s = step(n, kind, w, ct_nn_squeeze(n, ct_nn_slice(n, driven, 0, now), 1), *s);
  next[0] = ct_nn_set_slice(n, history, 0, now, ct_nn_unsqueeze(n, s->parts[0], 1))->value;
  for (unsigned i = 0; i < s->count; i++)
    next[1 + i] = ct_nn_expand(n, s->parts[i], &starts[1 + i]->shape)->value;
  for (unsigned i = 0; i <= s->count; i++)
    next[i] = ct_cast_tensor(&n->b, next[i], starts[i]->value->type);
  ct_build(&n->b, CT_OP_YIELD, 1 + s->count, next);
  n->b = outside;
  for (unsigned i = 0; i < s->count; i++)
    s->parts[i] = ct_nn_wrap(n, loop->results.items[1 + i], x->dtype, &starts[1 + i]->shape);
  return ct_nn_wrap(n, loop->results.items[0], x->dtype, &shape);
}

static ct_tensor_vec wide_tensors(ct_nn *n, ct_node *c, const char *name) {
  ct_tensor_vec all = ct_arg_tensors(c, name);
  CT_EACH(i, all) all.items[i] = ct_nn_cast(n, all.items[i], ct_nn_wide(c->dtype));
  return all;
}

static state first_state(ct_nn *n, ct_node *c) {
  ct_tensor_vec given = wide_tensors(n, c, "hx");
  state s = {1 + (c->variant == LSTM), {0}};
  ct_nn_require(n, given.len == s.count, "its state has the wrong number of parts");
  CT_EACH(i, given) s.parts[i] = given.items[i];
  return s;
}

static weights weights_at(ct_tensor *const *list, size_t count) {
  return (weights){list[0], list[1], count >= 4 ? list[2] : NULL, count >= 4 ? list[3] : NULL,
                   count % 2 ? list[count - 1] : NULL};
}

static ct_tensor *layers(ct_nn *n, ct_node *c) {
  ct_tensor_vec parameters = wide_tensors(n, c, "params"), lasts[2] = {{0}};
  ct_tensor *x = ct_arg_as(c, "input", ct_nn_wide(c->dtype)), *outputs[2];
  size_t directions = 1 + (size_t)ct_arg_flag(c, "bidirectional", false);
  size_t depth = (size_t)ct_arg_int(c, "num_layers", 1);
  size_t each = depth && depth <= parameters.len ? parameters.len / (depth * directions) : 0;
  ct_nn_require(n, rank_of(x) == 3 && each / 2 == 1 + (size_t)ct_arg_flag(c, "has_biases", true),
                "its input or its weights do not fit its layers");
  bool is_batch_first = ct_arg_flag(c, "batch_first", false);
  double dropout = ct_arg_real(c, "dropout", 0) * ct_arg_flag(c, "train", false);
  const state all = first_state(n, c);
  if (is_batch_first) x = ct_nn_transpose(n, x, 0, 1);
  for (size_t i = 0; i < depth * directions; i++) {
    weights w = weights_at(parameters.items + (i * each), each);
    state s = all;
    for (unsigned k = 0; k < s.count; k++) {
      ct_nn_require(n, rank_of(all.parts[k]) == 3, "its state needs three axes");
      s.parts[k] = ct_nn_select(n, all.parts[k], 0, ct_nn_int(n, (int64_t)i));
    }
    if (i && i % directions == 0) x = ct_pt2_dropout(c, x, dropout);
    outputs[i % directions] = sweep(n, c->variant, &w, x, &s, i % directions);
    if ((i + 1) % directions == 0) x = ct_nn_concat(n, directions, outputs, 2);
    for (unsigned k = 0; k < s.count; k++)
      CT_PUSH(n->arena, &lasts[k], ct_nn_unsqueeze(n, s.parts[k], 1));
  }
  for (unsigned k = 0; k < all.count; k++)
    ct_also(c, ct_nn_concat(n, lasts[k].len, lasts[k].items, 0));
  return is_batch_first ? ct_nn_transpose(n, x, 0, 1) : x;
}

static ct_tensor *cell(ct_nn *n, ct_node *c) {
  ct_dtype dtype = ct_nn_wide(c->dtype);
  weights w = {.from_input = ct_arg_as(c, "w_ih", dtype)};
  w.from_state = ct_arg_as(c, "w_hh", dtype);
  w.input_bias = ct_arg_optional(c, "b_ih", dtype);
  w.state_bias = ct_arg_optional(c, "b_hh", dtype);
  ct_tensor *driven = ct_nn_linear(n, ct_arg_as(c, "input", dtype), w.from_input, w.input_bias);
  state s = step(n, c->variant, &w, driven, first_state(n, c));
  ct_also(c, s.parts[1]);
  return s.parts[0];
}

// clang-format off
const ct_operator ct_recurrent_operators[] = {
  {"lstm.input", layers, LSTM},       {"lstm_cell", cell, LSTM},
  {"gru.input", layers, GRU},         {"gru_cell", cell, GRU},
  {"rnn_tanh.input", layers, TANH},   {"rnn_tanh_cell", cell, TANH},
  {"rnn_relu.input", layers, RELU},   {"rnn_relu_cell", cell, RELU},
  {0},
};
// clang-format on
