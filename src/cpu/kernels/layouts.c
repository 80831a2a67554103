// layouts.c: move to the end of each tensor the axis that is best in vector lanes.
//
// A product chooses its columns, so a convolution gives its channels last. Any other kernel follows
// what it reads, so the choice spreads through the graph. A small tensor that is read again and
// again is copied to suit. Whatever is not a kernel gets a copy in the original layout.
#include "cpu/kernels/passes.h"
#include "cpu/kernels/product.h"

enum { UNTURNED = -1, FEWEST_POINTS = 64, MANY_READS = 4 };
static const double leaving_cycles = 0.5;  // for each element

typedef struct {
  int moved;  // the axis that is now last
  const ct_type *original;
  ct_value *plain;  // a copy as it was, once one is needed
} layout;

typedef struct {
  ct_tuner *t;
  ct_map layouts, extracted;  // by tensor
} turner;

static int moved_axis(const turner *u, const ct_value *tensor) {
  const layout *l = ct_map_get(&u->layouts, (uintptr_t)tensor);
  return l ? l->moved : UNTURNED;
}

static void move_last(ct_value **list, unsigned count, int moved) {
  if (moved == UNTURNED) return;
  ct_value *last = list[moved];
  for (unsigned i = (unsigned)moved; i + 1 < count; i++) list[i] = list[i + 1];
  list[count - 1] = last;
}

static void move_back(ct_value **list, unsigned count, int moved) {
  if (moved == UNTURNED) return;
  ct_value *last = list[count - 1];
  for (unsigned i = count - 1; i > (unsigned)moved; i--) list[i] = list[i - 1];
  list[moved] = last;
}

static void turn_place(ct_op *access, int moved) {
  move_last(access->operands.items + CT_AT_INDICES, (unsigned)access->operands.len - CT_AT_INDICES,
            moved);
}

// The tensor with the axis `to` last, in place of `from`.
static ct_value *turned(ct_builder *b, ct_value *tensor, int from, int to) {
  if (from == to) return tensor;
  ct_shape shape = ct_shape_of(b, tensor), place = {.rank = shape.rank};
  move_back(shape.sizes, shape.rank, from);
  move_last(shape.sizes, shape.rank, to);
  if (ct_is(tensor, CT_OP_SPLAT)) return ct_filled(b, ct_operand(tensor->op, 0), &shape);
  ct_kernel k = ct_open_kernel(b, &shape);
  for (unsigned i = 0; i < shape.rank; i++) place.sizes[i] = k.index[i];
  move_back(place.sizes, place.rank, to);
  move_last(place.sizes, place.rank, from);
  return ct_close_map(&k, ct_extract(&k.b, tensor, place.sizes));
}

// Which axis of the tensor must move for the access to be dense along `axis`.
static int axis_to_move(const ct_access *a, unsigned axis) {
  if (ct_is_dense(a, axis)) return UNTURNED;
  for (unsigned i = ct_accessed_tensor(a->op)->type->rank; i-- > 0;)
    if (a->forms[i].slopes[axis] == 1) return (int)i;
  return UNTURNED;
}

static bool is_read_often(const ct_survey *s, const ct_access *a) {
  const ct_value *tensor = ct_accessed_tensor(a->op);
  return MANY_READS * ct_bytes_of(tensor) / ct_stride(tensor->type->element) <=
         ct_volume(s->extents, s->put.axes);
}

// As if the result and what is read often were dense along any axis.
static int lanes_by_reads(ct_arena *arena, const ct_survey *s) {
  ct_survey free = *s;
  free.reads.len = free.reads.cap = 0;
  free.reads.items = NULL;
  CT_EACH(i, s->reads) {
    if (!is_read_often(s, &s->reads.items[i])) CT_PUSH(arena, &free.reads, s->reads.items[i]);
  }
  free.put.guessed = 0;
  CT_EACH_AXIS(axis, s->put.axes) {
    if (axis_to_move(&s->put, axis) != UNTURNED) free.put.strides[axis] = 2;
  }
  return ct_choose_lanes(&free, s->axes);
}

static void suit_small_reads(ct_arena *arena, const ct_survey *s, unsigned lanes) {
  ct_builder b = ct_builder_before((ct_op *)s->kernel);
  ct_map copies = {0};  // by tensor and axis
  CT_EACH(i, s->reads) {
    const ct_access *a = &s->reads.items[i];
    ct_op *op = (ct_op *)a->op;
    int moved = is_read_often(s, a) ? axis_to_move(a, lanes) : UNTURNED;
    if (moved == UNTURNED) continue;
    uintptr_t key = ((uintptr_t)ct_operand(op, 0)->id * CT_MAX_RANK) + (unsigned)moved + 1;
    if (!ct_map_get(&copies, key))
      ct_map_put(arena, &copies, key, turned(&b, ct_operand(op, 0), UNTURNED, moved));
    op->operands.items[0] = ct_map_get(&copies, key);
    turn_place(op, moved);
  }
}

