// signals.c: windows and noise. A random number is a hash of the model's seed, the draw and the
// element's position, so a derivative sees the numbers that its value saw.
#include <math.h>

#include "front/nn/arithmetic.h"

ct_tensor *ct_nn_cosine_window(ct_nn *n, ct_value *size, bool is_periodic,
                               const double weights[3]) {
  ct_tensor *period = scalar_of(n, ct_nn_affine(n, size, 1, is_periodic ? 0 : -1), CT_F64);
  ct_tensor *turns = divide(n, ct_nn_cast(n, ct_nn_iota(n, size), CT_F64), period);
  ct_tensor *y = ct_nn_full(n, CT_F64, weights[0], NULL);
  for (int k = 1; k < 3; k++) {
    ct_tensor *wave = ct_nn_unary(n, CT_NN_COS, ct_nn_with(n, CT_NN_MUL, turns, 2 * M_PI * k));
    y = add(n, y, ct_nn_with(n, CT_NN_MUL, wave, weights[k]));
  }
  return y;
}

// SplitMix64's output for the state `key`, `count` steps on.
static ct_value *hashed(ct_builder *b, ct_value *key, ct_value *count) {
  static const uint64_t step = 0x9e3779b97f4a7c15,
                        factors[] = {0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 1};
  static const int shifts[] = {30, 27, 31};
  ct_value *x = ct_binary(b, CT_OP_ADDI, key, ct_binary_imm(b, CT_OP_MULI, count, (int64_t)step));
  for (size_t i = 0; i < CT_COUNT(shifts); i++) {
    x = ct_binary(b, CT_OP_XORI, x, ct_binary_imm(b, CT_OP_SHRUI, x, shifts[i]));
    x = ct_binary_imm(b, CT_OP_MULI, x, (int64_t)factors[i]);
  }
  return x;
}

ct_tensor *ct_nn_uniform(ct_nn *n, ct_value *seed, ct_dtype dtype, const ct_shape *shape) {
  static const int digits[] = {[CT_F16] = 11, [CT_BF16] = 8, [CT_F32] = 24, [CT_F64] = 53};
  ct_nn_require(n, ct_nn_is_float(dtype), "it needs floats");
  for (const ct_block *block = n->b.block; block->parent; block = ct_outer(block))
    ct_nn_require(n, !ct_is_loop(block->parent), "random numbers in a loop are not supported");
  ct_value *key = ct_extract(&n->b, seed, NULL);
  key = hashed(&n->b, key, ct_index(&n->b, 1));
  key = hashed(&n->b, key, ct_index(&n->b, ++n->draws));
  ct_tensor *positions = ct_nn_positions(n, shape);
  ct_nn_kernel k = ct_nn_open(n, shape);
  ct_value *bits = hashed(&k.b, key, ct_nn_read(&k, positions, k.index));
  bits = ct_binary_imm(&k.b, CT_OP_SHRUI, bits, 64 - digits[dtype]);
  ct_dtype wide = ct_nn_wide(dtype);
  ct_tensor *steps = ct_nn_close(&k, wide, ct_nn_convert(&k.b, bits, CT_I64, wide));
  return ct_nn_with(n, CT_NN_MUL, steps, ldexp(1, -digits[dtype]));
}

// By Box and Muller's transform.
ct_tensor *ct_nn_normal(ct_nn *n, ct_value *seed, ct_dtype dtype, const ct_shape *shape) {
  ct_tensor *radius = ct_nn_line(n, ct_nn_uniform(n, seed, ct_nn_wide(dtype), shape), -1, 1);
  radius = ct_nn_with(n, CT_NN_MUL, ct_nn_unary(n, CT_NN_LOG, radius), -2);
  radius = ct_nn_unary(n, CT_NN_SQRT, radius);
  ct_tensor *turns = ct_nn_uniform(n, seed, radius->dtype, shape);
  return multiply(n, radius, ct_nn_unary(n, CT_NN_COS, ct_nn_with(n, CT_NN_MUL, turns, 2 * M_PI)));
}

ct_tensor *ct_nn_dropout(ct_nn *n, ct_value *seed, ct_tensor *x, double probability,
                         const ct_shape *shape, ct_tensor **keeps) {
  ct_nn_require(n, probability >= 0 && probability <= 1, "it needs a probability");
  *keeps = ct_nn_with(n, CT_NN_GE, ct_nn_uniform(n, seed, CT_F32, shape), probability);
  ct_tensor *factor = ct_nn_cast(n, *keeps, ct_nn_wide(x->dtype));
  factor = ct_nn_with(n, CT_NN_MUL, factor, probability < 1 ? 1 / (1 - probability) : 0);
  return multiply(n, x, factor);
}
