// contractions.c: sums of products. Each is one kernel whose value is the product of two extracts.
#include <ctype.h>
#include <string.h>

#include "front/nn/operators.h"

// A label is a letter, or the position of a broadcast axis, counted from the last.
enum { LABEL_COUNT = 128, INNER = 'k', ROW = 'i', COLUMN = 'j' };

typedef struct {
  unsigned count;
  unsigned char of[CT_MAX_RANK];
} labels;

typedef struct {
  ct_tensor *x;
  labels labels;
} factor;

static int find(const labels *l, unsigned label) {
  for (unsigned i = 0; i < l->count; i++)
    if (l->of[i] == label) return (int)i;
  return -1;
}

static void add_label(ct_nn *n, labels *l, unsigned label) {
  ct_nn_require(n, l->count < CT_MAX_RANK, "it needs more than %d axes", CT_MAX_RANK);
  l->of[l->count++] = (unsigned char)label;
}

static void add_broadcast(ct_nn *n, labels *l, unsigned count) {
  while (count--) add_label(n, l, count);
}

static ct_value *read_factor(ct_nn_kernel *k, const factor *f, const labels *box) {
  ct_value *at[CT_MAX_RANK];
  for (unsigned i = 0; i < f->labels.count; i++)
    at[i] = ct_nn_broadcast_index(k, (unsigned)find(box, f->labels.of[i]), f->x->shape.sizes[i]);
  return ct_nn_read(k, f->x, at);
}

// One factor or two, summed over the labels that are not kept.
static ct_tensor *contract(ct_nn *n, size_t count, const factor *factors, const labels *kept) {
  labels all = *kept;
  ct_shape box = {0};
  for (const factor *f = factors; f < factors + count; f++) {
    for (unsigned i = 0; i < f->labels.count; i++) {
      if (find(&all, f->labels.of[i]) < 0) add_label(n, &all, f->labels.of[i]);
      ct_value **size = &box.sizes[find(&all, f->labels.of[i])], *own = f->x->shape.sizes[i];
      *size =
          *size ? ct_nn_broadcast(n, &(ct_shape){1, {*size}}, &(ct_shape){1, {own}}).sizes[0] : own;
    }
  }
  for (; box.rank < all.count; box.rank++)
    ct_nn_require(n, box.sizes[box.rank],
                  "its result has an index that no operand has, or one twice");
  ct_dtype dtype = factors->x->dtype;
  ct_nn_require(n, dtype != CT_BOOL, "it does not take bool");
  ct_nn_kernel k = ct_nn_open(n, &box);
  ct_value *value = read_factor(&k, factors, &all);
  if (count == 2)
    value = ct_binary(&k.b, ct_combining_op(CT_MUL, value->type), value,
                      read_factor(&k, factors + 1, &all));
  unsigned summed = (1U << all.count) - (1U << kept->count);
  return ct_nn_close_reduction(&k, dtype, summed ? CT_ADD : CT_SET, summed, value);
}

// Adds the labels of a matrix product's operand, and gives how many axes of it broadcast.
static unsigned label_matrix(ct_nn *n, factor *f, unsigned outer, bool inner_is_last) {
  unsigned rank = f->x->shape.rank, batch = rank > 2 ? rank - 2 : 0;
  ct_nn_require(n, rank, "a matrix product takes no scalars");
  add_broadcast(n, &f->labels, batch);
  if (rank > 1 && inner_is_last) add_label(n, &f->labels, outer);
  add_label(n, &f->labels, INNER);
  if (rank > 1 && !inner_is_last) add_label(n, &f->labels, outer);
  return batch;
}

// Its result is wide.
static ct_tensor *product(ct_nn *n, ct_tensor *x, ct_tensor *y, bool transposes) {
  ct_nn_same_dtype(n, x, y);
  factor f[2] = {{.x = ct_nn_widen(n, x)}};
  f[1].x = ct_nn_widen(n, y);
  unsigned left = label_matrix(n, &f[0], ROW, true),
           right = label_matrix(n, &f[1], COLUMN, transposes);
  ct_shape shapes[] = {x->shape, y->shape};
  ct_value **inner[] = {&shapes[0].sizes[find(&f[0].labels, INNER)],
                        &shapes[1].sizes[find(&f[1].labels, INNER)]};
  *inner[0] = *inner[1] = ct_nn_same(n, *inner[0], *inner[1]);
  for (unsigned i = 0; i < 2; i++) f[i].x = ct_nn_wrap(n, f[i].x->value, f[i].x->dtype, &shapes[i]);
  labels kept = {0};
  add_broadcast(n, &kept, left > right ? left : right);
  if (x->shape.rank > 1) add_label(n, &kept, ROW);
  if (y->shape.rank > 1) add_label(n, &kept, COLUMN);
  return contract(n, 2, f, &kept);
}

