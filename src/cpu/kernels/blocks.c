// blocks.c: the size of a group's tiles, by an estimate of its time.
// That counts arithmetic, the bytes that come from outside the core, and how evenly the tiles fall
// on a few threads. It does not know their number, so results never depend on that.
#include <math.h>

#include "back/target.h"
#include "cpu/kernels/groups.h"

enum { NEAREST_CACHE = 32 << 10, FEW_PARTS = 16, SHORTEST_DEPTH = 128 };

static const double call_cycles = 60, waking_cycles = 7000;
static const double far_bytes = 16, near_bytes = 64;  // in a cycle, from outside and inside a core
static const double memory_bytes = 2;  // that can be fetched ahead in a cycle, without delay
static const double run_bytes = 96;    // what it costs to start on a run of memory

typedef struct {
  const ct_group *g;
  double cache, tiles;
  double parts[CT_MAX_RANK];
  unsigned kept;  // the members whose results are needed outside
} model;

// An unknown first size is likely that of a batch, and may well be 1.
static bool is_batch(const ct_group *g, unsigned dimension) {
  const ct_member *m = g->members[0];
  return !ct_bound_of(ct_operand(m->kernel, 1 + dimension)) &&
         ct_result(m->kernel)->type->rank > 2 && ct_plain_index(m->survey->put.op, dimension) == 0;
}

static double extent_of(const ct_group *g, unsigned dimension) {
  return is_batch(g, dimension) ? 1 : g->members[0]->survey->extents[dimension];
}

static void tile_extents(const ct_group *g, const ct_member *m, double *extents) {
  for (unsigned axis = 0; axis < CT_MAX_RANK; axis++) extents[axis] = m->survey->extents[axis];
  CT_EACH_AXIS(d, g->dimensions) {
    if (g->blocks[d]) extents[m->axes[d]] = (double)g->blocks[d];
  }
}

static double product_cycles(const ct_product *p, const double *extents) {
  const ct_survey *s = p->survey;
  double columns = extents[p->columns], size = ct_result(p->right->op)->type->size;
  double depth = fmin(ct_volume(extents, p->depth), p->is_fixed ? INFINITY : SHORTEST_DEPTH);
  if (columns > (double)p->width && columns * depth * size > ct_panel_budget(p)) return INFINITY;
  double step = ct_step_cycles(p->tile, ct_volume(extents, p->rows), ceil(columns / s->lanes));
  return step * ct_volume(extents, s->axes & ~p->rows & ~(1U << p->columns));
}

static double member_cycles(const ct_member *m, const double *extents) {
  enum { LOOP_CYCLES = 2 };
  const ct_survey *s = m->survey;
  if (m->is_product) return product_cycles(&m->product, extents);
  if (m->lanes < 0) return m->cycles * ct_volume(extents, s->axes);
  return ((m->cycles * ceil(extents[m->lanes] / s->lanes)) + LOOP_CYCLES) *
         ct_volume(extents, s->axes & ~(1U << m->lanes));
}

// For all tiles. What stays in the cache from one tile to the next is fetched once by each thread.
static double traffic(const model *o, const ct_member *m, const ct_access *a,
                      const double *extents) {
  double run, part = ct_footprint(a, extents, &run), times = o->tiles;
  for (unsigned i = o->g->order.count; part <= o->cache / 2 && i-- > 0;) {
    unsigned d = o->g->order.of[i];
    if (o->parts[d] > 1 && (a->axes >> m->axes[d] & 1)) break;
    times /= o->parts[d];
  }
  double whole = ct_bytes_of(ct_accessed_tensor(a->op));
  bool is_packed = m->is_product && a == m->product.right && m->product.is_fixed;
  double bytes = fmax(times, fmin(o->tiles, 2)) * part * (is_packed ? 1 : 1 + (run_bytes / run));
  if (whole > o->cache / 2) return bytes / far_bytes;
  return (fmin(bytes, 2 * whole) / far_bytes) + (bytes / near_bytes);
}

