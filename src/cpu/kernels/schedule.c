// schedule.c: order the axes of a kernel, by the strides of its accesses.
#include "cpu/kernels/schedule.h"

#include <math.h>

#include "back/target.h"

enum { FEWEST_POINTS = 8, LINE_ELEMENTS = 16, FEW_ROWS = 4 };

static bool continues(const ct_access *a, unsigned outer, unsigned inner, double size) {
  return ct_has_stride(a, outer) && ct_has_stride(a, inner) &&
         a->strides[outer] == a->strides[inner] * size;
}

static bool is_static(const ct_nest_plan *c, unsigned axis) {
  CT_EACH_AXIS(part, c->joined[axis] | 1U << axis) {
    if (!ct_is(ct_operand(c->survey->kernel, 1 + part), CT_OP_CONSTANT)) return false;
  }
  return true;
}

static bool can_join(const ct_nest_plan *c, unsigned outer, unsigned inner) {
  const ct_survey *s = c->survey;
  bool all = is_static(c, inner) && continues(&s->put, outer, inner, s->extents[inner]);
  CT_EACH(i, s->reads) all = all && continues(&s->reads.items[i], outer, inner, s->extents[inner]);
  return all;
}

// Addresses are linear, so an index may run on past its size where the next axis would take over.
static void join_axes(ct_nest_plan *c) {
  ct_survey *s = c->survey;
  for (unsigned before = 0; before != s->axes;) {
    before = s->axes;
    CT_EACH_AXIS(inner, s->axes & ~s->computed) {
      CT_EACH_AXIS(outer, s->axes & ~s->computed & ~(1U << inner)) {
        if (!can_join(c, outer, inner)) continue;
        c->joined[inner] |= c->joined[outer] | 1U << outer;
        s->extents[inner] *= s->extents[outer];
        s->extents[outer] = 1;
        s->axes &= ~(1U << outer);
      }
    }
  }
}

// Under a mask that changes along them, a place may be out of bounds at all their points.
static unsigned combined_axes(const ct_survey *s, bool covers) {
  unsigned axes = s->kernel->imm == CT_SET ? 0 : s->axes & ~s->put.axes;
  return covers || !(ct_axes_behind(s, ct_operand(s->put.op, CT_AT_MASK)) & axes) ? axes : 0;
}

// The read of vectors that the most rows can share.
static const ct_access *shared_read(const ct_nest_plan *c, unsigned inner, unsigned *rows) {
  const ct_survey *s = c->survey;
  const ct_access *best = NULL;
  *rows = 0;
  CT_EACH(i, s->reads) {
    const ct_access *a = &s->reads.items[i];
    unsigned still = s->axes & ~inner & ~ct_axes_behind(s, ct_result(a->op));
    if (!(a->axes >> c->lanes & 1) || !(a->axes & inner) ||
        (best && ct_volume(s->extents, still) <= ct_volume(s->extents, *rows)))
      continue;
    best = a;
    *rows = still;
  }
  return best;
}

static bool is_padded(const ct_nest_plan *c) {
  const ct_survey *s = c->survey;
  double width = ceil(s->extents[c->lanes] / s->lanes) * s->lanes;
  if (s->may_trap || c->joined[c->lanes] || !ct_bound_of(ct_operand(s->kernel, 1 + c->lanes)) ||
      (s->computed >> c->lanes & 1))
    return false;
  CT_EACH(i, s->reads) {
    const ct_access *a = &s->reads.items[i];
    const ct_type *type = ct_accessed_tensor(a->op)->type;
    if ((a->axes >> c->lanes & 1) && (ct_plain_index(a->op, c->lanes) + 1 != (int)type->rank ||
                                      (double)type->dims[type->rank - 1] < width))
      return false;
  }
  return true;
}

static unsigned largest_divisor(double whole, unsigned most) {
  while (most > 1 && fmod(whole, most) != 0) most--;
  return most;
}

static unsigned count_vector_reads(const ct_nest_plan *c) {
  unsigned count = 0;
  CT_EACH(i, c->survey->reads) count += c->survey->reads.items[i].axes >> c->lanes & 1;
  return count;
}

static ct_register_tile choose_tile(const ct_nest_plan *c, unsigned rows) {
  const ct_survey *s = c->survey;
  double vectors = ceil(s->extents[c->lanes] / s->lanes), height = ct_volume(s->extents, rows);
  if (s->arithmetic > CT_CHEAP_BODY) return (ct_register_tile){1, 1};
  if (c->folds_lanes) return (ct_register_tile){(unsigned)fmin(height, FEW_ROWS), 1};
  if (count_vector_reads(c) == 1 && ct_is_contraction(s->kernel))
    return ct_choose_register_tile(s->kernel->block->func, height, vectors);
  if (height >= FEW_ROWS) return (ct_register_tile){(unsigned)fmin(height, CT_MOST_ROWS), 1};
  return (ct_register_tile){1, largest_divisor(floor(s->extents[c->lanes] / s->lanes), 4)};
}

// Rows along one axis lie a constant apart. That is worth a tile that is a little lower.
static void order_rows(ct_nest_plan *c, unsigned rows) {
  const ct_survey *s = c->survey;
  ct_axis_order all = ct_by_stride(&s->put, rows);
  unsigned last = all.count ? all.of[all.count - 1] : 0;
  unsigned even =
      all.count && is_static(c, last) ? largest_divisor(s->extents[last], c->tile.rows) : 0;
  if (c->tile.rows == 1) {
    c->middle = all;
  } else if (all.count > 1 && even + (c->tile.vectors == 1) >= c->tile.rows) {
    c->middle = all;
    c->middle.count--;
    c->rows = (ct_axis_order){1, {last}};
    c->tile.rows = even;
  } else {
    c->rows = all;
  }
}

