// sizes.c: the normal form of sizes, against plain arithmetic on random expressions.
#include "unit.h"

#include "front/nn/operators.h"
#include "interp/interp.h"

enum { SYMBOLS = 3, STEPS = 40, LEAST = -2, MOST = 9 };

typedef struct {
  ct_value *value;
  int64_t number;
} known;

typedef struct {
  generator g;
  known all[SYMBOLS + STEPS];
} trial;

static int64_t floor_quotient(int64_t x, int64_t y) { return (x / y) - (x % y < 0); }

static known random_step(ct_nn *n, generator *g, known x, known y) {
  int64_t a = x.number, b = y.number, c = (int64_t)below(g, 9) - 3;
  const bool relations[] = {
      a == b, a != b, (a < b), a <= b, (a > b), a >= b, (uint64_t)a < (uint64_t)b};
  size_t predicate = below(g, CT_COUNT(relations));
  switch (below(g, 8)) {
    case 0: return (known){ct_nn_add(n, x.value, y.value), a + b};
    case 1: return (known){ct_nn_sub(n, x.value, y.value), a - b};
    case 2: return (known){ct_nn_min(n, x.value, y.value), a < b ? a : b};
    case 3: return (known){ct_nn_max(n, x.value, y.value), a > b ? a : b};
    case 4: return (known){ct_nn_affine(n, x.value, c, c % 2), (a * c) + (c % 2)};
    case 5: {
      ct_value *holds = ct_nn_holds(n, x.value, (int)predicate, y.value);
      return (known){ct_nn_choose(n, holds, x.value, ct_nn_int(n, c)),
                     relations[predicate] ? a : c};
    }
    case 6:
      if (b > 0 && c > 0)
        return (known){ct_nn_floor_div(n, x.value, y.value), floor_quotient(a, b)};
      return b > 0 ? (known){ct_nn_ceil_div(n, x.value, y.value), -floor_quotient(-a, b)} : x;
    default:
      return a * a < 10000 && b * b < 10000 ? (known){ct_nn_mul(n, x.value, y.value), a * b} : y;
  }
}

static void build_expressions(ct_nn *n, void *context) {
  trial *t = context;
  for (size_t i = 0; i < SYMBOLS; i++) {
    int64_t least = LEAST + (int64_t)below(&t->g, 4);
    t->all[i] = (known){ct_add_arg(n->b.block, &ct_i64),
                        least + (int64_t)below(&t->g, (size_t)(MOST + 1 - least))};
    CT_PUSH(n->arena, &n->b.block->func->params, &ct_i64);
    if (i) ct_nn_assume(n, t->all[i].value, least, MOST);
  }
  for (size_t i = SYMBOLS; i < CT_COUNT(t->all); i++) {
    known x = t->all[below(&t->g, i)], y = t->all[below(&t->g, i)];
    t->all[i] = random_step(n, &t->g, x, y);
    ct_nn_range range = ct_nn_range_of(n, t->all[i].value);
    assert_true(range.least <= t->all[i].number && t->all[i].number <= range.most);
  }
  ct_op *last = ct_build(&n->b, CT_OP_RETURN, 0, NULL);
  for (size_t i = 0; i < CT_COUNT(t->all); i++) {
    ct_add_operand(last, t->all[i].value);
    CT_PUSH(n->arena, &n->b.block->func->results, &ct_i64);
  }
}

static ct_func *built(void (*work)(ct_nn *, void *), void *context) {
  ct_func *func = ct_add_symbol(open_module(), "f");
  ct_nn n = ct_nn_begin(ct_add_body(func), NULL);
  assert_int_equal(ct_nn_try(&n, work, context), CT_OK);
  return func;
}

TEST(sizes_keep_their_values_and_bounds) {
  for (uint64_t seed = 0; seed < 1000; seed++) {
    trial t = {.g = seeded(seed)};
    ct_func *func = built(build_expressions, &t);
    ct_datum args[SYMBOLS], results[CT_COUNT(t.all)];
    for (size_t i = 0; i < SYMBOLS; i++) args[i] = (ct_datum){(uint64_t)t.all[i].number, 0};
    assert_int_equal(ct_interpret(func, args, results, 0), CT_OK);
    for (size_t i = 0; i < CT_COUNT(t.all); i++)
      assert_int_equal((uint64_t)results[i].bits, t.all[i].number);
    close_module(func->module);
  }
}

static void follow_a_shape(ct_nn *n, void *context) {
  (void)context;
  ct_value *batch = ct_add_arg(n->b.block, &ct_i64), *length = ct_add_arg(n->b.block, &ct_i64);
  ct_nn_assume(n, batch, 0, 1000);
  ct_nn_assume(n, length, 0, 1000);
  ct_tensor *x = ct_nn_full(n, CT_F32, 1, &(ct_shape){3, {batch, length, ct_nn_int(n, 384)}});
  ct_tensor *sizes = ct_nn_flip(n, ct_nn_list(n, 3, x->shape.sizes), 0);
  sizes = ct_nn_concat(n, 2, (ct_tensor *[]){sizes, ct_nn_with(n, CT_NN_DIV, sizes, 12)}, 0);
  assert_true(ct_is_int(ct_nn_item(n, sizes, 3), 32));
  ct_shape split = {
      4, {ct_nn_item(n, sizes, 2), ct_nn_int(n, -1), ct_nn_int(n, 12), ct_nn_item(n, sizes, 3)}};
  ct_tensor *y = ct_nn_reshape(n, x, &split);
  assert_ptr_equal(y->shape.sizes[0], batch);
  assert_ptr_equal(y->shape.sizes[1], length);
  assert_ptr_equal(ct_nn_span_of(n, length, NULL, ct_nn_int(n, INT64_MAX), NULL).count, length);
}

TEST(equal_sizes_are_the_same_value) { close_module(built(follow_a_shape, NULL)->module); }

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_keep_their_values_and_bounds),
                                     cmocka_unit_test(equal_sizes_are_the_same_value)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
