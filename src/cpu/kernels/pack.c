// pack.c: copies of a product's factors, in the order in which a tile reads them.
// Columns past the last are zeros, so that the tile loads whole vectors.
#include "cpu/kernels/indices.h"
#include "cpu/kernels/product.h"

enum { NEAR_BYTES = 768, FEW_TILES = 2, LINE_BYTES = 64, MANY_COLUMNS = 64 };

bool ct_needs_packing(const ct_product *p) {
  const ct_survey *s = p->survey;
  int64_t columns = ct_bound_of(ct_operand(s->kernel, 1 + p->columns));
  if (p->is_fixed || !ct_is_dense(p->right, p->columns) || p->right->tangled ||
      !ct_is_int(ct_operand(p->right->op, CT_AT_MASK), -1))
    return true;
  if (!p->depth || ct_volume(s->extents, p->rows) <= FEW_TILES * p->tile.rows) return false;
  ct_axis_order depth = ct_by_stride(p->right, p->depth);
  double step = p->right->strides[depth.of[depth.count - 1]] * ct_result(p->right->op)->type->size;
  return step > NEAR_BYTES || columns % s->lanes;
}

bool ct_needs_turning(const ct_product *p) {
  const ct_survey *s = p->survey;
  ct_axis_order depth = ct_by_stride(p->left, p->depth & p->left->axes);
  return depth.count && p->rows && s->extents[p->columns] >= MANY_COLUMNS &&
         p->left->strides[depth.of[depth.count - 1]] * ct_result(p->left->op)->type->size >=
             LINE_BYTES &&
         ct_volume(s->extents, p->depth) >= 2 * s->lanes;
}

// A copy of what `v` is computed from. Its extracts are further masked.
static ct_value *copy_slice(const ct_op *kernel, ct_builder *b, ct_mapping *values, ct_value *mask,
                            ct_value *v) {
  if (!v->op || !ct_is_inside(kernel, v) || ct_mapped(values, v) != v) return ct_mapped(values, v);
  CT_EACH(i, v->op->operands) copy_slice(kernel, b, values, mask, ct_operand(v->op, i));
  ct_op *copy = ct_clone(b, v->op, values);
  ct_builder ahead = ct_builder_before(copy);
  if (copy->code == CT_OP_EXTRACT)
    copy->operands.items[CT_AT_MASK] =
        ct_binary(&ahead, CT_OP_ANDI, ct_operand(copy, CT_AT_MASK), mask);
  return ct_result(copy);
}

static ct_value *padded_width(ct_builder *b, const ct_product *p, ct_value *columns) {
  int64_t bound = ct_bound_of(columns), lanes = p->survey->lanes;
  return bound ? ct_index(b, (bound + lanes - 1) / lanes * lanes) : columns;
}

// The axes of a copy: those that the result shares, the panel, and the depth.
static ct_axis_order packed_axes(const ct_product *p, const ct_access *factor, bool has_panels,
                                 unsigned *panel) {
  unsigned own = ct_axes_behind(p->survey, ct_result(factor->op));
  ct_axis_order order = ct_by_stride(&p->survey->put, own & ~p->depth & ~(1U << p->columns));
  ct_axis_order depth = ct_by_stride(p->left, own & p->depth);
  *panel = order.count;
  if (has_panels) order.of[order.count++] = p->columns;
  for (unsigned i = 0; i < depth.count; i++) order.of[order.count++] = depth.of[i];
  return order;
}

static ct_shape box_of(const ct_op *kernel, const ct_axis_order *order) {
  ct_shape box = {.rank = order->count};
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = ct_operand(kernel, 1 + order->of[i]);
  return box;
}

static void map_axes(const ct_op *kernel, const ct_axis_order *order, ct_kernel *k,
                     ct_mapping *values) {
  const ct_value_vec *indices = &kernel->regions[0]->args;
  CT_EACH(i, *indices) ct_map_value(values, indices->items[i], ct_index(&k->b, 0));
  for (unsigned i = 0; i < order->count; i++)
    ct_map_value(values, indices->items[order->of[i]], k->index[i]);
}

static ct_op *multiplication_of(const ct_product *p) {
  return ct_operand(p->survey->put.op, 0)->op;
}

static void place_of(const ct_product *p, const ct_axis_order *order, ct_value **place) {
  for (unsigned i = 0; i < order->count; i++)
    place[i] = p->survey->put.op->block->args.items[order->of[i]];
}

ct_op *ct_turn_factor(ct_arena *arena, const ct_product *p) {
  ct_op *kernel = (ct_op *)p->survey->kernel, *product = multiplication_of(p);
  ct_axis_order order = packed_axes(p, p->left, false, &(unsigned){0});
  ct_builder ahead = ct_builder_before(kernel), inside = ct_builder_before(product);
  ct_shape box = box_of(kernel, &order);
  ct_kernel k = ct_open_kernel(&ahead, &box);
  ct_mapping values = {.arena = arena};
  map_axes(kernel, &order, &k, &values);
  ct_value *place[CT_MAX_RANK], *always = ct_consti(&k.b, &ct_i1, 1);
  ct_close_map(&k, copy_slice(kernel, &k.b, &values, always, ct_result(p->left->op)));
  place_of(p, &order, place);
  product->operands.items[!p->side] = ct_extract(&inside, ct_result(k.op), place);
  return k.op;
}

static ct_value *build_copy(ct_arena *arena, const ct_product *p, int64_t width,
                            const ct_axis_order *order, unsigned panel) {
  ct_op *kernel = (ct_op *)p->survey->kernel;
  ct_builder b = ct_builder_before(kernel);
  ct_value **indices = kernel->regions[0]->args.items,
           *columns = ct_operand(kernel, 1 + p->columns);
  ct_shape box = box_of(kernel, order);
  box.sizes[box.rank - 1] = width ? ct_index(&b, width) : padded_width(&b, p, columns);
  if (width) box.sizes[panel] = ct_parts_of(&b, columns, width);
  ct_kernel k = ct_open_kernel(&b, &box);
  ct_mapping values = {.arena = arena};
  map_axes(kernel, order, &k, &values);
  ct_value *column = k.index[box.rank - 1];
  if (width) column = ct_plus(&k.b, column, ct_scaled(&k.b, k.index[panel], width));
  ct_map_value(&values, indices[p->columns], column);
  int64_t count;
  bool is_exact = ct_int_value(columns, &count) ? count % (width ? width : p->survey->lanes) == 0
                                                : box.sizes[box.rank - 1] == columns;
  ct_value *mask =
      is_exact ? ct_consti(&k.b, &ct_i1, 1) : ct_compare(&k.b, CT_SLT, column, columns);
  return ct_close_map(&k, copy_slice(kernel, &k.b, &values, mask, ct_result(p->right->op)));
}

ct_packing ct_pack_factor(ct_arena *arena, const ct_product *p, int64_t width) {
  unsigned panel;
  ct_axis_order order = packed_axes(p, p->right, width, &panel);
  order.of[order.count++] = p->columns;
  ct_value *copy = build_copy(arena, p, width, &order, panel), *place[CT_MAX_RANK];
  ct_op *product = multiplication_of(p);
  ct_builder b = ct_builder_before(product);
  place_of(p, &order, place);
  ct_packing packing = {.kernel = copy->op};
  if (width) {
    ct_value *column = place[panel];
    packing.panel = place[panel] = ct_binary_imm(&b, CT_OP_DIVUI, column, width);
    packing.in_panel = place[order.count - 1] = ct_binary_imm(&b, CT_OP_REMUI, column, width);
  }
  product->operands.items[p->side] = ct_extract(&b, copy, place);
  return packing;
}
