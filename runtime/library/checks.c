// checks.c: whether a caller's tensor is what the compiled code takes it for.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "wrapper.h"

bool cotan_wants_checks(void) {
  const char *value = getenv("COTAN_CHECK_INPUTS");
  return !value || (strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0 &&
                    strcasecmp(value, "off") != 0);
}

static const char *kind_of(const cotan_port *port) {
  if (port->role <= COTAN_TANGENT) return "input";
  return port->role <= COTAN_DERIVATIVE ? "output" : "weight";
}

#define MISMATCH(port, format, ...) \
  cotan_refuse(COTAN_BAD_ARGUMENT, "%s '%s': " format, kind_of(port), (port)->name, __VA_ARGS__)

// In DLPack, the type after a GPU's is that of its pinned memory on the host.
static cotan_status check_place(const cotan_instance *m, const cotan_port *port, int type) {
  enum { CUDA_MANAGED = 13 };
  if (type == kDLCPU) return COTAN_OK;
  bool is_cuda = !strncmp(m->tables->library.target, "cuda:", strlen("cuda:"));
  int own = is_cuda ? kDLCUDA : kDLROCM;
  if (!m->host.gpu)
    return MISMATCH(port, "expected the CPU (device type 1), got device type %d", type);
  if (type == own || type == own + 1 || (is_cuda && type == CUDA_MANAGED)) return COTAN_OK;
  return MISMATCH(port, "expected the CPU or %s (device type 1 or %d), got device type %d",
                  is_cuda ? "CUDA" : "ROCm", own, type);
}

cotan_status cotan_check_form(const cotan_instance *m, const cotan_port *port,
                              const DLTensor *tensor) {
  char wanted[COTAN_TEXT], found[COTAN_TEXT];
  const cotan_library *library = &m->tables->library;
  if (!tensor)
    return MISMATCH(port, "expected %s, got a null tensor", cotan_port_text(library, port, wanted));
  COTAN_TRY(check_place(m, port, (int)tensor->device.device_type));
  if (memcmp(&tensor->dtype, &port->dtype, sizeof port->dtype) != 0)
    return MISMATCH(port, "expected type %s, got %s", cotan_type_text(port->dtype, wanted),
                    cotan_type_text(tensor->dtype, found));
  if (tensor->ndim != port->rank)
    return MISMATCH(port, "expected rank %d (%s), got rank %d", port->rank,
                    cotan_port_text(library, port, wanted), tensor->ndim);
  if (tensor->ndim && !tensor->shape)
    return MISMATCH(port, "expected %d sizes, got a null shape", port->rank);
  return COTAN_OK;
}

cotan_status cotan_check_address(const cotan_instance *m, size_t slot, const void *address) {
  const cotan_port *port = m->slots[slot].port;
  unsigned alignment = port->dtype.bits / 8;
  if (!m->bytes[slot]) return COTAN_OK;
  if (!address) return MISMATCH(port, "expected %zu bytes, got a null pointer", m->bytes[slot]);
  if ((uintptr_t)address & (alignment - 1))
    return MISMATCH(port, "expected an alignment of %u bytes, got the address %p", alignment,
                    address);
  return COTAN_OK;
}

static cotan_status wrong_size(const cotan_instance *m, const cotan_slot *s, int axis,
                               int64_t found) {
  char rule[COTAN_TEXT], origin[COTAN_TEXT];
  cotan_size size = s->port->shape[axis];
  if (size.symbol < 0)
    return MISMATCH(s->port, "expected size %" PRId64 " on axis %d (%s), got %" PRId64,
                    s->shape[axis], axis, cotan_port_text(&m->tables->library, s->port, rule),
                    found);
  return MISMATCH(s->port, "expected size %" PRId64 " on axis %d (%s%s), got %" PRId64,
                  s->shape[axis], axis, cotan_size_text(&m->tables->library, size, rule),
                  cotan_origin_text(m, size.symbol, origin), found);
}

// The stride of an axis that has one element means nothing, and producers differ on it.
cotan_status cotan_check_layout(const cotan_instance *m, size_t slot, const DLTensor *tensor) {
  const cotan_slot *s = &m->slots[slot];
  for (int i = 0; i < s->port->rank; i++)
    if (tensor->shape[i] != s->shape[i]) return wrong_size(m, s, i, tensor->shape[i]);
  int64_t stride = 1;
  for (int i = s->port->rank; tensor->strides && m->bytes[slot] && i-- > 0; stride *= s->shape[i])
    if (s->shape[i] > 1 && tensor->strides[i] != stride)
      return MISMATCH(s->port,
                      "expected stride %" PRId64 " on axis %d (dense, row-major), got %" PRId64,
                      stride, i, tensor->strides[i]);
  return cotan_check_address(m, slot,
                             tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL);
}
