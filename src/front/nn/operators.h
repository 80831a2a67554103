// operators.h: the operators of models, as kernels. Kinks and ties are PyTorch's.
//
// Axes are not negative here, and a set of axes has a bit for each. Operands must have one dtype:
// the importers promote. f16 and bf16 are computed in f32, and rounded once for each operator.
#ifndef CT_FRONT_NN_OPERATORS_H
#define CT_FRONT_NN_OPERATORS_H

#include "front/nn/nn.h"

// elementwise.c. Operands broadcast as in NumPy.

// clang-format off
#define CT_NN_FUNCTIONS(X) /* id, operands, takes: Bool, Int or Float; then formula and opcodes */ \
  X(ADD, 2, "BIF", plain, ADDF, ADDI)      X(SUB, 2, "IF", plain, SUBF, SUBI)                      \
  X(MUL, 2, "BIF", plain, MULF, MULI)      X(POW, 2, "IF", power, POWF, MULI)                      \
  /* DIV truncates integers; REM has the sign of the dividend, and MOD that of the divisor */      \
  X(DIV, 2, "IF", divide, DIVF, DIVSI)     X(FLOOR_DIV, 2, "IF", floor_divide, DIVF, DIVSI)        \
  X(REM, 2, "IF", divide, REMF, REMSI)     X(MOD, 2, "IF", modulo, REMF, REMSI)                    \
  X(MIN, 2, "BIF", plain, MINIMUMF, MINSI) X(MAX, 2, "BIF", plain, MAXIMUMF, MAXSI)                \
  X(AND, 2, "BI", plain, ANDI, ANDI)       X(OR, 2, "BI", plain, ORI, ORI)                         \
  X(XOR, 2, "BI", plain, XORI, XORI)       X(NOT, 1, "BI", invert, XORI, XORI)                     \
  X(SHL, 2, "I", shift, SHLI, SHLI)        X(SHR, 2, "I", shift, SHRSI, SHRSI)                     \
  X(EQ, 2, "BIF", compare, CMPF, CMPI)     X(NE, 2, "BIF", compare, CMPF, CMPI)                    \
  X(LT, 2, "BIF", compare, CMPF, CMPI)     X(LE, 2, "BIF", compare, CMPF, CMPI)                    \
  X(GT, 2, "BIF", compare, CMPF, CMPI)     X(GE, 2, "BIF", compare, CMPF, CMPI)                    \
  X(NEG, 1, "IF", negate, NEGF, SUBI)      X(ABS, 1, "BIF", magnitude, ABSF, SUBI)                 \
  X(SIGN, 1, "BIF", sign, CMPF, CMPI)      X(RELU, 1, "IF", relu, CMPF, CMPI)                      \
  /* x, least, most: the derivative goes to x at both ends */                                      \
  X(CLAMP, 3, "IF", clamp, CMPF, CMPI)     X(LEAKY_RELU, 2, "IF", leaky_relu, MULF, MULI)          \
  /* x, least, most: and here to none */                                                           \
  X(HARDTANH, 3, "IF", hardtanh, CMPF, CMPI)                                                       \
  X(FLOOR, 1, "IF", rounded, FLOOR, FLOOR) X(CEIL, 1, "IF", rounded, CEIL, CEIL)                   \
  X(TRUNC, 1, "IF", rounded, TRUNC, TRUNC) X(ROUND, 1, "IF", rounded, ROUNDEVEN, ROUNDEVEN)        \
  CT_NN_MATH(X, SQRT)  CT_NN_MATH(X, EXP)   CT_NN_MATH(X, EXP2)  CT_NN_MATH(X, EXPM1)              \
  CT_NN_MATH(X, LOG)   CT_NN_MATH(X, LOG2)  CT_NN_MATH(X, LOG10) CT_NN_MATH(X, LOG1P)              \
  CT_NN_MATH(X, SIN)   CT_NN_MATH(X, COS)   CT_NN_MATH(X, TAN)   CT_NN_MATH(X, ERF)                \
  CT_NN_MATH(X, ASIN)  CT_NN_MATH(X, ACOS)  CT_NN_MATH(X, ATAN)  CT_NN_MATH(X, ERFC)               \
  CT_NN_MATH(X, SINH)  CT_NN_MATH(X, COSH)  CT_NN_MATH(X, TANH)                                    \
  CT_NN_MATH(X, ASINH) CT_NN_MATH(X, ACOSH) CT_NN_MATH(X, ATANH)                                   \
  X(ATAN2, 2, "F", plain, ATAN2, ATAN2)                                                            \
  CT_NN_REAL(X, RECIPROCAL, 1, reciprocal) CT_NN_REAL(X, RSQRT, 1, rsqrt)                          \
  CT_NN_REAL(X, IS_NAN, 1, is_nan)         CT_NN_REAL(X, IS_INF, 1, is_inf)                        \
  CT_NN_REAL(X, SIGMOID, 1, sigmoid)       CT_NN_REAL(X, SILU, 1, silu)                            \
  CT_NN_REAL(X, GELU, 1, gelu)             CT_NN_REAL(X, GELU_TANH, 1, gelu_tanh)                  \
  CT_NN_REAL(X, SOFTPLUS, 1, softplus)     CT_NN_REAL(X, MISH, 1, mish)                            \
  CT_NN_REAL(X, SOFTSIGN, 1, softsign)     CT_NN_REAL(X, HARDSWISH, 1, hardswish)                  \
  /* x, a, b: a x + b, cut to [0, 1] */    CT_NN_REAL(X, HARDSIGMOID, 3, hardsigmoid)              \
  /* x, a, b: x if positive, else a (exp(b x) - 1) */ CT_NN_REAL(X, ELU, 3, elu)                   \
  /* the same value, with no derivative */ X(DETACH, 1, "BIF", detach, SURROGATE, SURROGATE)        \
  /* the value of x, with the derivative of y */ X(SURROGATE, 2, "F", plain, SURROGATE, SURROGATE)
