// parts.c: rewrite a program so that it has real tensors alone, before anything else reads it.
//
// A complex tensor `z` becomes `z.real` and `z.imag`. A linear operator runs once for each, so its
// views and writes need nothing new. Any other becomes `complex.NAME`, with a second argument
// `ARG.imag` for each complex one; complex.c has those that we support. Inputs, weights and results
// have their parts along a last axis. Damaged JSON passes through, to be refused later.
#include "front/torch/importer.h"

typedef enum { REAL, IMAGINARY } part;

static const char linear[] =
    " alias lift_fresh detach contiguous resolve_conj resolve_neg clone copy to _to_copy type_as"
    " view _unsafe_view reshape squeeze unsqueeze flatten unflatten view_as reshape_as expand"
    " expand_as broadcast_to permute transpose swapaxes t mT numpy_T movedim select slice narrow"
    " split split_with_sizes chunk unbind diagonal unfold cat concat stack repeat tile flip roll"
    " pad constant_pad_nd tril triu diag_embed slice_scatter select_scatter index index_put"
    " index_select index_add gather scatter_add where masked_fill fill zero zeros zeros_like"
    " new_zeros empty empty_like new_empty empty_permuted full full_like new_full scalar_tensor"
    " add sub rsub neg sum mean cumsum fft_fftshift fft_ifftshift sym_size sym_numel"
    " _assert_tensor_metadata ";
// The arguments that those are linear in. The others, such as indices, serve both parts.
static const char data[] = " self other src source value values tensors fill_value s ";
static const char conversions[] = " to _to_copy type_as ";

typedef struct {
  ct_arena *arena;
  json_t *values, *nodes;  // the graph's table of tensors, and its new nodes
  json_t *node;            // that which is being replaced, or null
} splitter;

static bool is_among(const splitter *s, const char *word, const char *words) {
  return word && strstr(words, ct_format(s->arena, " %s ", word));
}

static const char *name_of(const json_t *named) { return json_string_value(ct_get(named, "name")); }

static const char *part_name(const splitter *s, const char *name, part p) {
  return ct_format(s->arena, "%s.%s", name ? name : "", p == REAL ? "real" : "imag");
}

static bool is_complex(const splitter *s, const json_t *tensor) {
  return name_of(tensor) && ct_get(s->values, part_name(s, name_of(tensor), IMAGINARY));
}

static bool holds_complex(const splitter *s, const json_t *argument) {
  const json_t *list = ct_get(argument, "as_tensors");
  bool holds = is_complex(s, ct_get(argument, "as_tensor")) || ct_get(argument, "as_complex");
  for (size_t i = 0; i < json_array_size(list); i++)
    holds |= is_complex(s, json_array_get(list, i));
  return holds;
}

static bool any_complex(const splitter *s, const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *item = json_array_get(list, i);
    if (holds_complex(s, ct_get(item, "arg") ? ct_get(item, "arg") : item)) return true;
  }
  return false;
}

// What follows gives new references, and takes over those that are not const.

static json_t *shared(const json_t *json) { return json_incref((json_t *)json); }
static json_t *tensor_named(const char *name) {
  return json_pack("{s:{s:s}}", "as_tensor", "name", name);
}
static json_t *integer(json_int_t number) { return json_pack("{s:I}", "as_int", number); }
static json_t *input(const char *name, json_t *argument) {
  return json_pack("{s:s,s:o}", "name", name ? name : "", "arg", argument);
}

static void emit(const splitter *s, const char *target, json_t *inputs, json_t *outputs) {
  json_t *node = json_is_object(s->node) ? json_copy(s->node) : json_object();
  json_object_set_new(node, "target", json_string(target));
  json_object_set_new(node, "inputs", inputs);
  json_object_set_new(node, "outputs", outputs);
  json_array_append_new(s->nodes, node);
}

static json_t *tensor_part(const splitter *s, const json_t *tensor, part p, bool is_data) {
  const char *name = name_of(tensor);
  if (is_complex(s, tensor)) return json_pack("{s:s}", "name", part_name(s, name, p));
  if (p == REAL || !is_data || !name) return shared(tensor);
  const char *zeros = ct_format(s->arena, "%s.zeros", name);
  json_object_set_new(s->values, zeros, shared(ct_get(s->values, name)));
  emit(s, "torch.ops.aten.zeros_like.default", json_pack("[o]", input("self", tensor_named(name))),
       json_pack("[o]", tensor_named(zeros)));
  return json_pack("{s:s}", "name", zeros);
}

