// nest.c: a kernel as the loops of its schedule, with lanes.
// A last tile of rows is a lower one, or repeats the last row if their number is not a constant.
#include <math.h>

#include "cpu/kernels/passes.h"
#include "cpu/kernels/points.h"

enum { LINE_BYTES = 64, MOST_SUMS = CT_MOST_ROWS * CT_MOST_VECTORS };
enum { LONGEST_SUM = 256, FEW_SUMS = 4 };

typedef struct {
  const ct_kernel_job *job;
  const ct_nest_plan *c;
  ct_value *sizes[CT_MAX_RANK];
} nest;

typedef struct {
  ct_value *start, *lanes;  // the first column, and how many of each vector run
  unsigned vectors;
  ct_value *end;  // the columns from here on are not put; may be null
} strip;

typedef struct {
  strip strip;
  unsigned count;
  ct_point rows[CT_MOST_ROWS];
  ct_value *guards[CT_MOST_ROWS];
  ct_value *ahead, *pace;  // where it starts to fetch the next panel, and the bytes for each step
} tile;

static ct_value *plus(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary_nsw(b, CT_OP_ADDI, x, y);
}

static ct_value *scaled(ct_builder *b, ct_value *x, int64_t factor) {
  return ct_binary_nsw(b, CT_OP_MULI, x, ct_index(b, factor));
}

static ct_value *parts_of(ct_builder *b, ct_value *total, int64_t each) {
  return ct_binary_imm(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_ADDI, total, each - 1), each);
}

static ct_value *volume(const nest *n, ct_builder *b, const ct_axis_order *axes) {
  ct_value *product = ct_index(b, 1);
  for (unsigned i = 0; i < axes->count; i++)
    product = ct_binary_nsw(b, CT_OP_MULI, n->sizes[axes->of[i]], product);
  return product;
}

static ct_builder repeat(ct_builder b, ct_value *count, ct_value **index) {
  if (!ct_is_int(count, 1)) return ct_repeat(&b, count, index);
  *index = ct_index(&b, 0);
  return b;
}

static ct_builder each_point(const nest *n, ct_builder b, const ct_axis_order *axes, ct_point *p) {
  for (unsigned i = 0; i < axes->count; i++)
    b = repeat(b, n->sizes[axes->of[i]], &p->index[axes->of[i]]);
  return b;
}

static void give_lanes(const nest *n, ct_op *loop) {
  loop->flags |= CT_LOCKSTEP;
  loop->imm = (int64_t)n->c->survey->lanes * n->c->registers;
}

static ct_evaluator evaluator(const nest *n, ct_builder *b) {
  return (ct_evaluator){.job = n->job, .schedule = n->c, .b = b};
}

static ct_point point_of(const nest *n, ct_builder *b, const tile *t, unsigned sum) {
  unsigned vector = sum % t->strip.vectors, axis = n->c->lanes;
  ct_point p = t->rows[sum / t->strip.vectors];
  p.index[axis] = plus(b, t->strip.start, ct_index(b, (int64_t)vector * n->c->survey->lanes));
  p.digits[axis] = (unsigned char)vector;
  return p;
}

static void fetch_ahead(const nest *n, ct_builder *b, const tile *t) {
  ct_value *step = ct_index(b, 0);
  for (unsigned i = 0; i < n->c->inner.count; i++) {
    unsigned axis = n->c->inner.of[i];
    step = plus(b, ct_binary_nsw(b, CT_OP_MULI, step, n->sizes[axis]), t->rows[0].index[axis]);
  }
  ct_value *bytes = ct_binary_nsw(b, CT_OP_MULI, step, t->pace);
  ct_build(b, CT_OP_PREFETCH,
           CT_VALUES(ct_compute(b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(t->ahead, bytes))));
}

static void combine_inner(const nest *n, ct_builder *b, const tile *t, unsigned depth, ct_value **sums);

static unsigned count_sums(const tile *t) { return t->count * t->strip.vectors; }

