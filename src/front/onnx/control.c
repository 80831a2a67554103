// control.c: ONNX's If, Loop and Scan, and its sequences, which exist only while the model is
// compiled.
#include "front/nn/control.h"

#include "front/onnx/node.h"

enum { LONGEST_SEQUENCE = 1 << 12 };

static const Onnx__GraphProto *subgraph(const node *o, const char *name, size_t output_count) {
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, name, GRAPH);
  ct_nn_require(o->n, a && a->g, "it has no %s", name);
  ct_nn_require(o->n, a->g->n_output == output_count, "its %s has %zu outputs, but needs %zu", name,
                a->g->n_output, output_count);
  return a->g;
}

static ct_value *truth_of(ct_nn *n, ct_tensor *x) {
  ct_nn_require(n, x->dtype == CT_BOOL, "its condition must be bool");
  return ct_nn_item(n, ct_nn_reshape(n, x, &(ct_shape){0}), 0);
}

static ct_tensor **read_branch(void *context, bool holds) {
  node *o = context;
  return ct_onnx_read_subgraph(
      o, subgraph(o, holds ? "then_branch" : "else_branch", o->output_count), 0, NULL);
}

static ct_tensor *give_all(node *o, ct_tensor *const *results) {
  for (size_t i = 0; i < o->output_count; i++) output(o, i, results[i]);
  return NULL;
}

static ct_tensor *branch(node *o) {
  (void)subgraph(o, "then_branch", o->output_count),
      (void)subgraph(o, "else_branch", o->output_count);
  return give_all(o,
                  ct_nn_branch(o->n, truth_of(o->n, input(o, 0)), o->output_count, read_branch, o));
}

static ct_tensor **loop_body(const ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                             ct_value **again) {
  node *o = l->context;
  ct_tensor **inputs = CT_NEW_ARRAY(o->n->arena, ct_tensor *, o->input_count);
  inputs[0] = scalar_of(o->n, index, CT_I64);
  inputs[1] = ct_nn_full(o->n, CT_BOOL, 1, NULL);
  for (size_t i = 0; i < l->carried_count; i++) inputs[2 + i] = carried[i];
  ct_tensor **outputs =
      ct_onnx_read_subgraph(o, subgraph(o, "body", 1 + o->output_count), o->input_count, inputs);
  if (optional(o, 1)) *again = truth_of(o->n, outputs[0]);
  return outputs + 1;
}

static ct_nn_loop loop_of(node *o, size_t first, size_t count) {
  ct_nn_require(
      o->n, first <= o->input_count && count <= o->input_count - first && count <= o->output_count,
      "it has too few inputs or outputs");
  ct_tensor **inits = CT_NEW_ARRAY(o->n->arena, ct_tensor *, count);
  for (size_t i = 0; i < count; i++) inits[i] = input(o, first + i);
  return (ct_nn_loop){.carried_count = count,
                      .stacked_count = o->output_count - count,
                      .inits = inits,
                      .context = o};
}

static ct_tensor *loop(node *o) {
  ct_nn_loop l = loop_of(o, 2, o->input_count - 2);
  ct_nn_require(o->n, optional(o, 0) || optional(o, 1), "it never ends");
  l.body = loop_body;
  if (optional(o, 0)) l.count = ct_onnx_size(o, 0);
  if (optional(o, 1)) l.starts = truth_of(o->n, input(o, 1));
  return give_all(o, ct_nn_repeat(o->n, &l));
}

static int64_t setting(const node *o, const char *name, size_t i) {
  ct_onnx_ints list = ct_onnx_ints_attribute(o, name);
  ct_nn_require(o->n, !list.len || i < list.len, "its attribute '%s' is too short", name);
  return list.len ? list.items[i] : 0;
}

static unsigned scanned_axis(const node *o, const ct_nn_loop *l, size_t i) {
  return ct_nn_axis(o->n, setting(o, "scan_input_axes", i - l->carried_count),
                    input(o, i)->shape.rank);
}

static ct_tensor **scan_body(const ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                             ct_value **again) {
  node *o = l->context;
  ct_nn *n = o->n;
  ct_tensor **inputs = CT_NEW_ARRAY(n->arena, ct_tensor *, o->input_count);
  ct_value *from_end = ct_nn_affine(n, ct_nn_sub(n, l->count, index), 1, -1);
  (void)again;
  for (size_t i = 0; i < l->carried_count; i++) inputs[i] = carried[i];
  for (size_t i = l->carried_count; i < o->input_count; i++)
    inputs[i] =
        ct_nn_select(n, input(o, i), scanned_axis(o, l, i),
                     setting(o, "scan_input_directions", i - l->carried_count) ? from_end : index);
  return ct_onnx_read_subgraph(o, subgraph(o, "body", o->output_count), o->input_count, inputs);
}

static ct_tensor *scan(node *o) {
  ct_nn *n = o->n;
  int64_t scanned = int_attribute(o, "num_scan_inputs", 0);
  ct_nn_require(n, o->opset >= 9, "the batched form of opset 8 is not supported");
  ct_nn_require(n, scanned > 0, "it has nothing to scan");
  ct_nn_loop l = loop_of(o, 0, o->input_count - (size_t)scanned);
  l.body = scan_body;
  for (size_t i = l.carried_count; i < o->input_count; i++) {
    ct_value *size = input(o, i)->shape.sizes[scanned_axis(o, &l, i)];
    l.count = l.count ? ct_nn_same(n, l.count, size) : size;
  }
  ct_tensor **results = ct_nn_repeat(n, &l), **stacks = results + l.carried_count;
  for (size_t i = 0; i < l.stacked_count; i++) {
    if (setting(o, "scan_output_directions", i)) stacks[i] = ct_nn_flip(n, stacks[i], 0);
    stacks[i] = ct_nn_move_axis(
        n, stacks[i], 0, ct_nn_axis(n, setting(o, "scan_output_axes", i), stacks[i]->shape.rank));
  }
  return give_all(o, results);
}

