// tables.c: the description of a library, which drives its wrapper and which its users can query.
// Each size that a type leaves open gets a symbol, so a caller can know all but the revealed ones.
#include <string.h>

#include "package/package.h"

const char *const ct_function_names[CT_KINDS] = {"value", "grad", "jvp", "jacobian", "hvp"};

static const struct {
  const ct_type *type;
  uint8_t code;
} elements[] = {{&ct_f16, kDLFloat},   {&ct_f32, kDLFloat}, {&ct_f64, kDLFloat},
                {&ct_bf16, kDLBfloat}, {&ct_i8, kDLInt},    {&ct_i16, kDLInt},
                {&ct_i32, kDLInt},     {&ct_i64, kDLInt},   {&ct_i1, COTAN_BOOL_CODE}};

const ct_type *ct_type_of_dtype(DLDataType dtype) {
  for (size_t i = 0; i < CT_COUNT(elements); i++)
    if (elements[i].code == (dtype.code == kDLUInt ? kDLInt : dtype.code) &&
        8 * elements[i].type->size == dtype.bits)
      return elements[i].type;
  return NULL;
}

typedef CT_VEC(cotan_port) port_vec;

typedef struct {
  ct_package *p;
  ct_arena *arena;
  CT_VEC(cotan_symbol) symbols;
  ct_map numbers;  // of the entry's symbols, plus 1
} describer;

static cotan_size fixed(int64_t size) { return (cotan_size){-1, 0, size}; }

static cotan_size add_symbol(describer *d, cotan_symbol symbol) {
  CT_PUSH(d->arena, &d->symbols, symbol);
  return (cotan_size){(int64_t)d->symbols.len - 1, 1, 0};
}

static cotan_size add_unnamed(describer *d, const cotan_port *port, unsigned axis, char source) {
  const char *name = ct_format(d->arena, "%s.%u", port->name, axis);
  return add_symbol(d, (cotan_symbol){name, 0, INT64_MAX, source, fixed(0), fixed(0)});
}

static cotan_size size_of_rule(describer *d, ct_size_rule rule) {
  const ct_size_symbol *s = rule.symbol;
  if (!s || !rule.scale) return fixed(rule.offset);
  int64_t *number = ct_map_get(&d->numbers, (uintptr_t)s);
  if (!number) {
    cotan_size left = size_of_rule(d, s->left), right = size_of_rule(d, s->right);
    char source = (char)(s->operation ? s->operation : 'i');
    number = CT_NEW(d->arena, int64_t);
    *number = add_symbol(d, (cotan_symbol){s->name, s->least, s->most, source, left, right}).symbol;
    ct_map_put(d->arena, &d->numbers, (uintptr_t)s, number);
  }
  return (cotan_size){*number, rule.scale, rule.offset};
}

static bool follows_from_inputs(const describer *d, const ct_size_symbol *s) {
  if (!s || ct_map_get(&d->numbers, (uintptr_t)s)) return true;
  return s->operation && follows_from_inputs(d, s->left.symbol) &&
         follows_from_inputs(d, s->right.symbol);
}

// What the entry says of a result's size, or else what its code shows.
static cotan_size size_of_result(describer *d, size_t output, unsigned axis) {
  ct_package *p = d->p;
  ct_size_rule rule = p->entry.outputs.items[output].sizes[axis];
  if (rule.symbol && follows_from_inputs(d, rule.symbol)) return size_of_rule(d, rule);
  ct_block *body = p->entry.func->body;
  if (body->last->code == CT_OP_RETURN) {
    ct_builder b = ct_builder_before(body->last);
    const ct_value *size = ct_dim(&b, ct_operand(body->last, output), axis);
    int64_t known = 0;
    if (ct_int_value(size, &known) && known >= 0) return fixed(known);
    const ct_value *tensor = ct_is(size, CT_OP_DIM) ? ct_operand(size->op, 0) : NULL;
    if (tensor && !tensor->op) return p->inputs[tensor->index].shape[size->op->imm];
  }
  return add_unnamed(d, &p->outputs[output], axis, 'r');
}

