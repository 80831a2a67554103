// product_code.c: the loops of a product of matrices.
//
// A block of the columns' factor is packed into panels, and stays in the core's own cache. A few
// rows of the other factor, read where they lie, then meet one panel after another. The sums of
// such a tile stay in registers for the whole depth of the block.
#include "cpu/products.h"
#include "tensor/passes.h"

enum {
  BLOCK_COLUMNS = 256,
  TRANSPOSED_RUN = 16,
  ALIGNMENT = 64,
  SUMS = CT_TILE_ROWS * CT_MOST_TILE_VECTORS
};

// Rows or depth, as one index.
typedef struct {
  const ct_axes *group;
  ct_value *size, *tables[3];
} walk;

typedef struct {
  ct_value *start, *count;
} range;

typedef struct {
  const ct_product *p;
  const ct_type *type;
  int64_t width;  // of a tile
  walk rows, depth;
  ct_value *pointers[3];
  ct_value *panels, *tile, *strip;  // the last holds a tile's rows, if they must be packed
  range in_depth, in_columns, in_rows;
  unsigned group;  // of the sum; the next two are for what we read, and for our own buffers
} coder;

static ct_value *plus(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary_nsw(b, CT_OP_ADDI, x, y);
}
static ct_value *times(ct_builder *b, ct_value *x, ct_value *y) {
  return ct_binary_nsw(b, CT_OP_MULI, x, y);
}
static ct_value *scaled(ct_builder *b, ct_value *x, int64_t factor) {
  return times(b, x, ct_index(b, factor));
}

static ct_value *step(ct_builder *b, ct_value *pointer, ct_value *index, const ct_type *type) {
  return ct_compute(b, CT_OP_OFFSET, &ct_ptr, ct_stride(type), 0, CT_VALUES(pointer, index));
}

static ct_value *parts_of(ct_builder *b, ct_value *total, ct_value *each) {
  return ct_binary(b, CT_OP_DIVUI, plus(b, total, ct_binary_imm(b, CT_OP_SUBI, each, 1)), each);
}

static ct_builder each_range(ct_builder *b, ct_value *total, ct_value *length, range *out) {
  ct_value *index;
  ct_builder inside = ct_repeat(b, parts_of(b, total, length), &index);
  out->start = times(&inside, index, length);
  out->count = ct_binary(&inside, CT_OP_MINSI,
                         ct_binary_nsw(&inside, CT_OP_SUBI, total, out->start), length);
  return inside;
}

// An access is one of whole vectors only if `index` is the last step of its address.
static ct_builder each_lane(const coder *c, ct_builder *b, ct_value *count, ct_value **index) {
  ct_builder inside = ct_repeat(b, count, index);
  inside.block->parent->flags |= CT_LOCKSTEP;
  inside.block->parent->imm = c->p->lanes;
  return inside;
}

// Gives a builder inside loops over the axes, and adds to `offsets`. The last counts the points.
static ct_builder each_point(ct_builder b, const ct_axes *group, ct_value *offsets[4]) {
  for (size_t k = 0; k < 4; k++) offsets[k] = ct_index(&b, 0);
  for (unsigned i = 0; i < group->count; i++) {
    const ct_axis *axis = &group->axes[i];
    ct_value *index;
    b = ct_repeat(&b, axis->size, &index);
    for (size_t k = 0; k < 3; k++)
      if (axis->strides[k]) offsets[k] = plus(&b, offsets[k], times(&b, index, axis->strides[k]));
    offsets[3] = plus(&b, times(&b, offsets[3], axis->size), index);
  }
  return b;
}

static walk start_walk(const coder *c, ct_builder *b, const ct_axes *group) {
  walk w = {.group = group, .size = ct_index(b, 1)};
  for (unsigned i = 0; i < group->count; i++) w.size = times(b, group->axes[i].size, w.size);
  if (group->count == 1) return w;
  for (size_t k = 0; k < 3; k++)
    if (group->axes[0].strides[k])
      w.tables[k] = ct_reserve(b, CT_OP_TAPE_ALLOC, scaled(b, w.size, ct_i64.size), 0);
  ct_value *offsets[4];
  ct_builder inside = each_point(*b, group, offsets);
  inside.group = c->group + 3;
  for (size_t k = 0; k < 3; k++)
    if (w.tables[k])
      ct_store(&inside, offsets[k], step(&inside, w.tables[k], offsets[3], &ct_i64), 0);
  return w;
}

static ct_value *offset_in(const coder *c, ct_builder b, const walk *w, size_t array,
                           ct_value *index) {
  b.group = c->group + 3;
  if (!w->tables[array]) return times(&b, index, w->group->axes[0].strides[array]);
  return ct_load(&b, &ct_i64, step(&b, w->tables[array], index, &ct_i64), 0);
}

static ct_value *read_factor(const coder *c, ct_builder b, size_t array, ct_value *pointer,
                             ct_value *offset) {
  b.group = c->group + 1;
  return ct_resize(
      &b, ct_load(&b, c->p->types[array], step(&b, pointer, offset, c->p->types[array]), 0),
      c->type, true);
}

