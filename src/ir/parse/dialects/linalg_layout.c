// linalg_layout.c: linalg.pack and linalg.unpack, which move elements between rows and tiles.
#include "ir/parse/dialects/dialects.h"

// Axis `tiled[i]` of the plain tensor is cut into tiles of `tiles.sizes[i]`. The packed tensor has
// the axes in `order`, and then those of the tiles.
typedef struct {
  ct_numbers tiled, order;
  ct_shape tiles;
} packing;

static packing take_packing(ct_import *it, const ct_text_type *plain, const ct_text_type *packed) {
  packing p = {.tiles = ct_take_mixed(it, "static_inner_tiles")};
  ct_required_axes(it, "inner_dims_pos", plain->rank);
  p.tiled = ct_required_numbers(it, "inner_dims_pos", p.tiles.rank);
  if (ct_numbers_in(it, ct_optional(it, "outer_dims_perm")).len)
    p.order = ct_permutation_in(it, "outer_dims_perm", plain->rank);
  while (p.order.len < plain->rank) CT_PUSH(it->arena, &p.order, (int64_t)p.order.len);
  if (packed->rank != plain->rank + p.tiles.rank || !plain->element->plain ||
      plain->element->plain != packed->element->plain)
    ct_reject(it, "needs one more axis for each tile, and elements of one type");
  return p;
}

static void lower_pack(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_STORED), output = ct_take(it, CT_TEXT_STORED);
  ct_value *padding = ct_segment(it, 2) ? ct_take_scalar(it, ct_scalar_in(source.type)) : NULL;
  packing p = take_packing(it, source.type, output.type);
  ct_shape sizes = ct_sizes_of(it, source), box = ct_sizes_of(it, output), place = sizes;
  ct_value *tensor = ct_as_tensor(it, source);
  ct_kernel k = ct_open_kernel(&it->b, &box);
  CT_EACH(i, p.order) place.sizes[p.order.items[i]] = k.index[i];
  CT_EACH(i, p.tiled) {
    ct_value **index = &place.sizes[p.tiled.items[i]];
    *index = ct_binary(&k.b, CT_OP_MULI, *index, p.tiles.sizes[i]);
    *index = ct_binary(&k.b, CT_OP_ADDI, *index, k.index[sizes.rank + i]);
  }
  ct_value *inside = ct_consti(&k.b, &ct_i1, 1);
  for (unsigned i = 0; padding && i < sizes.rank; i++)
    inside = ct_binary(&k.b, CT_OP_ANDI, inside,
                       ct_compare(&k.b, CT_ULT, place.sizes[i], sizes.sizes[i]));
  ct_value *value = ct_extract_if(&k.b, inside, tensor, place.sizes);
  ct_give_output(it, output,
                 ct_close_map(&k, padding ? ct_select(&k.b, inside, value, padding) : value));
}

static void lower_unpack(ct_import *it) {
  ct_item source = ct_take(it, CT_TEXT_STORED), output = ct_take(it, CT_TEXT_STORED);
  packing p = take_packing(it, output.type, source.type);
  ct_shape box = ct_sizes_of(it, output), outer = box, place;
  ct_value *tensor = ct_as_tensor(it, source);
  ct_kernel k = ct_open_kernel(&it->b, &box);
  for (unsigned i = 0; i < box.rank; i++) outer.sizes[i] = k.index[i];
  CT_EACH(i, p.tiled) {
    ct_value *index = k.index[p.tiled.items[i]];
    outer.sizes[p.tiled.items[i]] = ct_binary(&k.b, CT_OP_DIVUI, index, p.tiles.sizes[i]);
    place.sizes[box.rank + i] = ct_binary(&k.b, CT_OP_REMUI, index, p.tiles.sizes[i]);
  }
  CT_EACH(i, p.order) place.sizes[i] = outer.sizes[p.order.items[i]];
  ct_give_output(it, output, ct_close_map(&k, ct_extract(&k.b, tensor, place.sizes)));
}

#define TILING                                                                 \
  "(? outer_dims_perm = $outer_dims_perm ?) inner_dims_pos = $inner_dims_pos " \
  "inner_tiles = [$static_inner_tiles] into %"

// The text has the output last, and the generic op has it second.
static void read_packing(ct_reader *r, ct_text_op *op) {
  ct_read_operand(r, op);
  ct_read_format(r, op, "(? padding_value ( % : T0 ) ?)");
  ct_attribute *sizes = ct_add_new(r, op, "operandSegmentSizes", CT_ATTRIBUTE_LIST);
  for (int i = 0; i < 3; i++)
    CT_PUSH(r->arena, &sizes->items, ct_new_integer(r, i < 2 ? 1 : (int64_t)op->operands.len - 1));
  ct_read_format(r, op, TILING " : T -> T1");
  for (size_t i = op->operands.len - 1; i > 1; i--) {
    ct_name name = op->operands.items[i];
    op->operands.items[i] = op->operands.items[i - 1];
    op->operands.items[i - 1] = name;
  }
  CT_EACH(i, op->operand_types) op->operand_types.items[i] = NULL;
}

const ct_spelling ct_linalg_layout_ops[] = {
    {"linalg.pack", lower_pack, .read = read_packing},
    {"linalg.unpack", lower_unpack, .read = read_packing},
    {0},
};