static ct_status start_port(describer *d, const ct_port *from, const ct_type *type,
                            const char *default_name, cotan_port *port) {
  const char **aliases = CT_NEW_ARRAY(d->arena, const char *, from->aliases.len + 1);
  CT_EACH(i, from->aliases) aliases[i] = from->aliases.items[i];
  cotan_size *shape = CT_NEW_ARRAY(d->arena, cotan_size, type->rank);
  for (unsigned i = 0; i < type->rank; i++) shape[i] = fixed(type->dims[i]);
  *port = (cotan_port){.name = from->name && *from->name ? from->name : default_name,
                       .aliases = aliases,
                       .rank = (int32_t)type->rank,
                       .shape = shape,
                       .symbol = -1};
  for (size_t i = 0; i < CT_COUNT(elements); i++) {
    if (elements[i].type != ct_scalar_type(type)) continue;
    uint8_t code = from->is_unsigned && elements[i].code == kDLInt ? kDLUInt : elements[i].code;
    port->dtype = (DLDataType){code, (uint8_t)(8 * elements[i].type->size), 1};
    return CT_OK;
  }
  return ct_error(d->p->module->diag, d->p->entry.func->loc,
                  "'%s' has the type %s; a library takes and gives bools, integers of 8, 16, 32 or "
                  "64 bits, and floats of up to 64 bits, as scalars or tensors",
                  port->name, type->text);
}

static ct_status describe_input(describer *d, size_t i, size_t position) {
  ct_package *p = d->p;
  const ct_port *from = &p->entry.inputs.items[i];
  const ct_type *type = p->entry.func->params.items[i];
  cotan_port *port = &p->inputs[i];
  CT_TRY(start_port(d, from, type, ct_format(d->arena, "arg%zu", position), port));
  if (from->weight) port->role = from->is_trainable ? COTAN_PARAMETER : COTAN_CONSTANT;
  if (from->gives) port->symbol = size_of_rule(d, (ct_size_rule){from->gives, 1, 0}).symbol;
  for (unsigned k = 0; k < type->rank; k++) {
    if (type->dims[k] != CT_DYNAMIC) continue;
    if (from->weight)
      return ct_error(p->module->diag, NULL, "the weight '%s' has no fixed shape", port->name);
    ((cotan_size *)port->shape)[k] =
        from->sizes[k].symbol ? size_of_rule(d, from->sizes[k]) : add_unnamed(d, port, k, 'i');
  }
  return CT_OK;
}

bool ct_is_result(const ct_package *p, size_t output) {
  size_t replaced = p->entry.outputs.items[output].replaces;
  return !replaced || !p->entry.inputs.items[replaced - 1].weight;
}

static ct_status describe_output(describer *d, size_t i, size_t position) {
  ct_package *p = d->p;
  const ct_port *from = &p->entry.outputs.items[i];
  const ct_type *type = p->entry.func->results.items[i];
  cotan_port *port = &p->outputs[i];
  CT_TRY(start_port(d, from, type, ct_format(d->arena, "result%zu", position), port));
  port->role = COTAN_RESULT;
  if (!ct_is_result(p, i)) {
    cotan_port *weight = &p->inputs[from->replaces - 1];
    if (weight->rank != port->rank || ct_type_of_dtype(weight->dtype) != ct_scalar_type(type))
      return ct_error(p->module->diag, NULL, "the weight '%s' is replaced by one of the type %s",
                      weight->name, type->text);
    weight->role = COTAN_STATE;
    p->states[from->replaces - 1] = i + 1;
    *port = *weight;
    return CT_OK;
  }
  for (unsigned k = 0; k < type->rank; k++)
    if (type->dims[k] == CT_DYNAMIC) ((cotan_size *)port->shape)[k] = size_of_result(d, i, k);
  if (ct_is_real(port->dtype)) CT_PUSH(d->arena, &p->seeded, i);
  return CT_OK;
}

static ct_status check_symbols_are_given(const describer *d) {
  const ct_package *p = d->p;
  bool *is_given = CT_NEW_ARRAY(d->arena, bool, d->symbols.len + 1) + 1;
  CT_EACH(i, p->entry.inputs) {
    is_given[p->inputs[i].symbol] = true;
    for (int k = 0; k < p->inputs[i].rank; k++) is_given[p->inputs[i].shape[k].symbol] = true;
  }
  CT_EACH(i, d->symbols) {
    if (d->symbols.items[i].source == 'i' && !is_given[i])
      return ct_error(p->module->diag, NULL,
                      "no input gives the size '%s': it must be an integer input, or the only "
                      "unknown on an axis of one",
                      d->symbols.items[i].name);
  }
  return CT_OK;
}

static void describe_weights(ct_package *p) {
  port_vec weights = {0};
  p->weights = CT_NEW_ARRAY(p->module->arena, const void *, p->entry.inputs.len + 1);
  CT_EACH(i, p->entry.inputs) {
    if (p->inputs[i].role == COTAN_INPUT) continue;
    p->weights[weights.len] = p->entry.inputs.items[i].weight;
    CT_PUSH(p->module->arena, &weights, p->inputs[i]);
  }
  p->library.weights = weights.items;
  p->library.weight_count = weights.len;
}