static ct_value *read_own(const coder *c, ct_builder b, ct_value *buffer, ct_value *index) {
  b.group = c->group + 2;
  return ct_load(&b, c->type, step(&b, buffer, index, c->type), 0);
}

static void write_own(const coder *c, ct_builder b, ct_value *value, ct_value *buffer,
                      ct_value *index) {
  b.group = c->group + 2;
  ct_store(&b, value, step(&b, buffer, index, c->type), 0);
}

static ct_value *panel_at(const coder *c, ct_builder *b, range columns) {
  return step(b, c->panels, times(b, columns.start, c->in_depth.count), c->type);
}

static void pack_element(const coder *c, ct_builder *b, ct_value *source, ct_value *panel,
                         ct_value *k, ct_value *column) {
  source = step(b, source, offset_in(c, *b, &c->depth, 1, plus(b, c->in_depth.start, k)),
                c->p->types[1]);
  panel = step(b, panel, scaled(b, k, c->width), c->type);
  ct_value *along = times(b, column, c->p->columns.strides[1]);
  write_own(c, *b, read_factor(c, *b, 1, source, along), panel, column);
}

// A source that is not dense along the columns is read in short runs along the depth.
static void pack_panel(const coder *c, ct_builder *b, range columns) {
  ct_value *first = times(b, plus(b, c->in_columns.start, columns.start), c->p->columns.strides[1]),
           *k, *column;
  ct_value *source = step(b, c->pointers[1], first, c->p->types[1]),
           *panel = panel_at(c, b, columns);
  ct_builder partial = ct_when(b, ct_compare(b, CT_SLT, columns.count, ct_index(b, c->width)));
  ct_clear(&partial, panel, scaled(&partial, c->in_depth.count, c->width * c->type->size));
  if (ct_is_int(c->p->columns.strides[1], 1)) {
    ct_builder in_row = ct_repeat(b, c->in_depth.count, &k),
               in_lanes = each_lane(c, &in_row, columns.count, &column);
    pack_element(c, &in_lanes, source, panel, k, column);
    return;
  }
  range run;
  ct_builder in_run = each_range(b, c->in_depth.count, ct_index(b, TRANSPOSED_RUN), &run);
  ct_builder in_column = ct_repeat(&in_run, columns.count, &column),
             inside = ct_repeat(&in_column, run.count, &k);
  pack_element(c, &inside, source, panel, plus(&inside, run.start, k), column);
}

// Past the last row, a tile repeats it.
static void find_rows(const coder *c, ct_builder *b, size_t array, ct_value *rows[CT_TILE_ROWS]) {
  ct_value *last = ct_binary_imm(b, CT_OP_SUBI, c->rows.size, 1);
  for (int64_t r = 0; r < CT_TILE_ROWS; r++) {
    ct_value *row = ct_binary(b, CT_OP_MINSI, plus(b, c->in_rows.start, ct_index(b, r)), last);
    rows[r] =
        step(b, c->pointers[array], offset_in(c, *b, &c->rows, array, row), c->p->types[array]);
  }
}

static ct_value *place_in_strip(ct_builder *b, ct_value *k, int64_t row) {
  return plus(b, scaled(b, k, CT_TILE_ROWS), ct_index(b, row));
}

static void pack_strip(const coder *c, ct_builder *b, ct_value *const *rows) {
  ct_value *k;
  ct_builder inside = ct_repeat(b, c->in_depth.count, &k);
  ct_value *along = offset_in(c, inside, &c->depth, 0, plus(&inside, c->in_depth.start, k));
  for (int64_t r = 0; r < CT_TILE_ROWS; r++) {
    ct_value *element = read_factor(c, inside, 0, rows[r], along);
    write_own(c, inside, element, c->strip, place_in_strip(&inside, k, r));
  }
}

static ct_value *vector_at(const coder *c, ct_builder *b, ct_value *start, unsigned number) {
  return step(b, start, ct_index(b, (int64_t)number * c->p->lanes), c->type);
}

static void compute_tile(const coder *c, ct_builder *b, ct_value *const *rows, ct_value *panel) {
  unsigned vectors = c->p->vectors, sums = CT_TILE_ROWS * vectors;
  ct_value *lane, *columns[CT_MOST_TILE_VECTORS] = {0}, *next[SUMS];
  ct_builder lanes = each_lane(c, b, ct_index(b, c->p->lanes), &lane);
  ct_value *zero = ct_zero(&lanes, c->type);
  ct_op *loop = ct_for(&lanes, c->in_depth.count);
  ct_builder in = ct_builder_in(loop->regions[0], &lanes);
  ct_value *k = loop->regions[0]->args.items[0],
           *line = step(&in, panel, scaled(&in, k, c->width), c->type);
  ct_value *along =
      c->strip ? NULL : offset_in(c, in, &c->depth, 0, plus(&in, c->in_depth.start, k));
  for (unsigned v = 0; v < vectors; v++)
    columns[v] = read_own(c, in, vector_at(c, &in, line, v), lane);
  for (unsigned r = 0; r < CT_TILE_ROWS; r++) {
    ct_value *x = along ? read_factor(c, in, 0, rows[r], along)
                        : read_own(c, in, c->strip, place_in_strip(&in, k, r));
    for (unsigned v = 0; v < vectors; v++)
      next[(r * vectors) + v] = ct_compute(&in, CT_OP_FMULADD, c->type, 0, 0,
                                           CT_VALUES(x, columns[v], ct_carry(loop, zero)));
  }
  ct_build(&in, CT_OP_YIELD, sums, next);
  for (unsigned i = 0; i < sums; i++)
    write_own(c, lanes, loop->results.items[i], vector_at(c, &lanes, c->tile, i), lane);
}