// clang-format on
#define CT_NN_MATH(X, id) X(id, 1, "F", plain, id, id)
#define CT_NN_REAL(X, id, count, formula) X(id, count, "F", formula, ADDF, ADDF)
#define CT_AS_FUNCTION(id, ...) CT_NN_##id,
typedef enum { CT_NN_FUNCTIONS(CT_AS_FUNCTION) } ct_nn_function;

// The result has the dtype of `x`, or is bool. Beside f16 and bf16, the others may be f32.
ct_tensor *ct_nn_ternary(ct_nn *n, ct_nn_function f, ct_tensor *x, ct_tensor *y, ct_tensor *z);
ct_tensor *ct_nn_binary(ct_nn *n, ct_nn_function f, ct_tensor *x, ct_tensor *y);
ct_tensor *ct_nn_unary(ct_nn *n, ct_nn_function f, ct_tensor *x);
// The same with numbers for the later operands.
ct_tensor *ct_nn_with(ct_nn *n, ct_nn_function f, ct_tensor *x, double y);
ct_tensor *ct_nn_with_two(ct_nn *n, ct_nn_function f, ct_tensor *x, double y, double z);
ct_tensor *ct_nn_line(ct_nn *n, ct_tensor *x, double scale, double offset);  // scale x + offset
ct_tensor *ct_nn_where(ct_nn *n, ct_tensor *condition, ct_tensor *x, ct_tensor *y);
ct_tensor *ct_nn_cast(ct_nn *n, ct_tensor *x, ct_dtype dtype);
ct_tensor *ct_nn_widen(ct_nn *n, ct_tensor *x);  // null stays null
ct_shape ct_nn_broadcast(ct_nn *n, const ct_shape *x, const ct_shape *y);
void ct_nn_same_dtype(ct_nn *n, ct_tensor *x, ct_tensor *y);

