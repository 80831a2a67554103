// tiles.c: each group of kernels as one loop over its tiles.
//
// The loop carries the results that are needed outside. The others become tensors of one tile. The
// right factor of a product is packed: ahead of the loop if that is done once and for all or if
// several tiles share it, and otherwise where it is used. A deep product gets a loop of its own.
#include <math.h>

#include "cpu/kernels/groups.h"

// A part of a kernel's box, by axis. Where nothing is cut there are nulls.
typedef struct {
  ct_value *numbers[CT_MAX_RANK], *starts[CT_MAX_RANK], *sizes[CT_MAX_RANK];
} window;

typedef struct {
  ct_tuner *t;
  ct_mapping *replaced;
  const ct_group *g;
  window tile;  // by dimension
  ct_builder b;
  ct_map parts;  // by tensor, what stands for it in the tile
  ct_packing packings[CT_MOST_MEMBERS];
} tiler;

typedef struct {
  ct_value *tensor;
  unsigned local;  // its axes that have only the tile's elements
} part;

static void tile_group(ct_tuner *t, ct_mapping *replaced, const ct_group *g);

static ct_value *count_blocks(ct_builder *b, ct_value *size, int64_t block) {
  return ct_binary_imm(b, CT_OP_DIVUI, ct_binary_imm(b, CT_OP_ADDI, size, block - 1), block);
}

static ct_value *size_from(ct_builder *b, ct_value *size, ct_value *start, int64_t block) {
  int64_t known;
  if (block == 1 || (ct_int_value(size, &known) && known % block == 0)) return ct_index(b, block);
  return ct_binary_imm(b, CT_OP_MINSI, ct_binary_nsw(b, CT_OP_SUBI, size, start), block);
}

// One loop over the blocks of a kernel's box; or null if it has only one.
static ct_op *open_loop(ct_builder *b, const ct_op *kernel, const ct_axis_order *order,
                        const int64_t *blocks, window *w) {
  ct_value *counts[CT_MAX_RANK] = {0}, *total = NULL;
  for (unsigned i = 0; i < order->count; i++) {
    unsigned axis = order->of[i];
    if (!blocks[axis]) continue;
    counts[i] = count_blocks(b, ct_operand(kernel, 1 + axis), blocks[axis]);
    total = total ? ct_binary_nsw(b, CT_OP_MULI, total, counts[i]) : counts[i];
  }
  if (!total) return NULL;
  ct_op *loop = ct_for(b, total);
  ct_builder in = ct_builder_in(loop->regions[0], b);
  ct_value *rest = in.block->args.items[0];
  for (unsigned i = order->count; i-- > 0;) {
    unsigned axis = order->of[i];
    if (!counts[i]) continue;
    w->numbers[axis] = counts[i] == total ? rest : ct_binary(&in, CT_OP_REMUI, rest, counts[i]);
    rest = ct_binary(&in, CT_OP_DIVUI, rest, counts[i]);
    w->starts[axis] = ct_binary_nsw(&in, CT_OP_MULI, w->numbers[axis], ct_index(&in, blocks[axis]));
    w->sizes[axis] = size_from(&in, ct_operand(kernel, 1 + axis), w->starts[axis], blocks[axis]);
  }
  return loop;
}

static void localize(const ct_op *original, ct_op *copy, const part *p) {
  const ct_op *kernel = original->block->parent;
  CT_EACH_AXIS(i, p->local) {
    unsigned axis = (unsigned)__builtin_ctz(ct_linear_form(kernel, ct_index_of(original, i)).axes);
    copy->operands.items[CT_AT_INDICES + i] = copy->block->args.items[axis];
  }
}

// The kernel on a window of its box. `parts` and `packing` may be null.
static ct_op *copy_kernel(ct_arena *arena, ct_builder *b, const ct_op *kernel, const window *w,
                          const part *init, const ct_map *parts, const ct_packing *packing) {
  ct_shape box = ct_kernel_box(kernel);
  ct_mapping values = {.arena = arena};
  for (unsigned i = 0; i < box.rank; i++) box.sizes[i] = w->sizes[i] ? w->sizes[i] : box.sizes[i];
  ct_kernel k = ct_open_kernel(b, &box);
  for (unsigned i = 0; i < box.rank; i++)
    ct_map_value(
        &values, kernel->regions[0]->args.items[i],
        w->starts[i] ? ct_binary_nsw(&k.b, CT_OP_ADDI, k.index[i], w->starts[i]) : k.index[i]);
  CT_EACH_OP(op, kernel->regions[0]) {
    ct_op *copy = ct_clone(&k.b, op, &values);
    const part *p =
        parts && op->code == CT_OP_EXTRACT ? ct_map_get(parts, (uintptr_t)ct_operand(op, 0)) : NULL;
    if (p) copy->operands.items[0] = p->tensor;
    if (p || op->code == CT_OP_PUT) localize(op, copy, p ? p : init);
    if (!packing || !packing->panel || op != packing->in_panel->op) continue;
    unsigned axis = (unsigned)ct_axis_of(kernel, ct_operand(op, 0));
    ct_map_value(&values, packing->panel, w->numbers[axis]);
    ct_map_value(&values, packing->in_panel, k.index[axis]);
  }
  k.op->operands.items[0] = init->tensor;
  k.op->imm = kernel->imm;
  ct_add_result(k.op, init->tensor->type);
  return k.op;
}