// A panel comes from memory while the one before it is in use, if that is one whole tile's work.
static double waiting_cycles(const ct_member *m, const double *extents) {
  const ct_product *p = &m->product;
  double whole = ct_bytes_of(ct_accessed_tensor(p->right->op)), run;
  double part = ct_footprint(p->right, extents, &run), cycles = product_cycles(p, extents);
  if (!p->is_fixed || whole <= ct_panel_budget(p)) return 0;
  bool is_one_panel = ct_volume(extents, p->right->axes & ~p->depth) <= (double)p->width;
  return fmax(0, (whole / memory_bytes) - (is_one_panel ? cycles * whole / part : 0));
}

// A copy that several tiles share goes through memory. Any other is scratch, a block at a time.
static double copying_cycles(const model *o, const ct_member *m, const double *extents,
                             double *scratch) {
  const ct_product *p = &m->product;
  const double *whole = m->survey->extents, size = ct_result(p->right->op)->type->size;
  double cycles = 0, columns = extents[p->columns];
  if (!p->is_fixed && ct_needs_packing(p) &&
      ct_volume(extents, p->rows) < ct_volume(whole, p->rows))
    cycles += 2 * size * ct_volume(whole, p->right->axes) / far_bytes;
  if (!ct_needs_turning(p)) return cycles;
  if (columns < whole[p->columns])
    return cycles + (o->tiles * size * ct_volume(extents, p->left->axes) / far_bytes) +
           (4 * size * ct_volume(whole, p->left->axes) / far_bytes);
  double share = fmin(1, ct_panel_budget(p) / (size * columns * ct_volume(extents, p->depth)));
  *scratch += share * size * ct_volume(extents, p->left->axes);
  return cycles;
}

static double scratch_cycles(const model *o, double bytes) {
  if (bytes <= NEAREST_CACHE) return 0;
  return 2 * bytes / (bytes <= o->cache / 3 ? near_bytes : far_bytes / 2);
}

static double all_cycles(const model *o) {
  double cycles = 0, scratch = 0, extents[CT_MAX_RANK], run;
  for (unsigned i = 0; i < o->g->count; i++) {
    const ct_member *m = o->g->members[i];
    const ct_survey *s = m->survey;
    tile_extents(o->g, m, extents);
    cycles += o->tiles * (member_cycles(m, extents) + call_cycles);
    if (m->is_product)
      cycles += waiting_cycles(m, extents) + copying_cycles(o, m, extents, &scratch);
    CT_EACH(k, s->reads) {
      const ct_access *a = &s->reads.items[k];
      bool is_again = k && ct_accessed_tensor(a->op) == ct_accessed_tensor(a[-1].op);
      if (!is_again && !ct_giver_of(o->g, ct_accessed_tensor(a->op)))
        cycles += traffic(o, m, a, extents);
    }
    if (o->kept >> i & 1) cycles += traffic(o, m, &s->put, extents);
    if (!(o->kept >> i & 1) || m->kernel->imm != CT_SET)
      scratch += ct_footprint(&s->put, extents, &run);
  }
  return cycles + (o->tiles * scratch_cycles(o, scratch));
}

static double estimate(model *o) {
  double unevenness = 1;
  o->tiles = 1;
  CT_EACH_AXIS(d, o->g->dimensions) {
    double extent = extent_of(o->g, d), block = (double)o->g->blocks[d];
    o->parts[d] = block ? ceil(extent / block) : 1;
    o->tiles *= o->parts[d];
    if (block && fmod(extent, block) != 0) unevenness += 0.02;
  }
  double cycles = all_cycles(o) * unevenness;
  if (o->tiles == 1) return cycles;
  double rounds = (0.85 * ceil(o->tiles / 2)) + (0.15 * ceil(o->tiles / 8)) + 0.25;
  return (cycles / o->tiles * rounds) + waking_cycles;
}

static const ct_product *product_along(const ct_group *g, unsigned dimension) {
  for (unsigned i = 0; i < g->count; i++) {
    const ct_member *m = g->members[i];
    if (m->is_product && m->product.columns == m->axes[dimension]) return &m->product;
  }
  return NULL;
}

