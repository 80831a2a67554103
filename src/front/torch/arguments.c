// arguments.c: the arguments of a node, by name, as tensors, sizes and plain numbers.
#include <math.h>

#include "front/torch/node.h"

static ct_nn *nn_of(const ct_node *c) { return c->importer->n; }

const char *ct_argument_name(const ct_node *c, size_t position) {
  const json_t *input = json_array_get(ct_get(c->json, "inputs"), position);
  return input ? ct_pt2_need_text(nn_of(c), input, "name") : "";
}

const json_t *ct_argument(ct_node *c, const char *name) {
  const json_t *inputs = ct_get(c->json, "inputs");
  for (size_t i = 0; i < json_array_size(inputs) && i < 64; i++) {
    if (strcmp(ct_argument_name(c, i), name) != 0) continue;
    const json_t *argument = ct_pt2_need(nn_of(c), json_array_get(inputs, i), "arg", JSON_OBJECT);
    c->read |= (uint64_t)1 << i;
    return ct_get(argument, "as_none") ? NULL : argument;
  }
  return NULL;
}

void ct_pt2_ignore(ct_node *c, const char *name) {
  if (name) ct_argument(c, name);
  else c->read = UINT64_MAX;
}

const json_t *ct_positional(ct_node *c, size_t position) {
  const json_t *input = json_array_get(ct_get(c->json, "inputs"), position);
  ct_pt2_ignore(c, NULL);
  return ct_pt2_need(nn_of(c), input, "arg", JSON_OBJECT);
}

void ct_refuse_unread(const ct_node *c) {
  // These say where and how a result is kept, or what the file says again of the result.
  static const char *const harmless[] = {"dtype",         "device",        "layout",
                                         "pin_memory",    "memory_format", "non_blocking",
                                         "cudnn_enabled", "cudnn_enable"};
  const json_t *inputs = ct_get(c->json, "inputs");
  for (size_t i = 0; c->read != UINT64_MAX && i < json_array_size(inputs); i++) {
    bool is_fine = (i < 64 && (c->read >> i & 1)) ||
                   ct_get(ct_get(json_array_get(inputs, i), "arg"), "as_none");
    for (size_t k = 0; k < CT_COUNT(harmless); k++)
      is_fine |= !strcmp(ct_argument_name(c, i), harmless[k]);
    ct_nn_require(nn_of(c), is_fine, "its argument '%s' is not supported",
                  ct_shown(nn_of(c)->arena, ct_argument_name(c, i)));
  }
}

static ct_value *literal(ct_nn *n, const json_t *json, bool is_real) {
  const char *word = json_string_value(json);
  if (json_is_boolean(json)) return ct_consti(&n->b, &ct_i1, json_is_true(json));
  if (json_is_integer(json) && !is_real) return ct_nn_int(n, json_integer_value(json));
  if (json_is_number(json)) return ct_constf(&n->b, &ct_f64, json_number_value(json));
  ct_nn_require(n, word && (strstr(word, "Infinity") || !strcmp(word, "NaN")),
                "the file is damaged: a number is not one");
  return ct_constf(&n->b, &ct_f64, word[0] == 'N' ? NAN : word[0] == '-' ? -INFINITY : INFINITY);
}

// `kind` is the tag of the item, or of the list that holds it.
static ct_variable *item_of(const ct_scope *scope, const char *kind, const json_t *item) {
  ct_nn *n = scope->importer->n;
  if (ct_has_prefix(kind, "as_tensor"))
    return ct_pt2_named(scope, ct_pt2_need_text(n, item, "name"));
  if (ct_has_prefix(kind, "as_sym_") || ct_has_prefix(kind, "as_optional_"))
    return ct_pt2_variable_of(scope, item);
  if (!strcmp(kind, "as_name") && json_is_string(item))
    return ct_pt2_named(scope, json_string_value(item));
  bool is_real = ct_has_prefix(kind, "as_float");
  if (!is_real && !ct_has_prefix(kind, "as_int") && !ct_has_prefix(kind, "as_bool")) return NULL;
  return ct_pt2_new_scalar(n, literal(n, item, is_real));
}

ct_variable *ct_pt2_variable_of(const ct_scope *scope, const json_t *argument) {
  const json_t *held;
  const char *kind = ct_pt2_tag(scope->importer->n, argument, &held);
  return json_is_array(held) ? NULL : item_of(scope, kind, held);
}

