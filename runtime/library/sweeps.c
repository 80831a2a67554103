// sweeps.c: a gradient in two calls. The forward call keeps its inputs and the state that it began
// with on a tape. If the body of "grad" can pause, its first half runs in the tape's own workspace,
// and the backward call runs the rest. Otherwise that runs the whole gradient, so only a function
// without side effects may have these calls. Tapes belong to the instance, which uses them again.
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

enum { VALUE, GRAD };  // among the functions
enum { GRAIN = 64 };

static cotan_tape *take_tape(cotan_instance *m) {
  if (!m->free_tapes) {
    m->free_tapes = calloc(1, sizeof *m->free_tapes);
    if (!m->free_tapes) return NULL;
    m->free_tapes->older = m->tapes;
    m->tapes = m->free_tapes;
  }
  cotan_tape *tape = m->free_tapes;
  m->free_tapes = tape->next_free;
  tape->owner = m;
  tape->frame = 0;
  tape->weights_version = m->weights_version;
  return tape;
}

void cotan_discard(cotan_instance *m, cotan_tape *tape) {
  if (!m || !tape || tape->owner != m) return;
  tape->owner = NULL;
  tape->next_free = m->free_tapes;
  m->free_tapes = tape;
}

// With no `memory` it only counts the bytes.
static void *take_bytes(char *memory, size_t *used, size_t bytes) {
  char *place = memory ? memory + *used : NULL;
  *used += (bytes / GRAIN + 1) * GRAIN;
  return place;
}

static bool is_given_by_shape(const cotan_library *library, size_t symbol) {
  for (size_t i = 0; i < library->functions[VALUE].input_count; i++)
    if (library->functions[VALUE].inputs[i].symbol == (int64_t)symbol) return false;
  return library->symbols[symbol].source == 'i';
}

static size_t record(const cotan_instance *m, cotan_tape *t, char *memory) {
  const cotan_library *library = &m->tables->library;
  const cotan_function *grad = &library->functions[GRAD];
  size_t used = 0, entries = m->first_input + grad->input_count + grad->output_count;
  t->sizes = take_bytes(memory, &used, library->symbol_count * sizeof *t->sizes);
  t->table = (void **)take_bytes(memory, &used, entries * sizeof(void *));
  t->made = (void **)take_bytes(memory, &used, (m->end - m->first_output) * sizeof(void *));
  for (size_t i = 0, next = 0; memory && i < library->symbol_count; i++)
    if (is_given_by_shape(library, i)) t->sizes[next++] = m->symbols[i];
  if (memory) memset((void *)t->table, 0, entries * sizeof(void *));
  for (size_t i = 1; i < m->first_output; i++) {
    if (i < m->first_input && m->slots[i].port->role != COTAN_STATE) continue;
    void *copy = take_bytes(memory, &used, m->bytes[i]);
    if (memory) t->table[i] = copy;
  }
  for (size_t i = m->first_output; m->tables->code->resume && i < m->end; i++) {
    void *room = take_bytes(memory, &used, m->bytes[i]);
    if (memory) t->made[i - m->first_output] = room;
  }
  return used;
}

static cotan_status keep_inputs(cotan_instance *m, const cotan_tape *t) {
  for (size_t i = 1; i < m->first_output; i++) {
    const void *from = i < m->first_input ? m->table[i] : m->slots[i].place;
    if (t->table[i] && from) COTAN_TRY(cotan_move(m, t->table[i], from, m->bytes[i]));
  }
  return COTAN_OK;
}

static void exchange(void **x, void **y) {
  void *was = *x;
  *x = *y;
  *y = was;
}

static void exchange_state(cotan_instance *m, cotan_tape *tape) {
  for (size_t i = 1; i < m->first_input; i++)
    if (m->slots[i].port->role == COTAN_STATE) exchange(&m->table[i], &tape->table[i]);
}

// All that the second half may read lies on the tape, while the first half runs.
static void exchange_memory(cotan_instance *m, cotan_tape *tape) {
  void **made = tape->made;
  exchange(&m->workspace, &tape->workspace);
  exchange_state(m, tape);
  for (size_t i = m->first_output; i < m->end; i++)
    if (m->slots[i].port->role != COTAN_DERIVATIVE) exchange(&m->table[i], made++);
}