ct_status ct_describe_entry(ct_package *p) {
  describer d = {.p = p, .arena = p->module->arena};
  p->inputs = CT_NEW_ARRAY(d.arena, cotan_port, p->entry.inputs.len);
  p->outputs = CT_NEW_ARRAY(d.arena, cotan_port, p->entry.outputs.len);
  p->states = CT_NEW_ARRAY(d.arena, size_t, p->entry.inputs.len);
  size_t inputs = 0, results = 0;
  CT_EACH(i, p->entry.inputs) {
    CT_TRY(describe_input(&d, i, inputs));
    inputs += p->inputs[i].role == COTAN_INPUT;
  }
  CT_EACH(i, p->entry.outputs) {
    CT_TRY(describe_output(&d, i, results));
    results += ct_is_result(p, i);
  }
  CT_TRY(check_symbols_are_given(&d));
  p->library = (cotan_library){.version = COTAN_LIBRARY_VERSION,
                               .name = p->name,
                               .target = p->target,
                               .symbol_count = d.symbols.len,
                               .symbols = d.symbols.items};
  describe_weights(p);
  return CT_OK;
}

// ---- The functions ----

// A port of the same shape, with `word` and a dot ahead of each of its names.
static cotan_port derived(ct_arena *arena, cotan_port port, const char *word, cotan_role role) {
  size_t count = 0;
  while (port.aliases[count]) count++;
  const char **aliases = CT_NEW_ARRAY(arena, const char *, count + 1);
  for (size_t i = 0; i < count; i++) aliases[i] = ct_format(arena, "%s.%s", word, port.aliases[i]);
  port.name = ct_format(arena, "%s.%s", word, port.name);
  port.aliases = aliases;
  port.role = role;
  return port;
}

static void add_derived(ct_arena *arena, port_vec *to, const cotan_port *ports, ct_positions which,
                        const char *word, cotan_role role) {
  CT_EACH(i, which) CT_PUSH(arena, to, derived(arena, ports[which.items[i]], word, role));
}

static cotan_port jacobian_port(ct_arena *arena, const cotan_port *of, const cotan_port *by) {
  cotan_port port =
      derived(arena, *by, ct_format(arena, "jacobian.%s", of->name), COTAN_DERIVATIVE);
  cotan_size *shape = CT_NEW_ARRAY(arena, cotan_size, (size_t)of->rank + (size_t)by->rank);
  for (int i = 0; i < of->rank + by->rank; i++)
    shape[i] = i < of->rank ? of->shape[i] : by->shape[i - of->rank];
  port.rank += of->rank;
  port.shape = shape;
  return port;
}

static cotan_function describe_function(const ct_package *p, ct_function_kind kind) {
  ct_arena *arena = p->module->arena;
  ct_positions by = p->by[kind];
  port_vec in = {0}, out = {0};
  CT_EACH(i, p->entry.inputs) {
    if (p->inputs[i].role == COTAN_INPUT) CT_PUSH(arena, &in, p->inputs[i]);
  }
  CT_EACH(i, p->entry.outputs) {
    if (ct_is_result(p, i)) CT_PUSH(arena, &out, p->outputs[i]);
  }
  if (kind == CT_GRAD || kind == CT_HVP) {
    add_derived(arena, &in, p->outputs, p->seeded, "seed", COTAN_SEED);
    add_derived(arena, &out, p->inputs, by, "grad", COTAN_DERIVATIVE);
  }
  if (kind == CT_JVP || kind == CT_HVP)
    add_derived(arena, &in, p->inputs, by, "tangent", COTAN_TANGENT);
  if (kind == CT_JVP) add_derived(arena, &out, p->outputs, p->seeded, "jvp", COTAN_DERIVATIVE);
  if (kind == CT_HVP) add_derived(arena, &out, p->inputs, by, "hvp", COTAN_DERIVATIVE);
  for (size_t r = 0; kind == CT_JACOBIAN && r < p->seeded.len; r++) {
    const cotan_port *result = &p->outputs[p->seeded.items[r]];
    CT_EACH(i, by) CT_PUSH(arena, &out, jacobian_port(arena, result, &p->inputs[by.items[i]]));
  }
  return (cotan_function){ct_function_names[kind], in.len, out.len, in.items, out.items};
}

void ct_describe_functions(ct_package *p) {
  cotan_function *functions = CT_NEW_ARRAY(p->module->arena, cotan_function, CT_KINDS);
  p->library.functions = functions;
  for (ct_function_kind kind = CT_VALUE; kind < CT_KINDS; kind++) {
    if (kind != CT_VALUE && !p->by[kind].len) continue;
    p->kinds[p->library.function_count] = kind;
    functions[p->library.function_count++] = describe_function(p, kind);
  }
}
