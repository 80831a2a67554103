// signature.c: a program as an entry. Its inputs are the user's, then the weights. Its outputs are
// the user's, then the new values of the inputs that it changes.
#include "front/torch/node.h"
#include "front/torch/torch.h"

typedef struct {
  const char *kind, *name;  // as the signature has them
  const char *node;         // its name in the graph
  const json_t *meta;
  ct_stored stored;
  ct_variable *variable;
  size_t port;  // its position plus 1, or 0 for a constant
} input;

typedef struct {
  ct_importer importer;
  const void *bytes;
  size_t size;
  ct_archive *archive;
  const json_t *graph, *signature;
  CT_VEC(input) inputs;
  CT_VEC(ct_size_symbol *) symbols;
  ct_value_vec returned;
} job;

static const char *kept(ct_nn *n, const char *text) {
  return ct_copy_text(n->arena, text, strlen(text));
}

static bool is(const input *in, const char *kind) { return !strcmp(in->kind, kind); }

static const ct_type *type_of(ct_nn *n, const json_t *meta) {
  const json_t *sizes = ct_pt2_need(n, meta, "sizes", JSON_ARRAY);
  int64_t dims[CT_MAX_RANK];
  ct_shape known = {0};
  for (size_t i = 0; i < json_array_size(sizes); i++) {
    const json_t *number = ct_get(json_array_get(sizes, i), "as_int");
    ct_nn_push(n, &known, ct_nn_int(n, number ? json_integer_value(number) : 1));
    dims[i] = number ? json_integer_value(number) : CT_DYNAMIC;
  }
  ct_nn_check_shape(n, &known);
  return ct_tensor_type(n->module, ct_nn_type(ct_pt2_dtype_of(n, meta)), known.rank, dims);
}

static ct_value *add_port(ct_importer *importer, ct_port port, const ct_type *type) {
  ct_entry *entry = importer->entry;
  port.name = kept(importer->n, port.name);
  CT_PUSH(importer->n->arena, &entry->inputs, port);
  CT_PUSH(importer->n->arena, &entry->func->params, type);
  return ct_add_arg(entry->func->body, type);
}

static bool is_unsigned(ct_dtype dtype) { return dtype != CT_BOOL && ct_nn_is_unsigned(dtype); }

static ct_value *parameter_of(const job *j, const input *in) {
  return j->importer.entry->func->body->args.items[in->port - 1];
}

static void concern(job *j, const input *in) {
  ct_nn *n = j->importer.n;
  n->subject = ct_format(n->arena, "%s '%s'", is(in, "user_input") ? "input" : "weight",
                         ct_shown(n->arena, in->name));
}

static void read_specs(job *j) {
  ct_nn *n = j->importer.n;
  const json_t *specs = ct_pt2_need(n, j->signature, "input_specs", JSON_ARRAY), *spec;
  for (size_t i = 0; i < json_array_size(specs); i++) {
    input in = {.kind = ct_pt2_tag(n, json_array_get(specs, i), &spec)};
    const json_t *argument = ct_get(spec, "arg");
    if (is(&in, "parameter") || is(&in, "buffer") || is(&in, "tensor_constant")) {
      in.name = ct_pt2_need_text(n, spec, ct_format(n->arena, "%s_name", in.kind));
      in.node = ct_pt2_need_text(n, argument, "name");
    } else if (is(&in, "user_input") && ct_get(argument, "as_tensor")) {
      in.name = in.node = ct_pt2_need_text(n, ct_get(argument, "as_tensor"), "name");
    } else if (is(&in, "user_input") && ct_get(argument, "as_sym_int")) {
      in.name = ct_pt2_need_text(n, ct_get(argument, "as_sym_int"), "as_name");
      in.meta = ct_pt2_need(n, ct_get(j->graph, "sym_int_values"), in.name, JSON_OBJECT);
    } else if (is(&in, "token")) {  // an empty tensor that orders effects
      ct_shape empty = {1, {ct_nn_int(n, 0)}};
      in.variable = ct_pt2_new_tensor(n, ct_nn_full(n, CT_F32, 0, &empty), NULL, false);
    } else {
      ct_nn_require(n, is(&in, "constant_input") || is(&in, "user_input"),
                    "the model has an input of the kind '%s', which is not supported",
                    ct_shown(n->arena, in.kind));
    }
    if (in.node) in.meta = ct_pt2_need(n, ct_get(j->graph, "tensor_values"), in.node, JSON_OBJECT);
    CT_PUSH(n->arena, &j->inputs, in);
  }
}

