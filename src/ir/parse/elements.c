// elements.c: the constants of shaped types. Their type follows them in the text, so the reader
// looks ahead for it, and then turns each number straight into bytes.
#include <string.h>

#include "ir/parse/syntax.h"

enum { MOST_DATA_BYTES = 1 << 30, RESOURCE_HEADER = 4 };  // the header tells the alignment

static size_t element_bytes(const ct_attribute *elements) {
  return ct_stride(ct_scalar_in(elements->type));
}

void *ct_new_data(ct_reader *r, ct_loc loc, uint64_t bytes) {
  uint64_t most = MOST_DATA_BYTES + (4 * (uint64_t)(r->end - r->start));
  if (bytes > most - r->data_bytes)
    ct_complain(r, loc, "constants and globals take more than 1 GiB; allocate them at run time");
  r->data_bytes += bytes;
  return ct_alloc(r->module->arena, bytes, 1);
}

static void read_element(ct_reader *r, const ct_type *type, char *to) {
  ct_attribute number = {.kind = CT_ATTRIBUTE_INTEGER, .loc = ct_here(r)};
  if (ct_accept(r, "true")) number.magnitude = 1;
  else if (!ct_accept(r, "false")) ct_read_number(r, &number);
  ct_bits bits = ct_bits_in(r, &number, type);
  for (unsigned i = 0; i < type->size; i++) to[i] = (char)(bits >> (8 * i));
}

static char *read_rows(ct_reader *r, const ct_text_type *type, unsigned axis, char *to) {
  const ct_type *scalar = ct_scalar_in(type);
  if (axis == type->rank) {
    read_element(r, scalar, to);
    return to + ct_stride(scalar);
  }
  ct_loc loc = ct_here(r);
  int64_t count = 0;
  for (ct_expect(r, "["); count <= type->dims[axis] && ct_has_item(r, (size_t)count, "]"); count++)
    if (count < type->dims[axis]) to = read_rows(r, type, axis + 1, to);
  if (count != type->dims[axis])
    ct_complain(r, loc, "this list must have %lld items", (long long)type->dims[axis]);
  return to;
}

// MLIR packs eight booleans in a byte, and the elements of f80 in ten.
static void spread(ct_reader *r, ct_attribute *a) {
  const ct_type *scalar = ct_scalar_in(a->type);
  size_t count = a->type->count, stride = element_bytes(a);
  const unsigned char *packed = (const unsigned char *)a->text;
  bool has_bits = scalar == &ct_i1 && a->length == (count + 7) / 8;
  if (!has_bits && a->length == scalar->size) count = 1;
  if (!has_bits && a->length != count * scalar->size)
    ct_complain(r, a->loc, "these %zu bytes are not the elements of %s", a->length,
                ct_spelled(r->arena, a->type));
  if (!has_bits && scalar->bits == 8 * stride) return;
  char *bytes = ct_new_data(r, a->loc, count * stride);
  for (size_t i = 0; i < count; i++) {
    if (has_bits) bytes[i] = (char)(packed[i / 8] >> (i % 8));
    else memcpy(bytes + (i * stride), packed + (i * scalar->size), scalar->size);
    if (scalar->bits % 8)
      ((unsigned char *)bytes)[(i * stride) + scalar->size - 1] &=
          (unsigned char)ct_mask(scalar->bits % 8);
  }
  a->text = bytes;
  a->length = count * stride;
}

static void read_dense(ct_reader *r, ct_attribute *a) {
  if (ct_sees(r, "\"")) {
    a->text = ct_read_hex_string(r, &a->length);
    spread(r, a);
  } else if (ct_sees(r, "[")) {
    if (a->type->count > (size_t)(r->end - r->cursor.at))
      ct_complain(r, a->loc, "this list is too short for %s", ct_spelled(r->arena, a->type));
    char *bytes = ct_new_data(r, a->loc, a->length = a->type->size);
    read_rows(r, a->type, 0, bytes);
    a->text = bytes;
  } else if (a->type->count || !ct_sees(r, ">")) {
    char *bytes = ct_new_data(r, a->loc, a->length = element_bytes(a));
    read_element(r, ct_scalar_in(a->type), bytes);
    a->text = bytes;
  }
}

