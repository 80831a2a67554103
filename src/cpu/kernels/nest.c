// nest.c: a kernel as the loops of its schedule, with lanes.
// A last tile of rows is a lower one, or repeats the last row if their number is not a constant.
#include "cpu/kernels/nest.h"

#include "cpu/kernels/passes.h"

enum { LINE_BYTES = 64 };

static ct_value *volume(const ct_nest *n, ct_builder *b, const ct_axis_order *axes) {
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

static ct_builder each_point(const ct_nest *n, ct_builder b, const ct_axis_order *axes,
                             ct_point *p) {
  for (unsigned i = 0; i < axes->count; i++)
    b = repeat(b, n->sizes[axes->of[i]], &p->index[axes->of[i]]);
  return b;
}

static void place_row(const ct_nest *n, ct_builder *b, ct_value *row, unsigned number,
                      ct_point *p) {
  for (unsigned i = n->c->rows.count; i-- > 0;) {
    unsigned axis = n->c->rows.of[i];
    p->index[axis] = i ? ct_binary(b, CT_OP_REMUI, row, n->sizes[axis]) : row;
    p->digits[axis] = (unsigned char)number;
    if (i) row = ct_binary(b, CT_OP_DIVUI, row, n->sizes[axis]);
  }
}

// The tiles that meet one panel fetch the next between them, each its share, a little at each step.
static void plan_fetching(const ct_nest *n, ct_builder *b, const ct_point *p, ct_value *number,
                          ct_tile *t) {
  const ct_nest_plan *c = n->c;
  ct_evaluator e = {.job = n->job, .schedule = c, .b = b};
  ct_point start = *p;
  int64_t line = (int64_t)c->streams->strides[c->inner.of[c->inner.count - 1]] *
                 ct_result(c->streams->op)->type->size;
  ct_value *each = ct_binary_imm(b, CT_OP_DIVUI, volume(n, b, &c->rows), c->tile.rows);
  each = ct_is(each, CT_OP_CONSTANT) ? each : ct_binary_imm(b, CT_OP_ADDI, each, 1);
  ct_value *outer = ct_index(b, 0);
  for (unsigned i = 0; i < c->middle.count; i++) {
    unsigned axis = c->middle.of[i];
    outer = ct_plus(b, ct_binary_nsw(b, CT_OP_MULI, outer, n->sizes[axis]), p->index[axis]);
  }
  number = ct_plus(b, ct_binary_nsw(b, CT_OP_MULI, outer, each), number);
  ct_value *tiles = ct_binary_nsw(b, CT_OP_MULI, volume(n, b, &c->middle), each);
  ct_value *share = ct_binary(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_ADDI, tiles, line - 1), tiles);
  t->pace = ct_binary_imm(b, CT_OP_MINSI, share, LINE_BYTES);
  ct_value *skipped = ct_plus(b, ct_binary_nsw(b, CT_OP_MULI, number, t->pace), ct_index(b, line));
  ct_value *bytes = ct_binary_nsw(b, CT_OP_MULI, skipped, volume(n, b, &c->inner));
  ct_value *panel = ct_address_at(&e, &start, c->streams);
  t->ahead = ct_compute(b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(panel, bytes));
}

static ct_tile tile_from(const ct_nest *n, ct_builder *b, const ct_point *p, ct_strip s,
                         ct_value *first, unsigned count) {
  ct_tile t = {.strip = s, .count = count};
  ct_value *height = volume(n, b, &n->c->rows);
  for (unsigned r = 0; r < count; r++) {
    ct_value *row = ct_plus(b, first, ct_index(b, r));
    if (r && !ct_is(height, CT_OP_CONSTANT)) {
      if (!n->c->initial) t.guards[r] = ct_compare(b, CT_SLT, row, height);
      row = ct_binary(b, CT_OP_MINSI, row, ct_binary_imm(b, CT_OP_SUBI, height, 1));
    }
    t.rows[r] = *p;
    place_row(n, b, row, r, &t.rows[r]);
  }
  return t;
}

