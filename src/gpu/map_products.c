// map_products.c: a contraction as a kernel with a block for each tile of its result.
//
// The rows, the columns and the depth are each numbered through, with a chunked axis last and
// padded to whole chunks. Lines beyond the edge repeat the last ones and are not stored, and depth
// beyond the end is filled with zeros. The loop has one buffer, and is left to the pipeliner.
#include <stdlib.h>

#include "gpu/site.h"
#include "gpu/tile.h"

enum { SUMS = 2, ARRAYS = 3, MOST_ELEMENTS = 8 };

// Sizes and strides are the host's, and count elements.
typedef struct {
  ct_value *pointer, *offset, *strides[CT_MAX_RANK];
} array;

typedef struct {
  ct_axes axes;
  ct_value *count;
  ct_value *real;  // the size of the last axis, if it was padded
} group;

typedef struct {
  ct_site s;
  ct_product product;
  int chunked[2];
  group groups[CT_GROUPS];
  array arrays[ARRAYS];
  ct_tile tile;
  ct_value *tiles[2], *parts;
  ct_axes outputs;
  ct_partial_sums partial;
  ct_value *firsts[2], *batch, *part;  // of the block
} plan;

static array array_of(const ct_site *s, const ct_op *access) {
  ct_builder *b = s->host;
  const ct_array *home = ct_array_of(s, access);
  ct_thread_point origin = ct_thread_point_at(s, b, (ct_value *[CT_MAX_RANK]){0});
  array a = {
      home->pointer, ct_resize(b, ct_evaluate_position(&origin, access), &ct_i64, true), {0}};
  ct_value *scale = ct_index(b, 1);
  for (unsigned axis = 0; axis < CT_MAX_RANK; axis++)
    a.strides[axis] = axis ? a.strides[0] : ct_index(b, 0);
  for (unsigned i = home->shape.rank; i-- > 0; scale = ct_times(b, scale, home->shape.sizes[i])) {
    ct_linear form = ct_linear_form(s->kernel, ct_index_of(access, i));
    CT_EACH_AXIS(axis, form.axes)
    a.strides[axis] = ct_scaled_plus(b, scale, form.slopes[axis], a.strides[axis]);
  }
  return a;
}

static bool is_multiple(const ct_value *size, int64_t of) {
  int64_t known;
  return of == 1 || (ct_int_value(size, &known) && known % of == 0);
}

static group group_of(const plan *p, int which) {
  ct_builder *b = p->s.host;
  unsigned set = p->product.groups[which];
  int last = -1;
  for (int side = 0; side < 2; side++) last = set >> p->chunked[side] & 1 ? p->chunked[side] : last;
  const ct_op *guide = which == CT_DEPTH ? p->product.factors[0]->op : p->s.put;
  group g = {ct_axes_by_stride(&p->s, guide, last < 0 ? set : set & ~(1U << last)), NULL, NULL};
  if (last >= 0) {
    ct_value *size = ct_operand(p->s.kernel, 1 + (size_t)last);
    int64_t chunk = ct_chunk_elements(&p->product);
    g.real = is_multiple(size, chunk) ? NULL : size;
    ct_push_axis(&g.axes, (unsigned)last, ct_round_up(b, size, chunk));
  }
  g.count = ct_element_count(b, &g.axes.sizes);
  return g;
}

static ct_value *narrowed(ct_builder *b, ct_value *size) {
  return ct_resize(b, size, &ct_i32, false);
}

// A number of a group, taken apart.
typedef struct {
  const group *g;
  ct_value *number, *index[CT_MAX_RANK];
} place;

static place place_in(const plan *p, ct_builder *b, int which, ct_value *number) {
  place at = {&p->groups[which], number, {0}};
  ct_unflatten(b, &at.g->axes, number, at.index);
  return at;
}

static ct_value *position_of(ct_builder *b, const place *at, const array *a, ct_value *start) {
  for (unsigned i = 0; i < at->g->axes.count; i++) {
    unsigned axis = at->g->axes.axes[i];
    start = ct_plus(b, start, ct_times(b, at->index[axis], narrowed(b, a->strides[axis])));
  }
  return start;
}

static ct_value *last_index(const place *at) {
  return at->index[at->g->axes.axes[at->g->axes.count - 1]];
}

