// contractions.c: random contractions give the same sums as blocked products as they do as kernels.
// The elements are small integers, so that every order of adding is exact.
#include "cpu/kernels/passes.h"
#include "interp/interp.h"
#include "ir/verify.h"
#include "unit.h"

enum { MOST_AXES = 5 };

typedef struct {
  generator g;
  unsigned rank;
  int64_t sizes[MOST_AXES];
  unsigned arrays[MOST_AXES];  // a bit for each array that moves along the axis
} problem;

// An index is one axis of the box, perhaps reversed, or two with a stride as in a convolution.
typedef struct {
  unsigned rank;
  int64_t sizes[MOST_AXES], offsets[MOST_AXES], slopes[MOST_AXES][MOST_AXES];
} layout;

static problem random_problem(uint64_t seed) {
  static const unsigned kinds[] = {5, 6, 3, 5, 6, 3, 7, 4, 1};
  problem p = {.g = seeded(seed)};
  p.rank = 3 + (unsigned)below(&p.g, 3);
  for (unsigned i = 0; i < p.rank; i++) {
    p.arrays[i] = i < 3 ? kinds[i] : PICK(&p.g, kinds);
    p.sizes[i] = i < 3 ? 11 + (int64_t)below(&p.g, 14) : 1 + (int64_t)below(&p.g, 3);
  }
  if (p.rank == 3 && one_in(&p.g, 3)) p.sizes[below(&p.g, 3)] = 270;  // more than one block
  return p;
}

static layout random_layout(problem *p, unsigned array) {
  layout l = {0};
  size_t turn = below(&p->g, p->rank);
  for (size_t k = 0; k < p->rank; k++) {
    size_t axis = (k + turn) % p->rank;
    if (!(p->arrays[axis] >> array & 1)) continue;
    bool joins = l.rank && one_in(&p->g, 5), is_reversed = one_in(&p->g, 6);
    unsigned at = joins ? l.rank - 1 : l.rank++;
    int64_t slope = one_in(&p->g, 5) ? 2 : 1, reach = slope * (p->sizes[axis] - 1);
    l.slopes[at][axis] = is_reversed ? -slope : slope;
    l.offsets[at] += is_reversed ? reach : 0;
    l.sizes[at] += reach + !joins;
  }
  return l;
}

// With `hidden`, a value that is zero at run time, the size is not a constant.
static ct_value *size_value(ct_builder *b, int64_t size, ct_value *hidden) {
  return hidden ? ct_binary_imm(b, CT_OP_ADDI, hidden, size) : ct_index(b, size);
}

static ct_value *random_array(ct_builder *b, const layout *l, const ct_type *type, int64_t salt,
                              ct_value *hidden) {
  ct_shape shape = {.rank = l->rank};
  for (unsigned i = 0; i < l->rank; i++) shape.sizes[i] = size_value(b, l->sizes[i], hidden);
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *hash = ct_index(&k.b, salt);
  for (unsigned i = 0; i < l->rank; i++)
    hash = ct_binary(&k.b, CT_OP_ADDI, ct_binary_imm(&k.b, CT_OP_MULI, hash, 37), k.index[i]);
  return ct_close_map(&k, ct_cast(&k.b, CT_OP_SITOFP,
                                  ct_binary_imm(&k.b, CT_OP_REMSI, hash, 7 + (2 * salt)), type));
}

static void find_place(ct_kernel *k, const problem *p, const layout *l, ct_value **place) {
  for (unsigned i = 0; i < l->rank; i++) {
    place[i] = ct_index(&k->b, l->offsets[i]);
    for (unsigned axis = 0; axis < p->rank; axis++)
      place[i] = ct_binary(&k->b, CT_OP_ADDI, place[i],
                           ct_binary_imm(&k->b, CT_OP_MULI, k->index[axis], l->slopes[i][axis]));
  }
}

static ct_value *checksum(ct_builder *b, ct_value *tensor, const layout *l) {
  ct_value *weights = random_array(b, l, &ct_f64, 5, NULL);
  ct_shape shape = ct_shape_of(b, tensor);
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *element = ct_resize(&k.b, ct_extract(&k.b, tensor, k.index), &ct_f64, true);
  return ct_extract(
      b,
      ct_close_reduction(&k, CT_ADD, ~0U,
                         ct_binary(&k.b, CT_OP_MULF, element, ct_extract(&k.b, weights, k.index))),
      NULL);
}

static ct_func *random_contraction(ct_module *module, uint64_t seed) {
  problem p = random_problem(seed);
  ct_func *func = ct_add_symbol(module, "f");
  func->is_public = true;
  CT_PUSH(module->arena, &func->params, &ct_i64);
  CT_PUSH(module->arena, &func->results, &ct_f64);
  ct_builder b = {.block = ct_add_body(func)};
  const ct_type *sum = seed % 2 ? &ct_f32 : &ct_f64;
  ct_value *hidden = seed % 3 ? NULL : func->body->args.items[0], *arrays[3], *factors[2],
           *place[MOST_AXES];
  layout layouts[3];
  for (unsigned i = 0; i < 3; i++) {
    layouts[i] = random_layout(&p, i);
    arrays[i] = random_array(&b, &layouts[i], i < 2 && one_in(&p.g, 4) ? &ct_f32 : sum, i, hidden);
  }
  ct_shape box = {.rank = p.rank};
  for (unsigned i = 0; i < p.rank; i++) box.sizes[i] = size_value(&b, p.sizes[i], hidden);
  ct_kernel k = ct_open_kernel(&b, &box);
  for (unsigned i = 0; i < 2; i++) {
    find_place(&k, &p, &layouts[i], place);
    factors[i] = ct_resize(&k.b, ct_extract(&k.b, arrays[i], place), sum, true);
  }
  find_place(&k, &p, &layouts[2], place);
  ct_value *result = ct_close_kernel(&k, arrays[2], CT_ADD, NULL,
                                     ct_binary(&k.b, CT_OP_MULF, factors[0], factors[1]), place);
  ct_build(&b, CT_OP_RETURN, CT_VALUES(checksum(&b, result, &layouts[2])));
  return func;
}

static bool has_tiles(const ct_module *module) {
  CT_EACH(i, module->symbols) {
    CT_EACH_NESTED(op, module->symbols.items[i]->body) {
      if (op->flags & CT_LOCKSTEP) return true;
    }
  }
  return false;
}

TEST(blocked_products_give_the_sums_of_their_kernels) {
  enum { SEEDS = 60 };
  unsigned blocked = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    ct_module *module = open_module();
    ct_func *func = random_contraction(module, seed);
    ct_datum zero = {0}, wanted = {0}, found = {0};
    if (ct_interpret(func, &zero, &wanted, 0) != CT_OK || ct_choose_layouts(module) != CT_OK ||
        ct_tile_kernels(module) != CT_OK || ct_bufferize_for_cpu(module) != CT_OK ||
        ct_verify(module) != CT_OK || ct_interpret(func, &zero, &found, 0) != CT_OK)
      fail_msg("seed %llu: %s", (unsigned long long)seed, take_message(module));
    if (found.poison || found.bits != wanted.bits)
      fail_msg("seed %llu gives another sum", (unsigned long long)seed);
    blocked += has_tiles(module);
    close_module(module);
  }
  assert_true(blocked > SEEDS / 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(blocked_products_give_the_sums_of_their_kernels)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