cotan_status cotan_run_sweep(cotan_instance *m) {
  const cotan_code *code = m->tables->code;
  cotan_tape *tape = m->tape_at_hand;
  int64_t *frame = &m->symbols[m->tables->library.symbol_count];
  bool resumes = tape->frame;
  if (resumes) m->end = m->first_state;  // the state has had its update
  else exchange_memory(m, tape);
  *frame = resumes ? tape->frame : 1;
  cotan_status status = cotan_run_hosted(m, resumes ? code->resume : code->bodies[GRAD]);
  tape->frame = *frame;
  if (!resumes) exchange_memory(m, tape);
  void *const *made = tape->made;
  for (size_t i = m->first_output; status == COTAN_OK && i < m->end; i++) {
    if (m->slots[i].port->role == COTAN_DERIVATIVE) continue;
    if (m->bytes[i]) memcpy(m->table[i], *made, m->bytes[i]);
    made++;
  }
  return status;
}

static cotan_status call_gradient(cotan_instance *m, cotan_tape *tape, const char *may_keep) {
  m->tape_at_hand = m->tables->code->resume ? tape : NULL;
  cotan_status status = cotan_call_plain(
      m, GRAD, tape->sizes, (const void *const *)tape->table + m->first_input, may_keep);
  m->tape_at_hand = NULL;
  return status;
}

// The call of "value" that has begun goes on as one of "grad".
static cotan_status run_first_half(cotan_instance *m, cotan_tape *tape) {
  const cotan_function *value = &m->tables->library.functions[VALUE];
  void **results = tape->table + m->first_input + value[GRAD].input_count;
  for (size_t i = 0; i < value->output_count; i++) results[i] = m->slots[m->first_output + i].place;
  cotan_status status = call_gradient(m, tape, NULL);
  m->function = value;  // whose outputs come first among the gradient's
  return status;
}

static cotan_status finish_forward(cotan_instance *m, cotan_tape **out) {
  cotan_tape *tape = take_tape(m);
  if (!tape) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for a tape");
  cotan_status status = cotan_reserve(&tape->memory, record(m, tape, NULL));
  if (status == COTAN_OK) {
    record(m, tape, tape->memory.bytes);
    status = keep_inputs(m, tape);
  }
  if (status == COTAN_OK)
    status = m->tables->code->resume ? run_first_half(m, tape) : cotan_finish_plain(m);
  if (status == COTAN_OK) *out = tape;
  else cotan_discard(m, tape);
  return status;
}

static cotan_status clear_place(cotan_tape **out) {
  if (!out) return cotan_refuse(COTAN_BAD_ARGUMENT, "expected a place for the tape, got null");
  *out = NULL;
  return COTAN_OK;
}

cotan_status cotan_forward(cotan_instance *m, const int64_t *sizes, const void *const *addresses,
                           const char *may_keep, cotan_tape **out) {
  COTAN_TRY(clear_place(out));
  COTAN_TRY(cotan_begin_plain(m, VALUE, sizes, addresses, may_keep));
  return finish_forward(m, out);
}

cotan_status cotan_record(cotan_instance *m, const DLTensor *const *inputs, size_t input_count,
                          cotan_tape **out) {
  COTAN_TRY(clear_place(out));
  COTAN_TRY(cotan_begin_value(m, inputs, input_count));
  return finish_forward(m, out);
}

static cotan_status check_tape(const cotan_instance *m, const cotan_tape *tape) {
  if (m && tape && tape->owner == m) return COTAN_OK;
  cotan_refuse(COTAN_BAD_ARGUMENT, "expected an unused tape, and the instance that made it");
  return COTAN_BAD_ARGUMENT;
}

