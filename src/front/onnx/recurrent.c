// recurrent.c: ONNX's RNN, GRU and LSTM, as a loop over time for each direction.
#include <string.h>

#include "front/nn/control.h"
#include "front/onnx/node.h"

enum { RNN = 1, GRU = 3, LSTM = 4 };  // by their numbers of gates
enum { X, W, R, B, LENGTHS, FIRST_H, FIRST_C, PEEPHOLES };

typedef struct {
  node *o;
  int64_t direction;
  bool is_reverse;
  ct_value *width;
  ct_tensor *drives;  // the inputs' part of the gates, at all times
  ct_tensor *weight, *bias, *peepholes;
} cell;

static ct_tensor *activate(const cell *c, size_t which, ct_tensor *x) {
  static const struct {
    const char *name;
    ct_nn_function function;
  } known[] = {{"Sigmoid", CT_NN_SIGMOID},
               {"Tanh", CT_NN_TANH},
               {"Relu", CT_NN_RELU},
               {"Softsign", CT_NN_SOFTSIGN},
               {"Softplus", CT_NN_SOFTPLUS}};
  const node *o = c->o;
  const Onnx__AttributeProto *names = CT_ATTRIBUTE(o, "activations", STRINGS);
  double limit = real_attribute(o, "clip", 0);
  if (limit > 0 && which < 2) x = ct_nn_with_two(o->n, CT_NN_CLAMP, x, -limit, limit);
  if (!names) return ct_nn_unary(o->n, which || o->variant == RNN ? CT_NN_TANH : CT_NN_SIGMOID, x);
  which += (size_t)c->direction * (size_t)(o->variant == RNN ? 1 : o->variant - 1);
  for (size_t i = 0; which < names->n_strings && i < CT_COUNT(known); i++) {
    ProtobufCBinaryData name = names->strings[which];
    if (name.len == strlen(known[i].name) && !memcmp(name.data, known[i].name, name.len))
      return ct_nn_unary(o->n, known[i].function, x);
  }
  ct_nn_refuse(o->n, "each of its activations must be Sigmoid, Tanh, Relu, Softsign or Softplus");
}

static ct_tensor *gates_of(const cell *c, ct_tensor *x, unsigned axis, int64_t first,
                           int64_t count) {
  ct_nn *n = c->o->n;
  if (!x) return NULL;
  ct_value *start = ct_nn_affine(n, c->width, first, 0);
  return ct_nn_narrow(n, x, axis, start, ct_nn_affine(n, c->width, count, 0));
}

static ct_tensor *recur(const cell *c, ct_tensor *h, int64_t first, int64_t count) {
  ct_tensor *weight = gates_of(c, c->weight, 0, first, count);
  return ct_nn_linear(c->o->n, h, weight, gates_of(c, c->bias, 0, first, count));
}

static ct_tensor *gru_step(const cell *c, ct_tensor *drive, ct_tensor *h) {
  ct_nn *n = c->o->n;
  ct_tensor *fed = recur(c, h, 0, 2),
            *gates = activate(c, 0, add(n, gates_of(c, drive, 1, 0, 2), fed));
  ct_tensor *update = gates_of(c, gates, 1, 0, 1), *reset = gates_of(c, gates, 1, 1, 1);
  if (int_attribute(c->o, "linear_before_reset", 0)) fed = multiply(n, reset, recur(c, h, 2, 1));
  else fed = recur(c, multiply(n, reset, h), 2, 1);
  ct_tensor *fresh = activate(c, 1, add(n, gates_of(c, drive, 1, 2, 1), fed));
  return add(n, fresh, multiply(n, update, subtract(n, h, fresh)));
}

static ct_tensor *lstm_gate(const cell *c, ct_tensor *sums, int64_t gate, ct_tensor *memory) {
  ct_nn *n = c->o->n;
  ct_tensor *x = gates_of(c, sums, 1, gate, 1);
  return activate(
      c, 0,
      c->peepholes ? add(n, x, multiply(n, gates_of(c, c->peepholes, 0, gate, 1), memory)) : x);
}

static void lstm_step(const cell *c, ct_tensor *sums, ct_tensor *memory, ct_tensor **next) {
  enum { IN, OUT, FORGET, FRESH };
  ct_nn *n = c->o->n;
  ct_tensor *in = lstm_gate(c, sums, IN, memory), *forget = lstm_gate(c, sums, FORGET, memory);
  if (int_attribute(c->o, "input_forget", 0))
    forget = subtract(n, ct_nn_full(n, in->dtype, 1, NULL), in);
  ct_tensor *fresh = multiply(n, in, activate(c, 1, gates_of(c, sums, 1, FRESH, 1)));
  next[1] = add(n, multiply(n, forget, memory), fresh);
  ct_tensor *out = lstm_gate(c, sums, OUT, next[1]);
  next[0] = multiply(n, out, activate(c, 2, next[1]));
}