// views.c

ct_tensor *ct_nn_reshape(ct_nn *n, ct_tensor *x, const ct_shape *shape);  // one size may be -1
ct_tensor *ct_nn_flatten(ct_nn *n, ct_tensor *x, unsigned first, unsigned end);  // into one axis
ct_tensor *ct_nn_squeeze(ct_nn *n, ct_tensor *x, unsigned axes);
ct_tensor *ct_nn_unsqueeze(ct_nn *n, ct_tensor *x, unsigned axes);  // of the result
// A vector as a tensor of rank `rank`, along `axis`.
ct_tensor *ct_nn_along(ct_nn *n, ct_tensor *x, unsigned axis, unsigned rank);
// Axis i of the result is axis order[i] of `x`.
ct_tensor *ct_nn_permute(ct_nn *n, ct_tensor *x, const unsigned *order);
ct_tensor *ct_nn_transpose(ct_nn *n, ct_tensor *x, unsigned first, unsigned second);
ct_tensor *ct_nn_move_axis(ct_nn *n, ct_tensor *x, unsigned from, unsigned to);
ct_tensor *ct_nn_expand(ct_nn *n, ct_tensor *x, const ct_shape *shape);  // to just that shape
ct_tensor *ct_nn_tile(ct_nn *n, ct_tensor *x, ct_value *const *repeats);

typedef struct {
  ct_value *start, *count, *step;
} ct_nn_span;
// Python's start:end:step on an axis of this size. Each of the three may be null.
ct_nn_span ct_nn_span_of(ct_nn *n, ct_value *size, ct_value *start, ct_value *end, ct_value *step);
ct_tensor *ct_nn_slice(ct_nn *n, ct_tensor *x, unsigned axis, ct_nn_span span);
// `x` with `part` in the place of that slice.
ct_tensor *ct_nn_set_slice(ct_nn *n, ct_tensor *x, unsigned axis, ct_nn_span span, ct_tensor *part);
// These two check their bounds. The second drops the axis, and takes a negative index too.
ct_tensor *ct_nn_narrow(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *start, ct_value *count);
ct_tensor *ct_nn_select(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *index);
ct_tensor *ct_nn_flip(ct_nn *n, ct_tensor *x, unsigned axis);
ct_tensor *ct_nn_concat(ct_nn *n, size_t count, ct_tensor *const *parts, unsigned axis);

typedef enum { CT_PAD_CONSTANT, CT_PAD_REFLECT, CT_PAD_EDGE, CT_PAD_WRAP } ct_nn_padding;
// An amount for each axis: null is 0, and a negative one crops. A null `fill` is zero.
ct_tensor *ct_nn_pad(ct_nn *n, ct_tensor *x, ct_value *const *before, ct_value *const *after,
                     ct_nn_padding mode, ct_tensor *fill);
// Does only the cropping, and leaves the other amounts. Padding then repeats nothing that was cut.
ct_tensor *ct_nn_crop(ct_nn *n, ct_tensor *x, ct_value **before, ct_value **after);
// Drops the elements from `size` on, or adds zeros up to there.
ct_tensor *ct_nn_cut_or_pad(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size);
// A window at each step along `axis`. A new last axis has its elements.
ct_tensor *ct_nn_unfold(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size, ct_value *step);
ct_tensor *ct_nn_iota(ct_nn *n, ct_value *count);             // 0, 1, ... as i64
ct_tensor *ct_nn_positions(ct_nn *n, const ct_shape *shape);  // each element's own, row by row
// Keeps what is on or above, or on or below, the diagonal that is `offset` above the main one.
ct_tensor *ct_nn_triangle(ct_nn *n, ct_tensor *x, bool is_upper, ct_value *offset);

// indexing.c. Indices are checked, and negative ones count from the end. Where a scatter with
// CT_SET names a place twice, the last one wins.

