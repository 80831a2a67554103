// operands.c: an op's attributes, operands and results, as its lowering asks for them.
#include <string.h>

#include "ir/parse/import.h"

void ct_reject(const ct_import *it, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *fault = ct_vformat(it->arena, format, args);
  va_end(args);
  ct_complain(it->r, it->text->loc, "%s %s", it->text->name, fault);
}

const ct_attribute *ct_optional(const ct_import *it, const char *key) {
  return ct_find_attribute(&it->text->attributes, key);
}

static const ct_attribute *present(const ct_import *it, const char *key) {
  const ct_attribute *attribute = ct_optional(it, key);
  if (!attribute) ct_reject(it, "needs the attribute '%s'", key);
  return attribute;
}

const ct_attribute *ct_required(const ct_import *it, const char *key, ct_attribute_kind kind) {
  const ct_attribute *attribute = present(it, key);
  ct_expect_kind(it->r, attribute, kind);
  return attribute;
}

int64_t ct_required_number(const ct_import *it, const char *key, int64_t least, int64_t most) {
  return ct_integer_in(it->r, present(it, key), least, most);
}

ct_numbers ct_numbers_in(const ct_import *it, const ct_attribute *list) {
  ct_numbers numbers = {0};
  if (!list) return numbers;
  if (list->kind != CT_ATTRIBUTE_ELEMENTS) ct_expect_kind(it->r, list, CT_ATTRIBUTE_LIST);
  CT_EACH(i, list->items)
    CT_PUSH(it->arena, &numbers, ct_integer_in(it->r, list->items.items[i], INT64_MIN, INT64_MAX));
  if (list->kind == CT_ATTRIBUTE_LIST) return numbers;
  const ct_type *type = ct_scalar_in(list->type);
  if (type->kind != CT_INT || type->bits > 64 || list->type->count > CT_MAX_LANES)
    ct_complain(it->r, list->loc, "expected a short list of integers");
  for (size_t i = 0; i < list->type->count; i++) {
    uint64_t top = (uint64_t)ct_element_in(it->r, list, i) << (64 - type->bits);
    CT_PUSH(it->arena, &numbers, (int64_t)top >> (64 - type->bits));
  }
  return numbers;
}

ct_numbers ct_required_numbers(const ct_import *it, const char *key, size_t count) {
  ct_numbers numbers = ct_numbers_in(it, present(it, key));
  if (numbers.len != count) ct_reject(it, "needs %zu numbers as its '%s'", count, key);
  return numbers;
}

unsigned ct_required_axes(const ct_import *it, const char *key, unsigned rank) {
  ct_numbers axes = ct_numbers_in(it, present(it, key));
  unsigned set = 0;
  CT_EACH(i, axes) {
    if (axes.items[i] < 0 || axes.items[i] >= rank || set >> axes.items[i] & 1)
      ct_reject(it, "needs its '%s' to be different axes below %u", key, rank);
    set |= 1U << axes.items[i];
  }
  return set;
}

ct_numbers ct_permutation_in(const ct_import *it, const char *key, unsigned rank) {
  ct_required_axes(it, key, rank);
  return ct_required_numbers(it, key, rank);
}

size_t ct_segment(const ct_import *it, size_t position) {
  const ct_attribute *sizes = ct_required(it, "operandSegmentSizes", CT_ATTRIBUTE_LIST);
  if (position >= sizes->items.len) ct_reject(it, "has too few 'operandSegmentSizes'");
  return (size_t)ct_integer_in(it->r, sizes->items.items[position], 0, (int64_t)it->operands.len);
}

static const char *wording(ct_arena *arena, unsigned kinds) {
  static const char *const nouns[] = {"a scalar", "a tensor", "a memref", "a vector"};
  const char *text = NULL;
  for (size_t i = 0; i < CT_COUNT(nouns); i++)
    if (kinds >> i & 1) text = text ? ct_format(arena, "%s or %s", text, nouns[i]) : nouns[i];
  return text;
}

ct_item_vec ct_take_some(ct_import *it, size_t count) {
  if (count > ct_operands_left(it)) ct_reject(it, "has too few operands");
  it->taken += count;
  return (ct_item_vec){count ? it->operands.items + it->taken - count : NULL, count, 0};
}

_Noreturn static void reject_taken(const ct_import *it, const char *wanted) {
  ct_reject(it, "needs %s as operand %zu, not %s", wanted, it->taken - 1,
            ct_spelled(it->arena, it->operands.items[it->taken - 1].type));
}

ct_item ct_take(ct_import *it, unsigned kinds) {
  ct_item item = ct_take_some(it, 1).items[0];
  if (!(item.type->kind & kinds)) reject_taken(it, wording(it->arena, kinds));
  return item;
}

ct_item ct_take_typed(ct_import *it, const ct_text_type *type) {
  ct_item item = ct_take(it, CT_TEXT_VALUE);
  if (!ct_same_type(item.type, type)) reject_taken(it, ct_spelled(it->arena, type));
  return item;
}

ct_value *ct_take_scalar(ct_import *it, const ct_type *type) {
  return ct_take_typed(it, type == &ct_i64 ? it->r->index : ct_plain_type(it->r, type)).parts[0];
}

static ct_shape empty_list(const ct_import *it, size_t count) {
  if (count > CT_MAX_RANK) ct_reject(it, "has more than %d axes", CT_MAX_RANK);
  return (ct_shape){.rank = (unsigned)count};
}

