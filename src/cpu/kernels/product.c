// product.c: choose a product's columns and its tile, by estimated cycles.
// A core is taken to start two multiply-adds and two loads in a cycle, to finish one in four, and
// to get half a vector from its second cache.
#include "cpu/kernels/product.h"

#include <math.h>

#include "back/target.h"

static const double copying_cycles = 0.15;  // to pack one element

static double tile_cycles(double rows, double vectors) {
  double busiest = fmax(fmax(rows * vectors, rows + vectors) / 2, fmax(4, 2 * vectors));
  return rows ? busiest + (0.12 * rows) + (0.04 * vectors) + 0.1 : 0;
}

double ct_step_cycles(ct_register_tile tile, double rows, double vectors) {
  double whole = floor(rows / tile.rows);
  return ceil(vectors / tile.vectors) * ((whole * tile_cycles(tile.rows, tile.vectors)) +
                                         tile_cycles(rows - (whole * tile.rows), tile.vectors));
}

// Beside the sums, registers hold the vectors of the right factor and one element of the left.
ct_register_tile ct_choose_register_tile(const ct_func *func, double rows, double vectors) {
  unsigned registers = ct_count_registers(func) - (ct_has_only_sse(func) ? 2 : 1);
  ct_register_tile best = {1, 1};
  double least = INFINITY;
  for (unsigned v = 1; v <= CT_MOST_VECTORS && v <= vectors; v++) {
    for (unsigned r = 1; r <= CT_MOST_ROWS && r <= rows && (r + (r > 1)) * v <= registers; r++) {
      double cycles = ct_step_cycles((ct_register_tile){r, v}, rows, vectors);
      if (cycles >= least) continue;
      least = cycles;
      best = (ct_register_tile){r, v};
    }
  }
  return best;
}

const ct_op *ct_factor_of(const ct_op *kernel, size_t which) {
  if (!ct_is_contraction(kernel)) return NULL;
  const ct_value *factor = ct_operand(ct_operand(ct_kernel_put(kernel), 0)->op, which);
  return ct_is(factor, CT_OP_EXTRACT) && ct_is_inside(kernel, factor) ? factor->op : NULL;
}

static double estimate(const ct_product *p, double turning) {
  const ct_survey *s = p->survey;
  unsigned columns = 1U << p->columns;
  double step = ct_step_cycles(p->tile, ct_volume(s->extents, p->rows),
                               ceil(s->extents[p->columns] / s->lanes));
  double cycles = step * ct_volume(s->extents, s->axes & ~p->rows & ~columns);
  if (!p->is_fixed)
    cycles += ct_volume(s->extents, p->right->axes) *
              (ct_is_dense(p->right, p->columns) ? copying_cycles : CT_TURNING_CYCLES);
  if (ct_needs_turning(p)) cycles += ct_volume(s->extents, p->left->axes) * CT_TURNING_CYCLES * 2;
  return cycles +
         (ct_is_dense(&s->put, p->columns) ? 0 : turning * ct_volume(s->extents, s->put.axes));
}

bool ct_plan_product(const ct_survey *s, const bool fixed[2], double turning, ct_product *out) {
  const ct_op *factors[] = {ct_factor_of(s->kernel, 0), ct_factor_of(s->kernel, 1)};
  if (!factors[0] || !factors[1] || !s->lanes || s->may_trap || !(s->axes & ~s->put.axes) ||
      !ct_is_int(ct_operand(s->put.op, CT_AT_MASK), -1))
    return false;
  if (__builtin_popcount(s->axes) == CT_MAX_RANK) return false;  // panels need one more axis
  double least = INFINITY;
  for (size_t side = 0; side < 2; side++) {
    unsigned own = ct_axes_behind(s, ct_result(factors[side])),
             other = ct_axes_behind(s, ct_result(factors[!side]));
    ct_product p = {.survey = s,
                    .left = ct_access_behind(s, ct_result(factors[!side])),
                    .right = ct_access_behind(s, ct_result(factors[side])),
                    .side = side,
                    .rows = s->put.axes & ~own,
                    .depth = s->axes & ~s->put.axes,
                    .is_fixed = fixed[side]};
    CT_EACH_AXIS(axis, p.rows || p.is_fixed ? s->parallel & own & ~other : 0) {
      p.columns = axis;
      p.tile = ct_choose_register_tile(s->kernel->block->func, ct_volume(s->extents, p.rows),
                                       ceil(s->extents[axis] / s->lanes));
      p.width = (int64_t)p.tile.vectors * s->lanes;
      double cycles = estimate(&p, turning);
      if (cycles >= least) continue;
      least = cycles;
      *out = p;
    }
  }
  int plain = ct_choose_lanes(s, s->axes);
  return least < (plain < 0
                      ? INFINITY
                      : ct_vector_cycles(s, (unsigned)plain) * ceil(s->extents[plain] / s->lanes) *
                            ct_volume(s->extents, s->axes & ~(1U << plain)) *
                            (isfinite(least) && out->is_fixed ? 4 : 1));
}

ct_product ct_same_product(const ct_survey *s, const ct_product *whole) {
  ct_product p = *whole;
  const ct_op *product = ct_operand(s->put.op, 0)->op;
  p.survey = s;
  p.left = ct_access_behind(s, ct_operand(product, !p.side));
  p.right = ct_access_behind(s, ct_operand(product, p.side));
  p.rows &= s->axes;
  p.depth &= s->axes;
  return p;
}

double ct_panel_budget(const ct_product *p) {
  return ct_cache_bytes(p->survey->kernel->block->func) / 4.0;
}