static json_t *part_of(const splitter *s, const json_t *argument, part p, bool is_data) {
  const json_t *tensor = ct_get(argument, "as_tensor"), *list = ct_get(argument, "as_tensors"),
               *number = ct_get(argument, "as_complex");
  if (tensor) return json_pack("{s:o}", "as_tensor", tensor_part(s, tensor, p, is_data));
  if (number)
    return json_pack("{s:o}", "as_float", shared(ct_get(number, p == REAL ? "real" : "imag")));
  if (!list && (p == REAL || !is_data || ct_get(argument, "as_none"))) return shared(argument);
  if (!list) return json_pack("{s:f}", "as_float", 0.0);
  json_t *parts = json_array();
  for (size_t i = 0; i < json_array_size(list); i++)
    json_array_append_new(parts, tensor_part(s, json_array_get(list, i), p, is_data));
  return json_pack("{s:o}", "as_tensors", parts);
}

// The arguments or the tensors of a list, with both parts in the place of each complex one.
static json_t *doubled(const splitter *s, const json_t *list) {
  json_t *all = json_array();
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *item = json_array_get(list, i), *inner = ct_get(item, "as_tensors");
    if (inner) json_array_append_new(all, json_pack("{s:o}", "as_tensors", doubled(s, inner)));
    else if (!is_complex(s, item) && !holds_complex(s, item))
      json_array_append_new(all, shared(item));
    else
      for (part p = REAL; p <= IMAGINARY; p++)
        json_array_append_new(all, (name_of(item) ? tensor_part : part_of)(s, item, p, false));
  }
  return all;
}

static void emit_linear(const splitter *s, const char *target, const json_t *inputs,
                        const json_t *outputs) {
  for (part p = REAL; p <= (any_complex(s, outputs) ? IMAGINARY : REAL); p++) {
    json_t *given = json_array(), *results = json_array();
    for (size_t i = 0; i < json_array_size(inputs); i++) {
      const json_t *in = json_array_get(inputs, i);
      json_t *argument = part_of(s, ct_get(in, "arg"), p, is_among(s, name_of(in), data));
      json_array_append_new(given, input(name_of(in), argument));
    }
    for (size_t i = 0; i < json_array_size(outputs); i++)
      json_array_append_new(results, part_of(s, json_array_get(outputs, i), p, false));
    emit(s, target, given, results);
  }
}

// `self` goes to the node's outputs, with `source` if it has one.
static void emit_copy(const splitter *s, json_t *self, json_t *source) {
  json_t *inputs = json_pack("[o]", input("self", self));
  if (source) json_array_append_new(inputs, input("src", source));
  emit_linear(s, source ? "torch.ops.aten.copy_.default" : "torch.ops.aten.clone.default", inputs,
              ct_get(s->node, "outputs"));
  json_decref(inputs);
}

static void emit_complex(const splitter *s, const char *name, const json_t *outputs) {
  const json_t *inputs = ct_get(s->node, "inputs");
  json_t *given = json_array();
  for (part p = REAL; p <= IMAGINARY; p++) {
    for (size_t i = 0; i < json_array_size(inputs); i++) {
      const json_t *in = json_array_get(inputs, i), *argument = ct_get(in, "arg");
      if (p == IMAGINARY && !holds_complex(s, argument)) continue;
      const char *own = p == REAL ? name_of(in) : part_name(s, name_of(in), p);
      json_array_append_new(given, input(own, part_of(s, argument, p, true)));
    }
  }
  emit(s, ct_format(s->arena, "torch.ops.complex.%s", name), given, doubled(s, outputs));
}