// The first size that has a symbol gives it its value. The entry's callers check the others.
static ct_size_rule rule_for(job *j, const json_t *size, ct_value *tensor, unsigned axis) {
  ct_nn *n = j->importer.n;
  ct_size_rule rule = {0};
  const char *name = ct_pt2_affine_form(n, size, &rule.scale, &rule.offset);
  if (!name) return (ct_size_rule){0};
  CT_EACH(i, j->symbols) {
    if (!strcmp(j->symbols.items[i]->name, name)) rule.symbol = j->symbols.items[i];
  }
  if (rule.symbol || !tensor) return rule.symbol ? rule : (ct_size_rule){0};
  ct_nn_range range = ct_pt2_symbol_range(&j->importer, name);
  ct_size_symbol *symbol = CT_NEW(n->arena, ct_size_symbol);
  *symbol = (ct_size_symbol){name, range.least < 0 ? 0 : range.least, range.most};
  ct_nn_require(n, symbol->least <= symbol->most, "the file is damaged: a size is negative");
  ct_value *value = ct_binary_imm(&n->b, CT_OP_SUBI, ct_dim(&n->b, tensor, axis), rule.offset);
  value = ct_binary_imm(&n->b, CT_OP_DIVSI, value, rule.scale);
  ct_nn_assume(n, value, symbol->least, symbol->most);
  CT_PUSH(n->arena, &j->symbols, symbol);
  CT_PUSH(n->arena, &j->importer.symbols, (ct_bound_symbol){name, ct_nn_settle(n, value)});
  rule.symbol = symbol;
  return rule;
}

static void declare_argument(job *j, input *in) {
  ct_nn *n = j->importer.n;
  ct_port port = {.name = in->name};
  if (in->node) port.is_unsigned = is_unsigned(ct_pt2_dtype_of(n, in->meta));
  ct_value *value = add_port(&j->importer, port, in->node ? type_of(n, in->meta) : &ct_i64);
  in->port = j->importer.entry->inputs.len;
  for (unsigned axis = 0; axis < value->type->rank; axis++) {
    if (value->type->dims[axis] != CT_DYNAMIC) continue;
    j->importer.entry->inputs.items[in->port - 1].sizes[axis] =
        rule_for(j, json_array_get(ct_get(in->meta, "sizes"), axis), value, axis);
  }
}

static void take_argument(job *j, input *in) {
  ct_importer *importer = &j->importer;
  ct_nn *n = importer->n;
  ct_value *value = parameter_of(j, in);
  if (!in->node) {
    in->variable =
        ct_pt2_new_scalar(n, ct_pt2_identify(importer, in->meta, ct_nn_settle(n, value)));
    return;
  }
  ct_shape shape = {.rank = value->type->rank};
  for (unsigned axis = 0; axis < shape.rank; axis++) {
    ct_size_rule rule = importer->entry->inputs.items[in->port - 1].sizes[axis];
    shape.sizes[axis] = rule.symbol
                            ? ct_nn_affine(n, ct_pt2_symbol_value(importer, rule.symbol->name),
                                           rule.scale, rule.offset)
                            : ct_nn_settle(n, ct_dim(&n->b, value, axis));
  }
  ct_tensor *x = ct_nn_wrap(n, value, ct_pt2_dtype_of(n, in->meta), &shape);
  in->variable = ct_pt2_new_tensor(n, ct_pt2_conform(importer, x, in->meta), in->meta, true);
}

static bool shares_storage(const input *x, const input *y) {
  return x->stored.file && y->stored.file && !strcmp(x->stored.file, y->stored.file);
}

static const input *tied_to(const job *j, const input *in) {
  for (const input *other = j->inputs.items; other < in; other++)
    if (shares_storage(in, other) && is(in, other->kind) &&
        json_equal(in->stored.meta, other->stored.meta))
      return other;
  return NULL;
}

