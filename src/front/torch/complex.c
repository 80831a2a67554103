// complex.c: the operators on complex tensors that mix their two parts, with the Fourier
// transforms. parts.c has split the tensors.
#include "front/torch/node.h"

enum { MOST_FACTORS = 4, HIGHEST_POWER = 8 };

static const char *imaginary_name(ct_nn *n, const char *name) {
  return ct_format(n->arena, "%s.imag", name);
}

static ct_nn_complex nth_as(ct_nn *n, ct_node *c, size_t position, ct_dtype dtype) {
  const char *name = ct_argument_name(c, position);
  ct_nn_complex z = {ct_arg_as(c, name, dtype), NULL};
  z.imaginary = ct_arg_optional(c, imaginary_name(n, name), dtype);
  if (z.imaginary) z.imaginary = ct_nn_expand(n, z.imaginary, &z.real->shape);
  return z;
}

static ct_nn_complex nth(ct_nn *n, ct_node *c, size_t position) {
  return nth_as(n, c, position, ct_nn_wide(c->dtype));
}

static ct_tensor *imaginary_of(ct_nn *n, ct_nn_complex z) {
  return z.imaginary ? z.imaginary : ct_nn_full(n, z.real->dtype, 0, &z.real->shape);
}

static ct_tensor *give(ct_nn *n, ct_node *c, ct_nn_complex z) {
  ct_also(c, imaginary_of(n, z));
  return z.real;
}

static ct_nn_complex scaled(ct_nn *n, ct_nn_complex z, ct_tensor *factor) {
  return ct_nn_complex_product(n, multiply, z, (ct_nn_complex){factor, NULL});
}

static ct_nn_complex conjugate(ct_nn *n, ct_nn_complex z) {
  return (ct_nn_complex){z.real, z.imaginary ? ct_nn_unary(n, CT_NN_NEG, z.imaginary) : NULL};
}

static ct_tensor *squared_size(ct_nn *n, ct_nn_complex z) {
  return ct_nn_complex_product(n, multiply, z, conjugate(n, z)).real;
}

static ct_nn_complex on_circle(ct_nn *n, ct_tensor *radius, ct_tensor *angle) {
  ct_tensor *cosine = ct_nn_unary(n, CT_NN_COS, angle);
  return scaled(n, (ct_nn_complex){cosine, ct_nn_unary(n, CT_NN_SIN, angle)}, radius);
}

static ct_tensor *from_parts(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_tensor *first = ct_nn_expand(n, nth(n, c, 0).real, &shape);
  ct_tensor *second = ct_nn_expand(n, nth(n, c, 1).real, &shape);
  return give(n, c, c->variant ? on_circle(n, first, second) : (ct_nn_complex){first, second});
}

static ct_tensor *ones(ct_nn *n, ct_node *c) {
  ct_shape shape = ct_result_shape(c);
  ct_pt2_ignore(c, NULL);
  return give(n, c, (ct_nn_complex){ct_nn_full(n, c->dtype, 1, &shape), NULL});
}

// PyTorch's result is a view, and ours a copy. So neither it nor the argument may be written to.
static ct_tensor *as_if_view(ct_nn *n, ct_node *c, ct_tensor *first, ct_tensor *second) {
  const char *names[] = {"self", imaginary_name(n, "self")};
  ct_tensor *results[] = {first, second};
  for (size_t i = 0; i < CT_COUNT(names); i++) {
    const json_t *argument = ct_argument(c, names[i]);
    ct_variable *source = argument ? ct_pt2_variable_of(c->scope, argument) : NULL;
    if (source) source->root->is_doubtful = true;
    if (!results[i]) continue;
    CT_PUSH(n->arena, &c->variables, ct_pt2_new_tensor(n, results[i], NULL, c->varies));
    c->variables.items[i]->is_doubtful = true;
  }
  return NULL;
}

static ct_tensor *as_pairs(ct_nn *n, ct_node *c) {
  ct_nn_complex z = nth_as(n, c, 0, c->dtype);
  ct_tensor *parts[] = {z.real, imaginary_of(n, z)};
  for (int i = 0; i < 2; i++) parts[i] = ct_nn_unsqueeze(n, parts[i], 1U << rank_of(z.real));
  return as_if_view(n, c, ct_nn_concat(n, 2, parts, rank_of(z.real)), NULL);
}

static ct_tensor *conjugation(ct_nn *n, ct_node *c) {
  ct_nn_complex z = conjugate(n, nth_as(n, c, 0, c->dtype));
  return c->variant ? give(n, c, z) : as_if_view(n, c, z.real, imaginary_of(n, z));
}

