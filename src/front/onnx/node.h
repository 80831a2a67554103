// node.h: how the handlers of operators read their nodes.
#ifndef CT_FRONT_ONNX_NODE_H
#define CT_FRONT_ONNX_NODE_H

#include "front/nn/arithmetic.h"
#include "front/onnx/importer.h"

typedef ct_onnx_node node;

typedef struct {
  bool is_given;
  size_t len;
  int64_t *items;
} ct_onnx_ints;

typedef struct {
  size_t len;
  double *items;
} ct_onnx_reals;

// Null if the node has none of that name. With the type UNDEFINED, it may have any.
const Onnx__AttributeProto *ct_onnx_attribute(const node *o, const char *name, int type);
#define CT_ATTRIBUTE(o, name, type) \
  ct_onnx_attribute(o, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##type)
const char *ct_onnx_text(const node *o, const char *name, const char *otherwise);
// The position of its text among `words`, which end in a null. The first is the default.
int ct_onnx_choice(const node *o, const char *name, const char *const *words);
#define CT_CHOICE(o, name, ...) ct_onnx_choice(o, name, (const char *const[]){__VA_ARGS__, NULL})
ct_onnx_ints ct_onnx_ints_attribute(const node *o, const char *name);

// The elements of an input, which must be known when the model is compiled; none if it is absent.
ct_onnx_reals ct_onnx_fixed_reals(const node *o, size_t input);
// The same for integers, which older versions of the operator take as the attribute `name`.
ct_onnx_ints ct_onnx_fixed_ints(const node *o, size_t input, const char *name);
// The same as i64 scalars, which need not be known.
ct_value_vec ct_onnx_sizes(const node *o, size_t input, const char *name);
ct_value *ct_onnx_size(const node *o, size_t input);  // its one element
ct_shape ct_onnx_shape(const node *o, size_t input);
unsigned ct_onnx_axis_set(const node *o, ct_onnx_ints axes, unsigned rank);
// The attribute "axes" or that input, as distinct axes; or all, in order, if it is absent.
ct_onnx_ints ct_onnx_axes(const node *o, size_t input, unsigned rank);
#define CT_NO_INPUT SIZE_MAX
// From the attributes of a convolution, or of a pool if `weight` is null.
ct_nn_window ct_onnx_window(const node *o, ct_tensor *x, ct_tensor *weight);

ct_tensor *ct_onnx_optional(const node *o, size_t input);
ct_tensor *ct_onnx_input(const node *o, size_t input);
ct_tensor *ct_onnx_ranked(const node *o, size_t input, unsigned rank);
ct_tensor **ct_onnx_all_inputs(const node *o);

static inline ct_tensor *input(const node *o, size_t i) { return ct_onnx_input(o, i); }
static inline ct_tensor *optional(const node *o, size_t i) { return ct_onnx_optional(o, i); }
static inline bool wants(const node *o, size_t i) {
  return i < o->output_count && *o->proto->output[i];
}
static inline void output(node *o, size_t i, ct_tensor *x) {
  if (i < o->output_count) o->outputs[i].tensor = x;
}

static inline int64_t int_attribute(const node *o, const char *name, int64_t otherwise) {
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, name, INT);
  return a ? a->i : otherwise;
}
static inline double real_attribute(const node *o, const char *name, double otherwise) {
  const Onnx__AttributeProto *a = CT_ATTRIBUTE(o, name, FLOAT);
  return a ? a->f : otherwise;
}
static inline unsigned axis_attribute(const node *o, ct_tensor *x, int64_t otherwise) {
  return ct_nn_axis(o->n, int_attribute(o, "axis", otherwise), x->shape.rank);
}
static inline ct_dtype dtype_attribute(const node *o, const char *name, ct_dtype otherwise) {
  int64_t code = int_attribute(o, name, 0);
  return code ? ct_onnx_dtype(o->n, code) : otherwise;
}

static inline unsigned axes_from(unsigned first, ct_tensor *x) {
  return ((1U << x->shape.rank) - 1) >> first << first;
}

#endif
