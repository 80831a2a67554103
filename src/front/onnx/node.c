// node.c: the inputs and attributes of a node.
#include "front/onnx/node.h"

#include <string.h>

enum { LONGEST_LIST = 1 << 16, TAG_OF_DEFAULTS = 11 };

static const Onnx__AttributeProto *default_of(const node *o, const char *name) {
  const ProtobufCMessage *function = &o->scope->function->base;
  for (unsigned i = 0; i < function->n_unknown_fields; i++) {
    const Onnx__AttributeProto *a = ct_onnx_unpack_unknown(
        o->n, &onnx__attribute_proto__descriptor, &function->unknown_fields[i], TAG_OF_DEFAULTS);
    if (a && a->name && !strcmp(a->name, name)) return a;
  }
  return NULL;
}

const Onnx__AttributeProto *ct_onnx_attribute(const node *o, const char *name, int type) {
  const Onnx__AttributeProto *a = NULL;
  for (size_t i = 0; i < o->proto->n_attribute; i++) {
    if (!o->proto->attribute[i]->name || strcmp(o->proto->attribute[i]->name, name) != 0) continue;
    a = o->proto->attribute[i];
    o->is_read[i] = true;
  }
  if (a && a->ref_attr_name && *a->ref_attr_name) {
    ct_nn_require(o->n, o->scope->call, "its attribute '%s' refers to a function's, outside one",
                  name);
    const Onnx__AttributeProto *passed = ct_onnx_attribute(o->scope->call, a->ref_attr_name, 0);
    a = passed ? passed : default_of(o, a->ref_attr_name);
  }
  ct_nn_require(o->n, !a || !type || (int)a->type == type, "its attribute '%s' has the wrong type",
                name);
  return a;
}

const char *ct_onnx_text(const node *o, const char *name, const char *otherwise) {
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, name, STRING);
  if (!a) return otherwise;
  return a->s.len ? ct_copy_text(o->n->arena, (const char *)a->s.data, a->s.len) : "";
}

int ct_onnx_choice(const node *o, const char *name, const char *const *words) {
  const char *text = ct_onnx_text(o, name, words[0]);
  for (int i = 0; words[i]; i++)
    if (!strcmp(text, words[i])) return i;
  ct_nn_refuse(o->n, "the %s '%s' is not supported", name, ct_shown(o->n->arena, text));
}

ct_onnx_ints ct_onnx_ints_attribute(const node *o, const char *name) {
  const Onnx__AttributeProto *a = name ? CT_ATTRIBUTE(o, name, INTS) : NULL;
  return a ? (ct_onnx_ints){true, a->n_ints, a->ints} : (ct_onnx_ints){0};
}

ct_tensor *ct_onnx_optional(const node *o, size_t input) {
  if (input >= o->input_count) return NULL;
  ct_nn_require(o->n, !o->inputs[input].is_sequence, "its input %zu is a sequence, not a tensor",
                input);
  return o->inputs[input].tensor;
}

ct_tensor *ct_onnx_input(const node *o, size_t input) {
  ct_tensor *x = optional(o, input);
  ct_nn_require(o->n, x, "its input %zu is missing", input);
  return x;
}

ct_tensor *ct_onnx_ranked(const node *o, size_t input, unsigned rank) {
  ct_tensor *x = ct_onnx_input(o, input);
  ct_nn_require(o->n, x->shape.rank == rank, "its input %zu is %s, but must have %u axes", input,
                ct_nn_shape_text(o->n, &x->shape), rank);
  return x;
}

ct_tensor **ct_onnx_all_inputs(const node *o) {
  ct_tensor **all = CT_NEW_ARRAY(o->n->arena, ct_tensor *, o->input_count + 1);
  for (size_t i = 0; !i || i < o->input_count; i++) all[i] = input(o, i);
  return all;
}

