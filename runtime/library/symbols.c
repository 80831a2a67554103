// symbols.c: the sizes of one call. The first input that shows a symbol gives its value, and all
// other tensors are then compared with what follows from it.
#include <inttypes.h>
#include <string.h>

#include "wrapper.h"

void cotan_forget_symbols(cotan_instance *m) {
  size_t count = m->tables->library.symbol_count;
  memset(m->symbols, 0, count * sizeof *m->symbols);
  memset(m->origins, 0, count * sizeof *m->origins);
}

void cotan_bind_value(cotan_instance *m, const cotan_port *port, const void *value) {
  uint64_t bits = 0;
  unsigned spare = 64 - port->dtype.bits;
  memcpy(&bits, value, port->dtype.bits / 8);
  m->symbols[port->symbol] =
      port->dtype.code == kDLInt ? (int64_t)(bits << spare) >> spare : (int64_t)bits;
  m->origins[port->symbol] = (cotan_origin){port, -1};
}

cotan_status cotan_bind_shape(cotan_instance *m, const cotan_port *port, const DLTensor *tensor) {
  const cotan_library *library = &m->tables->library;
  for (int i = 0; i < port->rank && i < tensor->ndim; i++) {
    cotan_size size = port->shape[i];
    if (size.symbol < 0 || library->symbols[size.symbol].source != 'i' ||
        m->origins[size.symbol].port)
      continue;
    char text[COTAN_TEXT];
    int64_t scaled = 0;
    if (tensor->shape[i] < 0 || __builtin_sub_overflow(tensor->shape[i], size.offset, &scaled) ||
        scaled % size.scale)
      return cotan_refuse(COTAN_BAD_ARGUMENT,
                          "input '%s': expected a size of the form %s on axis %d, got %" PRId64,
                          port->name, cotan_size_text(library, size, text), i, tensor->shape[i]);
    m->symbols[size.symbol] = scaled / size.scale;
    m->origins[size.symbol] = (cotan_origin){port, i};
  }
  return COTAN_OK;
}

const char *cotan_origin_text(const cotan_instance *m, int64_t symbol, char text[COTAN_TEXT]) {
  cotan_origin origin = m->origins[symbol];
  *text = 0;
  if (origin.port && origin.axis < 0)
    (void)snprintf(text, COTAN_TEXT, ", given by input '%s'", origin.port->name);
  else if (origin.port)
    (void)snprintf(text, COTAN_TEXT, ", given by axis %d of '%s'", origin.axis, origin.port->name);
  return text;
}

static bool compute(char operation, int64_t x, int64_t y, int64_t *out) {
  if (x == INT64_MIN || y == INT64_MIN) return false;
  if (operation == '+') return !__builtin_add_overflow(x, y, out);
  if (operation == '-') return !__builtin_sub_overflow(x, y, out);
  if (operation == '*') return !__builtin_mul_overflow(x, y, out);
  if (y) *out = x / y;
  return y != 0;
}

int64_t cotan_compute_symbols(const cotan_library *library, int64_t *symbols) {
  for (size_t i = 0; i < library->symbol_count; i++) {
    const cotan_symbol *s = &library->symbols[i];
    if (s->source == 'i' || s->source == 'r') continue;
    if (!compute(s->source, cotan_size_value(symbols, s->left), cotan_size_value(symbols, s->right),
                 &symbols[i]))
      return (int64_t)i;
  }
  return -1;
}

static cotan_status check_bounds(const cotan_instance *m, size_t symbol) {
  const cotan_symbol *s = &m->tables->library.symbols[symbol];
  int64_t value = m->symbols[symbol];
  if (s->source != 'i' || (value >= s->least && value <= s->most)) return COTAN_OK;
  char origin[COTAN_TEXT], range[COTAN_TEXT];
  (void)snprintf(range, sizeof range,
                 s->most == INT64_MAX ? "at least %" PRId64 : "%" PRId64 " to %" PRId64, s->least,
                 s->most);
  return cotan_refuse(COTAN_BAD_ARGUMENT, "the size '%s'%s: expected %s, got %" PRId64, s->name,
                      cotan_origin_text(m, (int64_t)symbol, origin), range, value);
}

cotan_status cotan_settle_symbols(cotan_instance *m) {
  const cotan_library *library = &m->tables->library;
  for (size_t i = 0; m->checks && i < library->symbol_count; i++) COTAN_TRY(check_bounds(m, i));
  int64_t failed = cotan_compute_symbols(library, m->symbols);
  if (failed < 0) return COTAN_OK;
  return cotan_refuse(COTAN_BAD_ARGUMENT, "the size '%s' overflows or divides by zero",
                      library->symbols[failed].name);
}
