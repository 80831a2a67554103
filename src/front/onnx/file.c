// file.c: the bytes of a model: its messages, and the elements of its tensors.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "front/onnx/importer.h"

enum { DEEPEST_MESSAGE = 100 };

typedef struct {
  const uint8_t *at, *end;
} cursor;

static bool read_varint(cursor *c, uint64_t *value) {
  *value = 0;
  for (unsigned shift = 0; shift < 64 && c->at < c->end; shift += 7) {
    *value |= (uint64_t)(*c->at & 0x7f) << shift;
    if (!(*c->at++ & 0x80)) return true;
  }
  return false;
}

// protobuf-c recurses without a limit, so this walks the nested messages first.
static bool is_well_formed(ct_nn *n, const ProtobufCMessageDescriptor *type, cursor c,
                           unsigned depth) {
  ct_nn_require(n, depth <= DEEPEST_MESSAGE, "its messages nest more than %d deep",
                DEEPEST_MESSAGE);
  while (c.at < c.end) {
    uint64_t key, length = 0, ignored;
    if (!read_varint(&c, &key) || key > UINT32_MAX) return false;
    switch (key & 7) {
      case PROTOBUF_C_WIRE_TYPE_VARINT:
        if (!read_varint(&c, &ignored)) return false;
        break;
      case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(&c, &length)) return false;
        break;
      case PROTOBUF_C_WIRE_TYPE_64BIT: length = 8; break;
      case PROTOBUF_C_WIRE_TYPE_32BIT: length = 4; break;
      default: return false;
    }
    if (length > (uint64_t)(c.end - c.at)) return false;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(type, (unsigned)(key >> 3));
    if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
        !is_well_formed(n, field->descriptor, (cursor){c.at, c.at + length}, depth + 1))
      return false;
    c.at += length;
  }
  return true;
}

static void *allocate(void *arena, size_t size) { return ct_alloc(arena, size, 1); }
static void keep(void *arena, void *memory) { (void)arena, (void)memory; }

void *ct_onnx_unpack(ct_nn *n, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t length) {
  ProtobufCAllocator allocator = {allocate, keep, n->arena};
  void *message = NULL;
  if (length && is_well_formed(n, type, (cursor){bytes, (const uint8_t *)bytes + length}, 0))
    message = protobuf_c_message_unpack(type, &allocator, length, bytes);
  ct_nn_require(n, message, "this is not an ONNX model, or it is truncated or damaged");
  return message;
}

void *ct_onnx_unpack_unknown(ct_nn *n, const ProtobufCMessageDescriptor *type,
                             const ProtobufCMessageUnknownField *field, uint32_t tag) {
  cursor c = {field->data, field->data + field->len};
  uint64_t length;
  if (field->tag != tag || field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
      !read_varint(&c, &length))
    return NULL;
  return ct_onnx_unpack(n, type, c.at, (size_t)(c.end - c.at));
}

ct_dtype ct_onnx_dtype(ct_nn *n, int64_t code) {
  static const int64_t codes[] = {[CT_F32] = 1,  [CT_U8] = 2,   [CT_I8] = 3,   [CT_U16] = 4,
                                  [CT_I16] = 5,  [CT_I32] = 6,  [CT_I64] = 7,  [CT_BOOL] = 9,
                                  [CT_F16] = 10, [CT_F64] = 11, [CT_U32] = 12, [CT_U64] = 13,
                                  [CT_BF16] = 16};
  static const char *const others[] = {[8] = "string",
                                       [14] = "complex64",
                                       "complex128",
                                       [17] = "float8e4m3fn",
                                       "float8e4m3fnuz",
                                       "float8e5m2",
                                       "float8e5m2fnuz",
                                       "uint4",
                                       "int4",
                                       "float4e2m1",
                                       "float8e8m0",
                                       "uint2",
                                       "int2"};
  for (size_t i = 0; i < CT_COUNT(codes); i++)
    if (codes[i] == code) return (ct_dtype)i;
  ct_nn_require(n, (uint64_t)code < CT_COUNT(others) && others[code],
                "there is no element type %lld", (long long)code);
  ct_nn_refuse(n, "the element type %s is not supported", others[code]);
}

static const char *external_field(const Onnx__TensorProto *proto, const char *key) {
  for (size_t i = 0; i < proto->n_external_data; i++)
    if (proto->external_data[i]->key && !strcmp(proto->external_data[i]->key, key))
      return proto->external_data[i]->value;
  return NULL;
}

static uint64_t external_number(ct_nn *n, const Onnx__TensorProto *proto, const char *key,
                                uint64_t otherwise) {
  const char *text = external_field(proto, key);
  if (!text) return otherwise;
  size_t digits = strspn(text, "0123456789");
  ct_nn_require(n, digits && digits < 19 && !text[digits],
                "the %s of its external data is not a number", key);
  return strtoull(text, NULL, 10);
}

// With its final slash.
static const char *folder_of(ct_arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? ct_copy_text(arena, path, (size_t)(slash + 1 - path)) : "./";
}

