// product_plan.c: choose the axis of a contraction that goes in vector lanes, by estimated cycles.
#include <math.h>

#include "back/target.h"
#include "cpu/products.h"

enum { GUESSED_SIZE = 128 };

// Cycles to move one element, in whole vectors or alone; and for one product in plain loops.
static const double dense_cost = 0.15, strided_cost = 1, plain_cost = 0.25, setup_cost = 200;

static double size_of(const ct_axis *axis) {
  int64_t size;
  return ct_int_value(axis->size, &size) ? (double)size : GUESSED_SIZE;
}

static double volume(const ct_axes *group) {
  double product = 1;
  for (unsigned i = 0; i < group->count; i++) product *= size_of(&group->axes[i]);
  return product;
}

static unsigned movers(const ct_axis *axis) {
  unsigned set = 0;
  for (unsigned i = 0; i < 3; i++) set |= (unsigned)(axis->strides[i] != NULL) << i;
  return set;
}

static bool continues(const ct_axis *outer, const ct_axis *inner) {
  int64_t size, near, far;
  if (movers(outer) != movers(inner) || !ct_int_value(inner->size, &size)) return false;
  for (size_t i = 0; i < 3; i++)
    if (outer->strides[i] &&
        !(ct_int_value(inner->strides[i], &near) && ct_int_value(outer->strides[i], &far) &&
          (__int128)near * size == far))
      return false;
  return true;
}

// Drops the axes of one point, and joins those that walk on where another ends.
static ct_axes essential_axes(ct_builder *b, const ct_contraction *c) {
  ct_axes all = {0};
  for (unsigned i = 0; i < c->rank; i++) {
    ct_axis axis = c->axes[i];
    if (ct_is_int(axis.size, 1)) continue;
    unsigned at = 0;
    while (at < all.count && !continues(&all.axes[at], &axis)) at++;
    if (at < all.count) axis.size = ct_binary(b, CT_OP_MULI, all.axes[at].size, axis.size);
    else all.count++;
    all.axes[at] = axis;
  }
  return all;
}

static ct_product arrange(const ct_contraction *c, const ct_axes *all, unsigned columns) {
  size_t side = all->axes[columns].strides[1] ? 0 : 1;  // the factor of the rows
  ct_product p = {.pointers = {c->pointers[side], c->pointers[!side], c->pointers[CT_SUM]},
                  .types = {c->types[side], c->types[!side], c->types[CT_SUM]}};
  for (unsigned i = 0; i < all->count; i++) {
    const ct_axis *given = &all->axes[i];
    ct_axis axis = {given->size,
                    {given->strides[side], given->strides[!side], given->strides[CT_SUM]}};
    ct_axes *group = &p.loops;
    if (movers(&axis) == 5) group = &p.rows;
    if (movers(&axis) == 3) group = &p.depth;
    if (i == columns) p.columns = axis;
    else group->axes[group->count++] = axis;
  }
  return p;
}

static double padded(double size, unsigned unit) { return ceil(size / unit) * unit; }

// A narrow tile has too few sums to hide the latency of each.
static double cycles(const ct_product *p) {
  static const double slowdown[CT_MOST_TILE_VECTORS + 1] = {0, 1.6, 1.05, 1.02, 1};
  double rows = volume(&p->rows), depth = volume(&p->depth), columns = size_of(&p->columns);
  double products = padded(rows, CT_TILE_ROWS) * padded(columns, p->lanes * p->vectors) * depth;
  double packing =
      depth * columns * (ct_is_int(p->columns.strides[1], 1) ? dense_cost : strided_cost);
  double adding =
      rows * columns * (ct_is_int(p->columns.strides[CT_SUM], 1) ? dense_cost : strided_cost);
  double passes = ceil(depth * p->types[CT_SUM]->size / CT_DEPTH_BYTES);
  return volume(&p->loops) * ((products * slowdown[p->vectors] / (2 * p->lanes)) + packing +
                              (adding * passes) + setup_cost);
}

bool ct_plan_product(ct_builder *b, const ct_contraction *c, ct_product *out) {
  if (c->types[CT_SUM] != &ct_f32 && c->types[CT_SUM] != &ct_f64) return false;
  const ct_func *func = b->block->func;
  ct_axes all = essential_axes(b, c);
  unsigned most_vectors = (ct_count_registers(func) - 2) / (CT_TILE_ROWS + 1);
  double best = volume(&all) * plain_cost;
  out->vectors = 0;
  for (unsigned i = 0; i < all.count; i++) {
    if (movers(&all.axes[i]) != 5 && movers(&all.axes[i]) != 6) continue;
    ct_product p = arrange(c, &all, i);
    p.lanes = ct_register_bits(func) / c->types[CT_SUM]->bits;
    for (p.vectors = 1; p.rows.count && p.depth.count && p.vectors <= most_vectors; p.vectors++) {
      if (cycles(&p) >= best) continue;
      best = cycles(&p);
      *out = p;
    }
  }
  return out->vectors;
}
