// onnx.c: a fuzzer of the ONNX importer. Any bytes give an error, or IR that verifies and that, if
// it is small, runs in the interpreter with no fault but its own checks. The mutator changes
// fields.
#include <stdlib.h>
#include <string.h>

#include "front/onnx/importer.h"
#include "front/onnx/onnx.h"
#include "interp/interp.h"
#include "ir/verify.h"

enum { MOST_ELEMENTS = 2000, MOST_STEPS = 30000 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static size_t below(unsigned *seed, size_t count) {
  return count ? (size_t)rand_r(seed) % count : 0;
}

static bool is_small(const ct_type *type) {
  double count = 1;
  for (unsigned i = 0; i < type->rank; i++) count *= type->dims[i] < 1 ? 3 : (double)type->dims[i];
  return count <= MOST_ELEMENTS;
}

// A constant that is large may become a size, and the interpreter's memory is not limited enough.
static bool is_cheap(const ct_func *func) {
  bool has_open_sizes = false, has_large_numbers = false;
  int64_t number;
  CT_EACH(i, func->params) {
    if (!is_small(func->params.items[i])) return false;
  }
  CT_EACH_NESTED(op, func->body) {
    if (!op->results.len) continue;
    const ct_type *type = ct_result(op)->type;
    if (!is_small(type)) return false;
    for (unsigned i = 0; i < type->rank; i++) has_open_sizes |= type->dims[i] == CT_DYNAMIC;
    has_large_numbers |= ct_int_value(ct_result(op), &number) && number > 200 && number < 1 << 26;
  }
  return !has_open_sizes || !has_large_numbers;
}

static ct_datum made_up(ct_arena *arena, const ct_type *type, const ct_port *port, unsigned *seed) {
  ct_tensor_datum *t = CT_NEW(arena, ct_tensor_datum);
  t->count = 1;
  for (unsigned i = 0; i < type->rank; i++) {
    const ct_size_symbol *symbol = port->sizes[i].symbol;
    t->sizes[i] = symbol ? (int64_t)(ct_hash_text(symbol->name) % 4) : type->dims[i];
    t->count *= (size_t)t->sizes[i];
  }
  t->elements = CT_NEW_ARRAY(arena, ct_datum, t->count);
  for (size_t i = 0; i < t->count; i++) {
    int number = (int)below(seed, 5) - !port->is_unsigned;  // -1 would be a huge count
    t->elements[i] = type->element->kind == CT_FLOAT
                         ? ct_real_datum(type->element, number)
                         : (ct_datum){(ct_bits)number & ct_mask(type->element->bits), 0};
  }
  return ct_datum_of_tensor(t);
}

static bool runs_safely(const ct_entry *entry, unsigned seed) {
  ct_module *module = entry->func->module;
  ct_datum *args = CT_NEW_ARRAY(module->arena, ct_datum, entry->inputs.len),
           *results = CT_NEW_ARRAY(module->arena, ct_datum, entry->outputs.len);
  if (!is_cheap(entry->func)) return true;
  CT_EACH(i, entry->inputs)
    args[i] = made_up(module->arena, entry->func->params.items[i], &entry->inputs.items[i], &seed);
  if (ct_interpret(entry->func, args, results, MOST_STEPS) == CT_OK) return true;
  const char *text = module->diag->messages.items[module->diag->messages.len - 1].text;
  return strstr(text, "error: node '") || strstr(text, "runs too long") ||
         strstr(text, "holds at most");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_module *module = ct_module_create(&diag);
  ct_source source = {.path = "/dev/null/fuzz.onnx", .bytes = data, .length = size};
  ct_entry entry;
  bool is_imported = ct_import_onnx(module, &source, &entry) == CT_OK;
  if (is_imported ? ct_verify(module) != CT_OK || !runs_safely(&entry, (unsigned)size)
                  : !diag.messages.len) {
    CT_EACH(i, diag.messages) (void)fprintf(stderr, "%s\n", diag.messages.items[i].text);
    abort();
  }
  ct_module_destroy(module);
  ct_arena_destroy(diag.arena);
  return 0;
}

typedef struct {
  const ProtobufCFieldDescriptor *field;
  char *item;
  size_t size, *count;  // `count` is null unless the field repeats
  char *last;
} place;

typedef struct {
  CT_VEC(place) places;
  uint8_t *data;
  size_t size, room;
  unsigned seed;
} mutation;

static size_t item_size(ProtobufCType type) {
  if (type == PROTOBUF_C_TYPE_BYTES) return sizeof(ProtobufCBinaryData);
  return type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_FLOAT ||
                 type == PROTOBUF_C_TYPE_ENUM
             ? 4
             : 8;
}

static void list_places(ct_arena *arena, mutation *m, ProtobufCMessage *message) {
  for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
    const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
    void *quantifier = (char *)message + field->quantifier_offset;
    place p = {field, (char *)message + field->offset, item_size(field->type), NULL, NULL};
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
      p.count = quantifier, count = *p.count, p.item = *(char **)p.item;
    else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
      count = *(uint32_t *)quantifier == field->id;
    else count = field->quantifier_offset ? *(int *)quantifier != 0 : *(void **)p.item != NULL;
    for (; count; count--, p.item += p.size) {
      p.last = p.item + ((count - 1) * p.size);
      CT_PUSH(arena, &m->places, p);
      if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        list_places(arena, m, *(ProtobufCMessage **)p.item);
    }
  }
}

