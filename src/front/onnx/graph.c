// graph.c: names, nodes, subgraphs and the model's own functions, which are inlined.
#include <string.h>

#include "base/journal.h"
#include "front/onnx/node.h"

enum { NEWEST_OPSET = 26, DEEPEST_GRAPH = 48, MOST_NODES = 1 << 18 };

const ct_onnx_operator *const ct_onnx_tables[] = {ct_onnx_math,
                                                  ct_onnx_shapes,
                                                  ct_onnx_indexing,
                                                  ct_onnx_layers,
                                                  ct_onnx_control,
                                                  ct_onnx_recurrent,
                                                  ct_onnx_attention,
                                                  ct_onnx_quantized,
                                                  ct_onnx_sampling,
                                                  ct_onnx_signals,
                                                  NULL};

// They change nothing for the types that we take, or only allow less precision.
static const char *const ignored_attributes[] = {"saturate", "round_mode", "stash_type",
                                                 "consumed_inputs", "softmax_precision"};

typedef struct {
  const char *name;
  void *item;
} entry;

static uintptr_t key_of(const ct_map *map, const char *name) {
  uintptr_t key = ct_hash_text(name);
  for (const entry *e; (e = ct_map_get(map, key)) && strcmp(e->name, name) != 0;)
    key = (key + 2) | 1;
  return key;
}

void *ct_onnx_find(const ct_map *map, const char *name) {
  const entry *e = ct_map_get(map, key_of(map, name));
  return e ? e->item : NULL;
}

void ct_onnx_enter(ct_arena *arena, ct_map *map, const char *name, void *item) {
  entry *e = CT_NEW(arena, entry);
  *e = (entry){name, item};
  ct_map_put(arena, map, key_of(map, name), e);
}

static bool is_standard(const char *domain) {
  return !domain || !*domain || !strcmp(domain, "ai.onnx");
}

static const char *full_name(ct_nn *n, const char *domain, const char *name) {
  if (!name) name = "";
  return is_standard(domain) ? name : ct_format(n->arena, "%s::%s", domain, name);
}

int64_t ct_onnx_opset(ct_nn *n, size_t count, Onnx__OperatorSetIdProto *const *imports,
                      int64_t otherwise) {
  int64_t opset = otherwise;
  for (size_t i = 0; i < count; i++)
    if (is_standard(imports[i]->domain)) opset = imports[i]->version;
  ct_nn_require(n, opset <= NEWEST_OPSET, "it uses opset %lld, and cotan knows those up to %d",
                (long long)opset, NEWEST_OPSET);
  return opset;
}

// A node without a name goes by its first output.
static const char *label_of(ct_nn *n, const Onnx__NodeProto *proto) {
  const char *label = proto->name;
  for (size_t i = 0; (!label || !*label) && i < proto->n_output; i++) label = proto->output[i];
  return ct_shown(n->arena, label);
}

typedef struct {
  const char *name;
  CT_VEC(const char *) nodes;
} gap;

typedef struct {
  ct_onnx_importer *im;
  CT_VEC(gap *) gaps;
  ct_map by_name, reached;
  CT_VEC(const Onnx__FunctionProto *) functions;
} survey;

static void survey_nodes(survey *s, size_t count, Onnx__NodeProto *const *nodes) {
  ct_nn *n = s->im->n;
  for (size_t i = 0; i < count; i++) {
    for (size_t k = 0; k < nodes[i]->n_attribute; k++) {
      const Onnx__GraphProto *graph = nodes[i]->attribute[k]->g;
      if (graph) survey_nodes(s, graph->n_node, graph->node);
    }
    const char *name = full_name(n, nodes[i]->domain, nodes[i]->op_type);
    Onnx__FunctionProto *function = ct_onnx_find(&s->im->functions, name);
    if (function && !ct_onnx_find(&s->reached, name)) {
      ct_onnx_enter(n->arena, &s->reached, name, function);
      CT_PUSH(n->arena, &s->functions, function);
    }
    if (function || ct_onnx_find(&s->im->operators, name)) continue;
    gap *g = ct_onnx_find(&s->by_name, name);
    if (!g) {
      ct_onnx_enter(n->arena, &s->by_name, name, g = CT_NEW(n->arena, gap));
      g->name = name;
      CT_PUSH(n->arena, &s->gaps, g);
    }
    CT_PUSH(n->arena, &g->nodes, label_of(n, nodes[i]));
  }
}

