// nn.c: errors, dtypes, shapes, and the making of tensors and kernels.
#include <math.h>

#include "front/nn/scalars.h"

static const double most_elements = 0x1p44;

static const struct {
  const ct_type *type;
  const char *name;
} dtypes[] = {
    [CT_BOOL] = {&ct_i1, "bool"},       [CT_U8] = {&ct_i8, "uint8"},
    [CT_I8] = {&ct_i8, "int8"},         [CT_U16] = {&ct_i16, "uint16"},
    [CT_I16] = {&ct_i16, "int16"},      [CT_U32] = {&ct_i32, "uint32"},
    [CT_I32] = {&ct_i32, "int32"},      [CT_U64] = {&ct_i64, "uint64"},
    [CT_I64] = {&ct_i64, "int64"},      [CT_F16] = {&ct_f16, "float16"},
    [CT_BF16] = {&ct_bf16, "bfloat16"}, [CT_F32] = {&ct_f32, "float32"},
    [CT_F64] = {&ct_f64, "float64"},
};

const ct_type *ct_nn_type(ct_dtype dtype) { return dtypes[dtype].type; }
const char *ct_nn_dtype_name(ct_dtype dtype) { return dtypes[dtype].name; }

ct_nn ct_nn_begin(ct_block *block, const ct_loc *loc) {
  ct_module *module = block->func->module;
  return (ct_nn){.b = {.block = block, .loc = loc}, .module = module, .arena = module->arena};
}

ct_status ct_nn_try(ct_nn *n, void (*work)(ct_nn *n, void *context), void *context) {
  jmp_buf here, *outer = n->escape;
  const ct_builder b = n->b;
  n->escape = &here;
  if (setjmp(here)) {
    n->escape = outer;
    n->b = b;
    return CT_FAILED;
  }
  work(n, context);
  n->escape = outer;
  return CT_OK;
}

void ct_nn_refuse(ct_nn *n, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *text = ct_vformat(n->arena, format, args);
  va_end(args);
  ct_report(n->module->diag, true, n->b.loc, "%s%s%s", n->subject ? n->subject : "",
            n->subject ? ": " : "", text);
  longjmp(*n->escape, 1);
}

unsigned ct_nn_axis(ct_nn *n, int64_t axis, unsigned rank) {
  ct_nn_require(n, axis >= -(int64_t)rank && axis < rank, "there is no axis %lld in rank %u",
                (long long)axis, rank);
  return (unsigned)(axis < 0 ? axis + rank : axis);
}

ct_value *ct_nn_product(ct_nn *n, const ct_shape *shape, unsigned first, unsigned end) {
  ct_value *product = ct_nn_int(n, 1);
  for (unsigned i = first; i < end; i++) product = ct_nn_mul(n, product, shape->sizes[i]);
  return product;
}

static const char *size_text(ct_nn *n, const ct_value *size) {
  int64_t number;
  return ct_int_value(size, &number) ? ct_format(n->arena, "%lld", (long long)number) : "?";
}

ct_value *ct_nn_same(ct_nn *n, ct_value *x, ct_value *y) {
  if (x == y) return x;
  bool is_known = ct_is(x, CT_OP_CONSTANT) && ct_is(y, CT_OP_CONSTANT);
  const char *text = is_known ? ct_format(n->arena, "the sizes %s and %s do not match",
                                          size_text(n, x), size_text(n, y))
                              : "the sizes of its operands do not match";
  ct_nn_check(n, ct_nn_holds(n, x, CT_EQ, y), text);
  return ct_nn_settle(
      n, ct_is(x, CT_OP_CONSTANT) || (!ct_is(y, CT_OP_CONSTANT) && x->id < y->id) ? x : y);
}

void ct_nn_push(ct_nn *n, ct_shape *shape, ct_value *size) {
  ct_nn_require(n, shape->rank < CT_MAX_RANK, "it needs more than %d axes", CT_MAX_RANK);
  shape->sizes[shape->rank++] = ct_nn_settle(n, size);
}

void ct_nn_push_all(ct_nn *n, ct_shape *shape, const ct_shape *from, unsigned first, unsigned end) {
  for (unsigned i = first; i < end; i++) ct_nn_push(n, shape, from->sizes[i]);
}

ct_shape ct_nn_shape(ct_nn *n, size_t rank, const int64_t *dims) {
  ct_shape shape = {0};
  for (size_t i = 0; i < rank; i++) ct_nn_push(n, &shape, ct_nn_int(n, dims[i]));
  ct_nn_check_shape(n, &shape);
  return shape;
}

const char *ct_nn_shape_text(ct_nn *n, const ct_shape *shape) {
  const char *text = "";
  for (unsigned i = 0; i < shape->rank; i++)
    text = ct_format(n->arena, "%s%s%s", text, i ? ", " : "", size_text(n, shape->sizes[i]));
  return ct_format(n->arena, "[%s]", text);
}