static const char *some_operator(unsigned *seed) {
  size_t count = 0;
  while (ct_onnx_tables[count]) count++;
  const ct_onnx_operator *table = ct_onnx_tables[below(seed, count)];
  for (count = 1; table[count].name;) count++;
  return table[below(seed, count)].name;
}

static void mutate_place(mutation *m, place p) {
  static const int64_t edges[] = {0,  1,  2,  3,  4,         5,         7,         9,        11,
                                  16, -1, -2, -9, INT32_MAX, 1LL << 40, INT64_MAX, INT64_MIN};
  int64_t number = edges[below(&m->seed, CT_COUNT(edges))];
  ProtobufCType type = p.field->type;
  if (p.count && *p.count && !below(&m->seed, 4)) {
    memmove(p.item, p.item + p.size, (size_t)(p.last - p.item));
    --*p.count;
  } else if (!strcmp(p.field->name, "op_type")) {
    *(const char **)p.item = some_operator(&m->seed);
  } else if (!strcmp(p.field->name, "dim_value") && !below(&m->seed, 3)) {
    *(int64_t *)p.item = -1;
  } else if (type == PROTOBUF_C_TYPE_FLOAT) {
    *(float *)p.item = (float)number / 2;
  } else if (type == PROTOBUF_C_TYPE_BYTES &&
             ((ProtobufCBinaryData *)p.item)->len >= sizeof number) {
    ProtobufCBinaryData *bytes = (ProtobufCBinaryData *)p.item;
    memcpy(bytes->data + (below(&m->seed, bytes->len / sizeof number) * sizeof number), &number,
           sizeof number);
  } else if (type == PROTOBUF_C_TYPE_STRING) {
    place other = p;
    for (int attempt = 0; attempt < 20 && (other.item == p.item || other.field != p.field);
         attempt++)
      other = m->places.items[below(&m->seed, m->places.len)];
    *(const char **)p.item = other.field == p.field ? *(char **)other.item : "";
  } else if (type != PROTOBUF_C_TYPE_MESSAGE && type != PROTOBUF_C_TYPE_BYTES) {
    memcpy(p.item, &number, p.size);
  }
}

static void mutate_model(ct_nn *n, void *context) {
  mutation *m = context;
  Onnx__ModelProto *model = ct_onnx_unpack(n, &onnx__model_proto__descriptor, m->data, m->size);
  list_places(n->arena, m, &model->base);
  ct_nn_require(n, m->places.len, "it is empty");
  do mutate_place(m, m->places.items[below(&m->seed, m->places.len)]);
  while (below(&m->seed, 2));
  ct_nn_require(n, onnx__model_proto__get_packed_size(model) <= m->room, "it is too long");
  m->size = onnx__model_proto__pack(model, m->data);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  ct_diag diag = {.arena = ct_arena_create()};
  ct_module *module = ct_module_create(&diag);
  ct_nn n = ct_nn_begin(ct_add_body(ct_add_symbol(module, "mutator")), NULL);
  mutation m = {.data = data, .size = size, .room = room, .seed = seed};
  bool has_changed = below(&m.seed, 8) && ct_nn_try(&n, mutate_model, &m) == CT_OK;
  ct_module_destroy(module);
  ct_arena_destroy(diag.arena);
  return has_changed ? m.size : LLVMFuzzerMutate(data, size, room);
}