static ct_value_vec items_of(ct_nn *n, ct_tensor *x, ct_dtype dtype) {
  ct_value_vec items = {0};
  int64_t count = ct_nn_count(n, x);
  ct_nn_require(n, count <= LONGEST_LIST, "a list of sizes or axes is too long");
  x = ct_nn_cast(n, x, dtype);
  for (int64_t i = 0; i < count; i++) CT_PUSH(n->arena, &items, ct_nn_item(n, x, i));
  return items;
}

static bool are_constant(ct_value_vec items) {
  CT_EACH(i, items) {
    if (!ct_is(items.items[i], CT_OP_CONSTANT)) return false;
  }
  return true;
}

static ct_value_vec fixed_items(const node *o, size_t input, ct_dtype dtype) {
  ct_tensor *x = optional(o, input);
  ct_value_vec items = x ? items_of(o->n, x, dtype) : (ct_value_vec){0};
  if (are_constant(items)) return items;
  ct_onnx_build_in(o->importer, x);
  items = items_of(o->n, x, dtype);
  ct_nn_require(
      o->n, are_constant(items),
      "the value of '%s' must be known when the model is compiled; make it an initializer",
      ct_shown(o->n->arena, o->proto->input[input]));
  return items;
}

ct_onnx_reals ct_onnx_fixed_reals(const node *o, size_t input) {
  ct_value_vec items = fixed_items(o, input, CT_F64);
  ct_onnx_reals reals = {items.len, CT_NEW_ARRAY(o->n->arena, double, items.len)};
  CT_EACH(i, items) (void)ct_float_value(items.items[i], &reals.items[i]);
  return reals;
}

ct_onnx_ints ct_onnx_fixed_ints(const node *o, size_t input, const char *name) {
  if (!optional(o, input)) return ct_onnx_ints_attribute(o, name);
  ct_value_vec items = fixed_items(o, input, CT_I64);
  ct_onnx_ints ints = {true, items.len, CT_NEW_ARRAY(o->n->arena, int64_t, items.len)};
  CT_EACH(i, items) (void)ct_int_value(items.items[i], &ints.items[i]);
  return ints;
}

ct_value_vec ct_onnx_sizes(const node *o, size_t input, const char *name) {
  if (optional(o, input)) return items_of(o->n, optional(o, input), CT_I64);
  ct_value_vec items = {0};
  ct_onnx_ints ints = ct_onnx_ints_attribute(o, name);
  CT_EACH(i, ints) CT_PUSH(o->n->arena, &items, ct_nn_int(o->n, ints.items[i]));
  return items;
}

ct_value *ct_onnx_size(const node *o, size_t input) {
  ct_value_vec items = items_of(o->n, ct_onnx_input(o, input), CT_I64);
  ct_nn_require(o->n, items.len == 1, "its input %zu must have one element", input);
  return items.items[0];
}

ct_shape ct_onnx_shape(const node *o, size_t input) {
  ct_value_vec sizes = items_of(o->n, ct_onnx_input(o, input), CT_I64);
  ct_shape shape = {0};
  CT_EACH(i, sizes) ct_nn_push(o->n, &shape, sizes.items[i]);
  return shape;
}

unsigned ct_onnx_axis_set(const node *o, ct_onnx_ints axes, unsigned rank) {
  unsigned set = 0;
  ct_nn_require(o->n, rank <= CT_MAX_RANK, "it needs more than %d axes", CT_MAX_RANK);
  CT_EACH(i, axes) set |= 1U << ct_nn_axis(o->n, axes.items[i], rank);
  return set;
}

ct_onnx_ints ct_onnx_axes(const node *o, size_t input, unsigned rank) {
  ct_onnx_ints given = ct_onnx_fixed_ints(o, input, "axes"), axes = given;
  ct_nn_require(o->n, (size_t)__builtin_popcount(ct_onnx_axis_set(o, given, rank)) == given.len,
                "it names an axis twice");
  if (!given.is_given) axes.len = rank;
  axes.items = CT_NEW_ARRAY(o->n->arena, int64_t, axes.len);
  CT_EACH(i, axes)
    axes.items[i] = given.is_given ? ct_nn_axis(o->n, given.items[i], rank) : (int64_t)i;
  return axes;
}
