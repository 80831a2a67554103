// fields.c: the small parts of PyTorch's schema, from JSON that may be anything.
#include <stdlib.h>

#include "front/torch/importer.h"

const json_t *ct_pt2_need(ct_nn *n, const json_t *object, const char *key, json_type type) {
  const json_t *field = ct_get(object, key);
  ct_nn_require(n, field && json_typeof(field) == type,
                "the file is damaged: '%s' is missing, or is not what it should be",
                ct_shown(n->arena, key));
  return field;
}

const char *ct_pt2_need_text(ct_nn *n, const json_t *object, const char *key) {
  return json_string_value(ct_pt2_need(n, object, key, JSON_STRING));
}

const char *ct_pt2_tag(ct_nn *n, const json_t *object, const json_t **held) {
  ct_nn_require(n, json_object_size(object) == 1, "the file is damaged: a value has no one kind");
  void *only = json_object_iter((json_t *)object);
  *held = json_object_iter_value(only);
  return json_object_iter_key(only);
}

ct_dtype ct_pt2_dtype_of(ct_nn *n, const json_t *meta) {
  enum { STRIDED = 7 };
  static const int codes[] = {[CT_U8] = 1,    [CT_I8] = 2,    [CT_I16] = 3,  [CT_I32] = 4,
                              [CT_I64] = 5,   [CT_F16] = 6,   [CT_F32] = 7,  [CT_F64] = 8,
                              [CT_BOOL] = 12, [CT_BF16] = 13, [CT_U16] = 28, [CT_U32] = 34,
                              [CT_U64] = 35};
  json_int_t code = json_integer_value(ct_pt2_need(n, meta, "dtype", JSON_INTEGER));
  ct_nn_require(n, json_integer_value(ct_pt2_need(n, meta, "layout", JSON_INTEGER)) == STRIDED,
                "sparse tensors are not supported");
  for (size_t dtype = 0; dtype < CT_COUNT(codes); dtype++)
    if (codes[dtype] == code) return (ct_dtype)dtype;
  ct_nn_refuse(n, "the dtype with the number %lld is not supported", code);
}

bool ct_example_value(const json_t *size, int64_t *value) {
  const json_t *symbolic = ct_get(size, "as_expr");
  const json_t *number = ct_get(symbolic ? ct_get(symbolic, "hint") : size, "as_int");
  *value = json_integer_value(number);
  return json_is_integer(number);
}

// The innermost frame that is not PyTorch's own, or else the innermost.
const ct_loc *ct_pt2_source_of(ct_nn *n, const json_t *node) {
  static const char opening[] = "File \"", closing[] = "\", line ";
  const char *frame = json_string_value(ct_get(ct_get(node, "metadata"), "stack_trace"));
  ct_loc *found = NULL;
  bool is_users = false;
  while (frame && (frame = strstr(frame, opening))) {
    frame += strlen(opening);
    size_t length = strcspn(frame, "\"\n");
    if (strncmp(frame + length, closing, strlen(closing)) != 0) continue;
    const char *file = ct_shown(n->arena, ct_copy_text(n->arena, frame, length));
    bool is_own = strstr(file, "-packages/torch/") || file[0] == '<';
    if (is_own && is_users) continue;
    if (!found) found = CT_NEW(n->arena, ct_loc);
    *found = (ct_loc){.file = file,
                      .line = (unsigned)strtoul(frame + length + strlen(closing), NULL, 10)};
    is_users = !is_own;
  }
  return found;
}
