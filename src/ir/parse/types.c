// types.c: types in text. Arrays and structs are read for their layout alone, which is that of C.
// Types live as long as the module, since its functions keep their declarations.
#include <stdlib.h>
#include <string.h>

#include "ir/parse/syntax.h"

enum { MAX_INT_BITS = 1 << 16, ELEMENT_COUNT_BITS = 40 };

static ct_text_type *new_type(ct_reader *r, ct_text_type_kind kind) {
  ct_text_type *type = CT_NEW(r->module->arena, ct_text_type);
  type->kind = kind;
  type->align = 1;
  return type;
}

const ct_text_type *ct_plain_type(ct_reader *r, const ct_type *plain) {
  const ct_text_type *type = ct_map_get(&r->plain_types, (uintptr_t)plain);
  if (type) return type;
  type = ct_text_type_of(r->module, plain);
  ct_map_put(r->arena, &r->plain_types, (uintptr_t)plain, (void *)type);
  return type;
}

const ct_text_type *ct_type_like(ct_reader *r, const ct_text_type *like, const ct_type *scalar) {
  const ct_text_type *element = ct_plain_type(r, scalar);
  if (!like->element) return element;
  return ct_shaped_type(r->module, like->kind, element, like->rank, like->dims);
}

static const ct_type *scalar_named(ct_reader *r, const char *word) {
  static const ct_type *const floats[] = {&ct_f64, &ct_f32, &ct_f16, &ct_bf16, &ct_f80, &ct_f128};
  for (size_t i = 0; i < CT_COUNT(floats); i++)
    if (!strcmp(word, floats[i]->text)) return floats[i];
  if (!strcmp(word, "index")) return &ct_i64;
  if (!strcmp(word, "!llvm.ptr") || !strcmp(word, "ptr")) return &ct_ptr;
  word += word[0] == 'u' || word[0] == 's';
  if (word[0] != 'i' || word[1 + strspn(word + 1, "0123456789")]) return NULL;
  unsigned long bits = strtoul(word + 1, NULL, 10);
  return bits && bits <= MAX_INT_BITS ? ct_int_type(r->module, (unsigned)bits) : NULL;
}

static const ct_text_type *read_sized_type(ct_reader *r) {
  ct_loc loc = ct_here(r);
  const ct_text_type *type = ct_read_type(r);
  if (type->is_function || (type->kind & (CT_TEXT_STORED | CT_TEXT_VECTOR)))
    ct_complain(r, loc, "expected a scalar, an array or a struct");
  return type;
}

static uint64_t checked_size(ct_reader *r, ct_loc loc, ct_bits size) {
  if (size > INT64_MAX) ct_complain(r, loc, "this type is too large");
  return (uint64_t)size;
}

static const ct_text_type *read_array(ct_reader *r, ct_loc loc) {
  ct_text_type *type = new_type(r, CT_TEXT_ARRAY);
  ct_expect(r, "<");
  uint64_t count = ct_read_count(r, INT64_MAX);
  ct_expect(r, "x");
  CT_PUSH(r->module->arena, &type->parts, read_sized_type(r));
  type->count = count;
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
    CT_PUSH(r->module->arena, &type->parts, field);
    CT_PUSH(r->module->arena, &type->offsets, (uint64_t)round_up(size, align));
    size = round_up(size, align) + field->size;
    if (align > type->align) type->align = align;
  }
  ct_expect(r, ">");
  type->size = checked_size(r, loc, round_up(size, type->align));
  return type;
}

ct_text_type *ct_new_function_type(ct_reader *r) {
  ct_text_type *type = new_type(r, CT_TEXT_SCALAR);
  *type = *r->index;
  type->name = "a function";
  type->is_function = true;
  return type;
}

static const ct_text_type *read_function_type(ct_reader *r) {
  ct_text_type *type = ct_new_function_type(r);
  ct_read_result_types(r, &type->parts);
  ct_expect(r, "->");
  ct_read_result_types(r, &type->results);
  return type;
}

// A linear function of a memref's indices, with its constant term last.
typedef struct {
  int64_t terms[CT_MAX_RANK + 1];
} linear;

static int64_t untold_sum(int64_t a, int64_t b) {
  return a == CT_UNTOLD || b == CT_UNTOLD || __builtin_add_overflow(a, b, &a) ? CT_UNTOLD : a;
}

static int64_t untold_product(int64_t a, int64_t b) {
  if (!a || !b) return 0;
  return a == CT_UNTOLD || b == CT_UNTOLD || __builtin_mul_overflow(a, b, &a) ? CT_UNTOLD : a;
}