// The numbers that are tried come in whole steps.
static ct_value *is_real(ct_builder *b, const place *at, int64_t step, bool minds_padding) {
  const group *g = at->g;
  ct_value *holds =
      is_multiple(g->count, step) ? ct_consti(b, &ct_i1, 1) : ct_is_below(b, at->number, g->count);
  return g->real && minds_padding ? ct_both(b, holds, ct_is_below(b, last_index(at), g->real))
                                  : holds;
}

static ct_value *address_of(ct_builder *b, const array *a, ct_value *position,
                            const ct_type *type) {
  return ct_element(b, a->pointer, ct_resize(b, position, &ct_i64, false), type->size);
}

static ct_value *start_of(const plan *p, ct_builder *b, const array *a) {
  place batch = place_in(p, b, CT_BATCH, p->batch);
  return position_of(b, &batch, a, narrowed(b, a->offset));
}

// ---- Copies ----

static int64_t slab_depth(const plan *p) { return CT_SLAB_CHUNKS * ct_chunk_elements(&p->product); }

// Of the line, or for a chunk across the depth the first of its lines.
static ct_value *line_position(const plan *p, int side, ct_value *line) {
  ct_builder *b = p->tile.ahead;
  ct_value *number = ct_plus(b, p->firsts[side], line), *count = p->groups[side].count;
  int64_t width = p->tile.slabs[side].is_deep ? 1 : ct_chunk_elements(&p->product);
  if (!is_multiple(count, p->tile.shape.lines[side]))
    number = ct_lesser(b, number, ct_binary_imm(b, CT_OP_SUBI, narrowed(b, count), width));
  place at = place_in(p, b, side, number);
  return position_of(b, &at, &p->arrays[side], start_of(p, b, &p->arrays[side]));
}

typedef struct {
  ct_value *to, *from, *mask;
  ct_value *elements;  // that are real, if the chunk may hold fewer than all; it may be more
  ct_value *loaded[MOST_ELEMENTS];
} copy;

static copy plan_copy(const plan *p, ct_builder *b, int side, int64_t round, ct_value *depth) {
  const ct_tile *t = &p->tile;
  ct_builder *ahead = t->ahead;
  int64_t width = ct_chunk_elements(&p->product);
  bool is_deep = t->slabs[side].is_deep;
  ct_value *row = t->thread, *chunk = ct_take_digit_of(ahead, &row, ct_chunks_in_row(t, side));
  int64_t rows_on = round * ct_tile_threads(&p->product, &t->shape) / ct_chunks_in_row(t, side);
  ct_value *own_row = ct_binary_imm(ahead, CT_OP_ADDI, row, rows_on);
  ct_value *along = ct_binary_imm(ahead, CT_OP_MULI, chunk, width);
  place at = place_in(p, b, CT_DEPTH, ct_plus(b, depth, is_deep ? along : own_row));
  ct_value *position = position_of(b, &at, &p->arrays[side], ct_zero(b, &ct_i32));
  position = ct_plus(b, position, line_position(p, side, is_deep ? own_row : along));
  copy c = {.to = rows_on % 8 ? ct_chunk_at(t, b, side, own_row, 0, chunk)
                              : ct_chunk_at(t, b, side, row, rows_on, chunk)};
  c.from = address_of(b, &p->arrays[side], position, p->product.stored);
  c.mask = is_real(b, &at, slab_depth(p), !is_deep);
  if (is_deep && at.g->real)
    c.elements = ct_binary(b, CT_OP_SUBI, narrowed(b, at.g->real), last_index(&at));
  return c;
}

static void copy_at_once(const plan *p, ct_builder *b, const copy *c) {
  ct_value *bytes = ct_consti(b, &ct_i32, CT_CHUNK);
  if (c->elements)
    bytes = ct_lesser(b, ct_binary_imm(b, CT_OP_MULI, c->elements, p->product.stored->size), bytes);
  ct_async_copy(b, c->to, c->from, CT_CHUNK, ct_select(b, c->mask, bytes, ct_zero(b, &ct_i32)));
}

// Pairs of 16-bit floats travel as words, unless one of a pair may have to go.
static size_t load_chunk(const plan *p, ct_builder *b, copy *c) {
  const ct_type *type = p->product.stored->bits == 16 && !c->elements ? &ct_i32 : p->product.stored;
  const ct_op *load = ct_load_wide(b, type, CT_CHUNK / type->size, c->from, c->mask);
  CT_EACH(i, load->results) c->loaded[i] = load->results.items[i];
  return load->results.len;
}