// Sizes of 0 count as 1, so that no product of some of the sizes overflows either.
void ct_nn_check_shape(ct_nn *n, const ct_shape *shape) {
  double bound = 1;
  for (unsigned i = 0; i < shape->rank; i++) {
    ct_value *size = shape->sizes[i];
    ct_nn_check(n, ct_nn_holds(n, size, CT_SGE, ct_nn_int(n, 0)), "a size is negative");
    if (ct_block_of(size) == n->b.block) ct_nn_assume(n, size, 0, INT64_MAX);
    bound *= fmax(1, (double)ct_nn_range_of(n, size).most);
  }
  if (bound <= most_elements) return;
  ct_value *count = ct_constf(&n->b, &ct_f64, 1), *most = ct_constf(&n->b, &ct_f64, most_elements);
  for (unsigned i = 0; i < shape->rank; i++) {
    ct_value *size = ct_nn_max(n, shape->sizes[i], ct_nn_int(n, 1));
    size = ct_nn_compute(n, CT_OP_SITOFP, &ct_f64, 0, CT_VALUES(size));
    count = ct_nn_compute(n, CT_OP_MULF, &ct_f64, 0, CT_VALUES(count, size));
  }
  ct_nn_check(n, ct_nn_compute(n, CT_OP_CMPF, &ct_i1, CT_F_OLE, CT_VALUES(count, most)),
              "a tensor is too large");
}

static ct_shape settled(ct_nn *n, const ct_shape *shape) {
  ct_shape out = {0};
  double count = 1;
  if (shape) ct_nn_push_all(n, &out, shape, 0, shape->rank);
  for (unsigned i = 0; i < out.rank; i++) {
    int64_t size = 1;
    (void)ct_int_value(out.sizes[i], &size);
    ct_nn_require(n, size >= 0, "a size is negative");
    count *= fmax(1, (double)size);
  }
  ct_nn_require(n, count <= 0x1p60, "a tensor is too large");
  return out;
}

static ct_tensor *tensor_of(ct_nn *n, ct_value *value, ct_dtype dtype, const ct_shape *shape) {
  struct ct_tensor *x = CT_NEW(n->arena, struct ct_tensor);
  *x = (struct ct_tensor){value, dtype, *shape, NULL};
  return x;
}

ct_tensor *ct_nn_wrap(ct_nn *n, ct_value *value, ct_dtype dtype, const ct_shape *shape) {
  ct_shape own = shape ? *shape : ct_shape_of(&n->b, value);
  own = settled(n, &own);
  return tensor_of(n, shape ? ct_reshape(&n->b, value, &own) : value, dtype, &own);
}

ct_tensor *ct_nn_constant(ct_nn *n, ct_dtype dtype, const ct_shape *shape, const void *data) {
  int64_t dims[CT_MAX_RANK];
  ct_shape own = settled(n, shape);
  for (unsigned i = 0; i < own.rank; i++) (void)ct_int_value(own.sizes[i], &dims[i]);
  const ct_type *type = ct_tensor_type(n->module, ct_nn_type(dtype), own.rank, dims);
  if (ct_is_int(ct_nn_product(n, &own, 0, own.rank), 0)) return ct_nn_full(n, dtype, 0, &own);
  ct_tensor *x = tensor_of(n, ct_constant_tensor(&n->b, type, data), dtype, &own);
  return ct_nn_count(n, x) == 1 ? ct_nn_filled(n, dtype, ct_nn_item(n, x, 0), &own) : x;
}

ct_tensor *ct_nn_filled(ct_nn *n, ct_dtype dtype, ct_value *scalar, const ct_shape *shape) {
  ct_shape own = settled(n, shape);
  return tensor_of(n, ct_filled(&n->b, scalar, &own), dtype, &own);
}

ct_tensor *ct_nn_full(ct_nn *n, ct_dtype dtype, double number, const ct_shape *shape) {
  ct_value *scalar = ct_nn_convert(&n->b, ct_constf(&n->b, &ct_f64, number), CT_F64, dtype);
  return ct_nn_filled(n, dtype, ct_nn_settle(n, scalar), shape);
}

ct_tensor *ct_nn_list(ct_nn *n, size_t count, ct_value *const *items) {
  ct_shape shape = {1, {ct_nn_int(n, (int64_t)count)}};
  ct_nn_kernel k = ct_nn_open(n, &shape);
  ct_value *item = count ? items[0] : ct_nn_int(n, 0);
  for (size_t i = 1; i < count; i++)
    item = ct_select(&k.b, ct_compare(&k.b, CT_EQ, k.index[0], ct_nn_int(n, (int64_t)i)), items[i],
                     item);
  return ct_nn_close(&k, CT_I64, item);
}

int64_t ct_nn_count(ct_nn *n, ct_tensor *x) {
  int64_t count;
  ct_nn_require(n, ct_int_value(ct_nn_product(n, &x->shape, 0, x->shape.rank), &count),
                "the length of one of its operands must be known when the model is compiled");
  return count;
}