ct_shape ct_take_indices(ct_import *it, size_t count) {
  ct_shape list = empty_list(it, count);
  for (unsigned i = 0; i < list.rank; i++) list.sizes[i] = ct_take_scalar(it, &ct_i64);
  return list;
}

static ct_shape take_untold(ct_import *it, size_t count, const int64_t *numbers, int64_t untold) {
  ct_shape list = empty_list(it, count);
  for (unsigned i = 0; i < list.rank; i++)
    list.sizes[i] =
        numbers[i] == untold ? ct_take_scalar(it, &ct_i64) : ct_index(&it->b, numbers[i]);
  return list;
}

ct_shape ct_take_mixed(ct_import *it, const char *key) {
  ct_numbers numbers = ct_numbers_in(it, present(it, key));
  return take_untold(it, numbers.len, numbers.items, CT_UNTOLD);
}

ct_shape ct_take_sizes(ct_import *it, const ct_text_type *type) {
  return take_untold(it, type->rank, type->dims, CT_DYNAMIC);
}

ct_view ct_take_view(ct_import *it) {
  ct_item item = ct_take(it, CT_TEXT_MEMREF);
  return ct_unpack_view(&it->b, item.type, item.parts);
}

const ct_text_type *ct_result_type(const ct_import *it, unsigned kinds) {
  size_t next = it->results.len;
  if (next >= it->result_types.len || !(it->result_types.items[next]->kind & kinds))
    ct_reject(it, "needs %s as result %zu", wording(it->arena, kinds), next);
  return it->result_types.items[next];
}

ct_item ct_new_item(const ct_import *it, const ct_text_type *type) {
  return (ct_item){type, CT_NEW_ARRAY(it->arena, ct_value *, ct_part_count(type))};
}

ct_item ct_item_of(const ct_import *it, ct_value *value) {
  ct_item item = ct_new_item(it, ct_plain_type(it->r, value->type));
  item.parts[0] = value;
  return item;
}

ct_item_vec ct_items_of(const ct_import *it, size_t count, ct_value *const *values) {
  ct_item_vec items = {0};
  for (size_t i = 0; i < count; i++) CT_PUSH(it->arena, &items, ct_item_of(it, values[i]));
  return items;
}

ct_value_vec ct_parts_of(const ct_import *it, ct_item_vec items) {
  ct_value_vec parts = {0};
  CT_EACH(i, items) {
    for (size_t k = 0, count = ct_part_count(items.items[i].type); k < count; k++)
      CT_PUSH(it->arena, &parts, items.items[i].parts[k]);
    ct_expect_room(it, parts.len);
  }
  return parts;
}

ct_text_type_vec ct_types_of(const ct_import *it, ct_item_vec items) {
  ct_text_type_vec types = {0};
  CT_EACH(i, items) CT_PUSH(it->arena, &types, items.items[i].type);
  return types;
}

ct_item_vec ct_regroup(const ct_import *it, const ct_text_type_vec *types, ct_value **parts) {
  ct_item_vec items = {0};
  CT_EACH(i, *types) {
    CT_PUSH(it->arena, &items, (ct_item){types->items[i], parts});
    parts += ct_part_count(types->items[i]);
  }
  return items;
}

static const char *spelled_list(ct_arena *arena, const ct_text_type_vec *types) {
  enum { MOST_SHOWN = 32 };
  const char *text = "";
  for (size_t i = 0; i < types->len && i <= MOST_SHOWN; i++)
    text = ct_format(arena, "%s%s%s", text, i ? ", " : "",
                     i < MOST_SHOWN ? ct_spelled(arena, types->items[i]) : "...");
  return text;
}

void ct_expect_types(const ct_import *it, const char *verb, ct_item_vec items,
                     const ct_text_type_vec *types) {
  bool fit = items.len == types->len;
  for (size_t i = 0; fit && i < items.len; i++)
    fit = ct_same_type(items.items[i].type, types->items[i]);
  if (fit) return;
  ct_text_type_vec found = ct_types_of(it, items);
  ct_reject(it, "%s (%s), not (%s)", verb, spelled_list(it->arena, types),
            spelled_list(it->arena, &found));
}

void ct_give_item(ct_import *it, ct_item item) { CT_PUSH(it->arena, &it->results, item); }
void ct_give(ct_import *it, ct_value *value) { ct_give_item(it, ct_item_of(it, value)); }

static bool contradicts(const ct_value *value, int64_t told, int64_t untold) {
  int64_t number;
  return told != untold && ct_int_value(value, &number) && number != told;
}

void ct_give_view(ct_import *it, const ct_view *view) {
  const ct_text_type *type = ct_result_type(it, CT_TEXT_MEMREF);
  bool fits = type->rank == view->shape.rank && ct_same_type(type->element, view->element) &&
              !contradicts(view->offset, type->offset, CT_UNTOLD);
  for (unsigned i = 0; fits && i < type->rank; i++)
    fits = !contradicts(view->shape.sizes[i], type->dims[i], CT_DYNAMIC) &&
           (type->dims[i] == 1 || !type->count ||
            !contradicts(view->strides[i], type->strides[i], CT_UNTOLD));
  if (!fits) ct_reject(it, "does not give a %s", ct_spelled(it->arena, type));
  ct_item item = ct_new_item(it, type);
  ct_pack_view(view, type, item.parts);
  ct_give_item(it, item);
}