static bool is_constant(const linear *x, unsigned rank) {
  for (unsigned i = 0; i < rank; i++)
    if (x->terms[i]) return false;
  return true;
}

// False if the result, which replaces `x`, is not linear.
static bool combine(linear *x, linear y, ct_affine_kind kind, unsigned rank) {
  if (kind == CT_AFFINE_MUL && !is_constant(&y, rank)) {
    linear factor = *x;
    *x = y;
    y = factor;
  }
  for (unsigned i = 0; i <= rank; i++)
    x->terms[i] =
        kind == CT_AFFINE_MUL
            ? untold_product(x->terms[i], y.terms[rank])
            : untold_sum(x->terms[i], untold_product(y.terms[i], kind == CT_AFFINE_SUB ? -1 : 1));
  return kind == CT_AFFINE_MUL ? is_constant(&y, rank) : kind < CT_AFFINE_MUL;
}

static bool take_strides_from_map(ct_reader *r, ct_text_type *type, const ct_affine_map *map) {
  unsigned rank = type->rank;
  bool is_identity = map->inputs == rank && map->results.len == rank;
  CT_EACH(i, map->results) is_identity &= ct_sole_input(&map->results.items[i]) == (int64_t)i;
  type->has_layout = !is_identity;
  if (is_identity || map->inputs < rank || map->results.len != 1) return is_identity;
  CT_VEC(linear) stack = {0};
  CT_EACH(i, map->results.items[0].steps) {
    ct_affine_step step = map->results.items[0].steps.items[i];
    linear x = {0};
    if (step.kind == CT_AFFINE_NUMBER) x.terms[rank] = step.number;
    else if (step.kind == CT_AFFINE_INPUT && step.number < rank) x.terms[step.number] = 1;
    else if (step.kind == CT_AFFINE_INPUT) x.terms[rank] = CT_UNTOLD;
    else if (stack.len < 2) return false;
    if (step.kind != CT_AFFINE_NUMBER && step.kind != CT_AFFINE_INPUT) {
      stack.len -= 2;
      x = stack.items[stack.len];
      if (!combine(&x, stack.items[stack.len + 1], step.kind, rank)) return false;
    }
    CT_PUSH(r->arena, &stack, x);
  }
  if (!stack.len) return false;
  memcpy(type->strides, stack.items[0].terms, rank * sizeof *type->strides);
  type->offset = stack.items[0].terms[rank];
  return true;
}

// A layout, or a memory space. The CPU has one memory for all of those.
static void read_memref_attribute(ct_reader *r, ct_text_type *type) {
  enum { SHARED_SPACE = 3 };
  const ct_attribute *a = ct_read_attribute(r),
                     *word = a->items.len ? a->items.items[a->items.len - 1] : a;
  type->is_shared |= (a->kind == CT_ATTRIBUTE_INTEGER && a->magnitude == SHARED_SPACE) ||
                     !strcmp(word->text, "workgroup");
  if (a->kind == CT_ATTRIBUTE_MAP && !take_strides_from_map(r, type, a->map))
    ct_complain(r, a->loc, "this layout has no strides; run mlir-opt --normalize-memrefs first");
  if (a->kind != CT_ATTRIBUTE_LAYOUT) return;
  if (a->items.len != type->rank + 1) ct_complain(r, a->loc, "expected one stride for each axis");
  type->has_layout = true;
  CT_EACH(i, a->items)
    *(i < type->rank ? &type->strides[i] : &type->offset) =
        ct_integer_in(r, a->items.items[i], INT64_MIN, INT64_MAX);
}

static unsigned read_dims(ct_reader *r, ct_loc loc, ct_text_type_kind kind, int64_t *dims) {
  unsigned rank = 0;
  ct_bits count = 1;
  for (int64_t size; ct_read_extent(r, &size); dims[rank++] = size) {
    if (rank == CT_MAX_RANK) ct_complain(r, loc, "this type has more than %d axes", CT_MAX_RANK);
    if (size > 0) count *= (uint64_t)size;
    if (count >> ELEMENT_COUNT_BITS)
      ct_complain(r, loc, "this type has 2^%d elements or more", ELEMENT_COUNT_BITS);
    if (kind != CT_TEXT_VECTOR) continue;
    if (size <= 0) ct_complain(r, loc, "the sizes of a vector must be positive numbers");
    if (count > CT_MAX_LANES)
      ct_complain(r, loc, "this vector has more than %d elements; use a tensor", CT_MAX_LANES);
  }
  if (ct_sees(r, "*")) ct_complain(r, loc, "unranked types are not supported; give the rank");
  if (ct_sees(r, "[")) ct_complain(r, loc, "scalable vectors are not supported");
  return rank;
}