// A dense part of a much larger tensor, which several tiles of rows read, is a panel.
static bool is_panel(const ct_nest_plan *c, const ct_access *a, unsigned inner) {
  const ct_survey *s = c->survey;
  double extents[CT_MAX_RANK], run, all = ct_bytes_of(ct_accessed_tensor(a->op));
  for (unsigned axis = 0; axis < CT_MAX_RANK; axis++) extents[axis] = 1;
  unsigned walked = inner | 1U << c->lanes;
  CT_EACH_AXIS(axis, walked) walked |= c->joined[axis];
  CT_EACH_AXIS(axis, walked) {
    extents[axis] = (double)ct_bound_of(ct_operand(s->kernel, 1 + axis));
    if (!extents[axis]) return false;
  }
  double part = ct_footprint(a, extents, &run);
  return run == part && all >= 2 * part && all > ct_cache_bytes(s->kernel->block->func) / 4.0 &&
         s->extents[c->lanes] <= c->tile.vectors * s->lanes && c->rows.count && !c->folds_lanes;
}

static void order_reduction(ct_nest_plan *c, unsigned inner) {
  const ct_survey *s = c->survey;
  unsigned rows, others = s->axes & ~(1U << c->lanes);
  const ct_access *shared = shared_read(c, inner, &rows);
  c->has_strips = !c->folds_lanes;
  c->is_padded = is_padded(c);
  c->tile = choose_tile(c, rows);
  c->inner = ct_by_stride(shared ? shared : &s->put, inner & others);
  c->outer = ct_by_stride(&s->put, others & ~inner & ~rows);
  order_rows(c, rows);
  if (shared && is_panel(c, shared, inner)) c->streams = shared;
}

static bool turn_rows(ct_nest_plan *c, const ct_access *a, unsigned axis) {
  const ct_survey *s = c->survey;
  if (!ct_can_turn(s, a, c->lanes, axis) || !is_static(c, axis) || s->extents[axis] < FEW_ROWS)
    return false;
  c->rows = (ct_axis_order){1, {axis}};
  c->tile.rows = (unsigned)fmin(s->extents[axis], CT_MOST_ROWS);
  if (s->lanes < LINE_ELEMENTS && fmod(s->extents[c->lanes], 2 * s->lanes) == 0)
    c->tile.vectors = 2;
  return true;
}

// An access that is not dense along the lanes meets its lines again, if its own dense axis is next.
static void order_map(ct_nest_plan *c) {
  const ct_survey *s = c->survey;
  unsigned others = s->axes & ~(1U << c->lanes) & ~s->unrolled;
  for (size_t i = 0; i <= s->reads.len && !c->has_strips; i++) {
    const ct_access *a = i < s->reads.len ? &s->reads.items[i] : &s->put;
    double apart = fabs(a->strides[c->lanes]);
    CT_EACH_AXIS(axis, apart >= FEW_ROWS ? others & a->axes : 0) {
      if (fabs(a->strides[axis]) >= fmin(apart, LINE_ELEMENTS)) continue;
      if (c->rows.count || !turn_rows(c, a, axis)) c->middle.of[c->middle.count++] = axis;
      others &= ~(1U << axis);
      c->has_strips = true;
    }
  }
  c->outer = ct_by_stride(&s->put, others);
}

// A long chain of ops waits for itself, unless those of several vectors alternate.
static unsigned count_registers(const ct_nest_plan *c) {
  const ct_survey *s = c->survey;
  double vectors = s->extents[c->lanes] / s->lanes;
  if (s->unrolled || (s->arithmetic < CT_CHEAP_BODY * 2 && !c->folds_lanes) || vectors < 2)
    return 1;
  bool is_three = vectors == 3 && is_static(c, c->lanes) && 3 * s->lanes <= CT_MOST_LANES;
  return is_three ? 3 : 2;
}

bool ct_plan_nest(ct_arena *arena, const ct_op *kernel, ct_nest_plan *out) {
  ct_survey *s = ct_survey_kernel(arena, kernel);
  *out = (ct_nest_plan){.survey = s, .tile = {1, 1}, .registers = 1};
  bool covers = ct_covers_result(kernel);
  if (ct_volume(s->extents, s->axes) < FEWEST_POINTS) return false;
  join_axes(out);
  unsigned inner = combined_axes(s, covers);
  int lanes = ct_choose_lanes(s, s->axes & (s->put.axes | inner));
  if (lanes < 0) return false;
  out->lanes = (unsigned)lanes;
  out->folds_lanes = inner >> lanes & 1;
  const ct_value *init = ct_kernel_init(kernel);
  if (covers && ct_is(init, CT_OP_SPLAT) && !(s->axes & ~s->put.axes & ~inner))
    out->initial = ct_operand(init->op, 0);
  if (ct_only_resets(init)) out->initial = ct_operand(ct_kernel_put(init->op), 0);
  if (inner) order_reduction(out, inner);
  else order_map(out);
  if (!out->has_strips && out->tile.rows == 1) out->registers = count_registers(out);
  return true;
}
