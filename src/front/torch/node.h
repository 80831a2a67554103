// node.h: what the rule of an operator is written with.
//
// A rule reads its arguments by the names that they have in PyTorch's schema. An argument that the
// node has and the rule never read is refused, so an overload that we did not think of cannot pass
// for another. Results are cast to the dtypes that the file declares.
#ifndef CT_FRONT_TORCH_NODE_H
#define CT_FRONT_TORCH_NODE_H

#include "front/nn/arithmetic.h"
#include "front/torch/importer.h"

typedef enum {  // how the results share memory with the first argument
  CT_SHARES_NOTHING,
  CT_VIEWS,        // each element is another of the argument's
  CT_REPEATS,      // the same, but an element may occur twice
  CT_RESHAPES,     // all elements, in order
  CT_DETACHES,     // the same, without their derivatives
  CT_MAY_RESHAPE,  // a view if the strides allow one, and else a copy
  CT_MAY_KEEP,     // the argument itself, if the rule gives it back and the strides stay
} ct_sharing;

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"  // most rows need few columns

// `add` stands for all overloads that have no row of their own, as `max.dim` has, and for `add_`.
// A view's name also stands for `NAME_copy`. A table ends with a row without names.
typedef struct {
  const char *names;                         // with spaces between them
  ct_tensor *(*rule)(ct_nn *n, ct_node *c);  // gives the first result; null refuses the names
  int variant;
  ct_sharing sharing;
} ct_operator;

extern const ct_operator ct_control_operators[], ct_pointwise_operators[], ct_view_operators[],
    ct_copy_operators[], ct_factory_operators[], ct_indexing_operators[], ct_reduction_operators[],
    ct_product_operators[], ct_vision_operators[], ct_norm_operators[], ct_recurrent_operators[],
    ct_random_operators[], ct_loss_operators[], ct_complex_operators[], ct_matrix_operators[],
    ct_detection_operators[];

typedef CT_VEC(ct_tensor *) ct_tensor_vec;

struct ct_node {
  ct_importer *importer;
  ct_scope *scope;
  const json_t *json;
  const ct_operator *row;
  int variant;
  ct_sharing sharing;
  uint64_t read;  // a bit for each argument
  bool varies;    // so does a tensor among those

  ct_tensor *x;        // the first argument, if it is a tensor
  const json_t *meta;  // of the first result,
  ct_dtype dtype;      // and its dtype
  size_t result_count;
  ct_tensor_vec results;      // a rule puts the later ones here, with ct_also
  ct_variable_vec variables;  // or else all of them here
};

// arguments.c. An argument that is None counts as absent.

const json_t *ct_argument(ct_node *c, const char *name);          // null if absent
const char *ct_argument_name(const ct_node *c, size_t position);  // "" if there are fewer
void ct_pt2_ignore(ct_node *c, const char *name);                 // null means all
const json_t *ct_positional(ct_node *c, size_t position);         // all then count as read
void ct_refuse_unread(const ct_node *c);
// Null for what is neither a tensor nor a number.
ct_variable *ct_pt2_variable_of(const ct_scope *scope, const json_t *argument);
// The same for each item of a list, or for the one argument that is no list.
void ct_add_variables(const ct_scope *scope, const json_t *argument, ct_variable_vec *variables);
ct_tensor *ct_pt2_read(ct_node *c, ct_variable *v);

ct_tensor *ct_arg_tensor(ct_node *c, const char *name);
ct_tensor_vec ct_arg_tensors(ct_node *c, const char *name);  // items that are None are null
// A tensor or a number, as a tensor of this dtype. The first gives null if it is absent.
ct_tensor *ct_arg_optional(ct_node *c, const char *name, ct_dtype dtype);
ct_tensor *ct_arg_as(ct_node *c, const char *name, ct_dtype dtype);
ct_dtype ct_pt2_promoted(ct_node *c, const char *first, const char *second);
// Whether it is a number that is known now.
bool ct_arg_is_number(ct_node *c, const char *name, double *number);
ct_tensor *ct_times_arg(ct_node *c, ct_tensor *x, const char *name);  // by default 1