static ct_value *float_to_int(ct_builder *b, ct_value *x, ct_dtype to) {
  const ct_type *type = ct_nn_type(to);
  bool is_signed = !ct_nn_is_unsigned(to);
  double limit = ldexp(1, (int)type->bits - is_signed);
  ct_value *most = ct_const_bits(b, type, ct_mask(type->bits - is_signed));
  ct_value *is_over = ct_compare(b, CT_F_OGE, x, ct_constf(b, x->type, limit));
  ct_value *is_under = ct_compare(b, CT_F_OLE, x, ct_constf(b, x->type, is_signed ? -limit : 0));
  ct_value *whole = ct_cast(b, is_signed ? CT_OP_FPTOSI : CT_OP_FPTOUI, x, type);
  whole = ct_select(b, is_under, ct_not(b, most), ct_select(b, is_over, most, whole));
  ct_value *is_nan = ct_compare(b, CT_F_UNO, x, x);
  return ct_select(b, is_nan, ct_zero(b, type), whole);
}

ct_value *ct_nn_convert(ct_builder *b, ct_value *scalar, ct_dtype from, ct_dtype to) {
  const ct_type *type = ct_nn_type(to);
  bool is_signed = !ct_nn_is_unsigned(from);
  if (from == to) return scalar;
  if (ct_nn_wide(from) != from) scalar = ct_resize(b, scalar, &ct_f32, true);
  if (to == CT_BOOL)
    return ct_compare(b, ct_nn_is_float(from) ? CT_F_UNE : CT_NE, scalar, ct_zero(b, scalar->type));
  if (ct_nn_is_float(from) && !ct_nn_is_float(to)) return float_to_int(b, scalar, to);
  if (!ct_nn_is_float(from) && ct_nn_is_float(to))
    scalar =
        ct_cast(b, is_signed ? CT_OP_SITOFP : CT_OP_UITOFP, scalar, ct_nn_type(ct_nn_wide(to)));
  return ct_resize(b, scalar, type, is_signed);
}

ct_nn_kernel ct_nn_open(ct_nn *n, const ct_shape *box) {
  ct_shape own = settled(n, box);
  ct_kernel k = ct_open_kernel(&n->b, &own);
  ct_op *resume = n->b.before;
  n->b.before = k.op;
  return (ct_nn_kernel){n, k.b, k.index, k.op, resume};
}

ct_value *ct_nn_read(ct_nn_kernel *k, ct_tensor *x, ct_value *const *indices) {
  return ct_extract(&k->b, x->value, indices);
}

ct_value *ct_nn_broadcast_index(ct_nn_kernel *k, unsigned axis, ct_value *size) {
  ct_nn *n = k->n;
  ct_value *zero = ct_nn_int(n, 0), *one = ct_nn_int(n, 1), *whole = ct_operand(k->op, 1 + axis);
  if (size == whole || (size != one && !n->sizes_may_be_one) || ct_nn_is_cut_from(n, size, whole))
    return k->index[axis];
  ct_value *stride = ct_nn_choose(n, ct_nn_holds(n, size, CT_EQ, one), zero, one);
  return ct_nn_step(k, k->index[axis], stride, zero);
}

ct_value *ct_nn_read_broadcast(ct_nn_kernel *k, ct_tensor *x, unsigned rank) {
  ct_value *at[CT_MAX_RANK];
  for (unsigned i = 0; i < x->shape.rank; i++)
    at[i] = ct_nn_broadcast_index(k, rank - x->shape.rank + i, x->shape.sizes[i]);
  return ct_nn_read(k, x, at);
}

ct_value *ct_nn_step(ct_nn_kernel *k, ct_value *x, ct_value *scale, ct_value *offset) {
  return ct_binary_nsw(&k->b, CT_OP_ADDI, ct_binary_nsw(&k->b, CT_OP_MULI, x, scale), offset);
}

ct_value *ct_nn_within(ct_nn_kernel *k, ct_value *index, ct_value *size) {
  return ct_compare(&k->b, CT_ULT, index, size);
}

ct_tensor *ct_nn_close_into(ct_nn_kernel *k, ct_tensor *init, ct_combiner combiner, ct_value *mask,
                            ct_value *value, ct_value *const *place) {
  ct_value *result = ct_close_kernel(&(ct_kernel){k->op, k->b, k->index}, init->value, combiner,
                                     mask, value, place);
  k->n->b.before = k->resume;
  return tensor_of(k->n, result, init->dtype, &init->shape);
}

ct_tensor *ct_nn_close_reduction(ct_nn_kernel *k, ct_dtype dtype, ct_combiner combiner,
                                 unsigned axes, ct_value *value) {
  ct_shape box = ct_kernel_box(k->op), kept = {0};
  ct_value *place[CT_MAX_RANK];
  for (unsigned i = 0; i < box.rank; i++) {
    if (axes >> i & 1) continue;
    place[kept.rank] = k->index[i];
    kept.sizes[kept.rank++] = box.sizes[i];
  }
  ct_tensor *init = ct_nn_filled(k->n, dtype, ct_identity(&k->n->b, combiner, value->type), &kept);
  return ct_nn_close_into(k, init, combiner, NULL, value, place);
}

ct_tensor *ct_nn_close(ct_nn_kernel *k, ct_dtype dtype, ct_value *value) {
  return ct_nn_close_reduction(k, dtype, CT_SET, 0, value);
}