static ct_tensor *product(ct_nn *n, ct_node *c) {
  ct_nn_complex x = nth(n, c, 0);
  return give(n, c,
              ct_nn_complex_product(n, c->variant ? ct_nn_matmul : multiply, x, nth(n, c, 1)));
}

// A term for each choice of parts, times i for each imaginary one.
static ct_tensor *einsum(ct_nn *n, ct_node *c) {
  ct_tensor_vec parts[2] = {ct_arg_tensors(c, "tensors")};
  parts[1] = ct_arg_tensors(c, imaginary_name(n, "tensors"));
  size_t count = parts[0].len;
  ct_nn_require(n, count <= MOST_FACTORS && parts[1].len == count,
                "it takes at most %d complex operands", MOST_FACTORS);
  ct_pt2_ignore(c, "path");
  const char *equation = ct_pt2_need_text(n, ct_argument(c, "equation"), "as_string");
  ct_tensor *sums[2] = {0}, *factors[MOST_FACTORS];
  for (unsigned choice = 0; choice < 1U << count; choice++) {
    for (size_t i = 0; i < count; i++)
      factors[i] = ct_nn_cast(n, parts[choice >> i & 1].items[i], c->dtype);
    int turns = __builtin_popcount(choice);
    ct_tensor *term = ct_nn_einsum(n, ct_shown(n->arena, equation), count, factors);
    term = times(n, term, turns & 2 ? -1 : 1);
    sums[turns & 1] = sums[turns & 1] ? add(n, sums[turns & 1], term) : term;
  }
  return give(n, c, (ct_nn_complex){sums[0], sums[1]});
}

// Squares of sizes are taken in f64, where those of f32 cannot overflow.
static ct_tensor *quotient(ct_nn *n, ct_node *c) {
  ct_nn_complex y = nth_as(n, c, c->variant ? 0 : 1, CT_F64);
  y = scaled(n, conjugate(n, y), ct_nn_unary(n, CT_NN_RECIPROCAL, squared_size(n, y)));
  return give(n, c,
              c->variant ? y : ct_nn_complex_product(n, multiply, nth_as(n, c, 0, CT_F64), y));
}

// Neither has a derivative at zero.
static ct_tensor *size_or_angle(ct_nn *n, ct_node *c) {
  ct_nn_complex z = nth_as(n, c, 0, CT_F64);
  ct_tensor *square = squared_size(n, z), *is_zero = ct_nn_with(n, CT_NN_EQ, square, 0);
  if (!c->variant) return unless(n, is_zero, 0, ct_nn_unary(n, CT_NN_SQRT, square));
  ct_tensor *angle = ct_nn_binary(n, CT_NN_ATAN2, imaginary_of(n, z), z.real);
  return ct_nn_where(n, is_zero, detached(n, angle), angle);
}

static ct_tensor *exponential(ct_nn *n, ct_node *c) {
  ct_nn_complex z = nth(n, c, 0);
  ct_tensor *radius = ct_nn_unary(n, CT_NN_EXP, z.real);
  return give(n, c, on_circle(n, radius, imaginary_of(n, z)));
}

static ct_tensor *power(ct_nn *n, ct_node *c) {
  double exponent = ct_arg_real(c, "exponent", 2);
  ct_nn_require(n, exponent >= 1 && exponent <= HIGHEST_POWER && exponent == (int)exponent,
                "it needs a whole exponent from 1 to %d", HIGHEST_POWER);
  ct_nn_complex z = nth(n, c, 0), y = z;
  for (int i = 1; i < (int)exponent; i++) y = ct_nn_complex_product(n, multiply, y, z);
  return give(n, c, y);
}

enum { INVERTS = 1, HAS_REAL_SIDE = 2, ONE_AXIS = 4, TWO_AXES = 8, IS_DECOMPOSED = 16 };
typedef enum { UNSCALED, BY_ROOT, BY_LENGTH } scaling;

static ct_nn_complex normalized(ct_nn *n, ct_nn_complex z, ct_value *length, scaling how) {
  if (how == UNSCALED) return z;
  ct_tensor *count = scalar_of(n, length, z.real->dtype);
  return scaled(n, z, ct_nn_unary(n, how == BY_ROOT ? CT_NN_RSQRT : CT_NN_RECIPROCAL, count));
}

static scaling scaling_of(ct_nn *n, ct_node *c) {
  if (c->variant & IS_DECOMPOSED) {
    int64_t how = ct_arg_int(c, "normalization", UNSCALED);
    ct_nn_require(n, how >= UNSCALED && how <= BY_LENGTH, "its normalization is not known");
    return (scaling)how;
  }
  int side = ct_arg_choice(c, "norm", "backward ortho forward");
  return (scaling)(c->variant & INVERTS ? BY_LENGTH - side : side);
}

