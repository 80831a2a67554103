// bodies.c: the functions of a library, in our IR. Each reads tensors through a table of addresses,
// runs the entry or asks for a derivative of it, and writes what it gets through the table.
#include <string.h>

#include "ad/ad.h"
#include "analysis/kernels.h"
#include "package/package.h"

typedef struct {
  ct_package *p;
  ct_arena *arena;
  ct_builder b;
  ct_function_kind kind;
  const cotan_function *function;
  ct_value *table, *symbols_address;
  ct_value **symbols;
  size_t next_slot, first_seed, first_output;
  ct_value_vec arguments, seeds, tangents;
  ct_value_vec places;  // of the outputs and the state; null where the size is not known yet
} body;

static ct_value *slot_address(body *y, size_t slot) {
  return ct_field(&y->b, y->table, (int64_t)(slot * ct_ptr.size));
}

static ct_value *next_address(body *y) {
  return ct_load(&y->b, &ct_ptr, slot_address(y, y->next_slot++), 0);
}

static ct_value *symbol_address(body *y, int64_t symbol) {
  return ct_field(&y->b, y->symbols_address, symbol * ct_i64.size);
}

static ct_value *size_value(body *y, cotan_size size) {
  if (size.symbol < 0) return ct_index(&y->b, size.offset);
  ct_value *scaled = ct_binary_imm(&y->b, CT_OP_MULI, y->symbols[size.symbol], size.scale);
  return ct_binary_imm(&y->b, CT_OP_ADDI, scaled, size.offset);
}

static ct_shape shape_of_port(body *y, const cotan_port *port) {
  ct_shape shape = {.rank = (unsigned)port->rank};
  for (unsigned i = 0; i < shape.rank; i++) shape.sizes[i] = size_value(y, port->shape[i]);
  return shape;
}

// A weight that no function of the library trains or replaces.
static bool is_fixed(const ct_package *p, const cotan_port *port) {
  if (port->role != COTAN_PARAMETER && port->role != COTAN_CONSTANT) return false;
  for (size_t kind = 0; kind < CT_KINDS; kind++) {
    CT_EACH(i, p->by[kind]) {
      if (port == &p->inputs[p->by[kind].items[i]]) return false;
    }
  }
  return true;
}

static ct_value *read_next(body *y, const cotan_port *port, const ct_type *type) {
  ct_value *address = next_address(y);
  if (type->kind != CT_TENSOR) return ct_load(&y->b, type, address, 0);
  ct_shape shape = shape_of_port(y, port);
  ct_value *tensor = ct_tensor_at(&y->b, address, type->element, &shape);
  if (is_fixed(y->p, port)) tensor->op->flags |= CT_FIXED;
  return ct_cast_tensor(&y->b, tensor, type);
}

static void read_seeds(body *y) {
  const ct_package *p = y->p;
  y->first_seed = y->next_slot;
  y->seeds.len = 0;
  CT_EACH(i, p->seeded) {
    size_t k = p->seeded.items[i];
    CT_PUSH(y->arena, &y->seeds, read_next(y, &p->outputs[k], p->entry.func->results.items[k]));
  }
}

static void read_inputs(body *y) {
  ct_function_kind kind = y->kind;
  const ct_package *p = y->p;
  const ct_func *entry = p->entry.func;
  CT_RESERVE(y->arena, &y->arguments, entry->params.len + 1);
  y->arguments.len = entry->params.len;
  for (int takes_weights = 1; takes_weights >= 0; takes_weights--) {
    CT_EACH(i, entry->params) {
      if ((p->inputs[i].role != COTAN_INPUT) == takes_weights)
        y->arguments.items[i] = read_next(y, &p->inputs[i], entry->params.items[i]);
    }
  }
  if (kind == CT_GRAD || kind == CT_HVP) read_seeds(y);
  for (size_t i = 0; (kind == CT_JVP || kind == CT_HVP) && i < p->by[kind].len; i++) {
    size_t k = p->by[kind].items[i];
    CT_PUSH(y->arena, &y->tangents, read_next(y, &p->inputs[k], entry->params.items[k]));
  }
}

// The addresses come first, so that a tensor can be computed where it is wanted.
static void read_places(body *y) {
  y->first_output = y->next_slot;
  y->places.len = 0;
  for (size_t i = 0; i < y->function->output_count; i++) {
    const cotan_port *port = &y->function->outputs[i];
    ct_value *address = next_address(y);
    bool is_open = port->role == COTAN_RESULT && cotan_is_revealed(&y->p->library, port);
    CT_PUSH(y->arena, &y->places, is_open ? NULL : address);
  }
  CT_EACH(i, y->p->entry.inputs) {
    if (y->p->states[i]) CT_PUSH(y->arena, &y->places, next_address(y));
  }
}