static unsigned inner_axis(const nest *n, unsigned depth) {
  return depth < n->c->inner.count ? n->c->inner.of[depth] : n->c->lanes;
}

static void start_sums(const nest *n, ct_builder *b, const tile *t, ct_value **sums) {
  const ct_op *kernel = n->job->kernel;
  for (unsigned i = 0; i < count_sums(t); i++)
    sums[i] = ct_identity(b, (ct_combiner)kernel->imm, ct_result(kernel)->type->element);
}

static ct_builder open_carrying(ct_builder *b, ct_value *count, const tile *t, ct_value **sums) {
  ct_op *loop = ct_for(b, count);
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = ct_carry(loop, sums[i]);
  return ct_builder_in(loop->regions[0], b);
}

static void close_carrying(ct_builder *inside, const tile *t, ct_value **sums) {
  ct_build(inside, CT_OP_YIELD, count_sums(t), sums);
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = inside->block->parent->results.items[i];
}

static void combine_along(const nest *n, ct_builder *b, tile t, unsigned depth, ct_value *start,
                          ct_value *count, ct_value **sums) {
  ct_builder inside = open_carrying(b, count, &t, sums);
  ct_value *index = inside.block->args.items[0];
  bool is_lanes = depth == n->c->inner.count;
  if (is_lanes) give_lanes(n, inside.block->parent);
  if (is_lanes) t.strip.start = start;
  else index = plus(&inside, index, start);
  for (unsigned r = 0; r < t.count; r++)
    *(is_lanes ? &t.rows[r].lane : &t.rows[r].index[inner_axis(n, depth)]) = index;
  combine_inner(n, &inside, &t, depth + 1, sums);
  close_carrying(&inside, &t, sums);
}

// How many steps of a loop are summed apart, so that a long sum rounds like a short one; or 0.
// A product with many sums in registers has its depth in blocks already.
static int64_t steps_apart(const nest *n, const tile *t, unsigned depth) {
  const ct_survey *s = n->c->survey;
  double inside = n->c->folds_lanes ? 1.0 / s->lanes : 1;
  if (s->kernel->imm != CT_ADD || ct_result(s->kernel)->type->element != &ct_f32 ||
      (count_sums(t) > FEW_SUMS && ct_is_contraction(s->kernel)))
    return 0;
  for (unsigned i = depth + 1; i < n->c->inner.count + n->c->folds_lanes; i++) inside *= s->extents[inner_axis(n, i)];
  int64_t steps = (int64_t)ceil(LONGEST_SUM / inside), bound = ct_bound_of(n->sizes[inner_axis(n, depth)]);
  return bound && bound < 2 * steps ? 0 : steps;
}

// Carries `sums` through the inner loops from `depth` on.
static void combine_inner(const nest *n, ct_builder *b, const tile *t, unsigned depth, ct_value **sums) {
  if (depth == n->c->inner.count + n->c->folds_lanes) {
    ct_evaluator e = evaluator(n, b);
    if (t->ahead) fetch_ahead(n, b, t);
    for (unsigned i = 0; i < count_sums(t); i++) {
      ct_point p = point_of(n, b, t, i);
      sums[i] = ct_combine_at(&e, &p, sums[i]);
    }
    return;
  }
  ct_value *size = n->sizes[inner_axis(n, depth)], *parts[MOST_SUMS];
  int64_t steps = steps_apart(n, t, depth);
  if (!steps) {
    combine_along(n, b, *t, depth, ct_index(b, 0), size, sums);
    return;
  }
  ct_builder in = open_carrying(b, parts_of(b, size, steps), t, sums);
  ct_value *start = scaled(&in, in.block->args.items[0], steps);
  ct_value *count = ct_binary_imm(&in, CT_OP_MINSI, ct_binary_nsw(&in, CT_OP_SUBI, size, start), steps);
  start_sums(n, &in, t, parts);
  combine_along(n, &in, *t, depth, start, count, parts);
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = ct_binary(&in, CT_OP_ADDF, sums[i], parts[i]);
  close_carrying(&in, t, sums);
}

