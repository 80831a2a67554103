// map_points.c: any kernel, with a thread or a few lanes of a warp for each place.
//
// The axes of the place number the outputs, and each output combines the points of the other axes.
// Lanes share that where it makes their loads adjacent, and meet through shuffles. Where outputs
// are few and sums long, each is split further, and a second kernel adds up the parts, so that the
// result does not depend on timing. Only places that collide need atomic ops.
#include <stdlib.h>

#include "gpu/site.h"

enum {
  THREADS = 256,
  BUSY_THREADS = 1 << 17,  // enough to fill a large GPU
  SHORTEST_RUN = 32,       // of a thread, that is worth a second kernel
  MOST_BLOCKS = 1 << 20,
};

typedef struct {
  const ct_site *s;
  ct_axes outputs, summed;
  unsigned lanes;
  ct_value *output_count, *summed_count, *splits;  // on the host
  ct_value *from, *to;                             // partial sums, or null
  const ct_type *type;                             // of the numbers of threads and points
} plan;

// How far apart the elements are that `access` touches along an axis; 0 if it does not move.
static double stride_along(const ct_site *s, const ct_op *access, unsigned axis) {
  const ct_shape *shape = &ct_array_of(s, access)->shape;
  double stride = 0, scale = 1;
  for (unsigned i = shape->rank; i-- > 0; scale *= ct_size_or(shape->sizes[i], THREADS)) {
    ct_linear form = ct_linear_form(s->kernel, ct_index_of(access, i));
    stride += scale * (double)(form.tangled >> axis & 1 ? 1 : llabs(form.slopes[axis]));
  }
  return stride;
}

// The share of a line of the cache that a step along the axis uses up, summed over the loads.
static double cost_of_step(const ct_site *s, unsigned axis) {
  enum { LINE = 32 };
  double cost = 0;
  CT_EACH_OP(op, s->kernel->regions[0]) {
    double stride = op->code == CT_OP_EXTRACT ? stride_along(s, op, axis) : 0;
    cost += stride < LINE ? stride : LINE + (stride * 1e-12);
  }
  return cost;
}

ct_axes ct_axes_by_stride(const ct_site *s, const ct_op *access, unsigned axes) {
  ct_axes list = {0};
  double keys[CT_MAX_RANK] = {0};
  CT_EACH_AXIS(axis, axes)
  keys[axis] = access ? stride_along(s, access, axis) : cost_of_step(s, axis);
  for (unsigned slowest; axes; axes &= ~(1U << slowest)) {
    slowest = (unsigned)__builtin_ctz(axes);
    CT_EACH_AXIS(axis, axes) slowest = keys[axis] > keys[slowest] ? axis : slowest;
    ct_push_axis(&list, slowest, ct_operand(s->kernel, 1 + slowest));
  }
  return list;
}

static unsigned count_lanes(const plan *p, bool are_sums_adjacent) {
  double points = ct_guess_points(&p->summed), outputs = ct_guess_points(&p->outputs);
  unsigned lanes = 1, warp = p->s->mapper->gpu->wave_size;
  while (lanes < warp && 8 * lanes <= points && (are_sums_adjacent || outputs * lanes < warp))
    lanes *= 2;
  return lanes;
}

static unsigned last_axis(const ct_axes *list) { return list->axes[list->count - 1]; }

static bool are_sums_adjacent(const plan *p) {
  if (!p->summed.count || !p->outputs.count) return true;
  return cost_of_step(p->s, last_axis(&p->summed)) < cost_of_step(p->s, last_axis(&p->outputs));
}

// A size that only the run tells may be large.
static bool may_split(const plan *p) {
  double most = ct_size_or(p->summed_count, BUSY_THREADS) / p->lanes;
  return most >= 4 * SHORTEST_RUN && ct_guess_points(&p->outputs) * p->lanes * 4 <= BUSY_THREADS;
}

static ct_value *count_splits(const plan *p) {
  ct_builder *b = p->s->host;
  if (!may_split(p)) return ct_index(b, 1);
  ct_value *threads = ct_binary_imm(b, CT_OP_MULI, ct_at_least(b, p->output_count, 1), p->lanes);
  ct_value *wanted = ct_binary(b, CT_OP_DIVUI, ct_index(b, BUSY_THREADS), threads);
  ct_value *most = ct_binary_imm(b, CT_OP_DIVUI, p->summed_count, (int64_t)p->lanes * SHORTEST_RUN);
  return ct_at_least(b, ct_lesser(b, wanted, most), 1);
}

static ct_value *narrowed(const plan *p, ct_builder *b, ct_value *size) {
  return ct_resize(b, size, p->type, false);
}

static ct_value *partial_address(const plan *p, ct_builder *b, ct_value *pointer, ct_value *part,
                                 ct_value *output) {
  ct_value *position = ct_plus(b, ct_times(b, part, narrowed(p, b, p->output_count)), output);
  return ct_element(b, pointer, ct_resize(b, position, &ct_i64, false), ct_stride(p->s->sum));
}