// The result's shape tells each length, but for that of a real signal that is transformed.
static ct_tensor *fourier(ct_nn *n, ct_node *c) {
  ct_nn_complex z = nth(n, c, 0);
  ct_shape shape = ct_result_shape(c);
  ct_value_vec axes = ct_arg_sizes(c, "dim");
  ct_value_vec lengths = ct_arg_sizes(c, c->variant & ONE_AXIS ? "n" : "s");
  size_t count = lengths.len ? lengths.len : shape.rank;
  if (c->variant & (ONE_AXIS | TWO_AXES)) count = c->variant & ONE_AXIS ? 1 : 2;
  if (axes.len) count = axes.len;
  ct_nn_require(n, shape.rank == rank_of(z.real) && count <= shape.rank, "it needs other axes");
  int sense = c->variant & INVERTS || !ct_arg_flag(c, "forward", true) ? 1 : -1;
  bool is_halved = c->variant & HAS_REAL_SIDE && ct_arg_flag(c, "onesided", true);
  ct_value *total = ct_nn_int(n, 1);
  ct_pt2_ignore(c, "last_dim_size");
  for (size_t step = 0; step < count; step++) {
    size_t i = sense > 0 ? step : count - 1 - step;
    int64_t given = axes.len ? ct_pt2_known(n, axes.items[i]) : (int64_t)i - (int64_t)count;
    unsigned axis = ct_nn_axis(n, given, shape.rank);
    bool is_real = is_halved && i == count - 1,
         has_length = i < lengths.len && !ct_is_int(lengths.items[i], -1);
    ct_value *period = shape.sizes[axis];
    if (is_real && sense < 0) period = has_length ? lengths.items[i] : z.real->shape.sizes[axis];
    if (is_real && sense > 0) z = (ct_nn_complex){ct_nn_real_signal(n, z, axis, period), NULL};
    else z = ct_nn_fourier(n, z, axis, period, shape.sizes[axis], sense);
    total = ct_nn_mul(n, total, period);
  }
  return give(n, c, normalized(n, z, total, scaling_of(n, c)));
}

typedef struct {
  ct_value *length, *hop;
  ct_tensor *window;  // as long as a frame
  bool is_normalized;
} framing;

static framing framing_of(ct_nn *n, ct_node *c, ct_dtype dtype) {
  framing f = {.length = ct_need_size(c, "n_fft")};
  f.is_normalized = ct_arg_flag(c, "normalized", false);
  f.hop = ct_arg_size(c, "hop_length", ct_nn_floor_div(n, f.length, ct_nn_int(n, 4)));
  ct_shape own = {1, {ct_arg_size(c, "win_length", f.length)}};
  ct_nn_check_shape(n, &(ct_shape){3, {own.sizes[0], f.length, f.hop}});
  ct_tensor *window = ct_arg_optional(c, "window", dtype);
  window = window ? ct_nn_reshape(n, window, &own) : ct_nn_full(n, dtype, 1, &own);
  ct_value *slack = ct_nn_sub(n, f.length, own.sizes[0]);
  ct_value *before = ct_nn_floor_div(n, slack, ct_nn_int(n, 2));
  ct_value *after = ct_nn_sub(n, slack, before);
  f.window = ct_nn_pad(n, window, &before, &after, CT_PAD_CONSTANT, NULL);
  ct_pt2_ignore(c, "onesided");
  ct_pt2_ignore(c, "return_complex");
  return f;
}

static ct_tensor *short_time_fourier(ct_nn *n, ct_node *c) {
  ct_nn_complex z = nth(n, c, 0);
  framing f = framing_of(n, c, z.real->dtype);
  ct_shape shape = ct_result_shape(c);
  unsigned axis = ct_nn_axis(n, -1, rank_of(z.real));
  ct_nn_require(n, shape.rank == axis + 2, "it gives frequencies by frames");
  ct_tensor **parts[] = {&z.real, &z.imaginary};
  for (int i = 0; i < 2 && *parts[i]; i++) {
    ct_tensor *frames = multiply(n, ct_nn_unfold(n, *parts[i], axis, f.length, f.hop), f.window);
    *parts[i] = ct_nn_transpose(n, frames, axis, axis + 1);
  }
  z = ct_nn_fourier(n, z, axis, f.length, shape.sizes[axis], -1);
  return give(n, c, normalized(n, z, f.length, f.is_normalized ? BY_ROOT : UNSCALED));
}

