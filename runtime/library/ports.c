// ports.c: the sizes of ports, and the words for them in messages.
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "../pages.h"
#include "wrapper.h"

static _Thread_local char last_message[4 * COTAN_TEXT];

const char *cotan_error(void) { return last_message; }

// Names come from models, and must not steer a terminal.
cotan_status cotan_refuse(cotan_status status, const char *format, ...) {
  va_list args;
  va_start(args, format);
  (void)vsnprintf(last_message, sizeof last_message, format, args);
  va_end(args);
  for (char *c = last_message; *c; c++)
    if ((unsigned char)*c < ' ' || *c == 0x7f) *c = ' ';
  return status;
}

__attribute__((format(printf, 2, 3))) static const char *append(char text[COTAN_TEXT],
                                                                const char *format, ...) {
  size_t length = strlen(text);
  va_list args;
  va_start(args, format);
  (void)vsnprintf(text + length, COTAN_TEXT - length, format, args);
  va_end(args);
  return text;
}

const char *cotan_type_text(DLDataType dtype, char text[COTAN_TEXT]) {
  static const char *const kinds[] = {"i", "u", "f", "handle", "bf", "complex"};
  *text = 0;
  if (dtype.code < COTAN_BOOL_CODE) append(text, "%s%d", kinds[dtype.code], dtype.bits);
  else if (dtype.code == COTAN_BOOL_CODE && dtype.bits == 8) append(text, "bool");
  else append(text, "type %d of %d bits", dtype.code, dtype.bits);
  return dtype.lanes == 1 ? text : append(text, " with %d lanes", dtype.lanes);
}

const char *cotan_size_text(const cotan_library *library, cotan_size size, char text[COTAN_TEXT]) {
  *text = 0;
  if (size.symbol < 0) return append(text, "%" PRId64, size.offset);
  if (size.scale != 1) append(text, "%" PRId64 "*", size.scale);
  append(text, "%s", library->symbols[size.symbol].name);
  return size.offset ? append(text, "%+" PRId64, size.offset) : text;
}

const char *cotan_port_text(const cotan_library *library, const cotan_port *port,
                            char text[COTAN_TEXT]) {
  char size[COTAN_TEXT];
  cotan_type_text(port->dtype, text);
  for (int i = 0; i < port->rank; i++)
    append(text, "%s%s", i ? ", " : "[", cotan_size_text(library, port->shape[i], size));
  return port->rank ? append(text, "]") : text;
}

bool cotan_is_named(const cotan_port *port, const char *name) {
  for (const char *const *alias = port->aliases; *alias; alias++)
    if (!strcmp(*alias, name)) return true;
  return !strcmp(port->name, name);
}

bool cotan_is_revealed(const cotan_library *library, const cotan_port *port) {
  for (int i = 0; i < port->rank; i++)
    if (port->shape[i].symbol >= 0 && library->symbols[port->shape[i].symbol].source == 'r')
      return true;
  return false;
}

int64_t cotan_size_value(const int64_t *symbols, cotan_size size) {
  int64_t value = 0;
  if (size.symbol >= 0 && __builtin_mul_overflow(symbols[size.symbol], size.scale, &value))
    return INT64_MIN;
  return __builtin_add_overflow(value, size.offset, &value) ? INT64_MIN : value;
}

cotan_status cotan_measure(cotan_instance *m, size_t slot) {
  cotan_slot *s = &m->slots[slot];
  const cotan_port *port = s->port;
  int64_t bytes = port->dtype.bits / 8;
  for (int i = 0; i < port->rank; i++) {
    s->shape[i] = cotan_size_value(m->symbols, port->shape[i]);
    if (s->shape[i] >= 0 && !__builtin_mul_overflow(bytes, s->shape[i], &bytes)) continue;
    char text[COTAN_TEXT];
    return cotan_refuse(COTAN_BAD_ARGUMENT, "'%s' is %s, which these sizes make %s", port->name,
                        cotan_port_text(&m->tables->library, port, text),
                        s->shape[i] < 0 && s->shape[i] != INT64_MIN ? "negative" : "too large");
  }
  m->bytes[slot] = (size_t)bytes;
  s->tensor = (DLTensor){s->tensor.data, {kDLCPU, 0}, port->rank, port->dtype, s->shape, NULL, 0};
  return COTAN_OK;
}

cotan_status cotan_reserve(cotan_buffer *buffer, size_t bytes) {
  enum { LINE = 64 };
  if (buffer->bytes && bytes <= buffer->capacity) return COTAN_OK;
  size_t capacity = (bytes / LINE + 1) * LINE;
  char *fresh =
      capacity < COTAN_HUGE_PAGE ? aligned_alloc(LINE, capacity) : cotan_large_block(capacity);
  if (!fresh) return cotan_refuse(COTAN_NO_MEMORY, "there is no memory for %zu bytes", bytes);
  free(buffer->bytes);
  *buffer = (cotan_buffer){fresh, capacity};
  return COTAN_OK;
}

cotan_status cotan_move(cotan_instance *m, void *to, const void *from, size_t bytes) {
  if (bytes && m->host.gpu) return m->tables->device->move(m, to, from, bytes);
  if (bytes) memmove(to, from, bytes);
  return COTAN_OK;
}