static ct_atom *read_resource_name(ct_reader *r) {
  const char *name = ct_sees(r, "\"") ? ct_read_string(r) : ct_read_word(r);
  return ct_intern(r, ct_format(r->arena, "<%s>", name));
}

bool ct_sees_elements(const ct_reader *r) {
  return ct_sees(r, "dense") || ct_sees(r, "dense_resource");
}

static bool has_static_scalars(const ct_text_type *type) {
  for (unsigned i = 0; i < type->rank; i++)
    if (type->dims[i] == CT_DYNAMIC) return false;
  return type->element && type->element->kind == CT_TEXT_SCALAR && type->element->plain != &ct_ptr;
}

void ct_read_elements(ct_reader *r, ct_attribute *attribute, const ct_text_type *type) {
  bool is_resource = !strcmp(ct_read_word(r), "dense_resource");
  struct ct_cursor start = r->cursor;
  if (!ct_sees(r, "<")) ct_expected(r, "'<'");
  ct_skip_brackets(r, NULL);
  if (!type) ct_expect(r, ":");
  attribute->kind = CT_ATTRIBUTE_ELEMENTS;
  attribute->type = type ? type : ct_read_type(r);
  if (!has_static_scalars(attribute->type))
    ct_complain(r, attribute->loc, "elements need a type that holds numbers and tells its sizes");
  struct ct_cursor end = r->cursor;
  r->cursor = start;
  ct_expect(r, "<");
  if (is_resource) attribute->resource = read_resource_name(r);
  else read_dense(r, attribute);
  ct_expect(r, ">");
  r->cursor = end;
}

static void read_resource(ct_reader *r) {
  ct_atom *atom = read_resource_name(r);
  ct_expect(r, ":");
  ct_attribute *blob = ct_new_attribute(r, CT_ATTRIBUTE_STRING);
  blob->text = ct_read_hex_string(r, &blob->length);
  atom->attribute = blob;
}

// Only the builtin dialect's resources mean anything to us.
static void read_resource_groups(ct_reader *r, unsigned level) {
  for (size_t n = 0; ct_has_item(r, n, level ? "}" : "#-}"); n++) {
    if (level == 2) {
      read_resource(r);
      continue;
    }
    bool is_ours = !strcmp(ct_read_word(r), level ? "builtin" : "dialect_resources");
    ct_expect(r, ":");
    if (is_ours) ct_expect(r, "{");
    if (is_ours) read_resource_groups(r, level + 1);
    else ct_skip_brackets(r, NULL);
  }
}

void ct_read_resources(ct_reader *r) { read_resource_groups(r, 0); }

static const char *bytes_in(ct_reader *r, const ct_attribute *elements) {
  if (!elements->resource) return elements->text;
  const ct_attribute *blob = elements->resource->attribute;
  if (!blob)
    ct_complain(r, elements->loc, "the file lacks the resource %s; print it without eliding that",
                elements->resource->text);
  if (blob->length != RESOURCE_HEADER + elements->type->size)
    ct_complain(r, blob->loc, "this resource does not have the size of %s",
                ct_spelled(r->arena, elements->type));
  return blob->text + RESOURCE_HEADER;
}

bool ct_is_splat(const ct_attribute *elements) {
  return !elements->resource && elements->length == element_bytes(elements);
}

ct_bits ct_element_in(ct_reader *r, const ct_attribute *elements, size_t position) {
  const ct_type *scalar = ct_scalar_in(elements->type);
  const char *bytes = bytes_in(r, elements);
  ct_bits bits = 0;
  if (!ct_is_splat(elements)) bytes += position * element_bytes(elements);
  for (unsigned i = scalar->size; i-- > 0;) bits = bits << 8 | (unsigned char)bytes[i];
  return bits & ct_mask(scalar->bits);
}

const void *ct_data_in(ct_reader *r, const ct_attribute *elements) {
  if (!ct_is_splat(elements)) return bytes_in(r, elements);
  char *bytes = ct_new_data(r, elements->loc, elements->type->size);
  for (size_t i = 0, count = ct_element_in(r, elements, 0) ? elements->type->count : 0; i < count;
       i++)
    memcpy(bytes + (i * elements->length), elements->text, elements->length);
  return bytes;
}