// Adds the frames in the last two axes, each at its place in time.
static ct_tensor *overlapped(ct_nn *n, ct_tensor *frames, const framing *f) {
  ct_shape shape = frames->shape;
  unsigned axis = --shape.rank - 1;
  ct_value *last = ct_nn_mul(n, ct_nn_affine(n, shape.sizes[axis], 1, -1), f->hop),
           *at[CT_MAX_RANK];
  shape.sizes[axis] = ct_nn_add(n, last, f->length);
  ct_nn_check_shape(n, &shape);
  ct_tensor *zeros = ct_nn_full(n, frames->dtype, 0, &shape);
  ct_nn_kernel k = ct_nn_open(n, &frames->shape);
  memcpy((void *)at, (void *)k.index, shape.rank * sizeof *at);
  at[axis] = ct_nn_step(&k, at[axis], f->hop, k.index[axis + 1]);
  return ct_nn_close_into(&k, zeros, CT_ADD, NULL, ct_nn_read(&k, frames, k.index), at);
}

static ct_tensor *from_short_times(ct_nn *n, ct_node *c) {
  ct_nn_require(n, c->result_count == 1, "a complex result is not supported");
  ct_nn_complex z = nth(n, c, 0);
  framing f = framing_of(n, c, z.real->dtype);
  unsigned axis = ct_nn_axis(n, -2, rank_of(z.real));
  z = (ct_nn_complex){ct_nn_real_signal(n, z, axis, f.length), NULL};
  ct_tensor *frames = normalized(n, z, f.length, f.is_normalized ? BY_ROOT : BY_LENGTH).real;
  frames = multiply(n, ct_nn_transpose(n, frames, axis, axis + 1), f.window);
  ct_shape each = {2, {frames->shape.sizes[axis], f.length}};
  ct_tensor *y = overlapped(n, frames, &f);
  ct_tensor *cover = overlapped(n, ct_nn_expand(n, multiply(n, f.window, f.window), &each), &f);
  ct_value *margin = ct_nn_floor_div(n, f.length, ct_nn_int(n, 2));
  ct_value *start = ct_arg_flag(c, "center", true) ? margin : ct_nn_int(n, 0);
  ct_value *rest = ct_nn_sub(n, cover->shape.sizes[0], start);
  ct_value *length = ct_arg_size(c, "length", ct_nn_sub(n, rest, start));
  ct_value *kept = ct_nn_min(n, length, rest);
  cover = ct_nn_narrow(n, cover, 0, start, kept);
  ct_nn_check_all(n, ct_nn_with(n, CT_NN_GE, cover, 1e-11), "the windows leave gaps");
  return ct_nn_cut_or_pad(n, divide(n, ct_nn_narrow(n, y, axis, start, kept), cover), axis, length);
}

// clang-format off
const ct_operator ct_complex_operators[] = {
  {"complex.complex", from_parts},          {"complex.polar", from_parts, true},
  {"complex.ones complex.ones_like complex.new_ones", ones},
  {"complex.view_as_real", as_pairs},       {"complex.conj complex._conj", conjugation},
  {"complex.conj_physical complex._conj_physical", conjugation, true},
  {"complex.mul", product},                 {"complex.einsum", einsum},
  {"complex.matmul complex.mm complex.bmm complex.mv complex.dot", product, true},
  {"complex.div", quotient},                {"complex.reciprocal", quotient, true},
  {"complex.abs", size_or_angle},           {"complex.angle", size_or_angle, true},
  {"complex.exp", exponential},             {"complex.pow complex.square", power},

  {"complex.fft_fft", fourier, ONE_AXIS},   {"complex.fft_ifft", fourier, ONE_AXIS | INVERTS},
  {"complex.fft_fft2", fourier, TWO_AXES},  {"complex.fft_ifft2", fourier, TWO_AXES | INVERTS},
  {"complex.fft_fftn", fourier},            {"complex.fft_ifftn", fourier, INVERTS},
  {"complex.fft_rfft", fourier, HAS_REAL_SIDE | ONE_AXIS},
  {"complex.fft_irfft", fourier, HAS_REAL_SIDE | ONE_AXIS | INVERTS},
  {"complex.fft_rfft2", fourier, HAS_REAL_SIDE | TWO_AXES},
  {"complex.fft_irfft2", fourier, HAS_REAL_SIDE | TWO_AXES | INVERTS},
  {"complex.fft_rfftn", fourier, HAS_REAL_SIDE},
  {"complex.fft_irfftn", fourier, HAS_REAL_SIDE | INVERTS},
  {"complex._fft_c2c", fourier, IS_DECOMPOSED},
  {"complex._fft_r2c", fourier, IS_DECOMPOSED | HAS_REAL_SIDE},
  {"complex._fft_c2r", fourier, IS_DECOMPOSED | HAS_REAL_SIDE | INVERTS},
  {"complex.stft", short_time_fourier},     {"complex.istft", from_short_times},
  {0},
};
// clang-format on
