// npy.c: a file has a magic word, a version, a Python dictionary as text, and the elements.
#include "base/npy.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64 };

typedef struct {
  const char *at, *end;
  ct_dense array;
  char type[16];
  bool is_swapped, is_column_major, has_order, has_shape;
} header;

size_t ct_dense_count(const ct_dense *array) {
  size_t count = 1;
  for (unsigned i = 0; i < array->rank; i++) count *= (size_t)array->sizes[i];
  return count;
}

static bool take(header *h, const char *word) {
  while (h->at < h->end && (*h->at == ' ' || *h->at == '\t' || *h->at == '\n')) h->at++;
  size_t length = strlen(word);
  if ((size_t)(h->end - h->at) < length || memcmp(h->at, word, length) != 0) return false;
  h->at += length;
  return true;
}

static bool take_string(header *h, char *text, size_t room) {
  if (!take(h, "'") && !take(h, "\"")) return false;
  size_t length = 0;
  for (char quote = h->at[-1]; h->at < h->end && *h->at != quote; h->at++) {
    if (length + 1 == room || *h->at < ' ' || *h->at > '~') return false;
    text[length++] = *h->at;
  }
  text[length] = 0;
  if (h->at == h->end) return false;
  h->at++;
  return true;
}

static bool take_shape(header *h) {
  ct_dense *a = &h->array;
  a->rank = 0;
  for (bool may_go_on = take(h, "("); may_go_on; may_go_on = take(h, ",")) {
    if (take(h, ")")) return true;
    const char *start = h->at;
    int64_t size = 0;
    for (; h->at < h->end && *h->at >= '0' && *h->at <= '9' && h->at - start < 18; h->at++)
      size = (10 * size) + (*h->at - '0');
    if (h->at == start || a->rank == CT_DENSE_RANK) return false;
    a->sizes[a->rank++] = size;
    take(h, "L");  // from Python 2
  }
  return a->rank && take(h, ")");
}

static bool take_entry(header *h) {
  char key[16];
  if (!take_string(h, key, sizeof key) || !take(h, ":")) return false;
  if (!strcmp(key, "descr")) return take_string(h, h->type, sizeof h->type);
  if (!strcmp(key, "shape")) return h->has_shape = take_shape(h);
  if (strcmp(key, "fortran_order") != 0) return false;
  h->is_column_major = take(h, "True");
  return h->has_order = h->is_column_major || take(h, "False");
}

static bool take_dictionary(header *h) {
  if (!take(h, "{")) return false;
  while (!take(h, "}")) {
    if (!take_entry(h)) return false;
    if (take(h, ",")) continue;
    if (!take(h, "}")) return false;
    break;
  }
  return *h->type && h->has_order && h->has_shape;
}

static bool read_type(header *h) {
  static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8",
                                      "u1", "u2", "u4", "u8", "b1", "V2"};
  const char *type = h->type + (strchr("<>|=", *h->type) != NULL);
  h->is_swapped = *h->type == '>';
  for (size_t i = 0; i < CT_COUNT(known); i++) {
    if (strcmp(type, known[i]) != 0) continue;
    h->array.kind = type[0];
    h->array.size = (unsigned)(type[1] - '0');
    return true;
  }
  return false;
}

// The place in a column-major file of the element at `position` in row-major order.
static size_t transposed(const ct_dense *a, size_t position) {
  size_t place = 0;
  for (unsigned i = a->rank; i-- > 0; position /= (size_t)a->sizes[i])
    place = (place * (size_t)a->sizes[i]) + (position % (size_t)a->sizes[i]);
  return place;
}

static void copy_elements(const header *h, size_t count) {
  const ct_dense *a = &h->array;
  char *to = a->data;
  if (!h->is_swapped && !h->is_column_major && a->kind != 'b') {
    memcpy(to, h->end, count * a->size);
    return;
  }
  for (size_t i = 0; i < count; i++, to += a->size) {
    const char *from = h->end + ((h->is_column_major ? transposed(a, i) : i) * a->size);
    for (unsigned k = 0; k < a->size; k++) to[k] = from[h->is_swapped ? a->size - 1 - k : k];
    if (a->kind == 'b') *to = (char)(*to != 0);
  }
}

static bool count_bytes(const ct_dense *a, size_t *bytes) {
  bool is_empty = false;
  *bytes = a->size;
  for (unsigned i = 0; i < a->rank; i++) {
    is_empty |= !a->sizes[i];
    if (a->sizes[i] && __builtin_mul_overflow(*bytes, a->sizes[i], bytes)) return false;
  }
  if (is_empty) *bytes = 0;
  return true;
}

static ct_status find_header(ct_diag *diag, const ct_loc *loc, const unsigned char *bytes,
                             size_t length, header *h) {
  if (length < MAGIC_SIZE + 2 || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0)
    return ct_error(diag, loc, "this is not a .npy file; write it with numpy.save");
  unsigned version = bytes[MAGIC_SIZE];
  if (version < 1 || version > 3)
    return ct_error(diag, loc, "this .npy file has version %u, and cotan reads 1 to 3", version);
  size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4), size = 0;
  for (size_t i = start; start <= length && i-- > MAGIC_SIZE + 2;) size = size << 8 | bytes[i];
  if (start > length || size > length - start)
    return ct_error(diag, loc, "the file ends inside its header");
  h->at = (const char *)bytes + start;
  h->end = h->at + size;
  return CT_OK;
}

ct_status ct_read_npy(ct_diag *diag, const char *file, const void *bytes, size_t length,
                      ct_dense *out) {
  const ct_loc *loc = &(ct_loc){.file = file};
  header h = {0};
  CT_TRY(find_header(diag, loc, bytes, length, &h));
  if (!take_dictionary(&h))
    return ct_error(diag, loc, "the header does not describe a plain array of at most %d axes",
                    CT_DENSE_RANK);
  if (!read_type(&h))
    return ct_error(diag, loc,
                    "the elements have the type '%s'; cotan reads bools, integers, and floats of "
                    "up to 64 bits",
                    h.type);
  size_t needed = 0, present = (size_t)((const char *)bytes + length - h.end);
  if (!count_bytes(&h.array, &needed)) return ct_error(diag, loc, "the shape is too large");
  if (needed > present)
    return ct_error(diag, loc, "the file is cut short: its shape needs %zu bytes, and it has %zu",
                    needed, present);
  h.array.data = ct_alloc(diag->arena, needed + 1, 1);
  copy_elements(&h, needed / h.array.size);
  *out = h.array;
  return CT_OK;
}

bool ct_write_npy(FILE *out, const ct_dense *array) {
  char text[HEADER_ALIGNMENT * (2 + CT_DENSE_RANK)];
  int length = snprintf(text, sizeof text, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                        array->size == 1 ? '|' : '<', array->kind, array->size);
  for (unsigned i = 0; i < array->rank; i++)
    length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64, i ? ", " : "",
                       array->sizes[i]);
  length +=
      snprintf(text + length, sizeof text - (size_t)length, "%s), }", array->rank == 1 ? "," : "");
  int padded = length + 1 + (-(MAGIC_SIZE + 4 + length + 1) & (HEADER_ALIGNMENT - 1));
  (void)fprintf(out, MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
  if (ct_dense_count(array)) (void)fwrite(array->data, array->size, ct_dense_count(array), out);
  return !ferror(out);
}
