// control.c: operators that hold graphs, operators on numbers, and assertions.
#include "front/torch/node.h"

static const json_t *graph_at(ct_nn *n, ct_node *c, size_t position) {
  return ct_pt2_need(n, ct_pt2_need(n, ct_positional(c, position), "as_graph", JSON_OBJECT),
                     "graph", JSON_OBJECT);
}

static ct_variable_vec variables_from(ct_node *c, size_t first, size_t end) {
  ct_variable_vec found = {0};
  for (size_t i = first; i < end; i++) ct_add_variables(c->scope, ct_positional(c, i), &found);
  return found;
}

// The variant is the position of the graph. Autocast shows in the dtypes that the file declares.
static ct_tensor *block(ct_nn *n, ct_node *c) {
  size_t position = (size_t)c->variant, count = json_array_size(ct_get(c->json, "inputs"));
  bool stopped = c->importer->stops_gradients;
  if (position == 1)
    c->importer->stops_gradients = !json_is_true(ct_get(ct_positional(c, 0), "as_bool"));
  const json_t *graph = graph_at(n, c, position);
  c->variables = ct_pt2_run_graph(c->importer, graph, variables_from(c, position + 1, count));
  c->importer->stops_gradients = stopped;
  return NULL;
}

// Variables that share no memory with those outside, for use in a branch or a loop.
static ct_variable_vec snapshots(ct_nn *n, ct_node *c, ct_variable_vec outer) {
  ct_variable_vec inner = {0};
  CT_EACH(i, outer) {
    ct_variable *v = outer.items[i];
    ct_nn_require(n, v, "its operands must be tensors or numbers");
    CT_PUSH(n->arena, &inner,
            v->tensor ? ct_pt2_new_tensor(n, ct_pt2_read(c, v), v->meta, v->varies) : v);
  }
  return inner;
}

static ct_variable_vec run_purely(ct_nn *n, ct_node *c, const json_t *graph,
                                  ct_variable_vec given) {
  size_t symbol_count = c->importer->symbols.len;
  ct_variable_vec own = snapshots(n, c, given), results = ct_pt2_run_graph(c->importer, graph, own);
  CT_EACH(i, own)
    ct_nn_require(n, !own.items[i]->version,
                  "its graph changes an operand, which is not supported");
  c->importer->symbols.len = symbol_count;
  return snapshots(n, c, results);
}

static ct_value *value_of(const ct_variable *v) { return v->tensor ? v->tensor->value : v->scalar; }

static ct_value *truth_of(ct_nn *n, ct_variable *v) {
  ct_nn_require(n, v && (v->tensor || v->scalar->type == &ct_i1), "it needs a truth value");
  if (!v->tensor) return v->scalar;
  ct_nn_require(n, ct_nn_count(n, v->tensor) == 1, "it needs a single truth value");
  return ct_nn_item(n, ct_nn_cast(n, ct_pt2_current(n, v), CT_BOOL), 0);
}

// Another value of the kind of `like`.
static ct_variable *variable_like(ct_nn *n, const ct_variable *like, ct_value *value) {
  if (!like->tensor) return ct_pt2_new_scalar(n, value);
  return ct_pt2_new_tensor(n, ct_nn_wrap(n, value, like->tensor->dtype, NULL), NULL, true);
}

static const ct_type *type_for_both(ct_nn *n, const ct_variable *x, const ct_variable *y) {
  const ct_type *a = value_of(x)->type, *b = value_of(y)->type;
  ct_nn_require(
      n,
      x->tensor ? y->tensor && x->tensor->dtype == y->tensor->dtype && a->rank == b->rank : a == b,
      "its graphs give results of different kinds");
  if (a == b) return a;
  int64_t dims[CT_MAX_RANK];
  for (unsigned i = 0; i < a->rank; i++)
    dims[i] = a->dims[i] == b->dims[i] ? a->dims[i] : CT_DYNAMIC;
  return ct_tensor_type(n->module, a->element, a->rank, dims);
}

// Without a second graph, the first `kept` operands are the results where the condition fails.
static ct_variable_vec branch(ct_nn *n, ct_node *c, ct_value *condition,
                              const json_t *const graphs[2], ct_variable_vec operands,
                              size_t kept) {
  const ct_builder outside = n->b;
  ct_op *op = ct_if(&n->b, condition);
  ct_variable_vec arms[2] = {{0}, {operands.items, kept, kept}}, results = {0};
  for (int i = 0; i < 2 && graphs[i]; i++) {
    n->b = ct_builder_in(op->regions[i], &outside);
    arms[i] = run_purely(n, c, graphs[i], operands);
  }
  n->b = outside;
  ct_nn_require(n, arms[0].len == arms[1].len, "its graphs give different numbers of results");
  CT_EACH(k, arms[0]) ct_add_result(op, type_for_both(n, arms[0].items[k], arms[1].items[k]));
  for (int i = 0; i < 2; i++) {
    ct_builder inside = ct_builder_in(op->regions[i], &outside);
    ct_value_vec values = {0};
    CT_EACH(k, arms[i])
      CT_PUSH(n->arena, &values,
              ct_cast_tensor(&inside, value_of(arms[i].items[k]), op->results.items[k]->type));
    ct_build(&inside, CT_OP_YIELD, values.len, values.items);
  }
  CT_EACH(k, arms[0])
    CT_PUSH(n->arena, &results, variable_like(n, arms[0].items[k], op->results.items[k]));
  return results;
}

