// call.c: one call: find the sizes, check the tensors, fill in the table of addresses, and run.
//
// Compiled code may write an output before it has read all inputs. So an output that overlaps one
// is staged: made in a buffer of the instance, and copied when all went well. So is the new state.
#include <string.h>

#include "wrapper.h"

#define EACH_SLOT(i, from, to) for (size_t i = (from); (i) < (to); (i)++)

static void begin(cotan_instance *m, const cotan_function *f) {
  const cotan_library *library = &m->tables->library;
  m->function = f;
  m->has_results = false;
  m->symbols[library->symbol_count] = 0;  // no pause
  m->end = m->measured_end;
  if (m->measured == f) return;
  m->measured = NULL;
  m->first_output = m->first_input + f->input_count;
  m->end = m->first_state = m->first_output + f->output_count;
  EACH_SLOT(i, 0, f->input_count) m->slots[m->first_input + i].port = &f->inputs[i];
  EACH_SLOT(i, 0, f->output_count) m->slots[m->first_output + i].port = &f->outputs[i];
  EACH_SLOT(i, 0, library->weight_count) {
    if (library->weights[i].role == COTAN_STATE) m->slots[m->end++].port = &library->weights[i];
  }
}

static bool is_revealed(const cotan_instance *m, size_t slot) {
  return !m->measured && cotan_is_revealed(&m->tables->library, m->slots[slot].port);
}

static cotan_status run_body(cotan_instance *m) {
  const cotan_code *code = m->tables->code;
  const void *body = code->bodies[m->function - m->tables->library.functions];
  COTAN_TRY(cotan_refresh_prepared(m));
  if (m->tape_at_hand) return cotan_run_sweep(m);
  return m->host.gpu ? m->tables->device->run(m, body) : cotan_run_hosted(m, body);
}

static cotan_status stage(cotan_instance *m, size_t slot) {
  cotan_slot *s = &m->slots[slot];
  COTAN_TRY(cotan_reserve(&s->staging, m->bytes[slot]));
  m->table[slot] = s->staging.bytes;
  return COTAN_OK;
}

// Where no size can change, the next calls of this function find their slots ready.
static cotan_status measure_all(cotan_instance *m) {
  EACH_SLOT(i, m->first_input, m->end) COTAN_TRY(cotan_measure(m, i));
  if (!m->tables->library.symbol_count && !m->host.gpu) m->measured = m->function;
  m->measured_end = m->end;
  return COTAN_OK;
}

// Seeds and derivatives have the sizes of results. If only a run reveals those, the value runs
// first.
static cotan_status learn_sizes(cotan_instance *m) {
  const cotan_function *f = m->function;
  bool is_needed = false;
  EACH_SLOT(i, m->first_output, m->first_state) is_needed = is_needed || is_revealed(m, i);
  if (!is_needed || f == m->tables->library.functions) return COTAN_OK;
  begin(m, m->tables->library.functions);
  COTAN_TRY(measure_all(m));
  EACH_SLOT(i, m->first_input, m->first_output) m->table[i] = m->slots[i].place;
  EACH_SLOT(i, m->first_output, m->end) COTAN_TRY(stage(m, i));
  COTAN_TRY(run_body(m));
  begin(m, f);
  return measure_all(m);
}

static void fill(cotan_instance *m, size_t slot, bool with_ones) {
  DLDataType dtype = m->slots[slot].port->dtype;
  uint64_t one = dtype.code == kDLBfloat ? 0x3f80 : 0x3c00;
  if (dtype.bits > 16) one = dtype.bits == 32 ? 0x3f800000 : 0x3ff0000000000000;
  memset(m->table[slot], 0, m->bytes[slot]);
  for (size_t at = 0; with_ones && at < m->bytes[slot]; at += dtype.bits / 8)
    memcpy((char *)m->table[slot] + at, &one, dtype.bits / 8);
}

// A missing seed is zero. If all are missing, the first is one.
static cotan_status place_inputs(cotan_instance *m) {
  bool has_seed = false;
  EACH_SLOT(i, m->first_input, m->first_output) {
    m->table[i] = m->slots[i].place;
    has_seed |= m->slots[i].port->role == COTAN_SEED && !m->slots[i].is_kept;
  }
  EACH_SLOT(i, m->first_input, m->first_output) {
    if (!m->slots[i].is_kept) continue;
    COTAN_TRY(stage(m, i));
    fill(m, i, !has_seed);
    has_seed = true;
  }
  return COTAN_OK;
}

