// types.c: types in text. Arrays and structs are read for their layout alone, which is that of C.
#include <stdlib.h>
#include <string.h>

#include "ir/parse/syntax.h"

enum { MAX_INT_BITS = 1 << 16, MAX_ALIGN = 16 };

static ct_text_type *new_type(ct_reader *r, ct_text_type_kind kind) {
  ct_text_type *type = CT_NEW(r->arena, ct_text_type);
  type->kind = kind;
  type->align = 1;
  return type;
}

const ct_text_type *ct_scalar_text_type(ct_reader *r, const ct_type *scalar) {
  ct_text_type *type = new_type(r, CT_TEXT_SCALAR);
  type->scalar = scalar;
  type->align = ct_stride(scalar) < MAX_ALIGN ? ct_stride(scalar) : MAX_ALIGN;
  type->size = (scalar->size + type->align - 1) / type->align * type->align;
  return type;
}

static const ct_type *scalar_named(ct_reader *r, const char *word) {
  static const ct_type *const floats[] = {&ct_f64, &ct_f32, &ct_f16, &ct_bf16, &ct_f80, &ct_f128};
  for (size_t i = 0; i < CT_COUNT(floats); i++)
    if (!strcmp(word, floats[i]->text)) return floats[i];
  if (!strcmp(word, "index")) return &ct_i64;
  if (!strcmp(word, "!llvm.ptr") || !strcmp(word, "ptr")) return &ct_ptr;
  if (word[0] != 'i' || word[1 + strspn(word + 1, "0123456789")]) return NULL;
  unsigned long bits = strtoul(word + 1, NULL, 10);
  return bits && bits <= MAX_INT_BITS ? ct_int_type(r->module, (unsigned)bits) : NULL;
}

static const ct_text_type *read_sized_type(ct_reader *r) {
  ct_loc loc = ct_here(r);
  const ct_text_type *type = ct_read_type(r);
  if (type->kind == CT_TEXT_FUNCTION) ct_complain(r, loc, "a function has no size");
  return type;
}

static uint64_t checked_size(ct_reader *r, ct_loc loc, ct_bits size) {
  if (size > INT64_MAX) ct_complain(r, loc, "this type is too large");
  return r->failed ? 0 : (uint64_t)size;
}

static const ct_text_type *read_array(ct_reader *r, ct_loc loc) {
  ct_text_type *type = new_type(r, CT_TEXT_ARRAY);
  ct_expect(r, "<");
  uint64_t count = ct_read_count(r, INT64_MAX);
  ct_expect(r, "x");
  CT_PUSH(r->arena, &type->parts, read_sized_type(r));
  ct_expect(r, ">");
  type->align = type->parts.items[0]->align;
  type->size = checked_size(r, loc, (ct_bits)count * type->parts.items[0]->size);
  return type;
}

static ct_bits round_up(ct_bits size, uint64_t align) { return (size + align - 1) / align * align; }

static const ct_text_type *read_struct(ct_reader *r, ct_loc loc) {
  ct_text_type *type = new_type(r, CT_TEXT_STRUCT);
  ct_expect(r, "<");
  if (ct_sees(r, "\"")) {
    ct_read_string(r);
    ct_expect(r, ",");
  }
  bool is_packed = ct_accept(r, "packed");
  ct_bits size = 0;
  for (ct_expect(r, "("); ct_has_item(r, type->parts.len, ")");) {
    const ct_text_type *field = read_sized_type(r);
    uint64_t align = is_packed ? 1 : field->align;
    CT_PUSH(r->arena, &type->parts, field);
    CT_PUSH(r->arena, &type->offsets, (uint64_t)round_up(size, align));
    size = round_up(size, align) + field->size;
    if (align > type->align) type->align = align;
  }
  ct_expect(r, ">");
  type->size = checked_size(r, loc, round_up(size, type->align));
  return type;
}

static const ct_text_type *read_function_type(ct_reader *r) {
  ct_text_type *type = new_type(r, CT_TEXT_FUNCTION);
  ct_read_result_types(r, &type->parts);
  ct_expect(r, "->");
  ct_read_result_types(r, &type->results);
  return type;
}

static const ct_text_type *read_tensor(ct_reader *r, ct_loc loc) {
  ct_text_type *type = new_type(r, CT_TEXT_SCALAR);
  int64_t dims[CT_MAX_RANK];
  unsigned rank = 0;
  ct_expect(r, "<");
  for (int64_t size; ct_read_extent(r, &size);) {
    if (rank < CT_MAX_RANK) dims[rank++] = size;
    else ct_complain(r, loc, "this type has more than %d axes", CT_MAX_RANK);
  }
  const ct_type *element = ct_read_type(r)->scalar;
  ct_expect(r, ">");
  if (!element || element->kind == CT_TENSOR) ct_complain(r, loc, "a tensor holds scalars");
  type->scalar = r->failed ? &ct_i64 : ct_tensor_type(r->module, element, rank, dims);
  return type;
}

// Inside one of its types, the LLVM dialect leaves out its own prefix.
static const ct_text_type *read_named_type(ct_reader *r) {
  ct_loc loc = ct_here(r);
  if (!ct_sees(r, "!") && !ct_sees_word(r)) ct_expected(r, "a type");
  const ct_atom *atom = ct_sees(r, "!") ? ct_read_name(r, '!').atom : NULL;
  if (atom && atom->type) return atom->type;
  const char *word = atom ? atom->text : ct_read_word(r);
  if (!strcmp(word, "!llvm.array") || !strcmp(word, "array")) return read_array(r, loc);
  if (!strcmp(word, "!llvm.struct") || !strcmp(word, "struct")) return read_struct(r, loc);
  if (!strcmp(word, "tensor")) return read_tensor(r, loc);
  const ct_type *scalar = scalar_named(r, word);
  ct_refuse_unsupported(r, loc, word);
  if (!scalar) ct_complain(r, loc, "unknown type '%s'", word);
  if (scalar == &ct_ptr && ct_sees(r, "<")) ct_complain(r, loc, "address spaces are not supported");
  return ct_scalar_text_type(r, scalar ? scalar : &ct_i64);
}

const ct_text_type *ct_read_type(ct_reader *r) {
  ct_descend(r);
  const ct_text_type *type = ct_sees(r, "(") ? read_function_type(r) : read_named_type(r);
  r->depth--;
  return type;
}

void ct_read_types(ct_reader *r, ct_text_type_vec *types) {
  do CT_PUSH(r->arena, types, ct_read_type(r));
  while (ct_accept(r, ","));
}

void ct_read_result_types(ct_reader *r, ct_text_type_vec *types) {
  if (!ct_accept(r, "(")) CT_PUSH(r->arena, types, ct_read_type(r));
  else
    for (size_t n = 0; ct_has_item(r, n, ")"); n++) CT_PUSH(r->arena, types, ct_read_type(r));
}