// What a thread works on.
typedef struct {
  ct_value *output, *split, *lane, *is_live;
  ct_value *index[CT_MAX_RANK];
} share;

static ct_value *term_at(const plan *p, ct_builder *b, const share *own) {
  const ct_site *s = p->s;
  ct_thread_point point = ct_thread_point_at(s, b, own->index);
  ct_value *mask = ct_evaluate(&point, ct_operand(s->put, CT_AT_MASK));
  ct_value *term = ct_resize(b, ct_evaluate(&point, ct_operand(s->put, 0)), s->sum, true);
  return ct_is_int(mask, -1) ? term : ct_select(b, mask, term, ct_identity(b, s->combiner, s->sum));
}

static ct_value *close_sum(const plan *p, ct_builder *inside, ct_op *loop, ct_value *term) {
  ct_opcode code = ct_combining_op(p->s->combiner, p->s->sum);
  ct_build(inside, CT_OP_YIELD, CT_VALUES(ct_binary(inside, code, ct_carried_arg(loop, 0), term)));
  return ct_result(loop);
}

// One thread has all points, so each axis gets a loop.
static ct_value *sum_in_nest(const plan *p, ct_builder *b, share *own, unsigned depth) {
  if (depth == p->summed.count) return term_at(p, b, own);
  ct_value *zero = ct_zero(b, p->type), *size = narrowed(p, b, p->summed.sizes.sizes[depth]);
  ct_value *one = ct_consti(b, p->type, 1);
  ct_op *loop = ct_open_loop(b, zero, size, one, ct_identity(b, p->s->combiner, p->s->sum));
  ct_builder inside = ct_builder_in(loop->regions[0], b);
  own->index[p->summed.axes[depth]] = loop->regions[0]->args.items[0];
  ct_value *term = sum_in_nest(p, &inside, own, depth + 1);
  own->index[p->summed.axes[depth]] = NULL;
  return close_sum(p, &inside, loop, term);
}

// The lanes of all splits take turns.
static ct_value *sum_in_turns(const plan *p, ct_builder *b, const share *own) {
  const ct_site *s = p->s;
  ct_value *first = ct_scaled_plus(b, own->split, p->lanes, own->lane);
  ct_value *end = narrowed(p, b, p->summed_count);
  end = ct_select(b, own->is_live, end, ct_zero(b, p->type));
  ct_value *step = ct_binary_imm(b, CT_OP_MULI, narrowed(p, b, p->splits), p->lanes);
  ct_op *loop = ct_open_loop(b, first, end, step, ct_identity(b, s->combiner, s->sum));
  ct_builder inside = ct_builder_in(loop->regions[0], b);
  ct_value *number = loop->regions[0]->args.items[0], *term;
  share here = *own;
  if (p->from) {
    term = ct_load(&inside, s->sum, partial_address(p, &inside, p->from, number, own->output), 0);
  } else {
    ct_unflatten(&inside, &p->summed, number, here.index);
    term = term_at(p, &inside, &here);
  }
  return ct_combine_lanes(b, ct_combining_op(s->combiner, s->sum),
                          close_sum(p, &inside, loop, term), p->lanes);
}

// Where the mask of every point was false, the place may be anything.
static ct_value *is_in_result(ct_thread_point *point) {
  const ct_site *s = point->site;
  ct_value *fits = ct_consti(point->b, &ct_i1, 1);
  for (unsigned i = 0; !s->start && i < s->result->shape.rank; i++) {
    ct_value *index = ct_evaluate(point, ct_index_of(s->put, i));
    fits = ct_both(point->b, fits, ct_is_below(point->b, index, s->result->shape.sizes[i]));
  }
  return fits;
}

// Without `sum`, the output is a single point.
static void put(const plan *p, ct_builder *b, const share *own, ct_value *sum) {
  const ct_site *s = p->s;
  ct_thread_point point = ct_thread_point_at(s, b, own->index);
  ct_value *mask = ct_operand(s->put, CT_AT_MASK);
  if (!sum && s->start) sum = term_at(p, b, own);
  if (!ct_is_int(mask, -1)) mask = sum ? is_in_result(&point) : ct_evaluate(&point, mask);
  ct_builder inside = ct_when(b, mask);
  point.b = &inside;
  if (!sum) sum = ct_resize(&inside, ct_evaluate(&point, ct_operand(s->put, 0)), s->sum, true);
  ct_value *position = ct_resize(&inside, ct_evaluate_position(&point, s->put), &ct_i64, false);
  ct_put_sum(s, &inside, sum,
             ct_element(&inside, s->result->pointer, position, ct_stride(s->element)));
}