static uintptr_t start_of(const cotan_instance *m, size_t slot) {
  return (uintptr_t)m->table[slot];
}

static uintptr_t end_of(const cotan_instance *m, size_t slot) {
  const cotan_slot *s = &m->slots[slot];
  return start_of(m, slot) +
         (slot >= m->first_output && s->is_kept ? s->kept.capacity : m->bytes[slot]);
}

// By insertion, since the order of the last call usually still holds. An output cannot lie in a
// weight until the caller has been given the address of one.
static void sort_by_address(cotan_instance *m) {
  size_t *order = m->by_address, first = m->lends ? 1 : m->first_input;
  size_t count = m->first_state - first;
  if (m->sorted_count != count) EACH_SLOT(i, 0, count) order[i] = first + i;
  m->sorted_count = count;
  EACH_SLOT(i, 1, count) {
    size_t slot = order[i], k = i;
    for (; k && start_of(m, order[k - 1]) > start_of(m, slot); k--) order[k] = order[k - 1];
    order[k] = slot;
  }
}

static cotan_status find_overlaps(cotan_instance *m) {
  sort_by_address(m);
  uintptr_t read_up_to = 0, next_read = UINTPTR_MAX;
  size_t written = 0;
  EACH_SLOT(k, 0, m->sorted_count) {
    size_t i = m->by_address[k];
    if (start_of(m, i) == end_of(m, i)) continue;
    if (i < m->first_output && end_of(m, i) > read_up_to) read_up_to = end_of(m, i);
    if (i < m->first_output) continue;
    if (m->checks && written && start_of(m, i) < end_of(m, written))
      return cotan_refuse(COTAN_BAD_ARGUMENT,
                          "output '%s': expected memory of its own, got some of that of '%s'",
                          m->slots[i].port->name, m->slots[written].port->name);
    m->slots[written = i].is_staged = start_of(m, i) < read_up_to;
  }
  for (size_t k = m->sorted_count; k-- > 0;) {
    size_t i = m->by_address[k];
    if (i >= m->first_output) m->slots[i].is_staged |= next_read < end_of(m, i);
    else if (m->bytes[i]) next_read = start_of(m, i);
  }
  return COTAN_OK;
}

static bool is_made_by_body(const cotan_instance *m, size_t slot) {
  return m->slots[slot].port->role == COTAN_RESULT && is_revealed(m, slot);
}

static cotan_status place_outputs(cotan_instance *m) {
  EACH_SLOT(i, m->first_output, m->first_state) {
    cotan_slot *s = &m->slots[i];
    s->is_staged = false;
    m->table[i] = s->is_kept ? s->kept.bytes : s->place;
  }
  COTAN_TRY(find_overlaps(m));
  EACH_SLOT(i, m->first_output, m->first_state) {
    cotan_slot *s = &m->slots[i];
    if (s->is_staged || is_made_by_body(m, i)) {
      s->is_staged = true;
      COTAN_TRY(stage(m, i));
    } else if (s->is_kept) {
      COTAN_TRY(cotan_reserve(&s->kept, m->bytes[i]));
      m->table[i] = s->kept.bytes;
    }
  }
  EACH_SLOT(i, m->first_state, m->end) COTAN_TRY(stage(m, i));
  return COTAN_OK;
}

static cotan_status deliver(cotan_instance *m) {
  EACH_SLOT(i, m->first_output, m->first_state) {
    cotan_slot *s = &m->slots[i];
    if (s->is_kept) COTAN_TRY(cotan_reserve(&s->kept, m->bytes[i]));
    s->tensor.data = s->is_kept ? s->kept.bytes : s->place;
    if (s->is_staged) COTAN_TRY(cotan_move(m, s->tensor.data, m->table[i], m->bytes[i]));
  }
  EACH_SLOT(i, m->first_state, m->end) {
    size_t weight = 1 + (size_t)(m->slots[i].port - m->tables->library.weights);
    COTAN_TRY(cotan_own_weight(m, weight));
    memcpy(m->table[weight], m->table[i], m->bytes[i]);
  }
  m->has_results = true;
  return COTAN_OK;
}

static cotan_status run(cotan_instance *m) {
  COTAN_TRY(place_inputs(m));
  COTAN_TRY(place_outputs(m));
  COTAN_TRY(run_body(m));
  EACH_SLOT(i, m->first_output, m->first_state) {
    if (is_made_by_body(m, i)) COTAN_TRY(cotan_measure(m, i));
  }
  return COTAN_OK;
}

