// run_values.c: tensors from the command line. A file is passed as it is, for the library to check.
// Numbers take the type and the shape of their port, and a size that a shape shows may be left out.
#include <math.h>
#include <string.h>

#include "driver/run.h"
#include "interp/interp.h"

size_t ct_tensor_count(const DLTensor *t) {
  size_t count = 1;
  for (int i = 0; i < t->ndim; i++) count *= (size_t)t->shape[i];
  return count;
}

size_t ct_tensor_bytes(const DLTensor *t) { return ct_tensor_count(t) * (t->dtype.bits / 8); }

double ct_element_of(const DLTensor *t, size_t i) {
  if (t->dtype.code == kDLFloat && t->dtype.bits == 64) return ((const double *)t->data)[i];
  if (t->dtype.code == kDLFloat && t->dtype.bits == 32) return ((const float *)t->data)[i];
  const ct_type *type = ct_type_of_dtype(t->dtype);
  ct_datum datum = {0};
  memcpy(&datum.bits, (const char *)t->data + (i * type->size), type->size);
  if (type->kind == CT_FLOAT) return (double)ct_real_of(type, datum);
  return t->dtype.code == kDLInt ? (double)ct_signed_of(type, datum) : (double)datum.bits;
}

void ct_set_element(DLTensor *t, size_t i, double value) {
  const ct_type *type = ct_type_of_dtype(t->dtype);
  ct_bits bits = type->kind == CT_FLOAT ? ct_float_bits(type, value) : (ct_bits)(int64_t)value;
  memcpy((char *)t->data + (i * type->size), &bits, type->size);
}

static DLTensor *tensor_around(ct_arena *arena, DLDataType dtype, int rank, const int64_t *shape,
                               void *data) {
  DLTensor *t = CT_NEW(arena, DLTensor);
  *t = (DLTensor){data, {kDLCPU, 0}, rank, dtype, CT_NEW_ARRAY(arena, int64_t, CT_DENSE_RANK), NULL,
                  0};
  for (int i = 0; i < rank; i++) t->shape[i] = shape[i];
  return t;
}

DLTensor *ct_new_tensor(ct_arena *arena, DLDataType dtype, int rank, const int64_t *shape) {
  DLTensor *t = tensor_around(arena, dtype, rank, shape, NULL);
  t->data = ct_alloc(arena, ct_tensor_count(t), dtype.bits / 8);
  return t;
}

DLTensor *ct_copy_of_tensor(ct_arena *arena, const DLTensor *t) {
  DLTensor *copy = ct_new_tensor(arena, t->dtype, t->ndim, t->shape);
  if (ct_tensor_count(t)) memcpy(copy->data, t->data, ct_tensor_bytes(t));
  return copy;
}

double ct_random(uint64_t *state) {
  *state = (*state * 6364136223846793005U) + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-53;
}

// The first open size of the port takes what its fixed ones leave, and any others are 1.
static void fold_list(const cotan_port *port, DLTensor *t) {
  int64_t count = (int64_t)ct_tensor_count(t), known = 1, sizes[CT_DENSE_RANK];
  int open = -1;
  for (int i = port->rank; i-- > 0; known *= sizes[i]) {
    sizes[i] = port->shape[i].symbol < 0 ? port->shape[i].offset : 1;
    if (port->shape[i].symbol >= 0) open = i;
  }
  if (open < 0 ? count != known : !known || count % known) return;
  if (open >= 0) sizes[open] = count / known;
  t->ndim = port->rank;
  memcpy(t->shape, sizes, (size_t)port->rank * sizeof *sizes);
}