// The wrapper made room by the sizes that the entry declares, which a faulty model can belie.
// Gives whether they hold without a check.
static bool check_sizes(body *y, const cotan_port *port, ct_value *tensor, bool reveals) {
  bool is_sure = true;
  for (unsigned i = 0; i < tensor->type->rank; i++) {
    ct_value *size = ct_dim(&y->b, tensor, i);
    int64_t symbol = port->shape[i].symbol;
    if (reveals && symbol >= 0 && y->p->library.symbols[symbol].source == 'r') {
      ct_store(&y->b, size, symbol_address(y, symbol), 0);
      continue;
    }
    ct_value *declared = size_value(y, port->shape[i]);
    ct_value *differs = size == declared ? NULL : ct_compare(&y->b, CT_NE, size, declared);
    if (!differs || ct_is_int(differs, 0)) continue;
    ct_fail_when(
        &y->b, differs,
        ct_format(y->arena, "'%s' does not have its declared size on axis %u", port->name, i));
    is_sure = false;
  }
  return is_sure;
}

static void write_output(body *y, size_t output, const cotan_port *port, ct_value *value) {
  ct_value *place = y->places.items[output];
  if (!ct_is_tensor(value)) {
    ct_store(&y->b, value, place, 0);
    return;
  }
  bool is_gradient = port->role == COTAN_DERIVATIVE && y->kind != CT_JVP;
  bool surely_fits = is_gradient || check_sizes(y, port, value, y->kind == CT_VALUE);
  if (!place) {
    ct_shape shape = ct_shape_of(&y->b, value);
    ct_value *count = ct_element_count(&y->b, &shape);
    ct_value *bytes = ct_binary_imm(&y->b, CT_OP_MULI, count, value->type->element->size);
    place = ct_reserve(&y->b, CT_OP_TAPE_ALLOC, bytes, 16);
    ct_store(&y->b, place, slot_address(y, y->first_output + output), 0);
  }
  // A private write may happen where the tensor is computed, which is ahead of the check.
  ct_write_tensor(&y->b, value, place)->flags |= surely_fits ? CT_PRIVATE : 0;
}

// What a derivative gives: the entry's results, and then all else in the order of the ports.
typedef struct {
  ct_value_vec results, derivatives;
} outcome;

static void write_derivatives(body *y, ct_value_vec derivatives) {
  size_t first = y->p->library.functions->output_count;
  CT_EACH(i, derivatives)
    write_output(y, first + i, &y->function->outputs[first + i], derivatives.items[i]);
}

static void write_outputs(body *y, outcome o) {
  const ct_package *p = y->p;
  size_t next = 0;
  CT_EACH(i, o.results) {
    if (ct_is_result(p, i)) write_output(y, next++, &p->outputs[i], o.results.items[i]);
  }
  write_derivatives(y, o.derivatives);
  next = y->function->output_count;
  CT_EACH(i, p->entry.inputs) {
    if (p->states[i]) write_output(y, next++, &p->inputs[i], o.results.items[p->states[i] - 1]);
  }
}

// The entry's code is copied in, if it can be, so that its results need no further copy.
static outcome run_entry(body *y) {
  ct_func *entry = y->p->entry.func;
  const ct_op *end = entry->body->last;
  if (end->code != CT_OP_RETURN)
    return (outcome){ct_call(&y->b, entry, y->arguments.len, y->arguments.items)->results, {0}};
  ct_mapping mapping = {.arena = y->arena};
  CT_EACH(i, y->arguments)
    ct_map_value(&mapping, entry->body->args.items[i], y->arguments.items[i]);
  for (const ct_op *op = entry->body->first; op != end; op = op->next)
    ct_clone(&y->b, op, &mapping);
  outcome o = {0};
  CT_RESERVE(y->arena, &o.results, end->operands.len + 1);
  CT_EACH(i, end->operands) CT_PUSH(y->arena, &o.results, ct_mapped(&mapping, ct_operand(end, i)));
  return o;
}

static char *activities(ct_arena *arena, size_t count, ct_positions active, char letter) {
  char *letters = memset(ct_alloc(arena, count + 1, 1), 'c', count);
  CT_EACH(i, active) letters[active.items[i]] = letter;
  return letters;
}

