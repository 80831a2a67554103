// registers.c: one tile of a kernel, whose values stay in vector registers until they are put.
#include <math.h>

#include "cpu/kernels/nest.h"

enum { MOST_SUMS = CT_MOST_ROWS * CT_MOST_VECTORS, FEW_SUMS = 4 };
enum { LONGEST_SUM = 256, LONGEST_PRODUCT = 8192 };

static void give_lanes(const ct_nest *n, ct_op *loop) {
  loop->flags |= CT_LOCKSTEP;
  loop->imm = (int64_t)n->c->survey->lanes * n->c->registers;
}

static ct_evaluator evaluator(const ct_nest *n, ct_builder *b) {
  return (ct_evaluator){.job = n->job, .schedule = n->c, .b = b};
}

static ct_point point_of(const ct_nest *n, ct_builder *b, const ct_tile *t, unsigned sum) {
  unsigned vector = sum % t->strip.vectors, axis = n->c->lanes;
  ct_point p = t->rows[sum / t->strip.vectors];
  p.index[axis] = ct_plus(b, t->strip.start, ct_index(b, (int64_t)vector * n->c->survey->lanes));
  p.digits[axis] = (unsigned char)vector;
  return p;
}

static void fetch_ahead(const ct_nest *n, ct_builder *b, const ct_tile *t) {
  ct_value *step = ct_index(b, 0);
  for (unsigned i = 0; i < n->c->inner.count; i++) {
    unsigned axis = n->c->inner.of[i];
    step = ct_plus(b, ct_binary_nsw(b, CT_OP_MULI, step, n->sizes[axis]), t->rows[0].index[axis]);
  }
  ct_value *bytes = ct_binary_nsw(b, CT_OP_MULI, step, t->pace);
  ct_build(b, CT_OP_PREFETCH,
           CT_VALUES(ct_compute(b, CT_OP_OFFSET, &ct_ptr, 1, 0, CT_VALUES(t->ahead, bytes))));
}

static void combine_inner(const ct_nest *n, ct_builder *b, const ct_tile *t, unsigned depth,
                          ct_value **sums);

static unsigned count_sums(const ct_tile *t) { return t->count * t->strip.vectors; }

static unsigned inner_axis(const ct_nest *n, unsigned depth) {
  return depth < n->c->inner.count ? n->c->inner.of[depth] : n->c->lanes;
}

static void start_sums(const ct_nest *n, ct_builder *b, const ct_tile *t, ct_value **sums) {
  const ct_op *kernel = n->job->kernel;
  for (unsigned i = 0; i < count_sums(t); i++)
    sums[i] = ct_identity(b, (ct_combiner)kernel->imm, ct_result(kernel)->type->element);
}

static ct_builder open_carrying(ct_builder *b, ct_value *count, const ct_tile *t, ct_value **sums) {
  ct_op *loop = ct_for(b, count);
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = ct_carry(loop, sums[i]);
  return ct_builder_in(loop->regions[0], b);
}

static void close_carrying(ct_builder *inside, const ct_tile *t, ct_value **sums) {
  ct_build(inside, CT_OP_YIELD, count_sums(t), sums);
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = inside->block->parent->results.items[i];
}

static void combine_along(const ct_nest *n, ct_builder *b, ct_tile t, unsigned depth,
                          ct_value *start, ct_value *count, ct_value **sums) {
  ct_builder inside = open_carrying(b, count, &t, sums);
  ct_value *index = inside.block->args.items[0];
  bool is_lanes = depth == n->c->inner.count;
  if (is_lanes) give_lanes(n, inside.block->parent);
  if (is_lanes) t.strip.start = start;
  else index = ct_plus(&inside, index, start);
  for (unsigned r = 0; r < t.count; r++)
    *(is_lanes ? &t.rows[r].lane : &t.rows[r].index[inner_axis(n, depth)]) = index;
  combine_inner(n, &inside, &t, depth + 1, sums);
  close_carrying(&inside, &t, sums);
}

static void resize_sums(ct_builder *b, const ct_tile *t, ct_value **sums, const ct_type *type) {
  for (unsigned i = 0; i < count_sums(t); i++) sums[i] = ct_resize(b, sums[i], type, true);
}

