// tiles.c: each group of kernels as one loop over its tiles.
//
// The loop carries the results that are needed outside. The others become tensors of one tile. The
// right factor of a product is packed: ahead of the loop if that is done once and for all or if
// several tiles share it, and otherwise where it is used.
#include <assert.h>

#include "cpu/kernels/groups.h"
#include "cpu/kernels/windows.h"

typedef struct {
  ct_tuner *t;
  ct_mapping *replaced;
  const ct_group *g;
  ct_window tile;  // by dimension
  ct_builder b;
  ct_map parts;  // by tensor, what stands for it in the tile
  ct_packing packings[CT_MOST_MEMBERS];
} tiler;

static void tile_group(ct_tuner *t, ct_mapping *replaced, const ct_group *g);

static bool reads_group(const ct_group *g, const ct_member *m, const ct_access *but) {
  CT_EACH(i, m->survey->reads) {
    const ct_access *a = &m->survey->reads.items[i];
    if (a != but && ct_giver_of(g, ct_accessed_tensor(a->op))) return true;
  }
  return false;
}

static void tile_alone(const tiler *x, ct_op *kernel) {
  if (!ct_is_fixed(x->t->fixed, ct_result(kernel)))
    tile_group(x->t, x->replaced, ct_group_of_one(x->t, kernel, 1));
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
  ct_packing *packing = &x->packings[number];
  if ((p->is_fixed || (is_shared && !reads_group(x->g, m, p->left))) && ct_needs_packing(p)) {
    *packing = ct_pack_factor(x->t->arena, p, width);
    tile_alone(x, packing->kernel);
  }
  packing->is_turned = width && !reads_group(x->g, m, p->right) && ct_needs_turning(p);
  if (packing->is_turned) tile_alone(x, ct_turn_factor(x->t->arena, p));
}

// A last panel is computed whole, since stores under a mask are slow on many processors.
static int64_t padded_width(const ct_member *m, const ct_window *w) {
  const ct_value *size = m->is_product ? w->sizes[m->product.columns] : NULL;
  return size && !ct_is(size, CT_OP_CONSTANT) ? ct_bound_of(size) : 0;
}

// The tile's part of what a member starts from; without a tensor if other tiles put there too.
static ct_part start_in_tile(tiler *x, const ct_member *m, const ct_window *w, ct_shape *shape) {
  ct_value *init = ct_kernel_init(m->kernel);
  ct_part p = {0};
  *shape = ct_shape_of(&x->b, init);
  CT_EACH_AXIS(axis, m->survey->axes) {
    if (!w->sizes[axis]) continue;
    int position = ct_plain_index(m->survey->put.op, axis);
    if (position < 0 || !ct_is_size_of(ct_operand(m->kernel, 1 + axis), init, (size_t)position))
      return (ct_part){0};
    shape->sizes[position] = w->sizes[axis];
    p.local |= 1U << position;
  }
  if (!ct_is(init, CT_OP_SPLAT)) return (ct_part){0};
  ct_shape padded = *shape;
  if (padded_width(m, w))
    padded.sizes[ct_plain_index(m->survey->put.op, m->product.columns)] =
        ct_index(&x->b, padded_width(m, w));
  p.tensor = ct_filled(&x->b, ct_operand(init->op, 0), &padded);
  return p;
}

// Writes the tile's part of a result: the elements of a tensor, or one scalar everywhere.
static ct_value *write_part(tiler *x, const ct_member *m, const ct_window *w, const ct_part *from,
                            const ct_shape *shape, ct_value *whole) {
  ct_kernel k = ct_open_kernel(&x->b, shape);
  ct_value *place[CT_MAX_RANK], *value = from->tensor;
  for (unsigned i = 0; i < shape->rank; i++) {
    place[i] = k.index[i];
    if (from->local >> i & 1)
      place[i] = ct_binary_nsw(&k.b, CT_OP_ADDI, place[i],
                               w->starts[__builtin_ctz(m->survey->put.forms[i].axes)]);
  }
  if (ct_is_tensor(value)) value = ct_extract(&k.b, value, k.index);
  return ct_close_kernel(&k, whole, CT_SET, NULL, value, place);
}

// Whether its sums can go from their registers straight to where they are needed.
static bool puts_directly(const ct_member *m, const ct_window *w) {
  if (!m->is_product) return false;
  const ct_value *cut = w->sizes[m->product.columns];
  double columns = cut ? (double)ct_bound_of(cut) : m->survey->extents[m->product.columns];
  return ct_covers_result(m->kernel) && !ct_is_deep(&m->product, columns) &&
         ct_is_dense(&m->survey->put, m->product.columns);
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
  ct_window w = {0};
  x->b.loc = m->kernel->loc;
  CT_EACH_AXIS(d, x->g->dimensions) {
    w.numbers[m->axes[d]] = x->tile.numbers[d];
    w.starts[m->axes[d]] = x->tile.starts[d];
    w.sizes[m->axes[d]] = x->tile.sizes[d];
  }
  ct_shape shape;
  ct_value *init = ct_kernel_init(m->kernel);
  ct_part *p = CT_NEW(x->t->arena, ct_part);
  bool is_kept = ct_is_used_outside(x->g, m);
  if (!is_kept || !ct_is_uninitialized(init)) *p = start_in_tile(x, m, &w, &shape);
  bool is_carried = !p->tensor;
  if (is_carried) {
    p->tensor = ct_carry(loop, init);
  } else if (is_kept && puts_directly(m, &w)) {
    ct_part start = {ct_operand(init->op, 0), p->local};
    *p = (ct_part){write_part(x, m, &w, &start, &shape, ct_carry(loop, blank_like(loop, init))), 0};
    p->tensor->op->flags |= CT_UNNEEDED;
    is_carried = true;
  }
  ct_op *copy =
      ct_copy_window(x->t->arena, &x->b, m->kernel, &w, p, &x->parts, &x->packings[number]);
  p->tensor = m->is_product
                  ? ct_finish_product(x->t->arena, copy, &m->product, &x->packings[number],
                                      is_carried ? 0 : padded_width(m, &w))
                  : ct_result(copy);
  ct_map_put(x->t->arena, &x->parts, (uintptr_t)ct_result(m->kernel), p);
  if (is_carried) return p->tensor;
  return is_kept ? write_part(x, m, &w, p, &shape, ct_carry(loop, blank_like(loop, init))) : NULL;
}

static void tile_group(ct_tuner *t, ct_mapping *replaced, const ct_group *g) {
  assert(g->count);
  tiler x = {.t = t, .replaced = replaced, .g = g};
  for (unsigned i = 0; i < g->count; i++)
    if (g->members[i]->is_product) pack_ahead(&x, i);
  ct_builder b = ct_builder_before(g->members[g->count - 1]->kernel);
  ct_op *loop = ct_open_blocks(&b, g->members[0]->kernel, &g->order, g->blocks, &x.tile);
  for (unsigned i = 0; !loop && i < g->count; i++) {
    ct_member *m = g->members[i];
    ct_value *result = ct_result(m->kernel);
    if (m->is_product)
      ct_map_value(replaced, result,
                   ct_finish_product(t->arena, m->kernel, &m->product, &x.packings[i], 0));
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
