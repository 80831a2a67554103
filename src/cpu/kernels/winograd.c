// winograd.c: convolutions with a window of 3 by 3, by Winograd's minimal filtering.
//
// A convolution sums wide[p + t] * filter[t] * narrow[p] over two of these tensors, and gives the
// third; so its adjoints are of the same kind. On a tile of m by m positions, that sum is also one
// over (m + 2)^2 points of the three tensors' transforms. The two factors are transformed,
// multiplied point by point, and the product goes back through the transposed matrix.
#include <math.h>

#include "analysis/deciding.h"
#include "cpu/kernels/passes.h"
#include "cpu/kernels/product.h"

enum { WINDOW = 3, LARGEST = 6 };
typedef enum { WIDE, FILTER, NARROW, ROLES } role;
// The axes of the product.
enum { BATCH, TILE_Y, TILE_X, POINT_Y, POINT_X, INNER, OUTER, AXES };

typedef struct {
  const ct_survey *s;
  const ct_access *accesses[ROLES];
  role result;
  int batch, inner, outer;  // axes of the box; the first may be -1
  unsigned positions[2], taps[2];
  int64_t side, tiles[2];  // m, and how many such tiles there are each way
} convolution;

typedef struct {
  int64_t rows, columns;
  double at[LARGEST][LARGEST];
} matrix;

// Toom and Cook's, at infinity and at points that keep the rounding errors small.
static matrix matrix_for(role r, int64_t side) {
  static const double few[] = {0, 1, -1}, many[] = {0, 0.625, -0.625, 1.5, -1.5};
  const double *points = side == 2 ? few : many;
  const int64_t widths[] = {[WIDE] = side + 2, [FILTER] = WINDOW, [NARROW] = side},
                finite = side + 1;
  matrix m = {.rows = side + 2, .columns = widths[r]};
  for (int64_t j = 0; j <= finite; j++) {
    double *row = m.at[j], scale = 1;
    row[r == WIDE || j < finite ? 0 : m.columns - 1] = 1;
    for (int64_t l = 0; l < finite; l++) {
      for (int64_t k = finite; r == WIDE && l != j && k >= 0; k--)
        row[k] = (k ? row[k - 1] : 0) - (points[l] * row[k]);
      if (r == FILTER && l != j && j < finite) scale *= points[j] - points[l];
    }
    for (int64_t k = 0; r != WIDE && j < finite && k < m.columns; k++)
      row[k] = pow(points[j], (double)k) / scale;
  }
  return m;
}

static matrix transposed(matrix m) {
  matrix t = {.rows = m.columns, .columns = m.rows};
  for (int64_t i = 0; i < m.rows; i++)
    for (int64_t k = 0; k < m.columns; k++) t.at[k][i] = m.at[i][k];
  return t;
}

// Row `index` of the matrix, times the values.
static ct_value *apply(ct_builder *b, const matrix *m, ct_value *index, ct_value *const *values) {
  ct_value *chosen = NULL;
  for (int64_t i = 0; i < m->rows; i++) {
    ct_value *sum = NULL;
    for (int64_t k = m->columns; k-- > 0;) {
      if (m->at[i][k] == 0) continue;
      ct_value *term =
          ct_binary(b, CT_OP_MULF, values[k], ct_constf(b, values[k]->type, m->at[i][k]));
      sum = sum ? ct_binary(b, CT_OP_ADDF, sum, term) : term;
    }
    chosen = chosen ? ct_select(b, ct_compare(b, CT_EQ, index, ct_index(b, i)), sum, chosen) : sum;
  }
  return chosen;
}

static ct_value *apply_both_ways(ct_builder *b, const matrix *m, ct_value *const *point,
                                 ct_value *patch[LARGEST][LARGEST]) {
  ct_value *lines[LARGEST] = {0};
  for (int64_t x = 0; x < m->columns; x++) {
    ct_value *column[LARGEST] = {0};
    for (int64_t y = 0; y < m->columns; y++) column[y] = patch[y][x];
    lines[x] = apply(b, m, point[POINT_Y], column);
  }
  return apply(b, m, point[POINT_X], lines);
}