static void store_chunk(ct_builder *b, copy *c, size_t count) {
  for (size_t i = 1; c->elements && i < count; i++) {
    ct_value *is_kept = ct_is_below(b, ct_consti(b, &ct_i32, (int64_t)i), c->elements);
    c->loaded[i] = ct_select(b, is_kept, c->loaded[i], ct_zero(b, c->loaded[i]->type));
  }
  ct_store_wide(b, c->to, count, c->loaded);
}

static void fill_slabs(const plan *p, ct_builder *b, ct_value *depth) {
  const ct_tile *t = &p->tile;
  bool is_staged = !p->s.mapper->gpu->has_async_copies ||
                   ct_module_of(p->s.kernel)->options.gpu.schedule == CT_LOAD_FIRST;
  copy copies[2 * CT_SLAB_CHUNKS];
  size_t count = 0, widths[CT_COUNT(copies)];
  for (int side = 0; side < 2; side++)
    for (int64_t i = 0;
         i < t->shape.lines[side] * CT_SLAB_CHUNKS / ct_tile_threads(&p->product, &t->shape); i++)
      copies[count++] = plan_copy(p, b, side, i, depth);
  for (size_t i = 0; is_staged && i < count; i++) widths[i] = load_chunk(p, b, &copies[i]);
  for (size_t i = 0; is_staged && i < count; i++) store_chunk(b, &copies[i], widths[i]);
  if (is_staged) return;
  for (size_t i = 0; i < count; i++) copy_at_once(p, b, &copies[i]);
  ct_build(b, CT_OP_COMMIT, 0, NULL);
  ct_wait(b, CT_OPEN_COUNT);
}

#define EACH_SUM(t, i, j)                                    \
  for (size_t i = 0; (i) < (t)->line_counts[CT_ROWS]; (i)++) \
    for (size_t j = 0; (j) < (t)->line_counts[CT_COLUMNS]; (j)++)

static ct_op *open_depth_loop(const plan *p, ct_builder *b) {
  ct_value *count = p->groups[CT_DEPTH].count, *end = narrowed(b, count),
           *begin = ct_zero(b, &ct_i32);
  if (!ct_is_int(p->parts, 1)) {
    ct_value *length =
        ct_round_up(p->s.host, ct_divide_up(p->s.host, count, p->parts), slab_depth(p));
    length = narrowed(b, length);
    begin = ct_times(b, p->part, length);
    end = ct_lesser(b, ct_plus(b, begin, length), end);
  }
  return ct_open_loop(b, begin, end, ct_consti(b, &ct_i32, slab_depth(p)), NULL);
}

// Where a round stands outside a loop, AMD's back end would put its multiplications off until the
// sums are stored, and spill all the factors that wait for them.
static void hold_sums(ct_tile *t, ct_builder *b) {
  EACH_SUM(t, i, j) {
    t->sums[i][j] = ct_pin(b, t->sums[i][j], NULL);
    t->sums[i][j]->op->imm = 1;
  }
}

static void build_loop(plan *p, ct_builder *b) {
  ct_tile *t = &p->tile;
  ct_value *zero = ct_zero(b, p->product.sum);
  ct_op *loop = open_depth_loop(p, b);
  ct_builder inside = ct_builder_in(loop->regions[0], b), ahead = *b;
  ahead.before = loop;
  t->ahead = &ahead;
  EACH_SUM(t, i, j) t->sums[i][j] = ct_carry(loop, zero);
  fill_slabs(p, &inside, loop->regions[0]->args.items[0]);
  ct_build(&inside, CT_OP_BARRIER, 0, NULL);
  ct_multiply_slabs(t, &inside);
  if (p->s.mapper->gpu->vendor == CT_AMD) hold_sums(t, &inside);
  ct_build(&inside, CT_OP_BARRIER, 0, NULL);
  ct_op *end = ct_build(&inside, CT_OP_YIELD, 0, NULL);
  EACH_SUM(t, i, j) {
    ct_add_operand(end, t->sums[i][j]);
    t->sums[i][j] = loop->results.items[end->operands.len - 1];
  }
  t->ahead = b;
}

// ---- Stores ----

static const ct_type *stored_sum(const plan *p) {
  return p->partial.pointer ? p->s.sum : p->s.element;
}

