// slices.c: what memrefs and tensors have in common: sizes, slices, reshapes and casts.
#include "ir/parse/dialects/dialects.h"

static void check_in_bounds(ct_import *it, const ct_slice *slice, const ct_shape *whole) {
  for (unsigned i = 0; i < whole->rank; i++) {
    int64_t first, size, stride, bound;
    if (ct_int_value(slice->sizes.sizes[i], &size) && size < 0)
      ct_reject(it, "has a negative size");
    if (!ct_int_value(slice->offsets.sizes[i], &first) ||
        !ct_int_value(slice->sizes.sizes[i], &size) ||
        !ct_int_value(slice->strides.sizes[i], &stride) || !ct_int_value(whole->sizes[i], &bound))
      continue;
    __int128 last = first + ((__int128)(size - 1) * stride);
    if (size && (first < 0 || first >= bound || last < 0 || last >= bound))
      ct_require(it, ct_consti(&it->b, &ct_i1, 0), "is out of bounds");
  }
}

// Which axes of size 1 are dropped may be open, but makes no difference to any element.
ct_slice ct_take_slice(ct_import *it, const ct_shape *whole, const ct_text_type *small) {
  ct_slice slice = {.offsets = ct_take_mixed(it, "static_offsets")};
  slice.sizes = ct_take_mixed(it, "static_sizes");
  slice.strides = ct_take_mixed(it, "static_strides");
  unsigned rank = whole->rank, kept = 0;
  if (slice.offsets.rank != rank || slice.sizes.rank != rank || slice.strides.rank != rank)
    ct_reject(it, "needs an offset, a size and a stride for each of %u axes", rank);
  ct_numbers told = ct_required_numbers(it, "static_sizes", rank);
  for (unsigned i = 0; i < rank; i++) {
    if (told.items[i] == 1 && (kept >= small->rank || small->dims[kept] != 1) &&
        rank - i + kept > small->rank)
      slice.dropped |= 1U << i;
    else kept++;
  }
  if (kept != small->rank) ct_reject(it, "does not match %s", ct_spelled(it->arena, small));
  check_in_bounds(it, &slice, whole);
  return slice;
}

ct_shape ct_kept(const ct_slice *slice, const ct_shape *list) {
  ct_shape kept = {0};
  for (unsigned i = 0; i < list->rank; i++)
    if (!(slice->dropped >> i & 1)) kept.sizes[kept.rank++] = list->sizes[i];
  return kept;
}

ct_numbers ct_groups_in(const ct_import *it, unsigned group_count, unsigned rank) {
  const ct_attribute_vec *groups = &ct_required(it, "reassociation", CT_ATTRIBUTE_LIST)->items;
  ct_numbers starts = {0};
  int64_t next = 0;
  bool fits = groups->len == group_count;
  CT_EACH(i, *groups) {
    ct_numbers axes = ct_numbers_in(it, groups->items[i]);
    CT_PUSH(it->arena, &starts, next);
    fits &= axes.len > 0;
    CT_EACH(k, axes) fits &= axes.items[k] == next++;
  }
  if (!fits || (group_count && next != rank))
    ct_reject(it, "needs its %u axes in order, in %u groups", rank, group_count);
  CT_PUSH(it->arena, &starts, next);
  return starts;
}

ct_shape ct_collapsed(ct_builder *b, const ct_shape *shape, ct_numbers groups) {
  ct_shape collapsed = {.rank = (unsigned)groups.len - 1};
  for (unsigned i = 0; i < collapsed.rank; i++) {
    ct_shape group = {0};
    for (int64_t axis = groups.items[i]; axis < groups.items[i + 1]; axis++)
      group.sizes[group.rank++] = shape->sizes[axis];
    collapsed.sizes[i] = ct_element_count(b, &group);
  }
  return collapsed;
}

ct_value *ct_read_element(ct_builder *b, ct_item source, ct_value *const *indices) {
  if (source.type->kind == CT_TEXT_SCALAR) return source.parts[0];
  if (source.type->kind == CT_TEXT_TENSOR) return ct_extract(b, source.parts[0], indices);
  ct_view view = ct_unpack_view(b, source.type, source.parts);
  return ct_load(b, ct_scalar_in(source.type), ct_view_address(b, &view, indices), 0);
}

ct_shape ct_take_shape_operand(ct_import *it, const ct_shape *old) {
  ct_builder *b = &it->b;
  const ct_text_type *type = ct_result_type(it, CT_TEXT_STORED);
  ct_item list = ct_take(it, CT_TEXT_STORED);
  ct_shape shape = {.rank = type->rank};
  if (list.type->rank != 1 || list.type->dims[0] != type->rank ||
      ct_scalar_in(list.type)->kind != CT_INT)
    ct_reject(it, "needs a list of %u sizes", type->rank);
  for (unsigned i = 0; i < shape.rank; i++)
    shape.sizes[i] =
        type->dims[i] != CT_DYNAMIC
            ? ct_index(b, type->dims[i])
            : ct_resize(b, ct_read_element(b, list, (ct_value *[]){ct_index(b, i)}), &ct_i64, true);
  ct_value *count = ct_element_count(b, old);
  ct_agree(it, count, ct_element_count(b, &shape));
  return shape;
}

void ct_lower_dim(ct_import *it) {
  ct_builder *b = &it->b;
  ct_shape shape = ct_sizes_of(it, ct_take(it, CT_TEXT_STORED));
  ct_value *axis = ct_take_scalar(it, &ct_i64), *size = ct_poison(b, &ct_i64);
  for (unsigned i = 0; i < shape.rank; i++)
    size = ct_select(b, ct_compare(b, CT_EQ, axis, ct_index(b, i)), shape.sizes[i], size);
  ct_give(it, size);
}

void ct_lower_rank(ct_import *it) {
  ct_give(it, ct_index(&it->b, ct_take(it, CT_TEXT_STORED).type->rank));
}

// Every result is made to conform to its declared type.
void ct_lower_cast(ct_import *it) { ct_give_item(it, ct_take(it, CT_TEXT_STORED)); }