static ct_request *request_for(const ct_func *func, ct_mode mode, ct_positions by,
                               ct_positions of) {
  ct_arena *arena = func->module->arena;
  char letter = mode == CT_FORWARD ? 'd' : 'a';
  ct_request *request = CT_NEW(arena, ct_request);
  *request = (ct_request){.mode = mode,
                          .width = 1,
                          .arguments = activities(arena, func->params.len, by, letter),
                          .results = activities(arena, func->results.len, of, letter)};
  return request;
}

static ct_op *ask(ct_builder *b, ct_func *func, ct_mode mode, ct_positions by, ct_positions of) {
  ct_op *op = ct_build(b, CT_OP_DERIVATIVE, 0, NULL);
  op->symbol = func;
  op->request = request_for(func, mode, by, of);
  return op;
}

// Both sweeps or one. `by` is in the user's order, and `of` in that of the results.
static outcome sweep(ct_builder *b, ct_func *func, ct_mode mode, ct_positions by, ct_positions of,
                     ct_value *const *arguments, ct_value *const *seeds) {
  ct_arena *arena = func->module->arena;
  ct_op *op = ask(b, func, mode, by, of);
  ct_value **adjoints = CT_NEW_ARRAY(arena, ct_value *, func->params.len);
  outcome o = {0};
  CT_RESERVE(arena, &o.results, func->results.len + 1);
  CT_EACH(i, func->params) ct_add_operand(op, arguments[i]);
  for (size_t i = 0; mode != CT_REVERSE_END && i < func->results.len; i++)
    CT_PUSH(arena, &o.results, ct_add_result(op, func->results.items[i]));
  if (mode == CT_REVERSE_BEGIN) return o;
  CT_EACH(i, of) ct_add_operand(op, seeds[i]);
  CT_EACH(i, func->params) {
    if (op->request->arguments[i] == 'a') adjoints[i] = ct_add_result(op, func->params.items[i]);
  }
  CT_EACH(i, by) CT_PUSH(arena, &o.derivatives, adjoints[by.items[i]]);
  return o;
}

static outcome reverse(ct_builder *b, ct_func *func, ct_positions by, ct_positions of,
                       ct_value *const *arguments, ct_value *const *seeds) {
  return sweep(b, func, CT_REVERSE, by, of, arguments, seeds);
}

static outcome forward(ct_builder *b, ct_func *func, ct_positions by, ct_positions of,
                       ct_value *const *arguments, ct_value *const *tangents) {
  ct_arena *arena = func->module->arena;
  ct_op *op = ask(b, func, CT_FORWARD, by, of);
  ct_value **tangent_of = CT_NEW_ARRAY(arena, ct_value *, func->params.len);
  outcome o = {0};
  CT_RESERVE(arena, &o.results, func->results.len + 1);
  CT_EACH(i, by) tangent_of[by.items[i]] = tangents[i];
  CT_EACH(i, func->params) {
    ct_add_operand(op, arguments[i]);
    if (tangent_of[i]) ct_add_operand(op, tangent_of[i]);
  }
  CT_EACH(i, func->results) {
    CT_PUSH(arena, &o.results, ct_add_result(op, func->results.items[i]));
    if (op->request->results[i] == 'd')
      CT_PUSH(arena, &o.derivatives, ct_add_result(op, func->results.items[i]));
  }
  return o;
}

static ct_func *add_function(const ct_package *p, const char *word) {
  ct_func *func = ct_add_symbol(p->module, ct_format(p->module->arena, "%s.%s", p->prefix, word));
  func->display = p->entry.func->display;
  func->loc = p->entry.func->loc;
  func->like = p->entry.func->like;
  func->features = p->entry.func->features;
  return func;
}