// NumPy's x[:, ..., i, j, ...], where the `count` index tensors broadcast and start at `axis`.
ct_tensor *ct_nn_index(ct_nn *n, ct_tensor *x, unsigned axis, unsigned count,
                       ct_tensor *const *indices);
ct_tensor *ct_nn_index_put(ct_nn *n, ct_tensor *x, unsigned axis, unsigned count,
                           ct_tensor *const *indices, ct_tensor *updates, ct_combiner combiner);
// PyTorch's gather and scatter: `indices` has the rank of `x`.
ct_tensor *ct_nn_gather(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices);
ct_tensor *ct_nn_scatter(ct_nn *n, ct_tensor *x, unsigned axis, ct_tensor *indices,
                         ct_tensor *updates, ct_combiner combiner);
void ct_nn_check_all(ct_nn *n, ct_tensor *holds, const char *text);
// The row-major positions of the elements that are not zero.
ct_tensor *ct_nn_nonzero(ct_nn *n, ct_tensor *x);

// reductions.c

// On bool, CT_MAX and CT_ADD are `any`, and the others `all`. Ties share the derivative.
ct_tensor *ct_nn_reduce(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axes, bool keeps);
ct_tensor *ct_nn_mean(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps);
ct_tensor *ct_nn_variance(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps, double correction);
ct_tensor *ct_nn_norm(ct_nn *n, ct_tensor *x, double order, unsigned axes, bool keeps);
ct_tensor *ct_nn_logsumexp(ct_nn *n, ct_tensor *x, unsigned axes, bool keeps);
ct_tensor *ct_nn_softmax(ct_nn *n, ct_tensor *x, unsigned axes);
ct_tensor *ct_nn_safe_softmax(ct_nn *n, ct_tensor *x, unsigned axes);  // a row of -inf gives zeros
ct_tensor *ct_nn_log_softmax(ct_nn *n, ct_tensor *x, unsigned axes);
// Where the first, or the last, CT_MAX or CT_MIN is. The axis stays, with size 1.
ct_tensor *ct_nn_arg_extreme(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axis,
                             bool takes_last);
ct_tensor *ct_nn_cumulative(ct_nn *n, ct_tensor *x, ct_combiner combiner, unsigned axis);

// Its results are in the wide dtype, and keep the reduced axes.
typedef struct {
  ct_tensor *normalized, *mean, *variance, *inverse_deviation;
} ct_nn_moments;
// (x - mean) / sqrt(variance + epsilon) over `axes`. Without centering it is the RMS norm.
ct_nn_moments ct_nn_standardize(ct_nn *n, ct_tensor *x, unsigned axes, double epsilon,
                                bool centers);
// x * scale + bias, as `dtype`. Either may be null.
ct_tensor *ct_nn_scale_shift(ct_nn *n, ct_tensor *x, ct_tensor *scale, ct_tensor *bias,
                             ct_dtype dtype);
// In these two, channels are axis 1, and the other operands are vectors; scale and bias may be
// null.
ct_tensor *ct_nn_batch_norm(ct_nn *n, ct_tensor *x, ct_tensor *scale, ct_tensor *bias,
                            ct_tensor *mean, ct_tensor *variance, double epsilon);
ct_tensor *ct_nn_group_norm(ct_nn *n, ct_tensor *x, ct_value *groups, ct_tensor *scale,
                            ct_tensor *bias, double epsilon);

// sort.c

// The indices of the first `count` elements in a stable sort, in which NaN is the largest.
ct_tensor *ct_nn_argsort(ct_nn *n, ct_tensor *x, unsigned axis, bool descends, ct_value *count);

// contractions.c

ct_tensor *ct_nn_matmul(ct_nn *n, ct_tensor *x, ct_tensor *y);  // NumPy's
// x times the transpose of `weight`, plus `bias`, which may be null.
ct_tensor *ct_nn_linear(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias);
ct_tensor *ct_nn_einsum(ct_nn *n, const char *equation, size_t count, ct_tensor *const *operands);