static const unsigned role_axes[ROLES] = {
    [WIDE] = (1 << AXES) - 1 - (1 << OUTER),
    [FILTER] = 1 << POINT_Y | 1 << POINT_X | 1 << INNER | 1 << OUTER,
    [NARROW] = (1 << AXES) - 1 - (1 << INNER)};

static ct_value *box_size(const convolution *c, ct_builder *b, int axis) {
  return axis < 0 ? ct_index(b, 1) : ct_operand(c->s->kernel, 1 + (size_t)axis);
}

// A kernel over some of the product's axes, with `points` along each side of a tile.
static ct_kernel open_over(const convolution *c, ct_builder *b, unsigned axes, int64_t points,
                           ct_value *point[AXES]) {
  ct_value *sizes[AXES];
  const int64_t known[AXES] = {0, c->tiles[0], c->tiles[1], points, points};
  const int given[AXES] = {[BATCH] = c->batch, [INNER] = c->inner, [OUTER] = c->outer};
  ct_shape box = {0};
  for (unsigned i = 0; i < AXES; i++)
    sizes[i] = known[i] ? ct_index(b, known[i]) : box_size(c, b, given[i]);
  CT_EACH_AXIS(i, axes) box.sizes[box.rank++] = sizes[i];
  ct_kernel k = ct_open_kernel(b, &box);
  for (unsigned i = 0, used = 0; i < AXES; i++) point[i] = axes >> i & 1 ? k.index[used++] : NULL;
  return k;
}

static ct_value *read_transform(ct_builder *b, ct_value *tensor, role r, ct_value *const *point) {
  ct_value *place[AXES];
  unsigned count = 0;
  CT_EACH_AXIS(i, role_axes[r]) place[count++] = point[i];
  return ct_extract(b, tensor, place);
}

// The place in the original tensor of an element of a tile. Gives whether the box reaches that.
static ct_value *place_in(const convolution *c, ct_builder *b, role r, ct_value *const *point,
                          ct_value *const *within, ct_value **place) {
  const ct_access *a = c->accesses[r];
  ct_value *mask = ct_consti(b, &ct_i1, 1), *along[CT_MAX_RANK] = {0};
  if (c->batch >= 0) along[c->batch] = point[BATCH];
  along[c->inner] = point[INNER];
  along[c->outer] = point[OUTER];
  for (size_t i = 0; i < 2; i++) {
    int64_t count = (int64_t)c->s->extents[c->positions[i]], offset;
    ct_value *at = along[c->taps[i]] = within[i];
    if (r == FILTER) continue;
    at = ct_binary_nsw(b, CT_OP_ADDI,
                       ct_binary_nsw(b, CT_OP_MULI, point[TILE_Y + i], ct_index(b, c->side)), at);
    along[c->positions[i]] = along[c->taps[i]] = at;
    int64_t end = count + (r == WIDE ? WINDOW - 1 : 0);
    if (count % c->side &&
        !(ct_int_value(within[i], &offset) && (c->tiles[i] - 1) * c->side + offset < end))
      mask = ct_binary(b, CT_OP_ANDI, ct_compare(b, CT_SLT, at, ct_index(b, end)), mask);
  }
  for (unsigned i = 0; i < ct_accessed_tensor(a->op)->type->rank; i++)
    place[i] = a->forms[i].axes ? along[__builtin_ctz(a->forms[i].axes)] : ct_index(b, 0);
  return mask;
}

static ct_value *transform(const convolution *c, ct_builder *b, role r) {
  ct_value *point[AXES], *patch[LARGEST][LARGEST] = {0}, *place[CT_MAX_RANK];
  matrix m = matrix_for(r, c->side);
  ct_kernel k = open_over(c, b, role_axes[r], m.rows, point);
  for (int64_t i = 0; i < m.columns * m.columns; i++) {
    ct_value *within[2] = {ct_index(&k.b, i / m.columns)};
    within[1] = ct_index(&k.b, i % m.columns);
    ct_value *mask = place_in(c, &k.b, r, point, within, place);
    patch[i / m.columns][i % m.columns] =
        ct_extract_if(&k.b, mask, ct_operand(c->accesses[r]->op, 0), place);
  }
  return ct_close_map(&k, apply_both_ways(&k.b, &m, point, patch));
}