static void take_weight(job *j, input *in) {
  ct_nn *n = j->importer.n;
  ct_entry *entry = j->importer.entry;
  const ct_stored *stored = &in->stored;
  in->stored = ct_find_stored(n, j->archive, in->name);
  const ct_type *type = type_of(n, stored->meta), *declared = type_of(n, in->meta);
  ct_nn_require(n, type == declared,
                "the file is inconsistent: it is stored as %s, and the graph takes %s", type->text,
                declared->text);
  const input *twin = tied_to(j, in);
  if (twin) {
    in->variable = twin->variable;
    in->port = twin->port;
    if (in->port) CT_PUSH(n->arena, &entry->inputs.items[in->port - 1].aliases, kept(n, in->name));
    return;
  }
  const void *elements = ct_dense_elements(n, j->archive, stored);
  if (is(in, "tensor_constant")) {
    ct_tensor *constant = ct_nn_constant(n, stored->dtype, &stored->shape, elements);
    in->variable = ct_pt2_new_tensor(n, constant, in->meta, false);
    return;
  }
  ct_port port = {.name = in->name, .is_unsigned = is_unsigned(stored->dtype), .weight = elements};
  port.is_trainable = is(in, "parameter") && ct_nn_is_float(stored->dtype) &&
                      json_is_true(ct_get(stored->meta, "requires_grad"));
  ct_value *value = add_port(&j->importer, port, type);
  in->port = entry->inputs.len;
  in->variable = ct_pt2_new_tensor(n, ct_nn_wrap(n, value, stored->dtype, NULL), in->meta, true);
}

static void for_inputs(job *j, bool of_user, void (*step)(job *, input *)) {
  CT_EACH(i, j->inputs) {
    input *in = &j->inputs.items[i];
    if (!in->name || is(in, "user_input") != of_user) continue;
    concern(j, in);
    step(j, in);
  }
  j->importer.n->subject = NULL;
}

ct_value *ct_pt2_seed(ct_importer *importer) {
  if (importer->seed) return importer->seed;
  ct_nn *n = importer->n;
  ct_port port = {.name = CT_SEED_NAME, .weight = CT_NEW(n->arena, int64_t)};
  importer->seed = add_port(importer, port, ct_tensor_type(n->module, &ct_i64, 0, (int64_t[]){0}));
  importer->seed_position = importer->entry->inputs.len;
  return importer->seed;
}

static void give(job *j, ct_port port, ct_value *value) {
  ct_nn *n = j->importer.n;
  ct_entry *entry = j->importer.entry;
  if (port.replaces) {
    const ct_port *old = &entry->inputs.items[port.replaces - 1];
    port.name = old->name;
    port.is_unsigned = old->is_unsigned;
    memcpy(port.sizes, old->sizes, sizeof port.sizes);
    value = ct_cast_tensor(&n->b, value, entry->func->params.items[port.replaces - 1]);
  }
  CT_PUSH(n->arena, &entry->outputs, port);
  CT_PUSH(n->arena, &entry->func->results, value->type);
  CT_PUSH(n->arena, &j->returned, value);
}

static void give_result(job *j, ct_variable *v) {
  ct_nn *n = j->importer.n;
  ct_port port = {.name = ct_format(n->arena, "result%zu", j->returned.len)};
  if (!v->tensor) {
    give(j, port, v->scalar);
    return;
  }
  ct_tensor *x = ct_pt2_current(n, v);
  port.is_unsigned = is_unsigned(x->dtype);
  for (unsigned axis = 0; axis < rank_of(x); axis++) {
    const json_t *size = json_array_get(ct_get(v->meta, "sizes"), axis);
    if (x->value->type->dims[axis] == CT_DYNAMIC) port.sizes[axis] = rule_for(j, size, NULL, axis);
  }
  give(j, port, x->value);
}

static ct_variable *changed_input(job *j, const char *kind, const json_t *spec) {
  ct_nn *n = j->importer.n;
  const char *suffix = strstr(kind, "_mutation");
  ct_nn_require(n, suffix, "the model has an output of the kind '%s', which is not supported",
                ct_shown(n->arena, kind));
  kind = ct_copy_text(n->arena, kind, (size_t)(suffix - kind));
  const char *name = ct_pt2_need_text(n, spec, ct_format(n->arena, "%s_name", kind));
  CT_EACH(i, j->inputs) {
    const input *in = &j->inputs.items[i];
    if (in->node && is(in, kind) && !strcmp(in->name, name)) return in->variable;
  }
  ct_nn_refuse(n, "the file is damaged: it updates '%s', which it lacks", ct_shown(n->arena, name));
}