// matrices.c. Matrices are the last two axes. For each, `*faults` gets 0, or the number of the
// first row at which it proved singular, or not positive definite.

// The x with a x = b. A null `b` is the identity.
ct_tensor *ct_nn_solve(ct_nn *n, ct_tensor *a, ct_tensor *b, ct_tensor **faults);
ct_tensor *ct_nn_determinant(ct_nn *n, ct_tensor *a);
ct_tensor *ct_nn_log_determinant(ct_nn *n, ct_tensor *a, ct_tensor **sign);  // of its magnitude
// It reads the lower triangle, and its derivative is that along the symmetric part of a change.
ct_tensor *ct_nn_cholesky(ct_nn *n, ct_tensor *a, ct_tensor **faults);

// gamma.c

ct_tensor *ct_nn_log_gamma(ct_nn *n, ct_tensor *x);
ct_tensor *ct_nn_digamma(ct_nn *n, ct_tensor *x);

// windows.c. Tensors are [batch, channels, spatial axes...].

enum { CT_MAX_SPATIAL = 6 };
typedef struct {
  int64_t size, stride, dilation;  // a convolution takes the size from its weight
  ct_value *before, *after;        // padding; null is 0
  int64_t extra;                   // the output padding of a transposed convolution
} ct_nn_window_axis;
typedef struct {
  ct_nn_window_axis axes[CT_MAX_SPATIAL];
  bool rounds_up;  // a pool has a last window that overhangs, unless that starts in the padding
} ct_nn_window;

ct_tensor *ct_nn_conv(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                      const ct_nn_window *window, int64_t groups);
ct_tensor *ct_nn_conv_transpose(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                                const ct_nn_window *window, int64_t groups);
// `*indices` gets the row-major position of each first maximum among the spatial axes.
ct_tensor *ct_nn_max_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window, ct_tensor **indices);
ct_tensor *ct_nn_sum_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window);
ct_tensor *ct_nn_average_pool(ct_nn *n, ct_tensor *x, const ct_nn_window *window,
                              bool counts_padding);
ct_tensor *ct_nn_adaptive_average(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size);

// resize.c

typedef enum { CT_NEAREST, CT_LINEAR, CT_CUBIC } ct_nn_filter;
typedef enum {  // where an element of the result lies in the source
  CT_HALF_PIXEL,
  CT_HALF_PIXEL_SYMMETRIC,
  CT_HALF_PIXEL_UNLESS_SINGLE,  // a single element lies at 0
  CT_ALIGN_CORNERS,
  CT_ASYMMETRIC,
  CT_CROP,  // corners are aligned with those of the range from `start` to `end`
} ct_nn_alignment;
typedef enum { CT_HALF_DOWN, CT_HALF_UP, CT_DOWN, CT_UP } ct_nn_rounding;
typedef struct {
  ct_nn_filter filter;
  ct_nn_alignment alignment;
  ct_nn_rounding rounding;  // of CT_NEAREST
  double cubic_a;           // PyTorch has -0.75
  bool antialiases, excludes_outside;
  bool keeps_fraction;         // corners are those of a result whose size was not rounded
  double start, end, outside;  // of CT_CROP: two fractions, and the value beyond the source
} ct_nn_resampling;

ct_tensor *ct_nn_cubic_weights(ct_nn *n, ct_tensor *distance, double a);  // Keys's kernel
// `scale` is the result's size over the source's. If it is 0, the sizes give it.
ct_tensor *ct_nn_resize(ct_nn *n, ct_tensor *x, unsigned axis, ct_value *size, double scale,
                        const ct_nn_resampling *how);

// sampling.c. A grid's last axis has coordinates from -1 to 1, that of the image's last axis first.