// Forward mode over a function from the arguments and the seeds to the results and the gradients.
static outcome hessian_product(body *y) {
  const ct_package *p = y->p;
  ct_func *entry = p->entry.func, *inner = add_function(p, "gradient");
  ct_value_vec given = y->arguments;
  CT_EACH(i, y->seeds) CT_PUSH(y->arena, &given, y->seeds.items[i]);
  CT_EACH(i, given) CT_PUSH(y->arena, &inner->params, given.items[i]->type);
  ct_builder b = {.block = ct_add_body(inner), .loc = entry->loc};
  ct_value **args = b.block->args.items;
  outcome first = reverse(&b, entry, p->by[CT_HVP], p->seeded, args, args + entry->params.len);
  ct_positions gradients = {0};
  CT_EACH(i, first.derivatives) {
    CT_PUSH(y->arena, &gradients, first.results.len);
    CT_PUSH(y->arena, &first.results, first.derivatives.items[i]);
  }
  CT_EACH(i, first.results) CT_PUSH(y->arena, &inner->results, first.results.items[i]->type);
  ct_build(&b, CT_OP_RETURN, first.results.len, first.results.items);

  outcome second = forward(&y->b, inner, p->by[CT_HVP], gradients, given.items, y->tangents.items);
  outcome o = {{second.results.items, entry->results.len, 0}, {0}};
  CT_EACH(i, gradients) CT_PUSH(y->arena, &o.derivatives, second.results.items[gradients.items[i]]);
  CT_EACH(i, gradients) CT_PUSH(y->arena, &o.derivatives, second.derivatives.items[i]);
  return o;
}

// ---- Jacobians: one derivative for each row, or one for each column ----

// The tensors along one side of the matrix, whose elements are numbered through.
typedef struct {
  ct_value_vec tensors, starts, counts;
  ct_value *total;
} side;

static side side_of(body *y, ct_value *const *values, ct_positions which) {
  side s = {.total = ct_index(&y->b, 0)};
  CT_EACH(i, which) {
    ct_value *v = values[which.items[i]];
    ct_shape shape = ct_shape_of(&y->b, v);
    ct_value *count = ct_element_count(&y->b, &shape);
    CT_PUSH(y->arena, &s.tensors, v);
    CT_PUSH(y->arena, &s.starts, s.total);
    CT_PUSH(y->arena, &s.counts, count);
    s.total = ct_binary(&y->b, CT_OP_ADDI, s.total, count);
  }
  return s;
}

static ct_value *unit_vector(ct_builder *b, ct_value *like, ct_value *count, ct_value *position) {
  const ct_type *type = ct_scalar_type(like->type);
  ct_value *one = ct_constf(b, type, 1), *zero = ct_zero(b, type);
  if (!ct_is_tensor(like))
    return ct_select(b, ct_compare(b, CT_EQ, position, ct_index(b, 0)), one, zero);
  ct_shape shape = ct_shape_of(b, like);
  ct_kernel k = ct_open_kernel(b, &(ct_shape){1, {count}});
  ct_value *is_there = ct_compare(&k.b, CT_EQ, k.index[0], position);
  ct_value *flat = ct_close_map(&k, ct_select(&k.b, is_there, one, zero));
  return ct_cast_tensor(b, ct_reshape(b, flat, &shape), like->type);
}

// Stores the elements of `line` as `type`, from element `first` of `matrix` and `step` apart.
static void write_line(ct_builder *b, ct_value *line, ct_value *count, const ct_type *type,
                       ct_value *matrix, ct_value *first, ct_value *step) {
  ct_value *flat = ct_is_tensor(line) ? ct_reshape(b, line, &(ct_shape){1, {count}}) : NULL, *k;
  ct_builder each = ct_repeat(b, count, &k);
  ct_value *element = flat ? ct_extract(&each, flat, &k) : line;
  if (element->type != type)
    element = ct_resize(&each, ct_resize(&each, element, &ct_f64, 0), type, 0);
  ct_value *place = ct_binary(&each, CT_OP_ADDI, first, ct_binary(&each, CT_OP_MULI, k, step));
  ct_store(&each, element, ct_element(&each, matrix, place, type->size), 0);
}

static int64_t known_total(const side *s) {
  int64_t total = 0;
  return ct_int_value(s->total, &total) ? total : INT64_MAX;
}