static void build_thread(const plan *p, ct_builder *b, ct_value *number, ct_value *total) {
  share own = {.is_live = ct_is_below(b, number, total), .split = ct_zero(b, p->type)};
  own.lane = ct_take_digit_of(b, &number, p->lanes);
  own.output = p->to ? ct_take_digit(b, &number, p->output_count) : number;
  if (p->to) own.split = number;
  ct_unflatten(b, &p->outputs, own.output, own.index);
  ct_value *sum = p->lanes > 1 || p->to || p->from ? sum_in_turns(p, b, &own) : NULL;
  ct_value *is_first = ct_compare(b, CT_EQ, own.lane, ct_zero(b, p->type));
  ct_builder first = ct_when(b, ct_both(b, own.is_live, is_first));
  if (!sum && p->summed.count) sum = sum_in_nest(p, &first, &own, 0);
  if (p->to) ct_store(&first, sum, partial_address(p, &first, p->to, own.split, own.output), 0);
  else put(p, &first, &own, sum);
}

static const char *name_of(const plan *p) {
  if (p->from) return "totals";
  if (p->s->collides) return "scatter";
  return p->summed.count ? "reduce" : "map";
}

// Whole blocks go round the loop together, since their lanes must meet.
static void launch(plan *p) {
  const ct_site *s = p->s;
  ct_builder *host = s->host, b = ct_open_draft(host, THREADS);
  ct_value *total =
      ct_binary_imm(host, CT_OP_MULI, ct_times(host, p->output_count, p->splits), p->lanes);
  ct_value *blocks = ct_divide_up(host, total, ct_index(host, THREADS));
  double points = ct_size_or(total, INT32_MAX) + ct_size_or(p->summed_count, INT32_MAX);
  p->type = points < INT32_MAX / 2 ? &ct_i32 : &ct_i64;
  ct_value *block = narrowed(p, &b, ct_gpu_index(&b, CT_OP_BLOCK_ID, 0));
  ct_value *thread = narrowed(p, &b, ct_gpu_index(&b, CT_OP_THREAD_ID, 0));
  ct_builder each = b;
  if (p->type == &ct_i64) {
    ct_value *step = narrowed(p, &b, ct_gpu_index(&b, CT_OP_GRID_DIM, 0));
    each = ct_builder_in(ct_open_loop(&b, block, blocks, step, NULL)->regions[0], &b);
    each.before = ct_build(&each, CT_OP_YIELD, 0, NULL);
    block = each.block->args.items[0];
    blocks = ct_lesser(host, blocks, ct_index(host, MOST_BLOCKS));
  }
  build_thread(p, &each, ct_scaled_plus(&each, block, THREADS, thread), total);
  ct_launch_draft(s->mapper, host, &b, name_of(p), (ct_value *[]){blocks, NULL, NULL}, true);
}

ct_partial_sums ct_reserve_partial_sums(const ct_site *s, const ct_axes *outputs, ct_value *count) {
  ct_builder *b = s->host;
  ct_value *mark = ct_add_result(ct_build(b, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr);
  ct_value *sums = ct_times(b, ct_element_count(b, &outputs->sizes), count);
  ct_value *bytes = ct_binary_imm(b, CT_OP_MULI, sums, ct_stride(s->sum));
  return (ct_partial_sums){mark, ct_reserve(b, CT_OP_TAPE_ALLOC, bytes, 16), count};
}

// An empty box puts nothing, and its places may be anything.
static ct_value *count_outputs(const ct_site *s, const ct_axes *outputs) {
  ct_builder *b = s->host;
  ct_shape box = ct_kernel_box(s->kernel);
  ct_value *count = ct_element_count(b, &outputs->sizes), *zero = ct_index(b, 0);
  if (s->start) return count;
  return ct_select(b, ct_compare(b, CT_EQ, ct_element_count(b, &box), zero), zero, count);
}

void ct_put_partial_sums(const ct_site *s, const ct_axes *outputs, ct_partial_sums partial) {
  plan p = {s, *outputs, .summed_count = partial.count, .from = partial.pointer};
  ct_push_axis(&p.summed, 0, partial.count);
  p.output_count = count_outputs(s, outputs);
  p.splits = ct_index(s->host, 1);
  p.lanes = count_lanes(&p, ct_guess_points(outputs) < THREADS);
  launch(&p);
  ct_build(s->host, CT_OP_TAPE_RELEASE, CT_VALUES(partial.mark));
}

void ct_map_points(const ct_site *s) {
  unsigned all = ct_long_axes(s->kernel);
  unsigned placed = s->combiner == CT_SET ? all : ct_axes_of_place(s->put);
  plan p = {s, ct_axes_by_stride(s, s->put, placed), ct_axes_by_stride(s, NULL, all & ~placed),
            .lanes = 1};
  p.output_count = count_outputs(s, &p.outputs);
  p.summed_count = ct_element_count(s->host, &p.summed.sizes);
  if (ct_is_int(p.output_count, 0)) return;
  p.lanes = count_lanes(&p, are_sums_adjacent(&p));
  p.splits = count_splits(&p);
  ct_partial_sums partial = {0};
  if (!ct_is_int(p.splits, 1)) partial = ct_reserve_partial_sums(s, &p.outputs, p.splits);
  p.to = partial.pointer;
  launch(&p);
  if (p.to) ct_put_partial_sums(s, &p.outputs, partial);
}