static cotan_status no_instance(void) {
  return cotan_refuse(COTAN_BAD_ARGUMENT, "expected an instance, got a null pointer");
}

// ---- With DLPack ----

static cotan_status take_tensor(cotan_instance *m, size_t slot, const DLTensor *tensor) {
  cotan_slot *s = &m->slots[slot];
  s->is_kept = !tensor && (slot >= m->first_output || s->port->role == COTAN_SEED);
  s->place = tensor && tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
  if (s->is_kept) return COTAN_OK;
  return m->checks || !tensor ? cotan_check_form(m, s->port, tensor) : COTAN_OK;
}

static cotan_status bind_values(cotan_instance *m) {
  EACH_SLOT(i, m->first_input, m->first_output) {
    const cotan_slot *s = &m->slots[i];
    if (s->port->symbol < 0) continue;
    COTAN_TRY(cotan_measure(m, i));
    COTAN_TRY(cotan_check_address(m, i, s->place));
    int64_t value = 0;
    COTAN_TRY(cotan_move(m, &value, s->place, m->bytes[i]));
    cotan_bind_value(m, s->port, &value);
  }
  return COTAN_OK;
}

static cotan_status bind_tensors(cotan_instance *m, const DLTensor *const *inputs) {
  cotan_forget_symbols(m);
  COTAN_TRY(bind_values(m));
  EACH_SLOT(i, 0, m->function->input_count) {
    const cotan_port *port = &m->function->inputs[i];
    if (port->role == COTAN_INPUT) COTAN_TRY(cotan_bind_shape(m, port, inputs[i]));
  }
  COTAN_TRY(cotan_settle_symbols(m));
  return measure_all(m);
}

static cotan_status check_counts(const cotan_function *f, const DLTensor *const *inputs,
                                 size_t input_count, size_t output_count) {
  if (input_count != f->input_count)
    return cotan_refuse(COTAN_BAD_ARGUMENT, "'%s': expected %zu inputs, got %zu", f->name,
                        f->input_count, input_count);
  if (input_count && !inputs)
    return cotan_refuse(COTAN_BAD_ARGUMENT, "'%s': expected %zu inputs, got a null pointer",
                        f->name, input_count);
  if (output_count == f->output_count) return COTAN_OK;
  return cotan_refuse(COTAN_BAD_ARGUMENT, "'%s': expected %zu outputs, got %zu", f->name,
                      f->output_count, output_count);
}

static cotan_status check_layouts(const cotan_instance *m, size_t first, size_t count,
                                  const DLTensor *const *tensors, cotan_role role, bool revealed) {
  for (size_t i = 0; m->checks && tensors && i < count; i++) {
    bool is_its_turn = m->slots[first + i].port->role == role &&
                       (role == COTAN_RESULT && is_revealed(m, first + i)) == revealed;
    if (is_its_turn && tensors[i]) COTAN_TRY(cotan_check_layout(m, first + i, tensors[i]));
  }
  return COTAN_OK;
}

static cotan_status retake_tensor(cotan_instance *m, size_t slot, const DLTensor *tensor) {
  COTAN_TRY(take_tensor(m, slot, tensor));
  return m->checks && tensor ? cotan_check_layout(m, slot, tensor) : COTAN_OK;
}

static cotan_status take_tensors(cotan_instance *m, const DLTensor *const *inputs,
                                 const DLTensor *const *outputs) {
  size_t in = m->function->input_count, out = m->function->output_count;
  __typeof__(take_tensor) *take = m->measured ? retake_tensor : take_tensor;
  EACH_SLOT(i, 0, in) COTAN_TRY(take(m, m->first_input + i, inputs[i]));
  EACH_SLOT(i, 0, out) COTAN_TRY(take(m, m->first_output + i, outputs ? outputs[i] : NULL));
  if (m->measured) return COTAN_OK;
  COTAN_TRY(bind_tensors(m, inputs));
  COTAN_TRY(check_layouts(m, m->first_input, in, inputs, COTAN_INPUT, false));
  COTAN_TRY(learn_sizes(m));
  COTAN_TRY(check_layouts(m, m->first_input, in, inputs, COTAN_SEED, false));
  COTAN_TRY(check_layouts(m, m->first_input, in, inputs, COTAN_TANGENT, false));
  COTAN_TRY(check_layouts(m, m->first_output, out, outputs, COTAN_RESULT, false));
  return check_layouts(m, m->first_output, out, outputs, COTAN_DERIVATIVE, false);
}