static _Noreturn void refuse_gaps(const survey *s) {
  ct_nn *n = s->im->n;
  CT_VEC(char) text = {0};
  CT_EACH(i, s->gaps) {
    const gap *g = s->gaps.items[i];
    CT_EACH(k, g->nodes) {
      const char *part =
          k ? ct_format(n->arena, ", '%s'", g->nodes.items[k])
            : ct_format(n->arena, "\n  %s, in node%s '%s'", ct_shown(n->arena, g->name),
                        g->nodes.len > 1 ? "s" : "", g->nodes.items[0]);
      while (*part) CT_PUSH(n->arena, &text, *part++);
    }
  }
  ct_nn_refuse(n, "the model uses %zu operator%s not supported:%.*s", s->gaps.len,
               s->gaps.len > 1 ? "s that are" : " that is", (int)text.len, text.items);
}

void ct_onnx_check_operators(ct_onnx_importer *im) {
  ct_nn *n = im->n;
  for (size_t i = 0; ct_onnx_tables[i]; i++)
    for (const ct_onnx_operator *row = ct_onnx_tables[i]; row->name; row++)
      ct_onnx_enter(n->arena, &im->operators, row->name, (void *)row);
  for (size_t i = 0; i < im->model->n_functions; i++) {
    Onnx__FunctionProto *function = im->model->functions[i];
    const char *name = full_name(n, function->domain, function->name);
    ct_nn_require(n, !ct_onnx_find(&im->functions, name),
                  "the function '%s' is overloaded, which is not supported",
                  ct_shown(n->arena, name));
    ct_onnx_enter(n->arena, &im->functions, name, function);
  }
  survey s = {.im = im};
  survey_nodes(&s, im->model->graph->n_node, im->model->graph->node);
  CT_EACH(i, s.functions)
    survey_nodes(&s, s.functions.items[i]->n_node, s.functions.items[i]->node);
  if (s.gaps.len) refuse_gaps(&s);
}

void ct_onnx_bind(ct_nn *n, ct_onnx_scope *scope, const char *name, ct_onnx_value value) {
  ct_nn_require(n, name && *name, "a value has no name");
  ct_nn_require(n, !ct_onnx_find(&scope->names, name), "the value '%s' is defined twice",
                ct_shown(n->arena, name));
  ct_onnx_value *kept = CT_NEW(n->arena, ct_onnx_value);
  *kept = value;
  ct_onnx_enter(n->arena, &scope->names, name, kept);
}

static ct_onnx_value value_of(ct_nn *n, const ct_onnx_scope *scope, const char *name) {
  for (; scope && name; scope = scope->outer) {
    const ct_onnx_value *value = ct_onnx_find(&scope->names, name);
    if (value) return *value;
  }
  ct_nn_refuse(n, "the value '%s' is used before anything defines it", ct_shown(n->arena, name));
}

static void read_nodes(ct_onnx_importer *im, ct_onnx_scope *scope, size_t count,
                       Onnx__NodeProto *const *nodes);

static void inline_function(node *o, const Onnx__FunctionProto *f) {
  ct_nn *n = o->n;
  ct_onnx_scope scope = {.call = o, .function = f};
  scope.opset = ct_onnx_opset(n, f->n_opset_import, f->opset_import, o->opset);
  ct_nn_require(n, o->input_count <= f->n_input && o->output_count <= f->n_output,
                "it has more inputs or outputs than its function");
  for (size_t i = 0; i < f->n_input; i++)
    ct_onnx_bind(n, &scope, f->input[i], i < o->input_count ? o->inputs[i] : (ct_onnx_value){0});
  read_nodes(o->importer, &scope, f->n_node, f->node);
  for (size_t i = 0; i < o->output_count; i++) o->outputs[i] = value_of(n, &scope, f->output[i]);
}

// An attribute that the handler never asked for might have changed the result.
static void apply_operator(node *o, const ct_onnx_operator *row) {
  ct_nn_require(o->n, o->opset > 0, "the model does not say which opset it uses");
  o->variant = row->variant;
  ct_tensor *first = row->handler(o);
  if (first) output(o, 0, first);
  for (size_t i = 0; i < CT_COUNT(ignored_attributes); i++)
    (void)ct_onnx_attribute(o, ignored_attributes[i], 0);
  for (size_t i = 0; i < o->proto->n_attribute; i++)
    ct_nn_require(o->n, o->is_read[i], "its attribute '%s' is not supported",
                  ct_shown(o->n->arena, o->proto->attribute[i]->name));
}

static const char *joined(ct_nn *n, size_t count, char *const *names) {
  enum { MOST_LISTED = 12 };
  const char *list = "";
  for (size_t i = 0; i < count && i < MOST_LISTED; i++)
    list = ct_format(n->arena, "%s%s%s", list, i ? ", " : "", names[i]);
  return count > MOST_LISTED ? ct_format(n->arena, "%s, ...", list) : list;
}

