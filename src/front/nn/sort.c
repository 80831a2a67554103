// sort.c: a merge sort of indices. Each round is one kernel, in which an element finds its new
// place by a binary search in the run that its own is merged with. Equal elements are ordered by
// index.
#include "front/nn/operators.h"

typedef struct {
  ct_tensor *x, *order;
  unsigned axis;
  bool descends;
} sorter;

typedef struct {
  ct_value *index, *key;
} element;

static void place_at(const sorter *s, const ct_nn_kernel *k, ct_value *position, ct_value **at) {
  for (unsigned i = 0; i < s->x->shape.rank; i++) at[i] = i == s->axis ? position : k->index[i];
}

static element element_at(const sorter *s, ct_nn_kernel *k, ct_value *mask, ct_value *position) {
  ct_value *at[CT_MAX_RANK];
  place_at(s, k, position, at);
  at[s->axis] = ct_extract_if(&k->b, mask, s->order->value, at);
  return (element){at[s->axis], ct_nn_read(k, s->x, at)};
}

static ct_value *is_less(ct_builder *b, ct_value *x, ct_value *y, ct_dtype dtype) {
  if (!ct_nn_is_float(dtype))
    return ct_compare(b, ct_nn_is_unsigned(dtype) ? CT_ULT : CT_SLT, x, y);
  ct_value *is_number = ct_compare(b, CT_F_ORD, x, x);
  return ct_binary(b, CT_OP_ANDI, is_number, ct_compare(b, CT_F_ULT, x, y));
}

static ct_value *goes_before(const sorter *s, ct_builder *b, element x, element y) {
  ct_value *low = s->descends ? y.key : x.key, *high = s->descends ? x.key : y.key;
  ct_value *wins = is_less(b, low, high, s->x->dtype),
           *holds = ct_not(b, is_less(b, high, low, s->x->dtype));
  return ct_select(b, ct_compare(b, CT_SLT, x.index, y.index), holds, wins);
}

static ct_tensor *merge_runs(ct_nn *n, const sorter *s, int64_t width) {
  ct_nn_kernel k = ct_nn_open(n, &s->x->shape);
  ct_builder *b = &k.b;
  ct_value *position = k.index[s->axis], *size = s->x->shape.sizes[s->axis], *at[CT_MAX_RANK];
  element own = element_at(s, &k, ct_consti(b, &ct_i1, 1), position);
  ct_value *start =
      ct_binary_imm(b, CT_OP_XORI, ct_binary_imm(b, CT_OP_ANDI, position, -width), width);
  ct_value *end = ct_binary(b, CT_OP_MINSI, ct_binary_imm(b, CT_OP_ADDI, start, width), size),
           *passed = start;
  for (int64_t step = width; step; step /= 2) {
    ct_value *probe = ct_binary_imm(b, CT_OP_ADDI, passed, step - 1),
             *exists = ct_compare(b, CT_SLT, probe, end);
    ct_value *moves =
        ct_binary(b, CT_OP_ANDI, exists, goes_before(s, b, element_at(s, &k, exists, probe), own));
    passed = ct_select(b, moves, ct_binary_imm(b, CT_OP_ADDI, passed, step), passed);
  }
  ct_value *ahead = ct_binary(b, CT_OP_SUBI, passed, start);
  place_at(s, &k, ct_binary(b, CT_OP_ADDI, ct_binary_imm(b, CT_OP_ANDI, position, ~width), ahead),
           at);
  ct_value *mask = ct_nn_within(&k, at[s->axis], size);
  return ct_nn_close_into(&k, ct_nn_full(n, CT_I64, 0, &s->x->shape), CT_SET, mask, own.index, at);
}

ct_tensor *ct_nn_argsort(ct_nn *n, ct_tensor *x, unsigned axis, bool descends, ct_value *count) {
  const int64_t longest = INT64_C(1) << 26;
  ct_value *size = x->shape.sizes[axis];
  ct_nn_check(n, ct_nn_holds(n, count, CT_ULE, size), "it asks for more elements than there are");
  ct_nn_check(n, ct_nn_holds(n, size, CT_SLE, ct_nn_int(n, longest)),
              "it sorts at most 2^26 elements");
  sorter s = {ct_nn_widen(n, x), NULL, axis, descends};
  s.order = ct_nn_expand(n, ct_nn_along(n, ct_nn_iota(n, size), axis, x->shape.rank), &x->shape);
  for (int64_t width = 1; width < longest && width < ct_nn_range_of(n, size).most; width *= 2)
    s.order = merge_runs(n, &s, width);
  return ct_nn_narrow(n, s.order, axis, ct_nn_int(n, 0), count);
}
