// instance.c: an instance owns all that calls change, so that several can run at once.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "wrapper.h"

static size_t count_slots(const cotan_library *library) {
  size_t most = 0;
  for (size_t i = 0; i < library->function_count; i++) {
    size_t ports = library->functions[i].input_count + library->functions[i].output_count;
    if (ports > most) most = ports;
  }
  for (size_t i = 0; i < library->weight_count; i++)
    most += 1 + (library->weights[i].role == COTAN_STATE);
  return 1 + most;
}

static cotan_status furnish(cotan_instance *m) {
  const cotan_library *library = &m->tables->library;
  size_t slots = count_slots(library);
  m->symbols = calloc(library->symbol_count + 1, sizeof *m->symbols);
  m->origins = calloc(library->symbol_count + 1, sizeof *m->origins);
  m->slots = calloc(slots, sizeof *m->slots);
  m->table = (void **)calloc(slots, sizeof *m->table);
  m->bytes = calloc(slots, sizeof *m->bytes);
  m->by_address = calloc(slots, sizeof *m->by_address);
  if (!m->symbols || !m->origins || !m->slots || !m->table || !m->bytes || !m->by_address)
    return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for an instance");
  m->table[0] = m->symbols;
  m->bytes[0] = library->symbol_count * sizeof *m->symbols;
  m->first_input = 1 + library->weight_count;
  return COTAN_OK;
}

static cotan_status set_up_once(cotan_instance *m) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const cotan_code *code = m->tables->code;
  const char *message = NULL;
  if (!code->set_up) return COTAN_OK;
  pthread_mutex_lock(&lock);
  if (!*m->tables->is_set_up) message = code->run(&m->workspace, code->set_up, NULL, NULL);
  *m->tables->is_set_up = !message;
  pthread_mutex_unlock(&lock);
  return message ? cotan_refuse(COTAN_FAILED, "%s", message) : COTAN_OK;
}

cotan_status cotan_create(const cotan_tables *tables, cotan_instance **out, const char *weights) {
  if (!out) return cotan_refuse(COTAN_BAD_ARGUMENT, "expected a place for the instance, got null");
  *out = NULL;
  COTAN_TRY(cotan_check_processor(tables));
  cotan_instance *m = calloc(1, sizeof *m);
  if (!m) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for an instance");
  m->tables = tables;
  m->checks = cotan_wants_checks();
  cotan_status status = furnish(m);
  if (status == COTAN_OK) status = cotan_set_threads(m, 0);
  if (status == COTAN_OK && tables->device) status = tables->device->open(m);
  if (status == COTAN_OK) status = cotan_open_weights(m, weights);
  if (status == COTAN_OK) status = set_up_once(m);
  if (status == COTAN_OK) status = cotan_refresh_prepared(m);
  if (status == COTAN_OK) *out = m;
  else cotan_destroy(m);
  return status;
}

void cotan_destroy(cotan_instance *m) {
  if (!m) return;
  if (m->host.gpu) m->tables->device->close(m);
  for (size_t i = m->slots ? count_slots(&m->tables->library) : 0; i-- > 0;) {
    free(m->slots[i].kept.bytes);
    free(m->slots[i].staging.bytes);
    free(m->slots[i].seen.bytes);
  }
  for (cotan_tape *tape = m->tapes, *older; tape; tape = older) {
    older = tape->older;
    if (tape->workspace) m->tables->code->close(tape->workspace);
    free(tape->memory.bytes);
    free(tape);
  }
  cotan_close_team(m);
  cotan_close_prepared(m);
  if (m->workspace) m->tables->code->close(m->workspace);
  if (m->mapping) munmap(m->mapping, m->mapped_bytes);
  free(m->symbols);
  free(m->origins);
  free(m->slots);
  free((void *)m->table);
  free(m->bytes);
  free(m->by_address);
  free(m);
}

cotan_status cotan_set_stream(cotan_instance *m, void *stream) {
  if (!m) return cotan_refuse(COTAN_BAD_ARGUMENT, "expected an instance, got a null pointer");
  if (m->host.gpu) return m->tables->device->set_stream(m, stream);
  if (!stream) return COTAN_OK;
  return cotan_refuse(COTAN_BAD_ARGUMENT,
                      "the library '%s' was built for a CPU, and takes no stream",
                      m->tables->library.name);
}