// Blocks of the depth whose part of a panel stays in the cache.
static void cut_depth(const ct_product *p, const ct_axis_order *depth, int64_t *blocks) {
  const ct_survey *s = p->survey;
  double room = ct_panel_budget(p) / (double)(p->width * ct_result(p->right->op)->type->size);
  if (ct_volume(s->extents, p->rows) <= p->tile.rows) return;
  for (unsigned i = depth->count; i-- > 0;) {
    unsigned axis = depth->of[i];
    bool is_known = ct_bound_of(ct_operand(s->kernel, 1 + axis));
    double extent = s->extents[axis], parts = ceil(extent / fmax(floor(room), 1));
    while (parts > 1 && parts < 2 * extent / room && fmod(extent, parts) != 0) parts++;
    if (!is_known) blocks[axis] = (int64_t)fmax(room, 1);
    else if (parts > 1 && extent > 1.25 * room) blocks[axis] = (int64_t)ceil(extent / parts);
    room /= extent;
  }
}

static void pack_here(const ct_tuner *t, const ct_op *kernel, const ct_product *whole) {
  ct_product p = ct_same_product(ct_survey_kernel(t->arena, kernel), whole);
  if (ct_needs_packing(&p)) ct_pack_factor(t->arena, &p, 0);
}

// Gives the result, which is no longer the kernel's own if it was deep.
static ct_value *finish_product(const ct_tuner *t, ct_op *kernel, const ct_product *whole,
                                bool is_packed) {
  int64_t blocks[CT_MAX_RANK] = {0};
  window w = {0};
  ct_axis_order depth = ct_by_stride(whole->left, whole->depth);
  ct_builder b = ct_builder_before(kernel);
  cut_depth(whole, &depth, blocks);
  ct_op *loop = open_loop(&b, kernel, &depth, blocks, &w);
  if (loop) {
    ct_builder in = ct_builder_in(loop->regions[0], &b);
    part sums = {ct_carry(loop, ct_kernel_init(kernel)), 0};
    ct_op *step = copy_kernel(t->arena, &in, kernel, &w, &sums, NULL, NULL);
    ct_build(&in, CT_OP_YIELD, CT_VALUES(ct_result(step)));
    ct_erase(kernel);
    kernel = step;
  }
  if (!is_packed) pack_here(t, kernel, whole);
  return ct_result(loop ? loop : kernel);
}

static void pack_ahead(tiler *x, unsigned number) {
  const ct_member *m = x->g->members[number];
  const ct_product *p = &m->product;
  int64_t width = 0;
  bool is_shared = false;
  CT_EACH_AXIS(d, x->g->dimensions) {
    if (m->axes[d] == p->columns) width = x->g->blocks[d];
    is_shared |= x->g->blocks[d] && (p->rows >> m->axes[d] & 1);
  }
  CT_EACH(i, m->survey->reads) {
    const ct_access *a = &m->survey->reads.items[i];
    is_shared &= a == p->left || !ct_giver_of(x->g, ct_accessed_tensor(a->op));
  }
  if (!(p->is_fixed || is_shared) || !ct_needs_packing(p) || p->left->tangled) return;
  x->packings[number] = ct_pack_factor(x->t->arena, p, width);
  if (!p->is_fixed)
    tile_group(x->t, x->replaced, ct_group_of_one(x->t, x->packings[number].kernel, 1));
}

// The tile's part of what a member starts from; without a tensor if other tiles put there too.
static part start_in_tile(tiler *x, const ct_member *m, const window *w, ct_shape *shape) {
  ct_value *init = ct_kernel_init(m->kernel);
  part p = {0};
  *shape = ct_shape_of(&x->b, init);
  CT_EACH_AXIS(axis, m->survey->axes) {
    if (!w->sizes[axis]) continue;
    int position = ct_plain_index(m->survey->put.op, axis);
    if (position < 0 || !ct_is_size_of(ct_operand(m->kernel, 1 + axis), init, (size_t)position))
      return (part){0};
    shape->sizes[position] = w->sizes[axis];
    p.local |= 1U << position;
  }
  if (ct_is(init, CT_OP_SPLAT)) p.tensor = ct_filled(&x->b, ct_operand(init->op, 0), shape);
  return p.tensor ? p : (part){0};
}