static void emit_in_place(const splitter *s, const char *name, const json_t *self,
                          const char *result) {
  const char *fresh = ct_format(s->arena, "%s.new", result);
  for (part p = REAL; p <= IMAGINARY; p++)
    json_object_set_new(s->values, part_name(s, fresh, p),
                        shared(ct_get(s->values, part_name(s, result, p))));
  json_t *outputs = json_pack("[o]", tensor_named(fresh));
  emit_complex(s, name, outputs);
  json_decref(outputs);
  emit_copy(s, shared(self), tensor_named(fresh));
}

static void emit_selections(const splitter *s, const json_t *pairs, const char *result) {
  for (part p = REAL; p <= IMAGINARY; p++)
    emit(s, "torch.ops.aten.select.int",
         json_pack("[ooo]", input("self", shared(pairs)), input("dim", integer(-1)),
                   input("index", integer(p))),
         json_pack("[o]", tensor_named(part_name(s, result, p))));
}

static void emit_with_graphs(const splitter *s, const char *target) {
  const json_t *inputs = ct_get(s->node, "inputs");
  json_t *given = json_array();
  for (size_t i = 0; i < json_array_size(inputs); i++) {
    const json_t *in = json_array_get(inputs, i);
    json_t *one = json_pack("[o]", shared(ct_get(in, "arg"))), *parts = doubled(s, one);
    for (size_t k = 0; k < json_array_size(parts); k++)
      json_array_append_new(given, input(name_of(in), shared(json_array_get(parts, k))));
    json_decref(one);
    json_decref(parts);
  }
  emit(s, target, given, doubled(s, ct_get(s->node, "outputs")));
}

// `add` for `torch.ops.aten.add_.Tensor`, and the same without `_copy`.
static const char *bare_name(const splitter *s, const char *target, bool *writes) {
  static const char aten[] = "torch.ops.aten.", copy[] = "_copy";
  if (!strcmp(target, "torch.ops.prims.convert_element_type.default")) return "_to_copy";
  if (!ct_has_prefix(target, aten)) return target;
  const char *name = target + strlen(aten);
  size_t length = strcspn(name, ".");
  *writes = length && name[length - 1] == '_';
  const char *bare = ct_copy_text(s->arena, name, length - *writes), *end = strstr(bare, copy);
  const char *viewed = end ? ct_copy_text(s->arena, bare, (size_t)(end - bare)) : bare;
  return is_among(s, viewed, linear) && strcmp(viewed, "index") != 0 ? viewed : bare;
}

static void split_node(const splitter *s, const char *target) {
  const json_t *inputs = ct_get(s->node, "inputs"), *outputs = ct_get(s->node, "outputs");
  const json_t *self = ct_get(json_array_get(inputs, 0), "arg");
  const char *result = name_of(ct_get(json_array_get(outputs, 0), "as_tensor"));
  bool writes = false;
  const char *name = bare_name(s, target, &writes);
  if (strstr(target, "torch.ops.higher_order.") == target) {
    emit_with_graphs(s, target);
  } else if (!strcmp(name, "view_as_complex")) {
    emit_selections(s, self, result);
  } else if (!strcmp(name, "real") || !strcmp(name, "imag")) {
    json_t *chosen = part_of(s, self, *name == 'r' ? REAL : IMAGINARY, false);
    emit(s, "torch.ops.aten.alias.default", json_pack("[o]", input("self", chosen)),
         shared(outputs));
  } else if (is_among(s, name, conversions) && holds_complex(s, self) != any_complex(s, outputs)) {
    emit_copy(s, shared(self), NULL);
  } else if (is_among(s, name, linear)) {
    emit_linear(s, target, inputs, outputs);
  } else if (writes && result) {
    emit_in_place(s, name, self, result);
  } else {
    emit_complex(s, name, outputs);
  }
}

static json_int_t real_dtype(const json_t *meta) {
  enum { FIRST_COMPLEX = 9, LAST_COMPLEX = 11, FIRST_REAL = 6 };
  json_int_t code = json_integer_value(ct_get(meta, "dtype"));
  return code < FIRST_COMPLEX || code > LAST_COMPLEX ? 0 : code - FIRST_COMPLEX + FIRST_REAL;
}

static void double_number(const json_t *symbolic) {
  json_t *number = json_object_get(symbolic, "as_int");
  json_int_t twice;
  json_integer_set(number,
                   __builtin_mul_overflow(json_integer_value(number), 2, &twice) ? -1 : twice);
}