static ct_value *multiply(const convolution *c, ct_builder *b) {
  role first = c->result == WIDE ? NARROW : WIDE,
       second = (role)(WIDE + FILTER + NARROW - first - c->result);
  ct_value *point[AXES], *y = transform(c, b, second), *x = transform(c, b, first);
  ct_kernel k = open_over(c, b, (1 << AXES) - 1, c->side + 2, point);
  x = read_transform(&k.b, x, first, point);
  y = read_transform(&k.b, y, second, point);
  return ct_close_reduction(&k, CT_ADD, ~role_axes[c->result] & ((1 << AXES) - 1),
                            ct_binary(&k.b, CT_OP_MULF, x, y));
}

static bool starts_from_zero(const ct_op *kernel) {
  const ct_value *init = ct_kernel_init(kernel);
  return ct_is(init, CT_OP_SPLAT) && ct_is_float(ct_operand(init->op, 0), 0);
}

// Tiles of the wide tensor overlap, so those are added. The others are written once.
static ct_value *transform_back(const convolution *c, ct_builder *b, ct_value *product) {
  const ct_op *kernel = c->s->kernel;
  ct_value *point[AXES], *patch[LARGEST][LARGEST] = {0}, *place[CT_MAX_RANK],
                         *init = ct_kernel_init(kernel);
  bool is_once = c->result != WIDE && starts_from_zero(kernel) && ct_covers_result(kernel);
  ct_shape shape = ct_shape_of(b, init);
  if (is_once)
    init = ct_cast_tensor(b, ct_filled(b, ct_poison(b, init->type->element), &shape), init->type);
  matrix m = transposed(matrix_for(c->result, c->side));
  ct_kernel k = open_over(c, b, role_axes[c->result], m.rows, point);
  for (int64_t i = 0; i < m.columns * m.columns; i++) {
    ct_value *at[AXES];
    for (unsigned axis = 0; axis < AXES; axis++) at[axis] = point[axis];
    at[POINT_Y] = ct_index(&k.b, i / m.columns);
    at[POINT_X] = ct_index(&k.b, i % m.columns);
    patch[i / m.columns][i % m.columns] = read_transform(&k.b, product, c->result, at);
  }
  ct_value *value = apply_both_ways(&k.b, &m, point, patch);
  ct_value *mask = place_in(c, &k.b, c->result, point, point + POINT_Y, place);
  return ct_close_kernel(&k, init, is_once ? CT_SET : CT_ADD, mask, value, place);
}

// The indices that are sums of two axes, if all the others are plain.
static unsigned count_windows(const ct_access *a, unsigned pairs[2]) {
  unsigned count = 0, seen = 0;
  for (unsigned i = 0; i < ct_accessed_tensor(a->op)->type->rank; i++) {
    const ct_linear *form = &a->forms[i];
    int terms = __builtin_popcount(form->axes);
    bool is_plain = !form->has_rest && !form->offset && terms <= 2 && !(seen & form->axes);
    CT_EACH_AXIS(axis, form->axes) is_plain &= form->slopes[axis] == 1;
    if (!is_plain || (terms == 2 && count == 2)) return ~0U;
    if (terms == 2) pairs[count++] = form->axes;
    seen |= form->axes;
  }
  return ct_is_int(ct_operand(a->op, CT_AT_MASK), -1) ? count : ~0U;
}

static int sole_axis(unsigned axes) {
  return __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
}

static bool assign_axes(convolution *c, const unsigned pairs[2]) {
  unsigned wide = c->accesses[WIDE]->axes, filter = c->accesses[FILTER]->axes,
           narrow = c->accesses[NARROW]->axes;
  unsigned rest = c->s->axes & ~pairs[0] & ~pairs[1], batch = rest & wide & narrow & ~filter;
  for (size_t i = 0; i < 2; i++) {
    int position = sole_axis(pairs[i] & narrow & ~filter),
        tap = sole_axis(pairs[i] & filter & ~narrow);
    if (position < 0 || tap < 0 || !ct_is_int(ct_operand(c->s->kernel, 1 + (size_t)tap), WINDOW) ||
        !ct_is(ct_operand(c->s->kernel, 1 + (size_t)position), CT_OP_CONSTANT) ||
        !ct_bound_of(ct_operand(c->s->kernel, 1 + (size_t)position)))
      return false;
    c->positions[i] = (unsigned)position;
    c->taps[i] = (unsigned)tap;
  }
  c->batch = sole_axis(batch);
  c->inner = sole_axis(rest & wide & filter & ~narrow);
  c->outer = sole_axis(rest & filter & narrow & ~wide);
  return c->inner >= 0 && c->outer >= 0 && __builtin_popcount(rest) == 2 + (c->batch >= 0);
}