void ct_add_variables(const ct_scope *scope, const json_t *argument, ct_variable_vec *variables) {
  ct_nn *n = scope->importer->n;
  const json_t *held;
  const char *kind = ct_pt2_tag(n, argument, &held);
  if (!json_is_array(held)) CT_PUSH(n->arena, variables, item_of(scope, kind, held));
  for (size_t i = 0; i < json_array_size(held); i++)
    CT_PUSH(n->arena, variables, item_of(scope, kind, json_array_get(held, i)));
}

ct_tensor *ct_pt2_read(ct_node *c, ct_variable *v) {
  ct_tensor *x = ct_pt2_current(nn_of(c), v);
  if (!v->varies) return x;
  if (c->importer->stops_gradients) return detached(nn_of(c), x);
  c->varies = true;
  return x;
}

static _Noreturn void refuse_kind(const ct_node *c, const char *name, const char *wanted) {
  ct_nn_refuse(nn_of(c), "it needs %s as its argument '%s'", wanted,
               ct_shown(nn_of(c)->arena, name));
}

static ct_variable *find(ct_node *c, const char *name) {
  const json_t *argument = ct_argument(c, name);
  ct_variable *v = argument ? ct_pt2_variable_of(c->scope, argument) : NULL;
  if (argument && !v) refuse_kind(c, name, "a tensor or a real number");
  return v;
}

static ct_variable_vec find_all(ct_node *c, const char *name) {
  const json_t *argument = ct_argument(c, name);
  ct_variable_vec found = {0};
  if (argument) ct_add_variables(c->scope, argument, &found);
  return found;
}

ct_tensor *ct_arg_tensor(ct_node *c, const char *name) {
  ct_variable *v = find(c, name);
  if (!v || !v->tensor) refuse_kind(c, name, "a tensor");
  return ct_pt2_read(c, v);
}

ct_tensor_vec ct_arg_tensors(ct_node *c, const char *name) {
  ct_variable_vec found = find_all(c, name);
  ct_tensor_vec tensors = {0};
  bool may_lack = ct_get(ct_argument(c, name), "as_optional_tensors") && !strcmp(name, "indices");
  if (!found.len) refuse_kind(c, name, "some tensors");
  CT_EACH(i, found) {
    ct_variable *v = found.items[i];
    if (v ? !v->tensor : !may_lack) refuse_kind(c, name, "tensors");
    CT_PUSH(nn_of(c)->arena, &tensors, v ? ct_pt2_read(c, v) : NULL);
  }
  return tensors;
}

static ct_dtype dtype_of(const ct_variable *v) {
  if (v->tensor) return v->tensor->dtype;
  return v->scalar->type == &ct_f64 ? CT_F64 : v->scalar->type == &ct_i1 ? CT_BOOL : CT_I64;
}

static bool is_number(const ct_value *scalar, double *number) {
  int64_t whole;
  if (scalar->type == &ct_f64) return ct_float_value(scalar, number);
  if (!ct_int_value(scalar, &whole)) return false;
  *number = scalar->type == &ct_i1 ? whole != 0 : (double)whole;
  return true;
}

ct_tensor *ct_arg_optional(ct_node *c, const char *name, ct_dtype dtype) {
  ct_nn *n = nn_of(c);
  ct_variable *v = find(c, name);
  double number;
  if (!v) return NULL;
  if (v->tensor) return ct_nn_cast(n, ct_pt2_read(c, v), dtype);
  if (ct_nn_is_float(dtype) && is_number(v->scalar, &number))
    return ct_nn_full(n, dtype, number, NULL);
  return ct_nn_filled(n, dtype, ct_nn_convert(&n->b, v->scalar, dtype_of(v), dtype), NULL);
}

ct_tensor *ct_arg_as(ct_node *c, const char *name, ct_dtype dtype) {
  ct_tensor *x = ct_arg_optional(c, name, dtype);
  if (!x) refuse_kind(c, name, "a tensor or a number");
  return x;
}

static int category(ct_dtype d) { return ct_nn_is_float(d) ? 2 : d != CT_BOOL; }
static int standing(const ct_variable *v) { return v->tensor ? 1 + (rank_of(v->tensor) > 0) : 0; }

// Within a category, a tensor outranks one without axes, and that a Python number.
ct_dtype ct_pt2_promoted(ct_node *c, const char *first, const char *second) {
  const ct_variable *x = find(c, first), *y = find(c, second);
  if (!x || !y) refuse_kind(c, x ? second : first, "a tensor or a number");
  ct_dtype a = dtype_of(x), b = dtype_of(y), low = a < b ? a : b, high = a < b ? b : a;
  const ct_variable *higher = a < b ? y : x;
  if (category(a) != category(b)) {
    if (higher->tensor || !ct_nn_is_float(high)) return high;
    return ct_nn_is_float(c->dtype) ? c->dtype : CT_F32;
  }
  if (standing(x) != standing(y)) return standing(x) > standing(y) ? a : b;
  if (low == CT_U8 && high == CT_I8) return CT_I16;
  return low == CT_F16 && high == CT_BF16 ? CT_F32 : high;
}