static ct_tensor *cond(ct_nn *n, ct_node *c) {
  ct_value *condition = truth_of(n, ct_pt2_variable_of(c->scope, ct_positional(c, 0)));
  const json_t *graphs[2] = {graph_at(n, c, 1), graph_at(n, c, 2)};
  c->variables = branch(n, c, condition, graphs, snapshots(n, c, variables_from(c, 3, 4)), 0);
  return NULL;
}

// Our loops test at their end, so the body sits in a branch. What is carried keeps its shape.
static ct_tensor *while_loop(ct_nn *n, ct_node *c) {
  const json_t *test = graph_at(n, c, 0), *graphs[2] = {graph_at(n, c, 1), NULL};
  size_t count = variables_from(c, 2, 3).len;
  ct_variable_vec start = snapshots(n, c, variables_from(c, 2, 4)), inner = snapshots(n, c, start);
  ct_nn_require(n, count && start.items && inner.items, "it needs something to carry");
  const ct_builder outside = n->b;
  ct_op *loop = ct_build(&n->b, CT_OP_WHILE, 0, NULL);
  n->b = ct_builder_in(ct_add_region(loop), &outside);
  for (size_t i = 0; i < count; i++) {
    ct_variable *v = inner.items[i] =
        variable_like(n, start.items[i], ct_carry(loop, value_of(start.items[i])));
    if (v->tensor)
      v->tensor = ct_nn_wrap(n, v->tensor->value, v->tensor->dtype, &start.items[i]->tensor->shape);
  }
  ct_variable_vec verdict = run_purely(n, c, test, inner);
  ct_value_vec ends = {0};
  CT_PUSH(n->arena, &ends, truth_of(n, verdict.len == 1 ? verdict.items[0] : NULL));
  ct_variable_vec next = branch(n, c, ends.items[0], graphs, inner, count);
  CT_EACH(i, next) {
    ct_tensor *first = start.items[i]->tensor, *x = next.items[i]->tensor;
    for (unsigned k = 0; x && k < rank_of(x); k++)
      ct_nn_same(n, x->shape.sizes[k], first->shape.sizes[k]);
    CT_PUSH(n->arena, &ends,
            ct_cast_tensor(&n->b, value_of(next.items[i]), loop->results.items[i]->type));
  }
  ct_build(&n->b, CT_OP_CONDITION, ends.len, ends.items);
  n->b = outside;
  CT_EACH(i, next)
    CT_PUSH(n->arena, &c->variables, variable_like(n, start.items[i], loop->results.items[i]));
  return NULL;
}

static ct_tensor *give_number(ct_nn *n, ct_node *c, ct_value *number) {
  CT_PUSH(n->arena, &c->variables, ct_pt2_new_scalar(n, number));
  return NULL;
}

static ct_tensor *formula(ct_nn *n, ct_node *c) {
  ct_pt2_ignore(c, NULL);
  if (!c->meta) return NULL;
  ct_value *number = ct_pt2_evaluate(c->importer, c->meta);
  ct_nn_require(n, number, "cannot compute its symbolic result");
  return give_number(n, c, number);
}

static ct_tensor *size(ct_nn *n, ct_node *c) {
  return give_number(n, c, size_of(n, ct_self(c), ct_arg_int(c, "dim", 0)));
}

static ct_tensor *item(ct_nn *n, ct_node *c) {
  ct_dtype dtype = ct_self(c)->dtype;
  dtype = ct_nn_is_float(dtype) ? CT_F64 : dtype == CT_BOOL ? CT_BOOL : CT_I64;
  return give_number(n, c, ct_nn_item(n, detached(n, ct_nn_cast(n, c->x, dtype)), 0));
}

static ct_tensor *assertion(ct_nn *n, ct_node *c) {
  const char *text = json_string_value(ct_get(ct_argument(c, "assert_msg"), "as_string"));
  ct_value *holds = truth_of(n, ct_pt2_variable_of(c->scope, ct_positional(c, 0)));
  ct_nn_check(n, holds, text ? ct_shown(n->arena, text) : "an assertion of the model fails");
  return NULL;
}

// What these assert is in the file's ranges and shapes, which are checked where they arise.
static ct_tensor *nothing(ct_nn *n, ct_node *c) {
  (void)n;
  ct_pt2_ignore(c, NULL);
  return NULL;
}

// clang-format off
const ct_operator ct_control_operators[] = {
  {"higher_order.wrap_with_set_grad_enabled", block, 1},
  {"higher_order.wrap_with_autocast", block, 4},
  {"higher_order.cond", cond},                    {"higher_order.while_loop", while_loop},
  {"sym_numel sym_stride sym_storage_offset", formula},
  {"sym_size.int", size},                         {"item _local_scalar_dense", item},
  {"_assert_scalar _assert_async", assertion},
  {"_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size", nothing},
  {0},
};
// clang-format on