static void append(node *o, ct_tensor *x) {
  ct_nn_require(o->n, o->outputs->items.len < LONGEST_SEQUENCE, "its sequence is too long");
  o->outputs->is_sequence = true;
  CT_PUSH(o->n->arena, &o->outputs->items, x);
}

static const ct_onnx_value *sequence_of(const node *o) {
  ct_nn_require(o->n, o->inputs->is_sequence, "its input 0 must be a sequence");
  return o->inputs;
}

// It may be up to `last`, which is also the default.
static size_t position_of(const node *o, size_t i, size_t last) {
  ct_onnx_ints given = ct_onnx_fixed_ints(o, i, NULL);
  int64_t position = given.len ? given.items[0] : (int64_t)last;
  if (position < 0) position += (int64_t)sequence_of(o)->items.len;
  ct_nn_require(o->n, position >= 0 && position <= (int64_t)last,
                "its position is outside the sequence");
  return (size_t)position;
}

static ct_tensor *construct(node *o) {
  (void)int_attribute(o, "dtype", 0);
  o->outputs->is_sequence = true;
  for (size_t i = 0; i < o->input_count; i++) append(o, input(o, i));
  return NULL;
}

static ct_tensor *item_at(node *o) {
  return sequence_of(o)->items.items[position_of(o, 1, sequence_of(o)->items.len - 1)];
}
static ct_tensor *length(node *o) {
  return ct_nn_full(o->n, CT_I64, (double)sequence_of(o)->items.len, NULL);
}

static ct_tensor *insert(node *o) {
  const ct_onnx_value *s = sequence_of(o);
  size_t position = position_of(o, 2, s->items.len);
  for (size_t i = 0; i <= s->items.len; i++)
    append(o, i == position ? input(o, 1) : s->items.items[i - (i > position)]);
  return NULL;
}

static ct_tensor *erase(node *o) {
  const ct_onnx_value *s = sequence_of(o);
  size_t position = position_of(o, 1, s->items.len - 1);
  o->outputs->is_sequence = true;
  CT_EACH(i, s->items) {
    if (i != position) append(o, s->items.items[i]);
  }
  return NULL;
}

static ct_tensor *split_to_sequence(node *o) {
  ct_nn *n = o->n;
  ct_tensor *x = input(o, 0), *split = optional(o, 1);
  unsigned axis = axis_attribute(o, x, 0);
  bool keeps = int_attribute(o, "keepdims", 1) || split, is_list = split && split->shape.rank;
  ct_value_vec sizes = ct_onnx_sizes(o, 1, NULL);
  ct_value *whole = x->shape.sizes[axis], *start = ct_nn_int(n, 0),
           *each = split && !is_list ? sizes.items[0] : ct_nn_int(n, 1);
  int64_t count = (int64_t)sizes.len;
  ct_nn_require(n, is_list || ct_int_value(ct_nn_ceil_div(n, whole, each), &count),
                "the number of its parts must be known when the model is compiled");
  o->outputs->is_sequence = true;
  for (int64_t i = 0; i < count; i++) {
    ct_value *size = is_list ? sizes.items[i] : ct_nn_min(n, each, ct_nn_sub(n, whole, start));
    append(o, ct_nn_squeeze(n, ct_nn_narrow(n, x, axis, start, size), keeps ? 0 : 1U << axis));
    start = ct_nn_add(n, start, size);
  }
  (void)ct_nn_same(n, start, whole);
  return NULL;
}

static ct_tensor *concat_from_sequence(node *o) {
  const ct_onnx_value *s = sequence_of(o);
  ct_nn_require(o->n, s->items.len, "it has nothing to join");
  bool stacks = int_attribute(o, "new_axis", 0);
  unsigned axis =
      ct_nn_axis(o->n, int_attribute(o, "axis", 0), s->items.items[0]->shape.rank + stacks);
  ct_tensor **parts = CT_NEW_ARRAY(o->n->arena, ct_tensor *, s->items.len);
  CT_EACH(i, s->items)
    parts[i] = ct_nn_unsqueeze(o->n, s->items.items[i], (unsigned)stacks << axis);
  return ct_nn_concat(o->n, s->items.len, parts, axis);
}

static ct_tensor *has_element(node *o) {
  return ct_nn_full(o->n, CT_BOOL, o->inputs->tensor || o->inputs->is_sequence, NULL);
}

// clang-format off
const ct_onnx_operator ct_onnx_control[] = {
  {"If", branch, 0}, {"Loop", loop, 0}, {"Scan", scan, 0},
  {"SequenceConstruct", construct, 0}, {"SequenceEmpty", construct, 0}, {"SequenceAt", item_at, 0},
  {"SequenceLength", length, 0}, {"SequenceInsert", insert, 0}, {"SequenceErase", erase, 0},
  {"SplitToSequence", split_to_sequence, 0}, {"ConcatFromSequence", concat_from_sequence, 0},
  {"OptionalHasElement", has_element, 0},
  {NULL, NULL, 0},
};
// clang-format on
