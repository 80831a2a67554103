// indexing.c: gathers and scatters. One reduction checks all the indices of a tensor; the accesses
// are masked as well, so they are safe wherever later passes put them.
#include "front/nn/operators.h"

void ct_nn_check_all(ct_nn *n, ct_tensor *holds, const char *text) {
  ct_tensor *all = ct_nn_reduce(n, holds, CT_MIN, (1U << holds->shape.rank) - 1, false);
  ct_nn_check(n, ct_nn_item(n, all, 0), text);
}

static ct_value *read_index(ct_nn_kernel *k, ct_tensor *indices, unsigned rank, ct_value *size) {
  ct_value *index = ct_nn_read_broadcast(k, indices, rank);
  if (indices->below == size) return index;
  index = ct_nn_convert(&k->b, index, indices->dtype, CT_I64);
  ct_value *wrapped = ct_binary(&k->b, CT_OP_ADDI, index, size);
  return ct_select(&k->b, ct_compare(&k->b, CT_SLT, index, ct_nn_int(k->n, 0)), wrapped, index);
}

static void check_indices(ct_nn *n, ct_tensor *indices, ct_value *size) {
  ct_nn_require(n, indices->dtype != CT_BOOL && !ct_nn_is_float(indices->dtype),
                "indices must be integers, not %s", ct_nn_dtype_name(indices->dtype));
  if (indices->below == size) return;
  ct_nn_kernel k = ct_nn_open(n, &indices->shape);
  ct_value *fits = ct_nn_within(&k, read_index(&k, indices, indices->shape.rank, size), size);
  ct_nn_check_all(n, ct_nn_close(&k, CT_BOOL, fits), "an index is out of range");
}

// The elements of `x` that some index tensors pick.
typedef struct {
  ct_tensor *x, *const *indices;
  unsigned axis, count, end;  // in `shape`, the axes of the indices stop at `end`
  ct_shape shape;
} selection;

static selection select_from(ct_nn *n, ct_tensor *x, unsigned axis, unsigned count,
                             ct_tensor *const *indices) {
  selection s = {.x = x, .indices = indices, .axis = axis, .count = count};
  ct_shape common = {0};
  ct_nn_require(n, axis + count <= x->shape.rank, "it has more indices than axes");
  for (unsigned i = 0; i < count; i++) {
    check_indices(n, indices[i], x->shape.sizes[axis + i]);
    common = ct_nn_broadcast(n, &common, &indices[i]->shape);
  }
  ct_nn_push_all(n, &s.shape, &x->shape, 0, axis);
  ct_nn_push_all(n, &s.shape, &common, 0, common.rank);
  s.end = s.shape.rank;
  ct_nn_push_all(n, &s.shape, &x->shape, axis + count, x->shape.rank);
  return s;
}

// Gives the mask.
static ct_value *locate(ct_nn_kernel *k, const selection *s, ct_value **at) {
  ct_value *mask = ct_consti(&k->b, &ct_i1, 1);
  for (unsigned i = 0; i < s->x->shape.rank; i++) {
    if (i < s->axis || i >= s->axis + s->count) {
      at[i] = k->index[i < s->axis ? i : i - s->axis - s->count + s->end];
      continue;
    }
    ct_tensor *indices = s->indices[i - s->axis];
    ct_value *size = s->x->shape.sizes[i];
    at[i] = read_index(k, indices, s->end, size);
    if (indices->below != size)
      mask = ct_binary(&k->b, CT_OP_ANDI, mask, ct_nn_within(k, at[i], size));
  }
  return mask;
}

ct_tensor *ct_nn_index(ct_nn *n, ct_tensor *x, unsigned axis, unsigned count,
                       ct_tensor *const *indices) {
  if (count == 1 && !indices[0]->shape.rank && indices[0]->dtype == CT_I64)
    return ct_nn_select(n, x, axis, ct_nn_item(n, indices[0], 0));
  selection s = select_from(n, x, axis, count, indices);
  ct_nn_kernel k = ct_nn_open(n, &s.shape);
  ct_value *at[CT_MAX_RANK], *mask = locate(&k, &s, at);
  return ct_nn_close(&k, x->dtype, ct_extract_if(&k.b, mask, x->value, at));
}

