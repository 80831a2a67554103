// graph.c: run the nodes of a graph in order, each by its operator's row in a table.
#include "front/torch/node.h"

enum { DEEPEST = 32, MOST_USES_SHOWN = 5 };

static const ct_operator *const tables[] = {
    ct_control_operators, ct_pointwise_operators, ct_view_operators,      ct_copy_operators,
    ct_factory_operators, ct_indexing_operators,  ct_reduction_operators, ct_product_operators,
    ct_vision_operators,  ct_norm_operators,      ct_recurrent_operators, ct_random_operators,
    ct_loss_operators,    ct_complex_operators,   ct_matrix_operators,    ct_detection_operators};

// An item of a table by name. Names whose hashes are equal form a chain.
typedef struct named {
  const char *name;
  const void *item;
  struct named *next;
} named;

static void put(ct_arena *arena, ct_map *map, const char *name, const void *item) {
  named *entry = CT_NEW(arena, named);
  *entry = (named){name, item, ct_map_get(map, ct_hash_text(name))};
  ct_map_put(arena, map, ct_hash_text(name), entry);
}

static const void *get(const ct_map *map, const char *name) {
  const named *entry = ct_map_get(map, ct_hash_text(name));
  while (entry && strcmp(entry->name, name) != 0) entry = entry->next;
  return entry ? entry->item : NULL;
}

static void index_operators(ct_importer *importer) {
  ct_arena *arena = importer->n->arena;
  for (size_t i = 0; i < CT_COUNT(tables); i++) {
    for (const ct_operator *row = tables[i]; row->names; row++) {
      for (const char *name = row->names; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " ");
        put(arena, &importer->operators, ct_copy_text(arena, name, length), row);
        name += length;
      }
    }
  }
}