ct_tensor *ct_nn_matmul(ct_nn *n, ct_tensor *x, ct_tensor *y) {
  return ct_nn_cast(n, product(n, x, y, false), x->dtype);
}

ct_tensor *ct_nn_linear(ct_nn *n, ct_tensor *x, ct_tensor *weight, ct_tensor *bias) {
  return ct_nn_scale_shift(n, product(n, x, weight, true), NULL, bias, x->dtype);
}

// Reads up to a comma, an arrow or the end. An ellipsis stands for `spread` axes.
static labels read_labels(ct_nn *n, const char **text, unsigned spread) {
  labels l = {0};
  for (; **text && **text != ',' && **text != '-'; ++*text) {
    if (isalpha((unsigned char)**text) && (unsigned char)**text < LABEL_COUNT) {
      add_label(n, &l, (unsigned)**text);
    } else if (!strncmp(*text, "...", 3)) {
      add_broadcast(n, &l, spread);
      *text += 2;
    } else {
      ct_nn_require(n, **text == ' ', "its equation is malformed");
    }
  }
  return l;
}

static factor read_operand(ct_nn *n, const char **text, ct_tensor *x, unsigned *uses) {
  const char *start = *text;
  unsigned named = read_labels(n, &start, 0).count, rank = x->shape.rank;
  factor f = {ct_nn_widen(n, x), read_labels(n, text, rank > named ? rank - named : 0)};
  ct_nn_require(n, f.labels.count == rank, "its equation does not fit the rank of an operand");
  for (unsigned i = 0; i < rank; i++) uses[f.labels.of[i]]++;
  return f;
}

static labels read_result(ct_nn *n, const char *text, const unsigned *uses) {
  unsigned spread = 0;
  labels l = {0};
  while (spread < CT_MAX_RANK && uses[spread]) spread++;
  if (!strncmp(text, "->", 2)) {
    text += 2;
    l = read_labels(n, &text, spread);
  } else {
    add_broadcast(n, &l, spread);
    for (unsigned label = 'A'; label < LABEL_COUNT; label++)
      if (uses[label] == 1) add_label(n, &l, label);
  }
  ct_nn_require(n, !*text, "its equation does not fit its operands");
  return l;
}

// From left to right, two operands at a time.
ct_tensor *ct_nn_einsum(ct_nn *n, const char *equation, size_t count, ct_tensor *const *operands) {
  unsigned uses[LABEL_COUNT] = {0};
  factor *f = CT_NEW_ARRAY(n->arena, factor, count);
  ct_nn_require(n, count, "it has no operands");
  for (size_t i = 0; i < count; i++) {
    ct_nn_same_dtype(n, operands[0], operands[i]);
    ct_nn_require(n, !i || *equation++ == ',', "its equation does not fit its operands");
    f[i] = read_operand(n, &equation, operands[i], uses);
  }
  labels result = read_result(n, equation, uses);
  for (unsigned i = 0; i < f->labels.count; i++) uses[f->labels.of[i]]--;
  for (; count > 2; count--, f++) {
    labels kept = {0};
    for (unsigned i = 0; i < f[1].labels.count; i++) uses[f[1].labels.of[i]]--;
    for (unsigned label = 0; label < LABEL_COUNT; label++)
      if ((uses[label] || find(&result, label) >= 0) &&
          (find(&f[0].labels, label) >= 0 || find(&f[1].labels, label) >= 0))
        add_label(n, &kept, label);
    f[1] = (factor){contract(n, 2, f, &kept), kept};
  }
  return ct_nn_cast(n, contract(n, count, f, &result), operands[0]->dtype);
}