// Beyond its length, a sequence keeps its state and gives zeros.
static ct_tensor **step(const ct_nn_loop *l, ct_value *index, ct_tensor *const *state,
                        ct_value **again) {
  const cell *c = l->context;
  const node *o = c->o;
  ct_nn *n = o->n;
  ct_value *time = c->is_reverse ? ct_nn_affine(n, ct_nn_sub(n, l->count, index), 1, -1) : index;
  ct_tensor **next = CT_NEW_ARRAY(n->arena, ct_tensor *, 3),
            *drive = ct_nn_select(n, c->drives, 0, time);
  (void)again;
  if (o->variant != GRU) drive = add(n, drive, recur(c, state[0], 0, o->variant));
  if (o->variant == LSTM) lstm_step(c, drive, state[1], next);
  else next[0] = o->variant == GRU ? gru_step(c, drive, state[0]) : activate(c, 0, drive);
  ct_tensor **row = &next[l->carried_count];
  *row = next[0];
  if (!optional(o, LENGTHS)) return next;
  ct_tensor *lengths = ct_nn_along(n, ct_nn_cast(n, input(o, LENGTHS), CT_I64), 0, 2);
  ct_tensor *goes_on = ct_nn_binary(n, CT_NN_GT, lengths, scalar_of(n, time, CT_I64));
  *row = ct_nn_where(n, goes_on, *row, ct_nn_full(n, drive->dtype, 0, NULL));
  for (size_t i = 0; i < l->carried_count; i++)
    next[i] = ct_nn_where(n, goes_on, next[i], state[i]);
  return next;
}

static ct_tensor *own_part(const cell *c, size_t i, unsigned rank, unsigned axis) {
  ct_nn *n = c->o->n;
  if (!optional(c->o, i) && i > R) return NULL;
  return ct_nn_select(n, ct_nn_widen(n, ct_onnx_ranked(c->o, i, rank)), axis,
                      ct_nn_int(n, c->direction));
}

// Gives the last h, an LSTM's last c, and then all h.
static ct_tensor **run_direction(cell *c, ct_tensor *x, bool has_batch_first) {
  node *o = c->o;
  ct_nn *n = o->n;
  ct_tensor *biases = own_part(c, B, 2, 0), *weight = own_part(c, W, 3, 0), *inits[2];
  c->weight = own_part(c, R, 3, 0);
  c->width = c->weight->shape.sizes[1];
  c->peepholes = own_part(c, PEEPHOLES, 2, 0);
  c->bias = gates_of(c, biases, 0, o->variant, o->variant);
  c->drives = ct_nn_linear(n, x, weight, gates_of(c, biases, 0, 0, o->variant));
  ct_shape shape = {2, {x->shape.sizes[1], c->width}};
  for (size_t i = 0; i < 2; i++) {
    ct_tensor *first = own_part(c, FIRST_H + i, 3, has_batch_first);
    inits[i] = first ? ct_nn_expand(n, first, &shape) : ct_nn_full(n, x->dtype, 0, &shape);
  }
  ct_nn_loop l = {.count = x->shape.sizes[0],
                  .carried_count = o->variant == LSTM ? 2 : 1,
                  .stacked_count = 1,
                  .inits = inits,
                  .body = step,
                  .context = c};
  ct_tensor **results = ct_nn_repeat(n, &l);
  if (c->is_reverse) results[l.carried_count] = ct_nn_flip(n, results[l.carried_count], 0);
  return results;
}

static ct_tensor *recurrent(node *o) {
  enum {
    FORWARD,
    REVERSE,
    BOTH
  } way = CT_CHOICE(o, "direction", "forward", "reverse", "bidirectional");
  ct_nn *n = o->n;
  bool has_batch_first = int_attribute(o, "layout", 0);
  ct_tensor *x = ct_nn_transpose(n, ct_nn_widen(n, ct_onnx_ranked(o, X, 3)), 0, has_batch_first),
            **results[2], *parts[2];
  size_t directions = way == BOTH ? 2 : 1, count = o->variant == LSTM ? 3 : 2;
  (void)int_attribute(o, "hidden_size", 0);
  for (size_t d = 0; d < directions; d++)
    results[d] =
        run_direction(&(cell){.o = o, .direction = (int64_t)d, .is_reverse = way == REVERSE || d},
                      x, has_batch_first);
  for (size_t i = 0; i < count; i++) {
    unsigned axis = !i;  // of the directions
    for (size_t d = 0; d < directions; d++)
      parts[d] = ct_nn_unsqueeze(n, results[d][(i + count - 1) % count], 1U << axis);
    ct_tensor *y = ct_nn_cast(n, ct_nn_concat(n, directions, parts, axis), input(o, X)->dtype);
    output(o, i, has_batch_first ? ct_nn_move_axis(n, y, axis + 1, 0) : y);
  }
  return NULL;
}

const ct_onnx_operator ct_onnx_recurrent[] = {
    {"RNN", recurrent, RNN}, {"GRU", recurrent, GRU}, {"LSTM", recurrent, LSTM}, {NULL, NULL, 0}};