// A layout that came this far, or a window, tells that channels will stay last.
static double turning_cycles(const turner *u, const ct_survey *s) {
  if (!ct_map_get(&u->extracted, (uintptr_t)ct_result(s->kernel))) return CT_TURNING_CYCLES;
  CT_EACH(i, s->reads) {
    const ct_access *a = &s->reads.items[i];
    const ct_value *tensor = ct_accessed_tensor(a->op);
    if (moved_axis(u, tensor) != UNTURNED || __builtin_popcount(a->axes) > (int)tensor->type->rank)
      return 0;
  }
  return leaving_cycles;
}

static int choose_layout(turner *u, const ct_op *kernel) {
  const ct_value *init = ct_kernel_init(kernel);
  const ct_survey *s = ct_survey_kernel(u->t->arena, kernel);
  if (ct_volume(s->extents, s->axes) < FEWEST_POINTS) return moved_axis(u, init);
  bool fixed[2];
  ct_product p;
  ct_find_fixed_factors(u->t, kernel, fixed);
  if (ct_plan_product(s, fixed, turning_cycles(u, s), &p)) return axis_to_move(&s->put, p.columns);
  int lanes = lanes_by_reads(u->t->arena, s);
  if (lanes < 0) return moved_axis(u, init);
  int moved = axis_to_move(&s->put, (unsigned)lanes);
  suit_small_reads(u->t->arena, s, (unsigned)lanes);
  if (!ct_is(init, CT_OP_SPLAT)) return moved_axis(u, init);
  bool is_free = ct_map_get(&u->extracted, (uintptr_t)ct_result(kernel)) || !ct_is_map(kernel);
  return is_free && !ct_is_fixed(u->t->fixed, ct_result(kernel)) ? moved : UNTURNED;
}

static void follow_read(const turner *u, ct_op *op) {
  int moved = moved_axis(u, ct_operand(op, 0));
  if (op->code == CT_OP_EXTRACT) turn_place(op, moved);
  else if (moved != UNTURNED && op->imm >= moved)
    op->imm = op->imm == moved ? ct_operand(op, 0)->type->rank - 1 : op->imm - 1;
}

static bool only_reads(const ct_op *op) {
  return op->code == CT_OP_EXTRACT || op->code == CT_OP_DIM;
}

static void lay_out_kernel(turner *u, ct_op *kernel) {
  CT_EACH_OP(op, kernel->regions[0]) {
    if (only_reads(op)) follow_read(u, op);
  }
  ct_value *init = ct_kernel_init(kernel), *result = ct_result(kernel);
  const ct_type *original = result->type;
  int moved = choose_layout(u, kernel);
  ct_builder b = ct_builder_before(kernel);
  kernel->operands.items[0] = turned(&b, init, moved_axis(u, init), moved);
  if (moved == UNTURNED) {
    kernel->operands.items[0] = ct_cast_tensor(&b, ct_kernel_init(kernel), original);
    return;
  }
  turn_place(ct_kernel_put(kernel), moved);
  result->type = ct_kernel_init(kernel)->type;
  layout *l = CT_NEW(u->t->arena, layout);
  l->moved = moved;
  l->original = original;
  ct_map_put(u->t->arena, &u->layouts, (uintptr_t)result, l);
}

static ct_value *in_original_layout(turner *u, ct_value *v) {
  layout *l = ct_map_get(&u->layouts, (uintptr_t)v);
  if (!l) return v;
  ct_builder b = ct_builder_before(v->op->next);
  if (!l->plain) l->plain = ct_cast_tensor(&b, turned(&b, v, l->moved, UNTURNED), l->original);
  return l->plain;
}

static void lay_out_block(turner *u, ct_block *block) {
  CT_EACH_OP(op, block) {
    if (op->code == CT_OP_KERNEL) {
      lay_out_kernel(u, op);
    } else if (only_reads(op)) {
      follow_read(u, op);
    } else {
      CT_EACH(i, op->operands) op->operands.items[i] = in_original_layout(u, ct_operand(op, i));
      CT_EACH_BLOCK(inner, op) lay_out_block(u, inner);
    }
  }
}

static void lay_out(ct_tuner *t) {
  turner u = {.t = t};
  CT_EACH_NESTED(op, t->func->body) {
    if (op->code == CT_OP_EXTRACT || op->code == CT_OP_KERNEL)
      ct_map_put(t->arena, &u.extracted, (uintptr_t)ct_operand(op, 0), op);
  }
  lay_out_block(&u, t->func->body);
}

ct_status ct_choose_layouts(ct_module *module) { return ct_tune_functions(module, lay_out); }