static const ct_text_type *read_shaped(ct_reader *r, ct_loc loc, ct_text_type_kind kind) {
  int64_t dims[CT_MAX_RANK];
  ct_expect(r, "<");
  unsigned rank = read_dims(r, loc, kind, dims);
  const ct_text_type *element = ct_read_type(r);
  if (element->kind != CT_TEXT_SCALAR &&
      (element->kind != CT_TEXT_VECTOR || kind != CT_TEXT_MEMREF))
    ct_complain(r, loc, "this type cannot hold %s", ct_spelled(r->arena, element));
  if (ct_scalar_in(element)->bits > 128)
    ct_complain(r, loc, "the elements of this type have more than 128 bits");
  ct_text_type *type = ct_shaped_type(r->module, kind, element, rank, dims);
  while (kind == CT_TEXT_MEMREF && ct_accept(r, ",")) read_memref_attribute(r, type);
  if (ct_sees(r, ","))
    ct_complain(r, loc, "encodings, such as those of sparse tensors, are not supported");
  ct_expect(r, ">");
  return type;
}

// The type keeps its name where that says more than the IR's type does.
static const ct_text_type *read_scalar(ct_reader *r, ct_loc loc, const char *word) {
  ct_atom *atom = ct_intern(r, word);
  if (!atom->type) {
    const ct_type *scalar = scalar_named(r, word);
    if (!scalar) ct_complain(r, loc, "unknown type '%s'", word);
    ct_text_type *type = new_type(r, CT_TEXT_SCALAR);
    *type = *ct_plain_type(r, scalar);
    if (scalar->kind == CT_INT) type->name = ct_copy_text(r->module->arena, word, strlen(word));
    atom->type = type;
  }
  if (atom->type->plain == &ct_ptr && ct_sees(r, "<"))
    ct_complain(r, loc, "address spaces are not supported");
  return atom->type;
}

const ct_text_type *ct_token_type(ct_reader *r, const char *name) {
  ct_text_type *type = new_type(r, CT_TEXT_SCALAR);
  *type = *ct_plain_type(r, &ct_i1);
  type->name = ct_copy_text(r->module->arena, name, strlen(name));
  return type;
}

// Inside one of its types, the LLVM dialect leaves out its own prefix.
static const ct_text_type *read_named_type(ct_reader *r) {
  ct_loc loc = ct_here(r);
  if (!ct_sees(r, "!") && !ct_sees_word(r)) ct_expected(r, "a type");
  const ct_atom *atom = ct_sees(r, "!") ? ct_read_name(r, '!').atom : NULL;
  if (atom && atom->type && !strchr(atom->text, '.')) return atom->type;
  const char *word = atom ? atom->text : ct_read_word(r);
  if (!strcmp(word, "tensor")) return read_shaped(r, loc, CT_TEXT_TENSOR);
  if (!strcmp(word, "memref")) return read_shaped(r, loc, CT_TEXT_MEMREF);
  if (!strcmp(word, "vector")) return read_shaped(r, loc, CT_TEXT_VECTOR);
  if (!strcmp(word, "!llvm.array") || !strcmp(word, "array")) return read_array(r, loc);
  if (!strcmp(word, "!llvm.struct") || !strcmp(word, "struct")) return read_struct(r, loc);
  if (!strcmp(word, "!gpu.async.token") || !strcmp(word, "!nvgpu.device.async.token"))
    return ct_token_type(r, word);
  return read_scalar(r, loc, word);
}

const ct_text_type *ct_read_type(ct_reader *r) {
  ct_descend(r);
  const ct_text_type *type = ct_sees(r, "(") ? read_function_type(r) : read_named_type(r);
  r->depth--;
  return type;
}

void ct_read_types(ct_reader *r, ct_text_type_vec *types) {
  do CT_PUSH(r->module->arena, types, ct_read_type(r));
  while (ct_accept(r, ","));
}

void ct_read_result_types(ct_reader *r, ct_text_type_vec *types) {
  if (!ct_accept(r, "(")) CT_PUSH(r->module->arena, types, ct_read_type(r));
  else
    for (size_t n = 0; ct_has_item(r, n, ")"); n++)
      CT_PUSH(r->module->arena, types, ct_read_type(r));
}