static outcome jacobian(body *y) {
  const ct_package *p = y->p;
  ct_positions by = p->by[CT_JACOBIAN];
  outcome o = run_entry(y);
  for (size_t i = 0; i < p->seeded.len; i++) {
    ct_value *result = o.results.items[p->seeded.items[i]];
    if (ct_is_tensor(result)) check_sizes(y, &p->outputs[p->seeded.items[i]], result, false);
  }
  side rows = side_of(y, o.results.items, p->seeded), columns = side_of(y, y->arguments.items, by);
  bool by_rows = known_total(&rows) < known_total(&columns);
  const side *outer = by_rows ? &rows : &columns, *inner = by_rows ? &columns : &rows;
  ct_value *index,
      **matrices = y->places.items + y->function->output_count - (by.len * p->seeded.len);
  ct_builder b = ct_repeat(&y->b, outer->total, &index);
  ct_value_vec positions = {0}, units = {0};
  CT_EACH(i, outer->tensors) {
    CT_PUSH(y->arena, &positions, ct_binary(&b, CT_OP_SUBI, index, outer->starts.items[i]));
    CT_PUSH(y->arena, &units,
            unit_vector(&b, outer->tensors.items[i], outer->counts.items[i], positions.items[i]));
  }
  outcome lines = (by_rows ? reverse : forward)(&b, p->entry.func, by, p->seeded,
                                                y->arguments.items, units.items);
  CT_EACH(i, outer->tensors) {
    ct_value *at = positions.items[i], *one = ct_index(&b, 1);
    ct_builder its = ct_when(&b, ct_compare(&b, CT_ULT, at, outer->counts.items[i]));
    CT_EACH(k, inner->tensors) {
      size_t row = by_rows ? i : k, column = by_rows ? k : i;
      ct_value *width = columns.counts.items[column];
      write_line(&its, lines.derivatives.items[k], inner->counts.items[k],
                 ct_scalar_type(columns.tensors.items[column]->type),
                 matrices[(row * by.len) + column],
                 by_rows ? ct_binary(&its, CT_OP_MULI, at, width) : at, by_rows ? one : width);
    }
  }
  return o;
}

static outcome compute(body *y) {
  ct_function_kind kind = y->kind;
  const ct_package *p = y->p;
  ct_value **arguments = y->arguments.items;
  switch (kind) {
    case CT_GRAD:
      return reverse(&y->b, p->entry.func, p->by[kind], p->seeded, arguments, y->seeds.items);
    case CT_JVP:
      return forward(&y->b, p->entry.func, p->by[kind], p->seeded, arguments, y->tangents.items);
    case CT_JACOBIAN: return jacobian(y);
    case CT_HVP: return hessian_product(y);
    default: return run_entry(y);
  }
}

static bool can_pause(const body *y) {
  const ct_package *p = y->p;
  const ct_func *entry = p->entry.func;
  if (y->kind != CT_GRAD || !p->may_pause) return false;
  for (size_t i = 0; i < y->function->output_count; i++)
    if (cotan_is_revealed(&p->library, &y->function->outputs[i])) return false;
  return (ct_has_tensor_type(&entry->params) || ct_has_tensor_type(&entry->results)) &&
         ct_is_graph(y->arena, entry, request_for(entry, CT_REVERSE, p->by[CT_GRAD], p->seeded));
}

// The seeds and the places of the gradients are looked up after the pause.
static void write_gradient_in_halves(body *y) {
  const ct_package *p = y->p;
  ct_positions by = p->by[CT_GRAD];
  outcome o =
      sweep(&y->b, p->entry.func, CT_REVERSE_BEGIN, by, p->seeded, y->arguments.items, NULL);
  ct_value *tape = ct_add_result(y->b.block->last, &ct_ptr);
  write_outputs(y, o);
  ct_mark_pause(&y->b, (int64_t)p->library.symbol_count);
  y->next_slot = y->first_seed;
  read_seeds(y);
  read_places(y);
  o = sweep(&y->b, p->entry.func, CT_REVERSE_END, by, p->seeded, y->arguments.items,
            y->seeds.items);
  ct_add_operand(y->b.block->last, tape);
  write_derivatives(y, o.derivatives);
}

static ct_func *build_body(ct_package *p, const cotan_function *function, ct_function_kind kind) {
  ct_func *func = add_function(p, function->name);
  body y = {.p = p, .arena = p->module->arena, .kind = kind, .function = function};
  func->is_public = true;
  CT_PUSH(y.arena, &func->params, &ct_ptr);
  y.b = (ct_builder){.block = ct_add_body(func), .loc = func->loc};
  y.table = y.b.block->args.items[0];
  y.symbols_address = next_address(&y);
  y.symbols = CT_NEW_ARRAY(y.arena, ct_value *, p->library.symbol_count);
  for (size_t i = 0; i < p->library.symbol_count; i++)
    y.symbols[i] = ct_load(&y.b, &ct_i64, symbol_address(&y, (int64_t)i), 0);
  read_inputs(&y);
  read_places(&y);
  if (can_pause(&y)) write_gradient_in_halves(&y);
  else write_outputs(&y, compute(&y));
  ct_build(&y.b, CT_OP_RETURN, 0, NULL);
  return func;
}

void ct_build_bodies(ct_package *p) {
  for (size_t i = 0; i < p->library.function_count; i++)
    p->bodies[i] = build_body(p, &p->library.functions[i], p->kinds[i]);
}