static ct_value *copy_out(tiler *x, const ct_member *m, const window *w, const part *from,
                          const ct_shape *shape, ct_value *whole) {
  ct_kernel k = ct_open_kernel(&x->b, shape);
  ct_value *place[CT_MAX_RANK];
  for (unsigned i = 0; i < shape->rank; i++) {
    place[i] = k.index[i];
    if (from->local >> i & 1)
      place[i] = ct_binary_nsw(&k.b, CT_OP_ADDI, place[i],
                               w->starts[__builtin_ctz(m->survey->put.forms[i].axes)]);
  }
  return ct_close_kernel(&k, whole, CT_SET, NULL, ct_extract(&k.b, from->tensor, k.index), place);
}

static ct_value *blank_like(ct_op *loop, ct_value *tensor) {
  ct_builder b = ct_builder_before(loop);
  ct_shape shape = ct_shape_of(&b, tensor);
  return ct_cast_tensor(&b, ct_filled(&b, ct_poison(&b, tensor->type->element), &shape),
                        tensor->type);
}

// Gives the whole result as it is after this tile, if the loop carries it.
static ct_value *run_member(tiler *x, ct_op *loop, unsigned number) {
  const ct_member *m = x->g->members[number];
  window w = {0};
  CT_EACH_AXIS(d, x->g->dimensions) {
    w.numbers[m->axes[d]] = x->tile.numbers[d];
    w.starts[m->axes[d]] = x->tile.starts[d];
    w.sizes[m->axes[d]] = x->tile.sizes[d];
  }
  ct_shape shape;
  ct_value *init = ct_kernel_init(m->kernel);
  part *p = CT_NEW(x->t->arena, part);
  bool is_kept = ct_is_used_outside(x->g, m);
  if (!is_kept || !ct_is_uninitialized(init)) *p = start_in_tile(x, m, &w, &shape);
  bool is_carried = !p->tensor;
  if (is_carried) p->tensor = ct_carry(loop, init);
  ct_op *copy = copy_kernel(x->t->arena, &x->b, m->kernel, &w, p, &x->parts, &x->packings[number]);
  p->tensor = m->is_product ? finish_product(x->t, copy, &m->product, x->packings[number].kernel)
                            : ct_result(copy);
  ct_map_put(x->t->arena, &x->parts, (uintptr_t)ct_result(m->kernel), p);
  if (is_carried) return p->tensor;
  return is_kept ? copy_out(x, m, &w, p, &shape, ct_carry(loop, blank_like(loop, init))) : NULL;
}

static void tile_group(ct_tuner *t, ct_mapping *replaced, const ct_group *g) {
  tiler x = {.t = t, .replaced = replaced, .g = g};
  for (unsigned i = 0; i < g->count; i++)
    if (g->members[i]->is_product) pack_ahead(&x, i);
  ct_builder b = ct_builder_before(g->members[g->count - 1]->kernel);
  ct_op *loop = open_loop(&b, g->members[0]->kernel, &g->order, g->blocks, &x.tile);
  for (unsigned i = 0; !loop && i < g->count; i++) {
    ct_member *m = g->members[i];
    ct_value *result = ct_result(m->kernel);
    if (m->is_product)
      ct_map_value(replaced, result,
                   finish_product(t, m->kernel, &m->product, x.packings[i].kernel));
  }
  if (!loop) return;
  loop->flags |= CT_THREADED;
  x.b = ct_builder_in(loop->regions[0], &b);
  ct_value *yielded[CT_MOST_MEMBERS];
  for (unsigned i = 0; i < g->count; i++) {
    ct_value *whole = run_member(&x, loop, i);
    if (!whole) continue;
    yielded[loop->results.len - 1] = whole;
    ct_map_value(replaced, ct_result(g->members[i]->kernel),
                 loop->results.items[loop->results.len - 1]);
  }
  ct_build(&x.b, CT_OP_YIELD, loop->results.len, yielded);
  for (unsigned i = 0; i < g->count; i++) ct_erase(g->members[i]->kernel);
}

static void tile_block(ct_tuner *t, ct_mapping *replaced, const ct_map *uses, ct_block *block) {
  ct_group_vec groups = ct_form_groups(t, uses, block);
  CT_EACH_OP(op, block) {
    if (op->code == CT_OP_KERNEL) continue;
    CT_EACH_BLOCK(inner, op) tile_block(t, replaced, uses, inner);
  }
  CT_EACH(i, groups) tile_group(t, replaced, groups.items[i]);
}

static void tile_function(ct_tuner *t) {
  ct_mapping replaced = {.arena = t->arena};
  ct_map uses = ct_count_tensor_uses(t->arena, t->func->body);
  tile_block(t, &replaced, &uses, t->func->body);
  ct_remap(&replaced, t->func->body);
}

ct_status ct_tile_kernels(ct_module *module) { return ct_tune_functions(module, tile_function); }