typedef struct {
  ct_nn_filter filter;
  ct_nn_padding padding;  // CT_PAD_CONSTANT is zeros
  bool aligns_corners;
  bool clips_cubic;  // with CT_PAD_EDGE, a point outside moves to the edge, and not just its taps
} ct_nn_sampling;

ct_tensor *ct_nn_grid_sample(ct_nn *n, ct_tensor *image, ct_tensor *grid, ct_nn_sampling how);
ct_tensor *ct_nn_affine_grid(ct_nn *n, ct_tensor *matrices, ct_shape shape, bool aligns);

typedef struct {
  ct_value *sizes[2];  // of the result: rows, columns
  double scale;        // from the units of boxes to pixels
  int64_t samples;     // along each axis of a cell; if not positive, about one for each pixel
  bool is_aligned;     // whole coordinates are the edges of pixels, and not their centers
  bool takes_maximum;  // of the weighted pixels, in place of the mean of the samples
} ct_nn_regions;

// A box is a row x1, y1, x2, y2, and its owner is the index of its image.
ct_tensor *ct_nn_roi_align(ct_nn *n, ct_tensor *images, ct_tensor *boxes, ct_tensor *owners,
                           const ct_nn_regions *how);

typedef struct {
  ct_tensor *offsets, *mask;  // their channels are [groups, taps, axes] and [groups, taps]
  int64_t groups;
} ct_nn_deformation;

ct_tensor *ct_nn_deform_conv(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias,
                             const ct_nn_window *window, int64_t groups, ct_nn_deformation how);

// boxes.c

// A set lies along the last axis of `scores`, and `boxes` has one more for a low and a high corner.
// Gives the best boxes of each set in order, and then -1s, so that no two overlap by over `limit`.
ct_tensor *ct_nn_suppress(ct_nn *n, ct_tensor *boxes, ct_tensor *scores, ct_tensor *competes,
                          ct_tensor *limit, ct_value *most);

// fourier.c. No transform is scaled. A signal is cut or padded to `period` elements first.

typedef struct {
  ct_tensor *real, *imaginary;  // of one shape; the second may be null, for zeros
} ct_nn_complex;
typedef ct_tensor *ct_nn_product_rule(ct_nn *n, ct_tensor *x, ct_tensor *y);

ct_nn_complex ct_nn_complex_product(ct_nn *n, ct_nn_product_rule *product, ct_nn_complex x,
                                    ct_nn_complex y);
// The first `count` frequencies. `sense` is the exponent's sign: -1, or 1 for the inverse.
ct_nn_complex ct_nn_fourier(ct_nn *n, ct_nn_complex z, unsigned axis, ct_value *period,
                            ct_value *count, int sense);
ct_value *ct_nn_half_spectrum(ct_nn *n, ct_value *period);  // how many tell all of a real signal
// The inverse, from those.
ct_tensor *ct_nn_real_signal(ct_nn *n, ct_nn_complex z, unsigned axis, ct_value *period);

// signals.c

// The sum of weights[k] cos(k x) over one turn, in f64.
ct_tensor *ct_nn_cosine_window(ct_nn *n, ct_value *size, bool is_periodic, const double weights[3]);

// Random numbers. `seed` is an i64 tensor without axes, and each call is a draw of its own.
#define CT_SEED_NAME "cotan.seed"  // of the weight that holds it, which each call raises by one
// In [0, 1), on a grid that `dtype` holds exactly. Both give the wide dtype.
ct_tensor *ct_nn_uniform(ct_nn *n, ct_value *seed, ct_dtype dtype, const ct_shape *shape);
ct_tensor *ct_nn_normal(ct_nn *n, ct_value *seed, ct_dtype dtype, const ct_shape *shape);
// `*keeps` gets the mask, which has this shape and broadcasts to that of `x`.
ct_tensor *ct_nn_dropout(ct_nn *n, ct_value *seed, ct_tensor *x, double probability,
                         const ct_shape *shape, ct_tensor **keeps);

#endif