static void add_tile(const coder *c, ct_builder *b, range columns) {
  ct_value *stride = c->p->columns.strides[CT_SUM], *row, *column;
  ct_value *first = step(b, c->pointers[CT_SUM],
                         times(b, plus(b, c->in_columns.start, columns.start), stride), c->type);
  ct_builder in_row = ct_repeat(b, c->in_rows.count, &row);
  ct_value *target =
      step(&in_row, first,
           offset_in(c, in_row, &c->rows, CT_SUM, plus(&in_row, c->in_rows.start, row)), c->type);
  ct_value *sums = step(&in_row, c->tile, scaled(&in_row, row, c->width), c->type);
  ct_builder in = ct_is_int(stride, 1) ? each_lane(c, &in_row, columns.count, &column)
                                       : ct_repeat(&in_row, columns.count, &column);
  ct_value *sum = read_own(c, in, sums, column),
           *address = step(&in, target, times(&in, column, stride), c->type);
  in.group = c->group;
  ct_build(&in, CT_OP_ACCUMULATE, CT_VALUES(sum, address));
}

static void multiply_block(coder *c, ct_builder *b) {
  range columns;
  ct_builder in_panel = each_range(b, c->in_columns.count, ct_index(b, c->width), &columns);
  pack_panel(c, &in_panel, columns);
  ct_builder in_rows = each_range(b, c->rows.size, ct_index(b, CT_TILE_ROWS), &c->in_rows);
  ct_value *rows[CT_TILE_ROWS];
  find_rows(c, &in_rows, 0, rows);
  if (c->strip) pack_strip(c, &in_rows, rows);
  in_panel = each_range(&in_rows, c->in_columns.count, ct_index(&in_rows, c->width), &columns);
  compute_tile(c, &in_panel, rows, panel_at(c, &in_panel, columns));
  add_tile(c, &in_panel, columns);
}

static ct_value *new_buffer(const coder *c, ct_builder *b, ct_value *count, int64_t factor) {
  return ct_reserve(b, CT_OP_TAPE_ALLOC, scaled(b, count, factor * c->type->size), ALIGNMENT);
}

// Rows that are far apart along the depth would share few sets of the cache.
static bool needs_strip(const ct_product *p) {
  int64_t stride;
  const ct_axis *innermost = &p->depth.axes[p->depth.count - 1];
  return p->types[0] != p->types[CT_SUM] ||
         (p->depth.count == 1 &&
          !(ct_int_value(innermost->strides[0], &stride) && stride < 2 * (int64_t)TRANSPOSED_RUN));
}

static bool contract(ct_builder *b, const ct_contraction *contraction) {
  ct_product p;
  if (!ct_plan_product(b, contraction, &p)) return false;
  ct_module *module = b->block->func->module;
  coder c = {.p = &p,
             .type = p.types[CT_SUM],
             .width = (int64_t)p.lanes * p.vectors,
             .group = (module->group_count += 4) - 3};
  ct_value *mark = ct_add_result(ct_build(b, CT_OP_TAPE_MARK, 0, NULL), &ct_ptr), *offsets[4];
  c.rows = start_walk(&c, b, &p.rows);
  c.depth = start_walk(&c, b, &p.depth);
  ct_value *depth = ct_binary_imm(b, CT_OP_MAXSI, c.depth.size, 1);
  ct_value *block_depth =
      parts_of(b, depth, parts_of(b, depth, ct_index(b, CT_DEPTH_BYTES / c.type->size)));
  int64_t block_columns = BLOCK_COLUMNS / c.width * c.width;
  c.panels = new_buffer(&c, b, block_depth, block_columns);
  c.tile = new_buffer(&c, b, ct_index(b, CT_TILE_ROWS), c.width);
  if (needs_strip(&p)) c.strip = new_buffer(&c, b, block_depth, CT_TILE_ROWS);
  ct_builder in = each_point(*b, &p.loops, offsets);
  for (size_t k = 0; k < 3; k++) c.pointers[k] = step(&in, p.pointers[k], offsets[k], p.types[k]);
  in = each_range(&in, p.columns.size, ct_index(&in, block_columns), &c.in_columns);
  in = each_range(&in, c.depth.size, block_depth, &c.in_depth);
  multiply_block(&c, &in);
  ct_build(b, CT_OP_TAPE_RELEASE, CT_VALUES(mark));
  return true;
}

ct_status ct_bufferize_for_cpu(ct_module *module) {
  return ct_bufferize(module,
                      module->options.no_vectors || module->options.strict ? NULL : contract);
}