static ct_value *guard_of(const nest *n, ct_builder *b, const tile *t, unsigned sum,
                          const ct_point *p) {
  ct_value *guard = t->guards[sum / t->strip.vectors];
  const strip *s = &t->strip;
  if (!s->end || (ct_is(s->end, CT_OP_CONSTANT) && sum % s->vectors + 1 < s->vectors)) return guard;
  ct_value *left = ct_binary_nsw(b, CT_OP_SUBI, s->end, p->index[n->c->lanes]);
  left = ct_binary_imm(b, CT_OP_MINSI, left, n->c->survey->lanes);
  ct_value *narrow = ct_resize(b, p->lane, &ct_i32, true);
  ct_value *is_in = ct_compare(b, CT_SLT, narrow, ct_resize(b, left, &ct_i32, true));
  return guard ? ct_binary(b, CT_OP_ANDI, is_in, guard) : is_in;
}

static void reduce(const nest *n, ct_builder *b, const tile *t) {
  ct_value *sums[MOST_SUMS];
  unsigned count = count_sums(t);
  start_sums(n, b, t, sums);
  combine_inner(n, b, t, 0, sums);
  ct_evaluator e = evaluator(n, b);
  for (unsigned i = 0; i < count; i++) {
    ct_point p = point_of(n, b, t, i);
    ct_put_at(&e, &p, sums[i], guard_of(n, b, t, i, &p));
  }
}

static void write_out(ct_evaluator *e, ct_point p, unsigned axes) {
  if (!axes) {
    ct_put_at(e, &p, ct_combine_at(e, &p, NULL), NULL);
    return;
  }
  unsigned axis = (unsigned)__builtin_ctz(axes);
  for (; p.digits[axis] < e->schedule->survey->extents[axis]; p.digits[axis]++) {
    p.index[axis] = ct_index(e->b, p.digits[axis]);
    write_out(e, p, axes & (axes - 1));
  }
}

static void map_tile(const nest *n, ct_builder *b, const tile *t) {
  const ct_survey *s = n->c->survey;
  ct_evaluator e = evaluator(n, b);
  for (unsigned v = 0; v < t->strip.vectors; v++) {
    ct_point points[CT_MOST_ROWS];
    for (unsigned r = 0; r < t->count; r++) points[r] = point_of(n, b, t, (r * t->strip.vectors) + v);
    CT_EACH(i, s->reads) {
      if (t->count > 1 && ct_can_turn(s, &s->reads.items[i], n->c->lanes, n->c->rows.of[0]))
        ct_read_run(&e, points, t->count, &s->reads.items[i]);
    }
    for (unsigned r = 0; r < t->count; r++) write_out(&e, points[r], s->unrolled);
  }
}

static void build_tile(const nest *n, ct_builder b, tile t) {
  if (!n->c->folds_lanes) {
    ct_value *lane;
    b = ct_repeat(&b, t.strip.lanes, &lane);
    give_lanes(n, b.block->parent);
    for (unsigned r = 0; r < t.count; r++) t.rows[r].lane = lane;
  }
  if (n->c->inner.count || n->c->folds_lanes) reduce(n, &b, &t);
  else map_tile(n, &b, &t);
}

static void place_row(const nest *n, ct_builder *b, ct_value *row, unsigned number, ct_point *p) {
  for (unsigned i = n->c->rows.count; i-- > 0;) {
    unsigned axis = n->c->rows.of[i];
    p->index[axis] = i ? ct_binary(b, CT_OP_REMUI, row, n->sizes[axis]) : row;
    p->digits[axis] = (unsigned char)number;
    if (i) row = ct_binary(b, CT_OP_DIVUI, row, n->sizes[axis]);
  }
}