// These take the value that an absent argument has. The first two may be symbolic.
ct_value *ct_arg_size(ct_node *c, const char *name, ct_value *absent);
ct_value_vec ct_arg_sizes(ct_node *c, const char *name);
int64_t ct_arg_int(ct_node *c, const char *name, int64_t absent);
// One of a list, in which a single item stands for all.
int64_t ct_arg_int_at(ct_node *c, const char *name, size_t position, int64_t absent);
double ct_arg_real(ct_node *c, const char *name, double absent);
bool ct_arg_flag(ct_node *c, const char *name, bool absent);
// Its position among `choices`, which have spaces between them; 0 if it is absent.
int ct_arg_choice(ct_node *c, const char *name, const char *choices);
unsigned ct_arg_axis(ct_node *c, const char *name, int64_t absent, unsigned rank);
unsigned ct_arg_axes(ct_node *c, const char *name, unsigned rank);  // a set; all if it is empty
ct_value *ct_need_size(ct_node *c, const char *name);
int64_t ct_pt2_known(ct_nn *n, const ct_value *size);  // refuses one that is not a constant

static inline void ct_also(ct_node *c, ct_tensor *result) {
  CT_PUSH(c->importer->n->arena, &c->results, result);
}
ct_tensor *ct_first_of(ct_node *c, ct_tensor_vec results);  // and the others with ct_also
ct_tensor *ct_self(ct_node *c);                             // `x`, which must be there
ct_shape ct_result_shape(ct_node *c);

// What the rules of several families use.

ct_tensor *ct_pt2_fitted(ct_nn *n, ct_tensor *x, const ct_shape *shape);
ct_tensor *ct_repeat_each(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *count);
ct_shape ct_made_shape(ct_node *c);
ct_tensor *ct_without_negatives(ct_nn *n, ct_tensor *indices);
ct_tensor *ct_pt2_dropout(ct_node *c, ct_tensor *x, double probability);

static inline unsigned rank_of(ct_tensor *x) { return x->shape.rank; }
static inline unsigned all_axes(ct_tensor *x) { return (1U << x->shape.rank) - 1; }
static inline ct_value *size_of(ct_nn *n, ct_tensor *x, int64_t axis) {
  return x->shape.sizes[ct_nn_axis(n, axis, x->shape.rank)];
}
static inline ct_tensor *plus(ct_nn *n, ct_tensor *x, double y) {
  return ct_nn_with(n, CT_NN_ADD, x, y);
}
static inline ct_tensor *times(ct_nn *n, ct_tensor *x, double y) {
  return y == 1 ? x : ct_nn_with(n, CT_NN_MUL, x, y);
}
static inline ct_tensor *one_minus(ct_nn *n, ct_tensor *x) {
  return plus(n, ct_nn_unary(n, CT_NN_NEG, x), 1);
}
static inline ct_tensor *detached(ct_nn *n, ct_tensor *x) {
  return ct_nn_is_float(x->dtype) ? ct_nn_unary(n, CT_NN_DETACH, x) : x;
}
// `x`, but `number` where the condition holds.
static inline ct_tensor *unless(ct_nn *n, ct_tensor *condition, double number, ct_tensor *x) {
  return ct_nn_where(n, condition, ct_nn_full(n, x->dtype, number, NULL), x);
}
static inline ct_tensor *sum_over(ct_nn *n, ct_tensor *x, unsigned axes) {
  return ct_nn_reduce(n, x, CT_ADD, axes, false);
}
static inline ct_tensor *flattened(ct_nn *n, ct_tensor *x) {
  ct_shape flat = {1, {ct_nn_product(n, &x->shape, 0, x->shape.rank)}};
  return ct_nn_reshape(n, x, &flat);
}
// A tensor without axes counts as one with a single element.
static inline ct_tensor *with_axis(ct_nn *n, ct_tensor *x) {
  return rank_of(x) ? x : flattened(n, x);
}
static inline ct_tensor *as_declared(ct_nn *n, ct_node *c, ct_tensor *x) {
  ct_shape shape = ct_result_shape(c);
  return ct_nn_reshape(n, x, &shape);
}

#endif