static bool lies_in(const char *path, const char *folder) {
  char real[PATH_MAX];
  size_t length = realpath(folder, real) ? strlen(real) : 0;
  return length && !strncmp(path, real, length) && (length == 1 || path[length] == '/');
}

// A download cache keeps a model and its data as links into one other folder, so that counts too.
static const char *external_path(const ct_onnx_importer *im, const char *location) {
  ct_nn *n = im->n;
  const char *shown = ct_shown(n->arena, location), *folder = folder_of(n->arena, im->source->path);
  char path[PATH_MAX], model[PATH_MAX];
  bool stays = *location != '/' && !strstr(ct_format(n->arena, "/%s/", location), "/../");
  ct_nn_require(n, !stays || realpath(ct_format(n->arena, "%s%s", folder, location), path),
                "cannot open its external data '%s': %s", shown, strerror(errno));
  stays = stays && (lies_in(path, folder) || (realpath(im->source->path, model) &&
                                              lies_in(path, folder_of(n->arena, model))));
  ct_nn_require(n, stays, "its external data '%s' is outside the model's folder", shown);
  return ct_format(n->arena, "%s", path);
}

static void *read_range(ct_arena *arena, int file, uint64_t offset, size_t size) {
  struct stat status;
  if (fstat(file, &status) || !S_ISREG(status.st_mode) || offset + size > (uint64_t)status.st_size)
    return NULL;
  char *data = ct_alloc(arena, size, 1);
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(file, data + done, size - done, (off_t)(offset + done));
    if (count <= 0) return NULL;
    done += (size_t)count;
  }
  return data;
}

static void *read_external(const ct_onnx_importer *im, const Onnx__TensorProto *proto,
                           size_t size) {
  ct_nn *n = im->n;
  const char *location = external_field(proto, "location");
  ct_nn_require(n, location && *location, "its external data has no location");
  uint64_t offset = external_number(n, proto, "offset", 0);
  ct_nn_require(n, external_number(n, proto, "length", size) == size,
                "the length of its external data does not fit its shape");
  int file = open(external_path(im, location), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  ct_nn_require(n, file >= 0, "cannot open its external data '%s': %s",
                ct_shown(n->arena, location), strerror(errno));
  void *data = read_range(n->arena, file, offset, size);
  (void)close(file);
  ct_nn_require(n, data, "its external data '%s' is too short: it needs %zu bytes at offset %llu",
                ct_shown(n->arena, location), size, (unsigned long long)offset);
  return data;
}

// The typed fields hold narrow elements in wider numbers.
static void *read_fields(ct_nn *n, const Onnx__TensorProto *p, const ct_onnx_stored *t,
                         size_t size) {
  struct {
    const void *data;
    size_t count, size;
  } field = {p->int32_data, p->n_int32_data, 4};
  if (t->dtype == CT_F32) field.data = p->float_data, field.count = p->n_float_data;
  if (t->dtype == CT_F64)
    field.data = p->double_data, field.count = p->n_double_data, field.size = 8;
  if (t->dtype == CT_I64) field.data = p->int64_data, field.count = p->n_int64_data, field.size = 8;
  if (t->dtype == CT_U32 || t->dtype == CT_U64)
    field.data = p->uint64_data, field.count = p->n_uint64_data, field.size = 8;
  ct_nn_require(n, field.count == t->count, "it has %zu elements, but its shape needs %zu",
                field.count, t->count);
  char *data = ct_alloc(n->arena, t->count, size);
  for (size_t i = 0; i < t->count; i++)
    memcpy(data + (i * size), (const char *)field.data + (i * field.size), size);
  return data;
}

ct_onnx_stored ct_onnx_read_tensor(const ct_onnx_importer *im, const Onnx__TensorProto *proto) {
  ct_nn *n = im->n;
  ct_nn_require(n, proto && !proto->segment, "a tensor is missing, or is stored in segments");
  ct_onnx_stored t = {.dtype = ct_onnx_dtype(n, proto->data_type), .count = 1};
  t.shape = ct_nn_shape(n, proto->n_dims, proto->dims);
  for (size_t i = 0; i < proto->n_dims; i++) t.count *= (size_t)proto->dims[i];
  size_t size = ct_nn_type(t.dtype)->size;
  uint8_t *data = proto->raw_data.data;
  if (proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
    data = read_external(im, proto, t.count * size);
  else if (!proto->raw_data.len) data = read_fields(n, proto, &t, size);
  else
    ct_nn_require(n, proto->raw_data.len == t.count * size,
                  "it has %zu bytes, but its shape needs %zu", proto->raw_data.len, t.count * size);
  for (size_t i = 0; t.dtype == CT_BOOL && i < t.count; i++) data[i] = data[i] != 0;
  t.data = data;
  return t;
}

ct_tensor *ct_onnx_constant(const ct_onnx_importer *im, const Onnx__TensorProto *proto) {
  ct_onnx_stored t = ct_onnx_read_tensor(im, proto);
  return ct_nn_constant(im->n, t.dtype, &t.shape, t.data);
}