// How many columns go in one access.
static size_t store_width(const plan *p) {
  const array *a = &p->arrays[SUMS];
  const ct_axes *columns = &p->groups[CT_COLUMNS].axes;
  unsigned last = columns->axes[columns->count - 1];
  int64_t run = (int64_t)p->tile.run;
  bool fits = !p->s.collides && ct_is_int(a->strides[last], 1) && is_multiple(a->offset, run) &&
              is_multiple(ct_operand(p->s.kernel, 1 + last), run) &&
              run * stored_sum(p)->size <= CT_CHUNK;
  CT_EACH_AXIS(axis, ct_long_axes(p->s.kernel) & ~(1U << last))
  fits &= is_multiple(a->strides[axis], run);
  return fits ? (size_t)run : 1;
}

static void store_run(const plan *p, ct_builder *b, ct_value *address, ct_value **sums,
                      size_t width) {
  const ct_site *s = &p->s;
  if (width == 1 && !p->partial.pointer) {
    ct_put_sum(s, b, sums[0], address);
    return;
  }
  bool reads = !p->partial.pointer && !s->start;
  const ct_op *old = reads ? ct_load_wide(b, s->element, width, address, NULL) : NULL;
  for (size_t k = 0; k < width; k++)
    sums[k] = p->partial.pointer
                  ? ct_resize(b, sums[k], s->sum, true)
                  : ct_new_element(s, b, old ? old->results.items[k] : s->start, sums[k]);
  ct_store_wide(b, address, width, sums);
}

static void store_sums(plan *p, ct_builder *b) {
  ct_tile *t = &p->tile;
  const array *a = &p->arrays[SUMS];
  ct_value *positions[2][CT_MOST_LINES] = {0}, *masks[2][CT_MOST_LINES] = {0};
  ct_value *starts[] = {start_of(p, b, a), ct_zero(b, &ct_i32)};
  if (p->partial.pointer)
    starts[1] = ct_times(b, p->part, narrowed(b, ct_element_count(p->s.host, &p->outputs.sizes)));
  size_t width = store_width(p);
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0; i < t->line_counts[side]; i += side == CT_COLUMNS ? width : 1) {
      place at = place_in(p, b, side, ct_plus(b, p->firsts[side], t->lines[side][i]));
      positions[side][i] = position_of(b, &at, a, starts[side]);
      masks[side][i] = is_real(b, &at, t->shape.lines[side], true);
    }
  }
  EACH_SUM(t, i, j) {
    if (j % width) continue;
    ct_builder inside = ct_when(b, ct_both(b, masks[CT_ROWS][i], masks[CT_COLUMNS][j]));
    ct_value *position = ct_plus(&inside, positions[CT_ROWS][i], positions[CT_COLUMNS][j]);
    store_run(p, &inside, address_of(&inside, a, position, stored_sum(p)), &t->sums[i][j], width);
  }
}

// ---- The kernel ----

static void build_kernel(plan *p, ct_value *blocks) {
  ct_tile *t = &p->tile;
  ct_builder b = ct_open_draft(p->s.host, (unsigned)ct_tile_threads(&p->product, &t->shape));
  t->ahead = &b;
  t->thread = ct_gpu_index(&b, CT_OP_THREAD_ID, 0);
  p->batch = ct_gpu_index(&b, CT_OP_BLOCK_ID, 0);
  p->part = ct_gpu_index(&b, CT_OP_BLOCK_ID, 1);
  for (int side = 2; side-- > 0;) {
    int64_t lines = t->shape.lines[side];
    t->slabs[side] = (ct_slab){ct_shared(&b, lines * CT_SLAB_CHUNKS * CT_CHUNK, CT_CHUNK), lines,
                               p->product.groups[CT_DEPTH] >> p->chunked[side] & 1};
    p->firsts[side] =
        ct_binary_imm(&b, CT_OP_MULI, ct_take_digit(&b, &p->batch, p->tiles[side]), lines);
  }
  ct_assign_lines(t);
  build_loop(p, &b);
  store_sums(p, &b);
  ct_launch_draft(p->s.mapper, p->s.host, &b, "product", (ct_value *[]){blocks, p->parts, NULL},
                  true);
}