// If the gradient runs whole, the state that it gives goes to the tape's copy, and changes nothing.
static cotan_status run_gradient(cotan_instance *m, cotan_tape *tape, const char *may_keep) {
  if (tape->weights_version != m->weights_version)
    return cotan_refuse(COTAN_BAD_ARGUMENT, "a weight was replaced since the tape was made");
  if (tape->frame) return call_gradient(m, tape, may_keep);
  for (size_t i = 1; i < m->first_input; i++)
    if (m->slots[i].port->role == COTAN_STATE) COTAN_TRY(cotan_own_weight(m, i));
  exchange_state(m, tape);
  cotan_status status = call_gradient(m, tape, may_keep);
  exchange_state(m, tape);
  return status;
}

cotan_status cotan_backward(cotan_instance *m, cotan_tape *tape, const void *const *addresses,
                            const char *may_keep) {
  COTAN_TRY(check_tape(m, tape));
  const cotan_function *functions = m->tables->library.functions;
  size_t first = functions[VALUE].input_count,
         end = functions[GRAD].input_count + functions[GRAD].output_count;
  for (size_t i = first; i < end; i++)
    tape->table[m->first_input + i] = (void *)addresses[i - first];
  cotan_status status = run_gradient(m, tape, may_keep);
  cotan_discard(m, tape);
  return status;
}

cotan_status cotan_rewind(cotan_instance *m, cotan_tape *tape, void *const *seeds) {
  COTAN_TRY(check_tape(m, tape));
  const cotan_function *value = &m->tables->library.functions[VALUE], *grad = value + GRAD;
  void **given = tape->table + m->first_input + value->input_count;
  size_t count = grad->input_count - value->input_count;
  for (size_t i = 0; i < count + grad->output_count; i++) given[i] = i < count ? seeds[i] : NULL;
  cotan_status status = run_gradient(m, tape, NULL);
  cotan_discard(m, tape);
  return status;
}

// ---- The reverse rule for `cotan cc` ----

static bool is_real(const cotan_port *port) { return port->dtype.code == kDLFloat; }

static cotan_status add_gradient(const cotan_instance *m, const cotan_port *input, void *shadow) {
  for (size_t i = m->first_output; i < m->first_state; i++) {
    const cotan_slot *s = &m->slots[i];
    if (s->port->role != COTAN_DERIVATIVE ||
        strcmp(s->port->name + strlen("grad."), input->name) != 0)
      continue;
    for (size_t k = 0; input->dtype.bits == 32 && k < m->bytes[i] / sizeof(float); k++)
      ((float *)shadow)[k] += ((const float *)s->tensor.data)[k];
    for (size_t k = 0; input->dtype.bits == 64 && k < m->bytes[i] / sizeof(double); k++)
      ((double *)shadow)[k] += ((const double *)s->tensor.data)[k];
    return COTAN_OK;
  }
  return cotan_refuse(
      COTAN_BAD_ARGUMENT,
      "a derivative passes through the input '%s'; build the library '%s' with --grad by it",
      input->name, m->tables->library.name);
}

cotan_status cotan_adjoint(cotan_instance *m, cotan_tape *tape, void *const *shadows) {
  COTAN_TRY(check_tape(m, tape));
  const cotan_function *value = &m->tables->library.functions[VALUE], *grad = value + GRAD;
  void **seeds = tape->table + m->first_input + value->input_count;
  size_t seed_count = 0;
  bool has_seed = false;
  for (size_t i = 0; i < value->output_count; i++)
    if (is_real(&value->outputs[i]))
      has_seed |= (seeds[seed_count++] = shadows[value->input_count + i]) != NULL;
  for (size_t i = 0; i < grad->output_count; i++) seeds[seed_count + i] = NULL;
  cotan_status status = has_seed ? run_gradient(m, tape, NULL) : COTAN_OK;
  for (size_t i = 0; status == COTAN_OK && i < seed_count; i++)
    if (seeds[i]) memset(seeds[i], 0, m->bytes[m->first_input + value->input_count + i]);
  for (size_t i = 0; has_seed && status == COTAN_OK && i < value->input_count; i++)
    if (shadows[i] && is_real(&value->inputs[i]))
      status = add_gradient(m, &value->inputs[i], shadows[i]);
  cotan_discard(m, tape);
  return status;
}