// A functional program gives its updates as outputs, all computed from the old values.
static void give_results(job *j, ct_variable_vec results) {
  ct_nn *n = j->importer.n;
  const json_t *specs = ct_pt2_need(n, j->signature, "output_specs", JSON_ARRAY), *spec;
  ct_nn_require(n, json_array_size(specs) == results.len,
                "the file is inconsistent: the graph and its signature have different outputs");
  ct_tensor **updates = CT_NEW_ARRAY(n->arena, ct_tensor *, results.len);
  CT_EACH(i, results) {
    const char *kind = ct_pt2_tag(n, json_array_get(specs, i), &spec);
    ct_variable *v = results.items[i];
    if (!strcmp(kind, "token")) continue;
    if (!strcmp(kind, "user_output") || !strcmp(kind, "loss_output")) {
      if (v) give_result(j, v);
      continue;
    }
    ct_nn_require(n, v && v->tensor, "the file is damaged: an update is no tensor");
    updates[i] = ct_pt2_current(n, v);
  }
  CT_EACH(i, results) {
    const char *kind = ct_pt2_tag(n, json_array_get(specs, i), &spec);
    if (updates[i]) ct_pt2_assign(&j->importer, changed_input(j, kind, spec), updates[i], true);
  }
}

static void give_update(job *j, input *in) {
  ct_nn *n = j->importer.n;
  if (!in->variable->version || tied_to(j, in)) return;
  ct_nn_require(n, in->port, "the model changes it, but it is a constant; make it a buffer");
  CT_EACH(i, j->inputs) {
    const input *other = &j->inputs.items[i];
    ct_nn_require(n, !shares_storage(in, other) || other->variable == in->variable,
                  "the model changes it, and it shares its memory with '%s'; clone one of them",
                  ct_shown(n->arena, other->name));
  }
  give(j, (ct_port){.replaces = in->port}, in->variable->tensor->value);
}

static void import(ct_nn *n, void *context) {
  job *j = context;
  ct_importer *importer = &j->importer;
  ct_open_archive(n, j->bytes, j->size, &j->archive);
  const json_t *program = ct_archived_program(j->archive);
  const json_t *module = ct_pt2_need(n, program, "graph_module", JSON_OBJECT);
  j->graph = ct_pt2_need(n, module, "graph", JSON_OBJECT);
  j->signature = ct_pt2_need(n, module, "signature", JSON_OBJECT);
  importer->ranges = ct_get(program, "range_constraints");
  ct_pt2_refuse_unsupported(importer, j->graph);

  read_specs(j);
  for_inputs(j, true, declare_argument);
  for_inputs(j, true, take_argument);
  for_inputs(j, false, take_weight);
  ct_variable_vec arguments = {0};
  CT_EACH(i, j->inputs) CT_PUSH(n->arena, &arguments, j->inputs.items[i].variable);
  give_results(j, ct_pt2_run_graph(importer, j->graph, arguments));
  for_inputs(j, true, give_update);
  for_inputs(j, false, give_update);
  if (importer->seed)
    give(j, (ct_port){.replaces = importer->seed_position},
         plus(n, ct_nn_wrap(n, importer->seed, CT_I64, NULL), 1)->value);
  ct_build(&n->b, CT_OP_RETURN, j->returned.len, j->returned.items);
}

ct_status ct_import_torch(ct_module *module, const char *name, const void *bytes, size_t size,
                          ct_entry *entry) {
  ct_loc *loc = CT_NEW(module->arena, ct_loc);
  loc->file = ct_copy_text(module->arena, name, strlen(name));
  *entry = (ct_entry){.func = ct_add_symbol(module, "forward")};
  entry->func->loc = loc;
  ct_nn n = ct_nn_begin(ct_add_body(entry->func), loc);
  job j = {.importer = {.n = &n, .entry = entry, .loc = loc}, .bytes = bytes, .size = size};
  ct_status status = ct_nn_try(&n, import, &j);
  ct_close_archive(j.archive);
  return status;
}