static ct_status tensor_of(const ct_loaded *l, const cotan_port *port, const ct_given *given,
                           DLTensor **out) {
  static const char kinds[] = {[kDLInt] = 'i',
                               [kDLUInt] = 'u',
                               [kDLFloat] = 'f',
                               [kDLBfloat] = 'V',
                               [COTAN_BOOL_CODE] = 'b'};
  ct_arena *arena = l->job->arena;
  ct_dense array;
  char type[COTAN_TEXT];
  if (!ct_given_dense(arena, given, ct_type_of_dtype(port->dtype), port->dtype.code == kDLUInt,
                      &array))
    return ct_error(l->job->diag, NULL, "input '%s': expected %s, got '%s'", port->name,
                    cotan_port_text(l->library, port, type), given->text);
  uint8_t code = (uint8_t)((const char *)memchr(kinds, array.kind, sizeof kinds) - kinds);
  *out = tensor_around(arena, (DLDataType){code, (uint8_t)(8 * array.size), 1}, (int)array.rank,
                       array.sizes, array.data);
  if (!given->array.data) fold_list(port, *out);
  return CT_OK;
}

// What the inputs that are there say of the symbols. The others get a small value.
static int64_t *solve_symbols(const ct_loaded *l, ct_tensor_vec inputs, bool **is_known) {
  const cotan_library *library = l->library;
  int64_t *values = CT_NEW_ARRAY(l->job->arena, int64_t, library->symbol_count);
  *is_known = CT_NEW_ARRAY(l->job->arena, bool, library->symbol_count);
  for (size_t i = 0; i < library->symbol_count; i++) {
    const cotan_symbol *s = &library->symbols[i];
    values[i] = s->least > 3 ? s->least : s->most < 3 ? s->most : 3;
  }
  for (size_t i = library->functions->input_count; i-- > 0;) {
    const cotan_port *port = &library->functions->inputs[i];
    const DLTensor *t = inputs.items[i];
    for (int k = 0; t && k < port->rank && k < t->ndim; k++) {
      cotan_size size = port->shape[k];
      if (size.symbol < 0) continue;
      values[size.symbol] = (t->shape[k] - size.offset) / size.scale;
      (*is_known)[size.symbol] = true;
    }
    if (t && port->symbol >= 0 && !t->ndim && !ct_is_real(t->dtype)) {
      values[port->symbol] = (int64_t)fmin(ct_element_of(t, 0), 0x1p62);
      (*is_known)[port->symbol] = true;
    }
  }
  cotan_compute_symbols(library, values);
  return values;
}

DLTensor *ct_tensor_for(const ct_loaded *l, const cotan_port *port, ct_tensor_vec inputs) {
  const cotan_function *value = l->library->functions;
  if (cotan_is_revealed(l->library, port)) {
    inputs.len = value->input_count;
    if (ct_call_library(l, value, inputs) != CT_OK) return NULL;
    const DLTensor *result = l->output(l->instance, port->name + strlen("seed."));
    return ct_new_tensor(l->job->arena, port->dtype, port->rank, result->shape);
  }
  bool *is_known = NULL;
  int64_t *symbols = solve_symbols(l, inputs, &is_known), shape[CT_DENSE_RANK];
  double count = 1;
  for (int i = 0; i < port->rank; i++) {
    shape[i] = cotan_size_value(symbols, port->shape[i]);
    count *= shape[i] < 0 ? NAN : (double)shape[i];
  }
  if (count < 0x1p32) return ct_new_tensor(l->job->arena, port->dtype, port->rank, shape);
  ct_report(l->job->diag, true, NULL, "these inputs give '%s' no sensible size", port->name);
  return NULL;
}

static ct_status convert(const ct_loaded *l, const cotan_port *ports, ct_positions which,
                         ct_given_vec given, const char *what, DLTensor **tensors) {
  size_t skipped = !strcmp(what, "input") ? 0 : strlen(what) + 1;
  const char **names = CT_NEW_ARRAY(l->job->arena, const char *, which.len);
  CT_EACH(i, which) names[i] = ports[which.items[i]].name + skipped;
  const ct_given **found = ct_match_given(l->job->diag, given, names, which.len, what);
  if (!found) return CT_FAILED;
  CT_EACH(i, which) {
    if (found[i]) CT_TRY(tensor_of(l, &ports[which.items[i]], found[i], &tensors[which.items[i]]));
  }
  return CT_OK;
}