static void build_rows(const ct_nest *n, ct_builder b, ct_point p, ct_strip s) {
  b = each_point(n, b, &n->c->middle, &p);
  ct_value *height = volume(n, &b, &n->c->rows), *number;
  int64_t rows = n->c->tile.rows, known = 0;
  ct_value *count =
      ct_int_value(height, &known) ? ct_index(&b, known / rows) : ct_parts_of(&b, height, rows);
  if (!ct_is_int(count, 0)) {
    ct_builder in = repeat(b, count, &number);
    ct_tile t = tile_from(n, &in, &p, s, ct_scaled(&in, number, rows), (unsigned)rows);
    if (n->c->streams) plan_fetching(n, &in, &p, number, &t);
    ct_build_tile(n, in, t);
  }
  if (known % rows)
    ct_build_tile(
        n, b,
        tile_from(n, &b, &p, s, ct_index(&b, known - (known % rows)), (unsigned)(known % rows)));
}

// What is left of the columns after the whole strips.
static void build_last_strips(const ct_nest *n, ct_builder b, ct_point p, ct_value *start) {
  int64_t lanes = n->c->survey->lanes, known = 0;
  ct_value *size = n->sizes[n->c->lanes], *left = ct_binary_nsw(&b, CT_OP_SUBI, size, start),
           *number;
  bool is_whole = ct_int_value(left, &known) && known % lanes == 0;
  if (is_whole && !known) return;
  if (is_whole || (n->c->is_padded && (known || ct_is_int(start, 0)))) {
    int64_t vectors = (ct_bound_of(left) + lanes - 1) / lanes;
    build_rows(n, b, p,
               (ct_strip){start, ct_index(&b, lanes), (unsigned)vectors, is_whole ? NULL : size});
    return;
  }
  b = repeat(b, ct_parts_of(&b, left, lanes), &number);
  start = ct_plus(&b, start, ct_scaled(&b, number, lanes));
  left = ct_binary_nsw(&b, CT_OP_SUBI, size, start);
  if (!ct_is(left, CT_OP_CONSTANT)) left = ct_binary_imm(&b, CT_OP_MINSI, left, lanes);
  build_rows(n, b, p, (ct_strip){start, left, 1, NULL});
}

static void build_strips(const ct_nest *n, ct_builder b, ct_point p) {
  const ct_nest_plan *c = n->c;
  int64_t lanes = c->survey->lanes, width = lanes * c->tile.vectors;
  ct_value *size = n->sizes[c->lanes], *count = ct_binary_imm(&b, CT_OP_DIVUI, size, width),
           *number;
  if (!ct_is_int(count, 0)) {
    ct_builder in = repeat(b, count, &number);
    ct_value *start = ct_scaled(&in, number, width);
    build_rows(n, in, p, (ct_strip){start, ct_index(&in, lanes), c->tile.vectors, NULL});
  }
  if (c->is_padded && !ct_is(size, CT_OP_CONSTANT) && ct_bound_of(size) == width) {
    ct_builder in = ct_when(&b, ct_compare(&b, CT_SLT, size, ct_index(&b, width)));
    build_last_strips(n, in, p, ct_index(&in, 0));
  } else {
    build_last_strips(n, b, p, ct_scaled(&b, count, width));
  }
}

// The function is told of a bound only through the size itself.
static ct_value *size_in(const ct_kernel_job *job, ct_builder *b, unsigned axis) {
  ct_value *size = ct_operand(job->kernel, 1 + axis), *own = ct_mapped(job->values, size);
  bool is_bounded = ct_bound_of(size) && !ct_is(size, CT_OP_CONSTANT);
  return is_bounded ? ct_binary_imm(b, CT_OP_MINSI, own, ct_bound_of(size)) : own;
}

static void build_nest(const ct_kernel_job *job, ct_builder *b, const void *schedule) {
  ct_nest n = {.job = job, .c = schedule};
  ct_point p = {0};
  CT_EACH(axis, job->kernel->regions[0]->args) {
    p.index[axis] = ct_index(b, 0);
    n.sizes[axis] = size_in(job, b, (unsigned)axis);
    CT_EACH_AXIS(part, n.c->joined[axis])
    n.sizes[axis] = ct_binary_nsw(b, CT_OP_MULI, size_in(job, b, part), n.sizes[axis]);
  }
  ct_builder in = each_point(&n, *b, &n.c->outer, &p);
  if (n.c->has_strips) build_strips(&n, in, p);
  else build_rows(&n, in, p, (ct_strip){ct_index(&in, 0), n.sizes[n.c->lanes], 1, NULL});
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
