// depth.c: walk the depth of a product in blocks, whose part of a panel stays in the cache.
#include <math.h>

#include "cpu/kernels/windows.h"

static void cut_depth(const ct_product *p, double columns, const ct_axis_order *depth,
                      int64_t *blocks) {
  const ct_survey *s = p->survey;
  double room =
      ct_panel_budget(p) / (fmax(columns, (double)p->width) * ct_result(p->right->op)->type->size);
  if (ct_volume(s->extents, p->rows) <= p->tile.rows) return;
  for (unsigned i = depth->count; i-- > 0;) {
    unsigned axis = depth->of[i];
    bool is_known = ct_bound_of(ct_operand(s->kernel, 1 + axis));
    double extent = s->extents[axis], parts = ceil(extent / fmax(floor(room), 1));
    while (parts > 1 && parts < 2 * extent / room && fmod(extent, parts) != 0) parts++;
    if (!is_known) blocks[axis] = (int64_t)fmax(room, 1);
    else if (parts > 1 && extent > 1.25 * room) blocks[axis] = (int64_t)ceil(extent / parts);
    room /= extent;
  }
}

bool ct_is_deep(const ct_product *p, double columns) {
  int64_t blocks[CT_MAX_RANK] = {0}, any = 0;
  ct_axis_order depth = ct_by_stride(p->left, p->depth);
  cut_depth(p, columns, &depth, blocks);
  CT_EACH_AXIS(axis, p->depth) any |= blocks[axis];
  return any;
}

ct_value *ct_finish_product(ct_arena *arena, ct_op *kernel, const ct_product *whole,
                            const ct_packing *packed, int64_t width) {
  int64_t blocks[CT_MAX_RANK] = {0};
  ct_window w = {0};
  ct_axis_order depth = ct_by_stride(whole->left, whole->depth);
  ct_builder b = ct_builder_before(kernel);
  ct_value *columns = width ? ct_index(&b, width) : ct_operand(kernel, 1 + whole->columns);
  cut_depth(whole, ct_survey_kernel(arena, kernel)->extents[whole->columns], &depth, blocks);
  ct_op *loop = ct_open_blocks(&b, kernel, &depth, blocks, &w);
  if (loop) {
    ct_builder in = ct_builder_in(loop->regions[0], &b);
    ct_part sums = {ct_carry(loop, ct_kernel_init(kernel)), 0};
    ct_op *step = ct_copy_window(arena, &in, kernel, &w, &sums, NULL, NULL);
    ct_build(&in, CT_OP_YIELD, CT_VALUES(ct_result(step)));
    ct_erase(kernel);
    kernel = step;
  }
  ct_product p = ct_same_product(ct_survey_kernel(arena, kernel), whole);
  if (!packed->is_turned && ct_needs_turning(&p)) ct_turn_factor(arena, &p);
  if (!packed->kernel && (width || ct_needs_packing(&p))) ct_pack_factor(arena, &p, 0);
  kernel->operands.items[1 + whole->columns] = columns;
  return ct_result(loop ? loop : kernel);
}