// What a block along a dimension had best be a multiple of.
static int64_t unit_along(const ct_group *g, unsigned dimension) {
  int64_t unit = 1;
  for (unsigned i = 0; i < g->count; i++) {
    const ct_member *m = g->members[i];
    if (m->lanes == (int)m->axes[dimension]) return m->survey->lanes;
    if (m->is_product && (m->product.rows >> m->axes[dimension] & 1)) unit = m->product.tile.rows;
  }
  return unit;
}

static void try_block(ct_group *g, model *o, unsigned dimension, int64_t block) {
  int64_t before = g->blocks[dimension];
  if ((double)block >= extent_of(g, dimension)) block = 0;
  if (block == before) return;
  g->blocks[dimension] = block;
  double cycles = estimate(o);
  if (cycles < g->cycles) g->cycles = cycles;
  else g->blocks[dimension] = before;
}

static void try_blocks(ct_group *g, model *o, unsigned dimension) {
  const ct_product *product = product_along(g, dimension);
  int64_t extent = (int64_t)fmin(extent_of(g, dimension), 1e15), unit = unit_along(g, dimension);
  try_block(g, o, dimension, product ? product->width : 1);
  try_block(g, o, dimension, 0);
  for (int64_t parts = 2; !product && parts < extent; parts += parts < FEW_PARTS ? 1 : parts) {
    if (extent % parts == 0) try_block(g, o, dimension, extent / parts);
    if (!(parts & (parts - 1)))
      try_block(g, o, dimension, (((extent + parts - 1) / parts) + unit - 1) / unit * unit);
  }
}

// Tiles that share a panel follow each other, unless all panels fit in the cache.
static void order_dimensions(ct_group *g) {
  g->order = ct_by_stride(&g->members[0]->survey->put, g->dimensions);
  for (unsigned i = 0; i < g->count; i++) {
    const ct_member *m = g->members[i];
    if (!m->is_product ||
        ct_bytes_of(ct_accessed_tensor(m->product.right->op)) <= ct_panel_budget(&m->product))
      continue;
    ct_axis_order natural = g->order;
    g->order.count = 0;
    for (unsigned is_row = 0; is_row < 2; is_row++) {
      for (unsigned k = 0; k < natural.count; k++)
        if ((m->product.rows >> m->axes[natural.of[k]] & 1) == is_row)
          g->order.of[g->order.count++] = natural.of[k];
    }
  }
}

// From whole rows in panels, and then from few rows of all columns; one dimension changes at a
// time.
static void descend(ct_group *g, model *o, bool starts_small) {
  CT_EACH_AXIS(d, g->dimensions) {
    const ct_product *product = product_along(g, d);
    int64_t small = product ? product->width : unit_along(g, d);
    bool is_cut = product ? !starts_small : starts_small;
    g->blocks[d] = is_cut && (double)small < extent_of(g, d) ? small : 0;
    if (is_batch(g, d)) g->blocks[d] = 1;
  }
  g->cycles = estimate(o);
  for (unsigned step = 0; step < 2 * g->order.count; step++) {
    unsigned i = step % g->order.count, d = g->order.of[starts_small ? g->order.count - 1 - i : i];
    if (!is_batch(g, d)) try_blocks(g, o, d);
  }
}

void ct_choose_blocks(ct_group *g) {
  model o = {.g = g, .cache = ct_cache_bytes(g->members[0]->kernel->block->func)};
  for (unsigned i = 0; i < g->count; i++)
    o.kept |= (unsigned)ct_is_used_outside(g, g->members[i]) << i;
  for (unsigned d = 0; d < CT_MAX_RANK; d++) g->blocks[d] = 0;
  order_dimensions(g);
  descend(g, &o, false);
  ct_group coarse = *g;
  if (g->order.count > 1) descend(g, &o, true);
  if (coarse.cycles <= g->cycles) *g = coarse;
}