static bool is_given_by_name(ct_given_vec given, const char *name) {
  CT_EACH(i, given) {
    if (given.items[i].name && !strcmp(given.items[i].name, name)) return true;
  }
  return false;
}

static bool is_shown_by_shape(const cotan_function *value, int64_t symbol) {
  for (size_t i = 0; symbol >= 0 && i < value->input_count; i++)
    for (int k = 0; k < value->inputs[i].rank; k++)
      if (value->inputs[i].shape[k].symbol == symbol) return true;
  return false;
}

static ct_status make_up(const ct_loaded *l, uint64_t *random, size_t i, ct_tensor_vec inputs) {
  const cotan_function *value = l->library->functions;
  const cotan_port *port = &value->inputs[i];
  bool *is_known = NULL;
  char type[COTAN_TEXT];
  int64_t *symbols = solve_symbols(l, inputs, &is_known);
  bool is_size = port->symbol >= 0 && (random || is_known[port->symbol]);
  if (!is_size && !(random && ct_is_real(port->dtype)))
    return ct_error(l->job->diag, NULL, "expected %zu inputs, got %zu; give '%s' (%s) with --input",
                    value->input_count, l->job->given.len, port->name,
                    cotan_port_text(l->library, port, type));
  DLTensor *t = inputs.items[i] = ct_tensor_for(l, port, inputs);
  for (size_t k = 0; t && k < ct_tensor_count(t); k++)
    ct_set_element(t, k,
                   is_size ? (double)symbols[port->symbol] : 0.25 + (0.5 * ct_random(random)));
  return t ? CT_OK : CT_FAILED;
}

ct_status ct_gather_inputs(const ct_loaded *l, uint64_t *random, ct_tensor_vec *out) {
  const cotan_function *value = l->library->functions;
  ct_given_vec given = l->job->given;
  size_t count = value->input_count;
  ct_positions which = {0};
  for (size_t i = 0; i < count; i++) {
    const cotan_port *port = &value->inputs[i];
    if (given.len >= count || is_given_by_name(given, port->name) ||
        !is_shown_by_shape(value, port->symbol))
      CT_PUSH(l->job->arena, &which, i);
  }
  if (which.len < given.len) {
    which.len = 0;
    for (size_t i = 0; i < count; i++) CT_PUSH(l->job->arena, &which, i);
  }
  *out = (ct_tensor_vec){CT_NEW_ARRAY(l->job->arena, DLTensor *, count), count, count};
  CT_TRY(convert(l, value->inputs, which, given, "input", out->items));
  for (int takes_sizes = 0; takes_sizes < 2; takes_sizes++)
    for (size_t i = 0; i < count; i++)
      if (!out->items[i] && (value->inputs[i].symbol >= 0) == takes_sizes)
        CT_TRY(make_up(l, random, i, *out));
  return CT_OK;
}

ct_status ct_gather_further(const ct_loaded *l, const cotan_function *f, cotan_role role,
                            ct_words texts, ct_tensor_vec *inputs) {
  ct_arena *arena = l->job->arena;
  ct_positions which = {0};
  ct_given_vec given = {0};
  for (size_t i = 0; i < f->input_count; i++) {
    if (f->inputs[i].role != role) continue;
    CT_PUSH(arena, &which, i);
    CT_PUSH(arena, inputs, NULL);
  }
  if (!which.len) return CT_OK;
  CT_TRY(ct_read_given(l->job, texts, &given));
  CT_TRY(
      convert(l, f->inputs, which, given, role == COTAN_SEED ? "seed" : "tangent", inputs->items));
  CT_EACH(i, which) {
    const cotan_port *port = &f->inputs[which.items[i]];
    DLTensor **t = &inputs->items[which.items[i]], *number = *t;
    if (!number || !port->rank || ct_tensor_count(number) != 1) continue;
    if (!(*t = ct_tensor_for(l, port, *inputs))) return CT_FAILED;
    for (size_t k = ct_tensor_count(*t); k-- > 0;) ct_set_element(*t, k, ct_element_of(number, 0));
  }
  return CT_OK;
}