// Partial sums lie densely, in the order of the outputs.
static void store_in_parts(plan *p) {
  static const int order[] = {CT_BATCH, CT_ROWS, CT_COLUMNS};
  ct_builder *b = p->s.host;
  for (size_t i = 0; i < CT_COUNT(order); i++) {
    const ct_axes *list = &p->groups[order[i]].axes;
    for (unsigned k = 0; k < list->count; k++)
      ct_push_axis(&p->outputs, list->axes[k], ct_operand(p->s.kernel, 1 + list->axes[k]));
  }
  p->partial = ct_reserve_partial_sums(&p->s, &p->outputs, p->parts);
  array *a = &p->arrays[SUMS];
  ct_value *stride = ct_index(b, 1);
  a->pointer = p->partial.pointer;
  a->offset = ct_index(b, 0);
  for (unsigned i = p->outputs.count; i-- > 0;
       stride = ct_times(b, stride, p->outputs.sizes.sizes[i]))
    a->strides[p->outputs.axes[i]] = stride;
}

// A dynamic depth is cut only where the tiles are known to be few.
static void launch_tiles(plan *p) {
  enum { FEW_TILES = 128 };
  ct_builder *b = p->s.host;
  double sizes[CT_GROUPS];
  for (int i = 0; i < CT_GROUPS; i++) sizes[i] = ct_guess_points(&p->groups[i].axes);
  p->tile = (ct_tile){&p->product, ct_choose_tile(p->s.mapper, &p->product, sizes), .run = 1};
  ct_value *blocks = p->groups[CT_BATCH].count, *depth = p->groups[CT_DEPTH].count,
           *zero = ct_index(b, 0);
  for (int side = 0; side < 2; side++) {
    p->tiles[side] = ct_divide_up(b, p->groups[side].count, ct_index(b, p->tile.shape.lines[side]));
    blocks = ct_times(b, blocks, p->tiles[side]);
  }
  p->parts = ct_size_or(blocks, FEW_TILES + 1) <= FEW_TILES ? ct_count_parts(b, blocks, depth)
                                                            : ct_index(b, 1);
  if (!ct_is_int(p->parts, 1) && !p->s.collides) store_in_parts(p);
  if (!p->s.start) blocks = ct_select(b, ct_compare(b, CT_EQ, depth, zero), zero, blocks);
  build_kernel(p, blocks);
  if (p->partial.pointer) ct_put_partial_sums(&p->s, &p->outputs, p->partial);
}

// Tiles count in 32 bits.
static ct_value *fits_in_words(const plan *p, const ct_op *const accesses[ARRAYS]) {
  ct_builder *b = p->s.host;
  ct_value *limit = ct_index(b, INT32_MAX), *outputs = p->groups[CT_BATCH].count;
  for (int side = 0; side < 2; side++) outputs = ct_times(b, outputs, p->groups[side].count);
  ct_value *fits = ct_is_below(b, p->groups[CT_DEPTH].count, ct_index(b, INT32_MAX / 16));
  fits = ct_both(b, fits, ct_is_below(b, outputs, limit));
  for (int i = 0; i < ARRAYS; i++)
    fits = ct_both(
        b, fits,
        ct_is_below(b, ct_element_count(b, &ct_array_of(&p->s, accesses[i])->shape), limit));
  return fits;
}

bool ct_map_product(const ct_site *s) {
  plan *p = CT_NEW(s->lowerer->arena, plan);
  p->s = *s;
  if (!ct_find_product(s->mapper->gpu, s->kernel, &p->product)) return false;
  for (int side = 0; side < 2; side++) p->chunked[side] = ct_chunked_axis(&p->product, side);
  if (!ct_chunks_agree(&p->product, p->chunked[0], p->chunked[1])) return false;
  const ct_op *accesses[] = {p->product.factors[0]->op, p->product.factors[1]->op, s->put};
  for (int i = 0; i < ARRAYS; i++) p->arrays[i] = array_of(s, accesses[i]);
  for (int i = 0; i < CT_GROUPS; i++) p->groups[i] = group_of(p, i);
  ct_value *fits = fits_in_words(p, accesses);
  if (ct_is_int(fits, 0)) return false;
  ct_builder usual = ct_when(s->host, fits);
  p->s.host = &usual;
  launch_tiles(p);
  if (ct_is_int(fits, -1)) return true;
  ct_builder otherwise = ct_builder_before(usual.block->parent->regions[1]->last);
  p->s.host = &otherwise;
  ct_map_points(&p->s);
  return true;
}