bool ct_arg_is_number(ct_node *c, const char *name, double *number) {
  const ct_variable *v = find(c, name);
  return v && v->scalar && is_number(v->scalar, number);
}

ct_tensor *ct_times_arg(ct_node *c, ct_tensor *x, const char *name) {
  double number;
  if (!ct_argument(c, name) || (ct_arg_is_number(c, name, &number) && number == 1)) return x;
  return multiply(nn_of(c), x, ct_arg_as(c, name, ct_nn_wide(x->dtype)));
}

static ct_value *size_in(const ct_node *c, const char *name, const ct_variable *v) {
  if (!v || !v->scalar || v->scalar->type != &ct_i64) refuse_kind(c, name, "integers");
  return v->scalar;
}

ct_value *ct_need_size(ct_node *c, const char *name) { return size_in(c, name, find(c, name)); }

ct_value *ct_arg_size(ct_node *c, const char *name, ct_value *absent) {
  return ct_argument(c, name) ? ct_need_size(c, name) : absent;
}

ct_value_vec ct_arg_sizes(ct_node *c, const char *name) {
  ct_variable_vec found = find_all(c, name);
  ct_value_vec sizes = {0};
  CT_EACH(i, found) CT_PUSH(nn_of(c)->arena, &sizes, size_in(c, name, found.items[i]));
  return sizes;
}

int64_t ct_pt2_known(ct_nn *n, const ct_value *size) {
  int64_t number;
  ct_nn_require(n, ct_int_value(size, &number), "it needs a constant where it has a dynamic size");
  return number;
}

int64_t ct_arg_int(ct_node *c, const char *name, int64_t absent) {
  return ct_argument(c, name) ? ct_pt2_known(nn_of(c), ct_need_size(c, name)) : absent;
}

int64_t ct_arg_int_at(ct_node *c, const char *name, size_t position, int64_t absent) {
  ct_value_vec sizes = ct_arg_sizes(c, name);
  if (sizes.len > 1 && position >= sizes.len) refuse_kind(c, name, "more integers");
  return sizes.len ? ct_pt2_known(nn_of(c), sizes.items[sizes.len > 1 ? position : 0]) : absent;
}

double ct_arg_real(ct_node *c, const char *name, double absent) {
  double number = absent;
  if (ct_argument(c, name) && !ct_arg_is_number(c, name, &number))
    refuse_kind(c, name, "a constant number");
  return number;
}

bool ct_arg_flag(ct_node *c, const char *name, bool absent) {
  return ct_arg_real(c, name, absent) != 0;
}

int ct_arg_choice(ct_node *c, const char *name, const char *choices) {
  const json_t *argument = ct_argument(c, name);
  if (!argument) return 0;
  const char *word = ct_pt2_need_text(nn_of(c), argument, "as_string");
  for (int position = 0; *choices; position++) {
    size_t length = strcspn(choices, " ");
    if (strlen(word) == length && ct_has_prefix(choices, word)) return position;
    choices += length + (choices[length] == ' ');
  }
  ct_nn_refuse(nn_of(c), "%s=\"%s\" is not supported", name, ct_shown(nn_of(c)->arena, word));
}

unsigned ct_arg_axis(ct_node *c, const char *name, int64_t absent, unsigned rank) {
  return ct_nn_axis(nn_of(c), ct_arg_int(c, name, absent), rank);
}

unsigned ct_arg_axes(ct_node *c, const char *name, unsigned rank) {
  ct_value_vec listed = ct_arg_sizes(c, name);
  unsigned axes = 0;
  if (!listed.len || !rank) return (1U << rank) - 1;
  CT_EACH(i, listed)
    axes |= 1U << ct_nn_axis(nn_of(c), ct_pt2_known(nn_of(c), listed.items[i]), rank);
  return axes;
}

ct_tensor *ct_first_of(ct_node *c, ct_tensor_vec results) {
  for (size_t i = 1; i < results.len; i++) ct_also(c, results.items[i]);
  return results.len ? results.items[0] : NULL;
}

ct_tensor *ct_self(ct_node *c) {
  ct_nn_require(nn_of(c), c->x, "it needs a tensor as its first argument");
  return c->x;
}

ct_shape ct_result_shape(ct_node *c) { return ct_declared_shape(c->importer, c->meta); }