// The tiles that meet one panel fetch the next between them, each its share, a little at each step.
static void plan_fetching(const nest *n, ct_builder *b, const ct_point *p, ct_value *number,
                          tile *t) {
  const ct_nest_plan *c = n->c;
  ct_evaluator e = evaluator(n, b);
  ct_point start = *p;
  int64_t line = (int64_t)c->streams->strides[c->inner.of[c->inner.count - 1]] *
                 ct_result(c->streams->op)->type->size;
  ct_value *each = ct_binary_imm(b, CT_OP_DIVUI, volume(n, b, &c->rows), c->tile.rows);
  each = ct_is(each, CT_OP_CONSTANT) ? each : ct_binary_imm(b, CT_OP_ADDI, each, 1);
  ct_value *outer = ct_index(b, 0);
  for (unsigned i = 0; i < c->middle.count; i++) {
    unsigned axis = c->middle.of[i];
    outer = plus(b, ct_binary_nsw(b, CT_OP_MULI, outer, n->sizes[axis]), p->index[axis]);
  }
  number = plus(b, ct_binary_nsw(b, CT_OP_MULI, outer, each), number);
  ct_value *tiles = ct_binary_nsw(b, CT_OP_MULI, volume(n, b, &c->middle), each);
  ct_value *share = ct_binary(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_ADDI, tiles, line - 1), tiles);
  t->pace = ct_binary_imm(b, CT_OP_MINSI, share, LINE_BYTES);
  ct_value *skipped = plus(b, ct_binary_nsw(b, CT_OP_MULI, number, t->pace), ct_index(b, line));
  ct_value *bytes = ct_binary_nsw(b, CT_OP_MULI, skipped, volume(n, b, &c->inner));
  ct_value *panel = ct_address_at(&e, &start, c->streams);
  t->ahead = ct_compute(b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(panel, bytes));
}

static tile tile_from(const nest *n, ct_builder *b, const ct_point *p, strip s, ct_value *first,
                      unsigned count) {
  tile t = {.strip = s, .count = count};
  ct_value *height = volume(n, b, &n->c->rows);
  for (unsigned r = 0; r < count; r++) {
    ct_value *row = plus(b, first, ct_index(b, r));
    if (r && !ct_is(height, CT_OP_CONSTANT)) {
      if (!n->c->initial) t.guards[r] = ct_compare(b, CT_SLT, row, height);
      row = ct_binary(b, CT_OP_MINSI, row, ct_binary_imm(b, CT_OP_SUBI, height, 1));
    }
    t.rows[r] = *p;
    place_row(n, b, row, r, &t.rows[r]);
  }
  return t;
}

static void build_rows(const nest *n, ct_builder b, ct_point p, strip s) {
  b = each_point(n, b, &n->c->middle, &p);
  ct_value *height = volume(n, &b, &n->c->rows), *number;
  int64_t rows = n->c->tile.rows, known = 0;
  ct_value *count =
      ct_int_value(height, &known) ? ct_index(&b, known / rows) : parts_of(&b, height, rows);
  if (!ct_is_int(count, 0)) {
    ct_builder in = repeat(b, count, &number);
    tile t = tile_from(n, &in, &p, s, scaled(&in, number, rows), (unsigned)rows);
    if (n->c->streams) plan_fetching(n, &in, &p, number, &t);
    build_tile(n, in, t);
  }
  if (known % rows)
    build_tile(
        n, b,
        tile_from(n, &b, &p, s, ct_index(&b, known - (known % rows)), (unsigned)(known % rows)));
}

// What is left of the columns after the whole strips.
static void build_last_strips(const nest *n, ct_builder b, ct_point p, ct_value *start) {
  int64_t lanes = n->c->survey->lanes, known = 0;
  ct_value *size = n->sizes[n->c->lanes], *left = ct_binary_nsw(&b, CT_OP_SUBI, size, start),
           *number;
  bool is_whole = ct_int_value(left, &known) && known % lanes == 0;
  if (is_whole && !known) return;
  if (is_whole || (n->c->is_padded && (known || ct_is_int(start, 0)))) {
    int64_t vectors = (ct_bound_of(left) + lanes - 1) / lanes;
    build_rows(n, b, p,
               (strip){start, ct_index(&b, lanes), (unsigned)vectors, is_whole ? NULL : size});
    return;
  }
  b = repeat(b, parts_of(&b, left, lanes), &number);
  start = plus(&b, start, scaled(&b, number, lanes));
  left = ct_binary_nsw(&b, CT_OP_SUBI, size, start);
  if (!ct_is(left, CT_OP_CONSTANT)) left = ct_binary_imm(&b, CT_OP_MINSI, left, lanes);
  build_rows(n, b, p, (strip){start, left, 1, NULL});
}