// How many steps of a loop are summed apart, and then join a sum of doubles; or 0.
// A product with many sums in registers takes longer runs, and most have shorter blocks already.
static int64_t steps_apart(const ct_nest *n, const ct_tile *t, unsigned depth) {
  const ct_survey *s = n->c->survey;
  double inside = n->c->folds_lanes ? 1.0 / s->lanes : 1;
  if (s->kernel->imm != CT_ADD || ct_result(s->kernel)->type->element != &ct_f32) return 0;
  bool is_product = count_sums(t) > FEW_SUMS && ct_is_contraction(s->kernel);
  for (unsigned i = depth + 1; i < n->c->inner.count + n->c->folds_lanes; i++)
    inside *= s->extents[inner_axis(n, i)];
  int64_t steps = (int64_t)ceil((is_product ? LONGEST_PRODUCT : LONGEST_SUM) / inside),
          bound = ct_bound_of(n->sizes[inner_axis(n, depth)]);
  return bound && bound < 2 * steps ? 0 : steps;
}

// Carries `sums` through the inner loops from `depth` on.
static void combine_inner(const ct_nest *n, ct_builder *b, const ct_tile *t, unsigned depth,
                          ct_value **sums) {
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
  resize_sums(b, t, sums, &ct_f64);
  ct_builder in = open_carrying(b, ct_parts_of(b, size, steps), t, sums);
  ct_value *start = ct_scaled(&in, in.block->args.items[0], steps);
  ct_value *count =
      ct_binary_imm(&in, CT_OP_MINSI, ct_binary_nsw(&in, CT_OP_SUBI, size, start), steps);
  start_sums(n, &in, t, parts);
  combine_along(n, &in, *t, depth, start, count, parts);
  resize_sums(&in, t, parts, &ct_f64);
  for (unsigned i = 0; i < count_sums(t); i++)
    sums[i] = ct_binary(&in, CT_OP_ADDF, sums[i], parts[i]);
  close_carrying(&in, t, sums);
  resize_sums(b, t, sums, &ct_f32);
}

static ct_value *guard_of(const ct_nest *n, ct_builder *b, const ct_tile *t, unsigned sum,
                          const ct_point *p) {
  ct_value *guard = t->guards[sum / t->strip.vectors];
  const ct_strip *s = &t->strip;
  if (!s->end || (ct_is(s->end, CT_OP_CONSTANT) && sum % s->vectors + 1 < s->vectors)) return guard;
  ct_value *left = ct_binary_nsw(b, CT_OP_SUBI, s->end, p->index[n->c->lanes]);
  left = ct_binary_imm(b, CT_OP_MINSI, left, n->c->survey->lanes);
  ct_value *narrow = ct_resize(b, p->lane, &ct_i32, true);
  ct_value *is_in = ct_compare(b, CT_SLT, narrow, ct_resize(b, left, &ct_i32, true));
  return guard ? ct_binary(b, CT_OP_ANDI, is_in, guard) : is_in;
}

static void reduce(const ct_nest *n, ct_builder *b, const ct_tile *t) {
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

static void map_tile(const ct_nest *n, ct_builder *b, const ct_tile *t) {
  const ct_survey *s = n->c->survey;
  ct_evaluator e = evaluator(n, b);
  for (unsigned v = 0; v < t->strip.vectors; v++) {
    ct_point points[CT_MOST_ROWS];
    for (unsigned r = 0; r < t->count; r++)
      points[r] = point_of(n, b, t, (r * t->strip.vectors) + v);
    CT_EACH(i, s->reads) {
      if (t->count > 1 && ct_can_turn(s, &s->reads.items[i], n->c->lanes, n->c->rows.of[0]))
        ct_read_run(&e, points, t->count, &s->reads.items[i]);
    }
    for (unsigned r = 0; r < t->count; r++) write_out(&e, points[r], s->unrolled);
  }
}

void ct_build_tile(const ct_nest *n, ct_builder b, ct_tile t) {
  if (!n->c->folds_lanes) {
    ct_value *lane;
    b = ct_repeat(&b, t.strip.lanes, &lane);
    give_lanes(n, b.block->parent);
    for (unsigned r = 0; r < t.count; r++) t.rows[r].lane = lane;
  }
  if (n->c->inner.count || n->c->folds_lanes) reduce(n, &b, &t);
  else map_tile(n, &b, &t);
}