static void list_node(ct_nn *n, const Onnx__NodeProto *proto, const char *name) {
  bool has_label = proto->name && *proto->name;
  const char *text =
      ct_format(n->arena, "%s = %s(%s)%s%s", joined(n, proto->n_output, proto->output), name,
                joined(n, proto->n_input, proto->input), has_label ? "  # " : "",
                has_label ? proto->name : "");
  n->b.loc = ct_record_node(n->module->diag, n->b.loc, text, NULL);
}

static void read_node(ct_onnx_importer *im, ct_onnx_scope *scope, const Onnx__NodeProto *proto) {
  ct_nn *n = im->n;
  node o = {.n = n,
            .importer = im,
            .scope = scope,
            .proto = proto,
            .opset = scope->opset,
            .input_count = proto->n_input,
            .output_count = proto->n_output};
  o.inputs = CT_NEW_ARRAY(n->arena, ct_onnx_value, o.input_count + 1);
  o.outputs = CT_NEW_ARRAY(n->arena, ct_onnx_value, o.output_count + 1);
  o.is_read = CT_NEW_ARRAY(n->arena, bool, proto->n_attribute);
  const char *name = full_name(n, proto->domain, proto->op_type);
  n->subject = ct_format(n->arena, "node '%s' (%s)", label_of(n, proto), ct_shown(n->arena, name));
  ct_nn_require(n, ++im->node_count <= MOST_NODES, "the model expands to more than %d nodes",
                MOST_NODES);
  if (n->module->diag->journal) list_node(n, proto, name);
  for (size_t i = 0; i < o.input_count; i++)
    if (*proto->input[i]) o.inputs[i] = value_of(n, scope, proto->input[i]);
  const Onnx__FunctionProto *function = ct_onnx_find(&im->functions, name);
  const ct_onnx_operator *row = ct_onnx_find(&im->operators, name);
  ct_nn_require(n, function || row, "its operator is not supported");
  if (function) inline_function(&o, function);
  else apply_operator(&o, row);
  for (size_t i = 0; i < o.output_count; i++) {
    if (!wants(&o, i)) continue;
    ct_nn_require(n, o.outputs[i].tensor || o.outputs[i].is_sequence,
                  "its output %zu is not supported", i);
    ct_onnx_bind(n, scope, proto->output[i], o.outputs[i]);
  }
}

static void read_nodes(ct_onnx_importer *im, ct_onnx_scope *scope, size_t count,
                       Onnx__NodeProto *const *nodes) {
  const char *subject = im->n->subject;
  const ct_loc *loc = im->n->b.loc;
  ct_nn_require(im->n, ++im->depth <= DEEPEST_GRAPH,
                "subgraphs and functions nest more than %d deep", DEEPEST_GRAPH);
  for (size_t i = 0; i < count; i++) read_node(im, scope, nodes[i]);
  im->depth--;
  im->n->subject = subject;
  im->n->b.loc = loc;
}

ct_tensor **ct_onnx_read_graph(ct_onnx_importer *im, ct_onnx_scope *scope,
                               const Onnx__GraphProto *graph) {
  ct_nn *n = im->n;
  ct_nn_require(n, !graph->n_sparse_initializer, "sparse initializers are not supported");
  read_nodes(im, scope, graph->n_node, graph->node);
  ct_tensor **outputs = CT_NEW_ARRAY(n->arena, ct_tensor *, graph->n_output);
  for (size_t i = 0; i < graph->n_output; i++) {
    outputs[i] = value_of(n, scope, graph->output[i]->name).tensor;
    ct_nn_require(n, outputs[i],
                  "the output '%s' of a graph is not a tensor, which is not supported",
                  ct_shown(n->arena, graph->output[i]->name));
  }
  return outputs;
}

ct_tensor **ct_onnx_read_subgraph(const node *o, const Onnx__GraphProto *graph, size_t count,
                                  ct_tensor *const *inputs) {
  ct_onnx_scope scope = {
      .outer = o->scope, .call = o->scope->call, .function = o->scope->function, .opset = o->opset};
  ct_nn_require(o->n, graph->n_input == count, "its subgraph has %zu inputs, but needs %zu",
                graph->n_input, count);
  for (size_t i = 0; i < count; i++)
    ct_onnx_bind(o->n, &scope, graph->input[i]->name, (ct_onnx_value){.tensor = inputs[i]});
  for (size_t i = 0; i < graph->n_initializer; i++) {
    ct_tensor *constant = ct_onnx_constant(o->importer, graph->initializer[i]);
    ct_onnx_bind(o->n, &scope, graph->initializer[i]->name, (ct_onnx_value){.tensor = constant});
  }
  return ct_onnx_read_graph(o->importer, &scope, graph);
}