static void build_strips(const nest *n, ct_builder b, ct_point p) {
  const ct_nest_plan *c = n->c;
  int64_t lanes = c->survey->lanes, width = lanes * c->tile.vectors;
  ct_value *size = n->sizes[c->lanes], *count = ct_binary_imm(&b, CT_OP_DIVUI, size, width),
           *number;
  if (!ct_is_int(count, 0)) {
    ct_builder in = repeat(b, count, &number);
    ct_value *start = scaled(&in, number, width);
    build_rows(n, in, p, (strip){start, ct_index(&in, lanes), c->tile.vectors, NULL});
  }
  if (c->is_padded && !ct_is(size, CT_OP_CONSTANT) && ct_bound_of(size) == width) {
    ct_builder in = ct_when(&b, ct_compare(&b, CT_SLT, size, ct_index(&b, width)));
    build_last_strips(n, in, p, ct_index(&in, 0));
  } else {
    build_last_strips(n, b, p, scaled(&b, count, width));
  }
}

// The function is told of a bound only through the size itself.
static ct_value *size_in(const ct_kernel_job *job, ct_builder *b, unsigned axis) {
  ct_value *size = ct_operand(job->kernel, 1 + axis), *own = ct_mapped(job->values, size);
  bool is_bounded = ct_bound_of(size) && !ct_is(size, CT_OP_CONSTANT);
  return is_bounded ? ct_binary_imm(b, CT_OP_MINSI, own, ct_bound_of(size)) : own;
}

static void build_nest(const ct_kernel_job *job, ct_builder *b, const void *schedule) {
  nest n = {.job = job, .c = schedule};
  ct_point p = {0};
  CT_EACH(axis, job->kernel->regions[0]->args) {
    p.index[axis] = ct_index(b, 0);
    n.sizes[axis] = size_in(job, b, (unsigned)axis);
    CT_EACH_AXIS(part, n.c->joined[axis])
    n.sizes[axis] = ct_binary_nsw(b, CT_OP_MULI, size_in(job, b, part), n.sizes[axis]);
  }
  ct_builder in = each_point(&n, *b, &n.c->outer, &p);
  if (n.c->has_strips) build_strips(&n, in, p);
  else build_rows(&n, in, p, (strip){ct_index(&in, 0), n.sizes[n.c->lanes], 1, NULL});
}

static void lower(const ct_lowerer *l, ct_builder *b, const ct_op *kernel, const ct_array *result) {
  if (ct_only_resets(ct_result(kernel))) return;
  ct_nest_plan schedule;
  bool has_lanes = ct_plan_nest(l->arena, kernel, &schedule);
  ct_value *init = ct_kernel_init(kernel);
  ct_kernel_code code = {.build = build_nest, .context = &schedule};
  if (schedule.initial) code.also_needed = schedule.initial;
  else if (ct_only_resets(init)) ct_lower_kernel(l, b, init->op, result);
  else if (ct_is(init, CT_OP_SPLAT)) ct_fill_array(l, b, init, result);
  for (size_t i = 1; i < kernel->operands.len; i++)
    code.facts[i - 1] = (uint64_t)ct_bound_of(ct_operand(kernel, i));
  if (has_lanes) ct_call_kernel(l, b, kernel, result, &code);
  else ct_lower_kernel(l, b, kernel, result);
}

ct_status ct_bufferize_for_cpu(ct_module *module) {
  static const ct_kernel_target cpu = {.lower = lower, .is_host = true};
  return ct_bufferize(module, ct_tunes_kernels(module) ? &cpu : NULL);
}