static const char *after(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

static bool ends(const char *text, size_t length, const char *end) {
  return length > strlen(end) && !strncmp(text + length - strlen(end), end, strlen(end));
}

typedef struct {
  const ct_operator *row;  // null if the operator is not supported
  bool writes, copies;
} spelling;

static const ct_operator *row_for(ct_importer *importer, const char *name, size_t length,
                                  const char *overload) {
  ct_arena *arena = importer->n->arena;
  const char *bare = ct_copy_text(arena, name, length);
  const ct_operator *row = get(&importer->operators, ct_format(arena, "%s%s", bare, overload));
  return row ? row : get(&importer->operators, bare);
}

static spelling look_up(ct_importer *importer, const char *target) {
  if (!importer->operators.len) index_operators(importer);
  // Python's arithmetic on sizes needs no rules, as the file has each result as a formula.
  if (after(target, "_operator.") || after(target, "math.") || after(target, "torch.sym_") ||
      after(target, "torch._sym_"))
    target = "torch.ops.aten.sym_numel";
  const char *name = after(target, "torch.ops.aten.");
  if (!name) {
    name = after(target, "torch.ops.");
    return (spelling){.row = name && strchr(name, '.') ? get(&importer->operators, name) : NULL};
  }
  size_t length = strcspn(name, ".");
  const char *overload = name + length;
  spelling s = {.row = row_for(importer, name, length, overload)};
  if (!s.row && after(name, "__i") && ends(name, length, "__")) {
    const char *plain = ct_format(importer->n->arena, "__%s", name + strlen("__i"));
    s = (spelling){row_for(importer, plain, length - 1, overload), .writes = true};
  } else if (!s.row && ends(name, length, "_")) {
    s = (spelling){row_for(importer, name, length - 1, overload), .writes = true};
  } else if (!s.row && ends(name, length, "_copy")) {
    s = (spelling){row_for(importer, name, length - strlen("_copy"), overload), .copies = true};
  }
  if (s.row && (!s.row->rule || (s.copies && s.row->sharing == CT_SHARES_NOTHING))) s.row = NULL;
  // The graph goes on with the result of `squeeze_`, so that is just a view.
  if (s.row && s.row->sharing != CT_SHARES_NOTHING && s.row->sharing != CT_MAY_KEEP)
    s.writes = false;
  return s;
}

// The name of a value, in an argument or in an item of a list; or null.
static const char *name_in(const json_t *json) {
  while (json_object_size(json) == 1)
    json = json_object_iter_value(json_object_iter((json_t *)json));
  return json_string_value(json);
}

static const char *name_of(ct_nn *n, const json_t *node) {
  const char *name = json_string_value(ct_get(node, "name"));
  if (!name) name = name_in(json_array_get(ct_get(node, "outputs"), 0));
  return ct_shown(n->arena, name ? name : "");
}

static const char *operator_name(ct_nn *n, const char *target) {
  return ct_shown(n->arena, after(target, "torch.ops.") ? after(target, "torch.ops.") : target);
}

// Decomposing wraps each operator that has an effect. The wrapper gets that operator's name too.
static const char *target_of(ct_nn *n, const json_t *node) {
  const char *target = ct_pt2_need_text(n, node, "target");
  if (strcmp(target, "torch.ops.higher_order.with_effects") != 0) return target;
  const json_t *wrapped = ct_get(json_array_get(ct_get(node, "inputs"), 1), "arg");
  return ct_format(n->arena, "torch.ops.with_effects.%s",
                   operator_name(n, ct_pt2_need_text(n, wrapped, "as_operator")));
}

typedef struct {
  const char *target, *uses;
  size_t count;
} missing;
typedef CT_VEC(missing) missing_vec;

static void note_missing(ct_nn *n, missing_vec *all, const char *target, const json_t *node) {
  size_t i = 0;
  while (i < all->len && strcmp(all->items[i].target, target) != 0) i++;
  if (i == all->len) CT_PUSH(n->arena, all, (missing){target, "", 0});
  missing *m = &all->items[i];
  if (m->count++ >= MOST_USES_SHOWN) return;
  const ct_loc *loc = ct_pt2_source_of(n, node);
  m->uses = ct_format(n->arena, "%s\n    node '%s'%s", m->uses, name_of(n, node),
                      loc ? ct_format(n->arena, " at %s:%u", loc->file, loc->line) : "");
}

static void find_missing(ct_importer *importer, const json_t *graph, missing_vec *all) {
  ct_nn *n = importer->n;
  const json_t *nodes = ct_pt2_need(n, graph, "nodes", JSON_ARRAY);
  for (size_t i = 0; i < json_array_size(nodes); i++) {
    const json_t *node = json_array_get(nodes, i),
                 *inputs = ct_pt2_need(n, node, "inputs", JSON_ARRAY);
    const char *target = target_of(n, node);
    if (!look_up(importer, target).row) note_missing(n, all, target, node);
    for (size_t k = 0; k < json_array_size(inputs); k++) {
      const json_t *inner = ct_get(ct_get(json_array_get(inputs, k), "arg"), "as_graph");
      if (inner) find_missing(importer, ct_get(inner, "graph"), all);
    }
  }
}

void ct_pt2_refuse_unsupported(ct_importer *importer, const json_t *graph) {
  ct_nn *n = importer->n;
  missing_vec all = {0};
  find_missing(importer, graph, &all);
  const char *list = "";
  CT_EACH(i, all) {
    const missing *m = &all.items[i];
    list = ct_format(n->arena, "%s\n  %s%s", list, operator_name(n, m->target), m->uses);
    if (m->count > MOST_USES_SHOWN)
      list = ct_format(n->arena, "%s\n    and %zu more", list, m->count - MOST_USES_SHOWN);
  }
  ct_nn_require(
      n, !all.len,
      "the model has %zu unsupported operator%s:%s\n"
      "Calling run_decompositions() before saving replaces many operators by simpler ones",
      all.len, all.len == 1 ? "" : "s", list);
}

ct_variable *ct_pt2_named(const ct_scope *scope, const char *name) {
  ct_nn *n = scope->importer->n;
  ct_variable *v = (ct_variable *)get(&scope->variables, name);
  ct_nn_require(n, v, "the file is damaged: '%s' is used before it is defined",
                ct_shown(n->arena, name));
  ct_nn_require(n, v->tensor || v->scalar,
                "'%s' is a by-product of PyTorch's kernels, which cotan does not compute",
                ct_shown(n->arena, name));
  return v;
}

ct_shape ct_declared_shape(ct_importer *importer, const json_t *meta) {
  ct_nn *n = importer->n;
  const json_t *sizes = ct_pt2_need(n, meta, "sizes", JSON_ARRAY);
  ct_shape shape = {0};
  for (size_t i = 0; i < json_array_size(sizes); i++) {
    ct_value *size = ct_pt2_evaluate(importer, json_array_get(sizes, i));
    ct_nn_require(n, size && size->type == &ct_i64, "cannot compute the size of axis %zu", i);
    ct_nn_push(n, &shape, size);
  }
  ct_nn_check_shape(n, &shape);
  return shape;
}

ct_tensor *ct_pt2_conform(ct_importer *importer, ct_tensor *x, const json_t *meta) {
  ct_nn *n = importer->n;
  const json_t *sizes = ct_pt2_need(n, meta, "sizes", JSON_ARRAY);
  bool agrees = json_array_size(sizes) == rank_of(x), is_same = true;
  ct_shape shape = x->shape;
  for (unsigned i = 0; agrees && i < shape.rank; i++) {
    const json_t *size = json_array_get(sizes, i), *number = ct_get(size, "as_int");
    agrees = !number || !ct_is(shape.sizes[i], CT_OP_CONSTANT) ||
             ct_is_int(shape.sizes[i], json_integer_value(number));
    if (agrees) shape.sizes[i] = ct_pt2_identify(importer, size, shape.sizes[i]);
    is_same &= shape.sizes[i] == x->shape.sizes[i];
  }
  ct_nn_require(n, agrees, "the file is inconsistent: the shape is %s, and it declares another",
                ct_nn_shape_text(n, &x->shape));
  return is_same ? x : ct_nn_reshape(n, x, &shape);
}

static const json_t *meta_of(const ct_scope *scope, const char *name) {
  static const char *const kinds[] = {"tensor_values", "sym_int_values", "sym_bool_values",
                                      "sym_float_values"};
  const json_t *meta = NULL;
  for (size_t i = 0; name && !meta && i < CT_COUNT(kinds); i++)
    meta = ct_get(ct_get(scope->graph, kinds[i]), name);
  return meta;
}

typedef CT_VEC(const char *) name_vec;

// One for each result, also where they come as a list. What is None or a constant has no name.
static name_vec names_in(ct_nn *n, const json_t *arguments) {
  name_vec names = {0};
  for (size_t i = 0; i < json_array_size(arguments); i++) {
    const json_t *held;
    ct_pt2_tag(n, json_array_get(arguments, i), &held);
    if (!json_is_array(held))
      CT_PUSH(n->arena, &names, json_is_object(held) ? name_in(held) : NULL);
    for (size_t k = 0; k < json_array_size(held); k++)
      CT_PUSH(n->arena, &names, name_in(json_array_get(held, k)));
  }
  return names;
}

static void apply_rule(ct_node *c) {
  c->results = (ct_tensor_vec){0};
  ct_also(c, NULL);
  ct_tensor *first = c->row->rule(c->importer->n, c);
  c->results.items[0] = first;
}

ct_tensor *ct_pt2_replay(const ct_node *node, ct_tensor *x, size_t position) {
  ct_node again = *node;
  again.x = x;
  apply_rule(&again);
  return again.results.items[position];
}

// What a rule gave as a variable keeps its memory, so only its sizes may get other names.
static ct_variable *declared_variable(ct_node *c, ct_variable *v, const json_t *meta) {
  ct_nn *n = c->importer->n;
  ct_nn_require(n, v && !v->tensor == !ct_get(meta, "sizes"),
                "the file is inconsistent: a result is not of the kind that it declares");
  if (!v->tensor) return ct_pt2_new_scalar(n, ct_pt2_identify(c->importer, meta, v->scalar));
  v->tensor = ct_pt2_conform(c->importer, ct_pt2_current(n, v), meta);
  if (!v->meta) v->meta = meta;
  return v;
}

static ct_variable *result_at(ct_node *c, ct_variable *first, size_t i, const json_t *meta) {
  ct_nn *n = c->importer->n;
  if (i < c->variables.len) return declared_variable(c, c->variables.items[i], meta);
  if (i >= c->results.len || !c->results.items[i]) return CT_NEW(n->arena, ct_variable);
  ct_tensor **result = &c->results.items[i];
  ct_dtype dtype = ct_pt2_dtype_of(n, meta);
  ct_nn_require(n, (*result)->dtype == dtype || !c->sharing || c->sharing == CT_MAY_KEEP,
                "the file is inconsistent: a view has another dtype than its source");
  if ((*result)->dtype != dtype) *result = ct_nn_cast(n, *result, dtype);
  *result = ct_pt2_conform(c->importer, *result, meta);
  return ct_pt2_new_result(c, first, i, meta);
}

static ct_variable *tensor_argument(ct_node *c, const char *name) {
  const json_t *inputs = ct_get(c->json, "inputs");
  for (size_t i = 0; *name && i < json_array_size(inputs); i++) {
    const json_t *argument = ct_get(json_array_get(inputs, i), "arg");
    if (!strcmp(ct_argument_name(c, i), name) && ct_get(argument, "as_tensor"))
      return ct_pt2_variable_of(c->scope, ct_argument(c, name));
  }
  return NULL;
}

static void run_node(ct_scope *scope, const json_t *json) {
  ct_nn *n = scope->importer->n;
  const char *target = target_of(n, json);
  const ct_loc *loc = ct_pt2_source_of(n, json);
  n->b.loc = loc ? loc : scope->importer->loc;
  n->subject = ct_format(n->arena, "node '%s' (%s)", name_of(n, json), operator_name(n, target));
  ct_pt2_list_node(n, json, operator_name(n, target));
  spelling s = look_up(scope->importer, target);
  name_vec names = names_in(n, ct_pt2_need(n, json, "outputs", JSON_ARRAY));
  ct_node *c = CT_NEW(n->arena, ct_node);
  *c = (ct_node){.importer = scope->importer,
                 .scope = scope,
                 .json = json,
                 .row = s.row,
                 .variant = s.row->variant,
                 .sharing = s.copies || s.writes ? CT_SHARES_NOTHING : s.row->sharing,
                 .meta = names.len ? meta_of(scope, names.items[0]) : NULL,
                 .result_count = names.len};
  if (ct_get(c->meta, "dtype")) c->dtype = ct_pt2_dtype_of(n, c->meta);
  ct_variable *first = tensor_argument(c, ct_argument_name(c, 0)), *out = tensor_argument(c, "out");
  if (first) c->x = ct_pt2_read(c, first);
  apply_rule(c);
  ct_refuse_unread(c);
  if (s.writes || out) {
    ct_nn_require(n, c->results.items[0], "it has no result to write");
    ct_pt2_assign(c->importer, out ? out : first, c->results.items[0], c->varies);
    CT_PUSH(n->arena, &c->variables, out ? out : first);
  }
  CT_EACH(i, names) {
    const json_t *meta = meta_of(scope, names.items[i]);
    if (!names.items[i]) continue;
    ct_nn_require(n, meta, "the file is damaged: it does not describe a result");
    put(n->arena, &scope->variables, names.items[i], result_at(c, first, i, meta));
  }
}

ct_variable_vec ct_pt2_run_graph(ct_importer *importer, const json_t *graph,
                                 ct_variable_vec arguments) {
  ct_nn *n = importer->n;
  ct_nn_require(n, importer->depth++ < DEEPEST, "the graphs are nested too deeply");
  ct_scope *scope = CT_NEW(n->arena, ct_scope);
  *scope = (ct_scope){.importer = importer, .graph = graph};
  name_vec names = names_in(n, ct_pt2_need(n, graph, "inputs", JSON_ARRAY));
  ct_nn_require(n, names.len == arguments.len, "a graph takes %zu inputs and is given %zu",
                names.len, arguments.len);
  CT_EACH(i, names) {
    ct_variable *v = arguments.items[i];
    if (!names.items[i] || !v) continue;
    if (!v->meta) v->meta = meta_of(scope, names.items[i]);
    put(n->arena, &scope->variables, names.items[i], v);
  }
  const char *subject = n->subject;
  const ct_loc *loc = n->b.loc;
  const json_t *nodes = ct_get(graph, "nodes"),
               *outputs = ct_pt2_need(n, graph, "outputs", JSON_ARRAY);
  for (size_t i = 0; i < json_array_size(nodes); i++) run_node(scope, json_array_get(nodes, i));
  n->subject = subject;
  n->b.loc = loc;
  ct_variable_vec results = {0};
  for (size_t i = 0; i < json_array_size(outputs); i++)
    ct_add_variables(scope, json_array_get(outputs, i), &results);
  importer->depth--;
  return results;
}