// Each place first learns which update is the last for it, and then takes that one alone.
static ct_tensor *put_last(ct_nn *n, const selection *s, ct_tensor *updates) {
  ct_tensor *x = s->x, *flat = ct_nn_flatten(n, updates, 0, s->shape.rank);
  ct_nn_kernel k = ct_nn_open(n, &s->shape);
  ct_value *at[CT_MAX_RANK], *mask = locate(&k, s, at), *position = ct_nn_int(n, 0);
  for (unsigned i = 0; i < s->shape.rank; i++)
    position = ct_nn_step(&k, position, s->shape.sizes[i], k.index[i]);
  ct_tensor *last =
      ct_nn_close_into(&k, ct_nn_full(n, CT_I64, -1, &x->shape), CT_MAX, mask, position, at);
  k = ct_nn_open(n, &x->shape);
  position = ct_nn_read(&k, last, k.index);
  mask = ct_nn_within(&k, position, flat->shape.sizes[0]);
  ct_value *update = ct_extract_if(&k.b, mask, flat->value, &position);
  return ct_nn_close(&k, x->dtype, ct_select(&k.b, mask, update, ct_nn_read(&k, x, k.index)));
}

ct_tensor *ct_nn_index_put(ct_nn *n, ct_tensor *x, unsigned axis, unsigned count,
                           ct_tensor *const *indices, ct_tensor *updates, ct_combiner combiner) {
  ct_nn_same_dtype(n, x, updates);
  ct_dtype dtype = x->dtype, wide = ct_nn_is_unsigned(dtype) ? CT_I64 : ct_nn_wide(dtype);
  ct_nn_require(n, dtype != CT_U64 || combiner < CT_MAX, "it cannot order uint64");
  if (combiner == CT_SET) wide = dtype;
  selection s = select_from(n, ct_nn_cast(n, x, wide), axis, count, indices);
  updates = ct_nn_expand(n, ct_nn_cast(n, updates, wide), &s.shape);
  if (combiner == CT_SET) return put_last(n, &s, updates);
  ct_nn_kernel k = ct_nn_open(n, &s.shape);
  ct_value *at[CT_MAX_RANK], *mask = locate(&k, &s, at), *update = ct_nn_read(&k, updates, k.index);
  return ct_nn_cast(n, ct_nn_close_into(&k, s.x, combiner, mask, update, at), dtype);
}

static void index_each_axis(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices,
                            ct_tensor **all) {
  unsigned rank = x->shape.rank;
  ct_nn_require(n, indices->shape.rank == rank, "its indices must have the rank of its data");
  for (unsigned i = 0; i < rank; i++)
    all[i] = i == axis ? indices : ct_nn_along(n, ct_nn_iota(n, indices->shape.sizes[i]), i, rank);
}

ct_tensor *ct_nn_gather(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices) {
  ct_tensor *all[CT_MAX_RANK];
  index_each_axis(n, x, axis, indices, all);
  return ct_nn_index(n, x, 0, x->shape.rank, all);
}

ct_tensor *ct_nn_scatter(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices,
                         ct_tensor *updates, ct_combiner combiner) {
  ct_tensor *all[CT_MAX_RANK];
  index_each_axis(n, x, axis, indices, all);
  for (unsigned i = 0; updates->shape.rank && i < x->shape.rank; i++)
    updates = ct_nn_narrow(n, updates, i, ct_nn_int(n, 0), indices->shape.sizes[i]);
  return ct_nn_index_put(n, x, 0, x->shape.rank, all, updates, combiner);
}

ct_tensor *ct_nn_nonzero(ct_nn *n, ct_tensor *x) {
  ct_tensor *is_set = ct_nn_flatten(n, ct_nn_cast(n, x, CT_BOOL), 0, x->shape.rank);
  ct_tensor *ones = ct_nn_cast(n, is_set, CT_I64), *seen = ct_nn_cumulative(n, ones, CT_ADD, 0);
  ct_value *count = ct_nn_item(n, ct_nn_reduce(n, ones, CT_ADD, 1, false), 0);
  ct_nn_assume(n, count, 0, ct_nn_range_of(n, is_set->shape.sizes[0]).most);
  ct_tensor *init = ct_nn_full(n, CT_I64, 0, &(ct_shape){1, {count}});
  ct_nn_kernel k = ct_nn_open(n, &is_set->shape);
  ct_value *place = ct_binary_imm(&k.b, CT_OP_SUBI, ct_nn_read(&k, seen, k.index), 1);
  ct_value *mask = ct_nn_within(&k, place, count);
  mask = ct_binary(&k.b, CT_OP_ANDI, mask, ct_nn_read(&k, is_set, k.index));
  return ct_nn_close_into(&k, init, CT_SET, mask, k.index[0], &place);
}
