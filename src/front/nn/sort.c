// sort.c: a merge sort of indices. In each round, an element finds its new place by a binary search
// in the run that its own is merged with. Rounds and the steps of the search are loops, so the code
// is as short for any size. Equal elements keep their order.
#include "front/nn/control.h"

typedef struct {
  ct_nn *n;
  ct_tensor *x;
  unsigned axis;
  bool descends;
  ct_tensor *keys;  // `x` in the order so far
  ct_value *width;  // of its sorted runs
} sorter;

static void place_at(const sorter *s, const ct_nn_kernel *k, ct_value *position, ct_value **at) {
  for (unsigned i = 0; i < s->x->shape.rank; i++) at[i] = i == s->axis ? position : k->index[i];
}

static ct_value *is_less(ct_builder *b, ct_value *x, ct_value *y, ct_dtype dtype) {
  if (!ct_nn_is_float(dtype))
    return ct_compare(b, ct_nn_is_unsigned(dtype) ? CT_ULT : CT_SLT, x, y);
  ct_value *is_number = ct_compare(b, CT_F_ORD, x, x);
  return ct_binary(b, CT_OP_ANDI, is_number, ct_compare(b, CT_F_ULT, x, y));
}

// Whether there is an element at `probe`, and it goes before the kernel's own.
static ct_value *goes_before(const sorter *s, ct_nn_kernel *k, ct_value *probe) {
  ct_builder *b = &k->b;
  ct_value *at[CT_MAX_RANK], *exists = ct_nn_within(k, probe, s->x->shape.sizes[s->axis]);
  place_at(s, k, probe, at);
  ct_value *other = ct_extract_if(b, exists, s->keys->value, at);
  ct_value *own = ct_nn_read(k, s->keys, k->index);
  ct_value *low = s->descends ? own : other, *high = s->descends ? other : own;
  ct_value *wins = is_less(b, low, high, s->x->dtype);
  ct_value *holds = ct_not(b, is_less(b, high, low, s->x->dtype));
  ct_value *is_earlier = ct_compare(b, CT_SLT, probe, k->index[s->axis]);
  return ct_binary(b, CT_OP_ANDI, exists, ct_select(b, is_earlier, holds, wins));
}

// It carries how many elements of the other run are known to go before each.
static ct_tensor **search_step(const ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                               ct_value **again) {
  const sorter *s = l->context;
  ct_nn *n = s->n;
  (void)again;
  ct_value *step = ct_binary(&n->b, CT_OP_SHRUI, s->width, index);
  ct_nn_kernel k = ct_nn_open(n, &s->x->shape);
  ct_builder *b = &k.b;
  ct_value *start = ct_binary(b, CT_OP_ANDI, k.index[s->axis], ct_nn_affine(n, s->width, -1, 0));
  start = ct_binary(b, CT_OP_XORI, start, s->width);
  ct_value *passed = ct_nn_read(&k, carried[0], k.index);
  ct_value *more = ct_binary(b, CT_OP_MINSI, ct_binary(b, CT_OP_ADDI, passed, step), s->width);
  ct_value *probe = ct_binary_imm(b, CT_OP_SUBI, ct_binary(b, CT_OP_ADDI, start, more), 1);
  ct_tensor **next = CT_NEW(n->arena, ct_tensor *);
  *next = ct_nn_close(&k, CT_I64, ct_select(b, goes_before(s, &k, probe), more, passed));
  return next;
}

static ct_tensor *in_order(const sorter *s, ct_tensor *order) {
  ct_nn_kernel k = ct_nn_open(s->n, &s->x->shape);
  ct_value *at[CT_MAX_RANK];
  place_at(s, &k, ct_nn_read(&k, order, k.index), at);
  return ct_nn_close(&k, s->x->dtype, ct_nn_read(&k, s->x, at));
}

static ct_tensor **merge_runs(const ct_nn_loop *l, ct_value *index, ct_tensor *const *carried,
                              ct_value **again) {
  sorter *s = l->context;
  ct_nn *n = s->n;
  (void)again;
  s->width = ct_binary(&n->b, CT_OP_SHLI, ct_nn_int(n, 1), index);
  s->keys = in_order(s, carried[0]);
  ct_tensor *zeros = ct_nn_full(n, CT_I64, 0, &s->x->shape);
  ct_tensor **next = ct_nn_repeat(n, &(ct_nn_loop){.count = ct_nn_affine(n, index, 1, 1),
                                                   .carried_count = 1,
                                                   .inits = &zeros,
                                                   .body = search_step,
                                                   .context = s});
  ct_nn_kernel k = ct_nn_open(n, &s->x->shape);
  ct_value *at[CT_MAX_RANK];
  ct_value *base = ct_binary(&k.b, CT_OP_ANDI, k.index[s->axis], ct_nn_affine(n, s->width, -1, -1));
  place_at(s, &k, ct_binary(&k.b, CT_OP_ADDI, base, ct_nn_read(&k, *next, k.index)), at);
  ct_value *mask = ct_nn_within(&k, at[s->axis], s->x->shape.sizes[s->axis]);
  *next = ct_nn_close_into(&k, zeros, CT_SET, mask, ct_nn_read(&k, carried[0], k.index), at);
  return next;
}

// How often 1 must be doubled to reach `size`.
static ct_value *doublings(ct_nn *n, ct_value *size) {
  ct_value *rest = ct_nn_affine(n, size, 1, -1), *zero = ct_nn_int(n, 0), *count = zero;
  for (int bits = 32; bits; bits /= 2) {
    ct_value *high = ct_nn_settle(n, ct_binary_imm(&n->b, CT_OP_SHRSI, rest, bits));
    ct_value *is_long = ct_nn_holds(n, high, CT_SGT, zero);
    count = ct_nn_choose(n, is_long, ct_nn_affine(n, count, 1, bits), count);
    rest = ct_nn_choose(n, is_long, high, rest);
  }
  return ct_nn_add(n, count, rest);
}

ct_tensor *ct_nn_argsort(ct_nn *n, ct_tensor *x, unsigned axis, bool descends, ct_value *count) {
  ct_value *size = x->shape.sizes[axis];
  ct_nn_check(n, ct_nn_holds(n, count, CT_ULE, size), "it asks for more elements than there are");
  sorter s = {.n = n, .x = ct_nn_widen(n, x), .axis = axis, .descends = descends};
  ct_tensor *order = ct_nn_along(n, ct_nn_iota(n, size), axis, x->shape.rank);
  order = ct_nn_expand(n, order, &x->shape);
  order = *ct_nn_repeat(n, &(ct_nn_loop){.count = doublings(n, size),
                                         .carried_count = 1,
                                         .inits = &order,
                                         .body = merge_runs,
                                         .context = &s});
  return ct_nn_narrow(n, order, axis, ct_nn_int(n, 0), count);
}