void ct_pt2_as_pairs(json_t *meta) {
  if (!real_dtype(meta)) return;
  json_t *strides = json_object_get(meta, "strides");
  json_object_set_new(meta, "dtype", json_integer(real_dtype(meta)));
  for (size_t i = 0; i < json_array_size(strides); i++) double_number(json_array_get(strides, i));
  double_number(ct_get(meta, "storage_offset"));
  json_array_append_new(strides, integer(1));
  json_array_append_new(json_object_get(meta, "sizes"), integer(2));
}

// From here on a complex tensor's own name describes its pairs.
static bool describe_parts(const splitter *s) {
  json_t *before = json_copy(s->values), *meta;
  const char *name;
  bool has_any = false;
  json_object_foreach(before, name, meta) {
    if (!real_dtype(meta)) continue;
    json_t *each = json_deep_copy(meta);
    json_object_set_new(each, "dtype", json_integer(real_dtype(meta)));
    json_object_set_new(s->values, part_name(s, name, REAL), shared(each));
    json_object_set_new(s->values, part_name(s, name, IMAGINARY), each);
    ct_pt2_as_pairs(meta);
    has_any = true;
  }
  json_decref(before);
  return has_any;
}

static void take_pairs(const splitter *s, const json_t *inputs) {
  for (size_t i = 0; i < json_array_size(inputs); i++) {
    const json_t *argument = json_array_get(inputs, i), *tensor = ct_get(argument, "as_tensor");
    if (is_complex(s, tensor)) emit_selections(s, argument, name_of(tensor));
  }
}

static void give_pairs(const splitter *s, const json_t *outputs) {
  for (size_t i = 0; i < json_array_size(outputs); i++) {
    const json_t *argument = json_array_get(outputs, i), *tensor = ct_get(argument, "as_tensor");
    if (!is_complex(s, tensor)) continue;
    json_t *parts = json_array();
    for (part p = REAL; p <= IMAGINARY; p++)
      json_array_append_new(parts, tensor_part(s, tensor, p, false));
    emit(s, "torch.ops.aten.stack.default",
         json_pack("[oo]", input("tensors", json_pack("{s:o}", "as_tensors", parts)),
                   input("dim", integer(-1))),
         json_pack("[o]", shared(argument)));
  }
}

static void split_graph(ct_arena *arena, json_t *graph, bool is_outermost) {
  splitter s = {arena, json_object_get(graph, "tensor_values"), NULL, NULL};
  const json_t *nodes = ct_get(graph, "nodes");
  for (size_t i = 0; i < json_array_size(nodes); i++) {
    const json_t *inputs = ct_get(json_array_get(nodes, i), "inputs");
    for (size_t k = 0; k < json_array_size(inputs); k++) {
      const json_t *inner = ct_get(ct_get(json_array_get(inputs, k), "arg"), "as_graph");
      if (inner) split_graph(arena, json_object_get(inner, "graph"), false);
    }
  }
  if (!json_is_array(nodes) || !describe_parts(&s)) return;
  s.nodes = json_array();
  if (is_outermost) take_pairs(&s, ct_get(graph, "inputs"));
  for (size_t i = 0; i < json_array_size(nodes); i++) {
    s.node = json_array_get(nodes, i);
    const char *target = json_string_value(ct_get(s.node, "target"));
    if (target &&
        (any_complex(&s, ct_get(s.node, "inputs")) || any_complex(&s, ct_get(s.node, "outputs"))))
      split_node(&s, target);
    else json_array_append(s.nodes, s.node);
  }
  s.node = NULL;
  if (is_outermost) give_pairs(&s, ct_get(graph, "outputs"));
  json_object_set_new(graph, "nodes", s.nodes);
  if (is_outermost) return;
  json_object_set_new(graph, "inputs", doubled(&s, ct_get(graph, "inputs")));
  json_object_set_new(graph, "outputs", doubled(&s, ct_get(graph, "outputs")));
}

void ct_pt2_split_complex(ct_arena *arena, json_t *program) {
  split_graph(arena, json_object_get(ct_get(program, "graph_module"), "graph"), true);
}