static bool recognize(const ct_survey *s, convolution *c) {
  if (s->reads.len != 2 || !s->lanes) return false;
  const ct_access *all[] = {&s->reads.items[0], &s->reads.items[1], &s->put};
  unsigned pairs[2], ignored[2];
  for (unsigned wide = 0; wide < ROLES; wide++) {
    for (unsigned step = 1; step < ROLES && count_windows(all[wide], pairs) == 2; step++) {
      *c = (convolution){
          .s = s,
          .accesses = {all[wide], all[(wide + step) % ROLES], all[(wide + ROLES - step) % ROLES]}};
      while (c->accesses[c->result] != &s->put) c->result++;
      if (!count_windows(c->accesses[FILTER], ignored) &&
          !count_windows(c->accesses[NARROW], ignored) && assign_axes(c, pairs))
        return true;
    }
  }
  return false;
}

// A fixed filter is transformed once, but comes from memory in each call. A side of 0 means none.
static double estimate(const convolution *c, int64_t side, bool is_fixed) {
  const double memory_bytes = 7, transform_cycles = 6, filter_cycles = 2;
  const ct_survey *s = c->s;
  double inner = s->extents[c->inner], outer = s->extents[c->outer], lanes = s->lanes;
  double tiles = c->batch < 0 || !ct_bound_of(ct_operand(s->kernel, 1 + (size_t)c->batch))
                     ? 1
                     : s->extents[c->batch];
  for (size_t i = 0; i < 2; i++) tiles *= ceil(s->extents[c->positions[i]] / fmax((double)side, 1));
  double points = side ? (double)((side + 2) * (side + 2)) : WINDOW * WINDOW,
         filter = points * inner * outer;
  double cycles = points * tiles * inner * ceil(outer / lanes) / 2;
  cycles = is_fixed
               ? fmax(cycles, filter * ct_result(s->reads.items[0].op)->type->size / memory_bytes)
               : cycles + (filter * filter_cycles);
  return cycles +
         (side ? points * tiles * (ceil(inner / lanes) + ceil(outer / lanes)) * transform_cycles
               : 0);
}

// The larger tile rounds several times worse than plain sums do, and the smaller one does not.
static bool choose_side(const ct_tuner *t, convolution *c, bool decides) {
  const double least_gain = 1.15;
  bool is_fixed =
      c->result != FILTER && ct_is_fixed(t->fixed, ct_operand(c->accesses[FILTER]->op, 0));
  c->side = !decides && estimate(c, 4, is_fixed) < estimate(c, 2, is_fixed) ? 4 : 2;
  for (size_t i = 0; i < 2; i++)
    c->tiles[i] = ((int64_t)c->s->extents[c->positions[i]] + c->side - 1) / c->side;
  return least_gain * estimate(c, c->side, is_fixed) < estimate(c, 0, is_fixed);
}

static void rewrite_function(ct_tuner *t) {
  ct_mapping replaced = {.arena = t->arena};
  ct_map deciding = ct_find_deciding(t->arena, t->func->body);
  CT_EACH_NESTED(op, t->func->body) {
    convolution c;
    if (op->code != CT_OP_KERNEL || !ct_factor_of(op, 0) || !ct_factor_of(op, 1) ||
        ct_factor_of(op, 0) == ct_factor_of(op, 1) ||
        !recognize(ct_survey_kernel(t->arena, op), &c) ||
        !choose_side(t, &c, ct_map_get(&deciding, (uintptr_t)op)))
      continue;
    ct_builder b = ct_builder_before(op);
    ct_map_value(&replaced, ct_result(op), transform_back(&c, &b, multiply(&c, &b)));
  }
  ct_remap(&replaced, t->func->body);
}

ct_status ct_use_winograd(ct_module *module) { return ct_tune_functions(module, rewrite_function); }