cotan_status cotan_begin_value(cotan_instance *m, const DLTensor *const *inputs,
                               size_t input_count) {
  if (!m) return no_instance();
  const cotan_function *f = m->tables->library.functions;
  begin(m, f);
  COTAN_TRY(check_counts(f, inputs, input_count, f->output_count));
  return take_tensors(m, inputs, NULL);
}

static cotan_status call_with_tensors(cotan_instance *m, const DLTensor *const *inputs,
                                      const DLTensor *const *outputs) {
  size_t out = m->function->output_count;
  COTAN_TRY(take_tensors(m, inputs, outputs));
  COTAN_TRY(run(m));
  if (!m->measured) COTAN_TRY(check_layouts(m, m->first_output, out, outputs, COTAN_RESULT, true));
  return deliver(m);
}

cotan_status cotan_call(cotan_instance *m, const char *function, const DLTensor *const *inputs,
                        size_t input_count, const DLTensor *const *outputs, size_t output_count) {
  if (!m) return no_instance();
  const cotan_library *library = &m->tables->library;
  m->has_results = false;
  for (size_t i = 0; function && i < library->function_count; i++) {
    const cotan_function *f = &library->functions[i];
    if (strcmp(f->name, function) != 0) continue;
    bool keeps_all = !outputs && !output_count;
    COTAN_TRY(check_counts(f, inputs, input_count, keeps_all ? f->output_count : output_count));
    if (!outputs && !keeps_all)
      return cotan_refuse(COTAN_BAD_ARGUMENT, "'%s': expected %zu outputs, got a null pointer",
                          f->name, output_count);
    begin(m, f);
    return call_with_tensors(m, inputs, outputs);
  }
  return cotan_refuse(COTAN_BAD_ARGUMENT, "the library '%s' was built without a function '%s'",
                      library->name, function ? function : "");
}

// ---- With plain pointers ----

static cotan_status check_addresses(const cotan_instance *m, size_t from, size_t to) {
  for (size_t i = from; m->checks && i < to; i++)
    if (!m->slots[i].is_kept) COTAN_TRY(cotan_check_address(m, i, m->slots[i].place));
  return COTAN_OK;
}

cotan_status cotan_begin_plain(cotan_instance *m, size_t function, const int64_t *sizes,
                               const void *const *addresses, const char *may_keep) {
  if (!m) return no_instance();
  const cotan_library *library = &m->tables->library;
  begin(m, &library->functions[function]);
  EACH_SLOT(i, m->first_input, m->first_state) {
    cotan_slot *s = &m->slots[i];
    s->place = (char *)addresses[i - m->first_input];
    s->is_kept =
        !s->place && (i < m->first_output ? s->port->role == COTAN_SEED
                                          : !may_keep || may_keep[i - m->first_output] == '1');
  }
  if (m->measured) return check_addresses(m, m->first_input, m->first_state);
  cotan_forget_symbols(m);
  COTAN_TRY(bind_values(m));
  EACH_SLOT(i, 0, library->symbol_count) {
    if (library->symbols[i].source == 'i' && !m->origins[i].port) m->symbols[i] = *sizes++;
  }
  COTAN_TRY(cotan_settle_symbols(m));
  COTAN_TRY(measure_all(m));
  COTAN_TRY(check_addresses(m, m->first_input, m->first_output));
  COTAN_TRY(learn_sizes(m));
  return check_addresses(m, m->first_input, m->first_state);
}

cotan_status cotan_finish_plain(cotan_instance *m) {
  COTAN_TRY(run(m));
  return deliver(m);
}

cotan_status cotan_call_plain(cotan_instance *m, size_t function, const int64_t *sizes,
                              const void *const *addresses, const char *may_keep) {
  COTAN_TRY(cotan_begin_plain(m, function, sizes, addresses, may_keep));
  return cotan_finish_plain(m);
}

const DLTensor *cotan_output(cotan_instance *m, const char *name) {
  for (size_t i = 0; m && name && m->has_results && i < m->function->output_count; i++) {
    DLTensor *tensor = &m->slots[m->first_output + i].tensor;
    if (cotan_is_named(&m->function->outputs[i], name))
      return !m->host.gpu || m->tables->device->locate(m, tensor) == COTAN_OK ? tensor : NULL;
  }
  cotan_refuse(COTAN_BAD_ARGUMENT, "the last call gave no output '%s'", name ? name : "");
  return NULL;
}
