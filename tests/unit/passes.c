// passes.c: a random program must give the same result, or stop in the same way, after each pass.
// `passes FIRST COUNT` tries other seeds.
#include <stdlib.h>
#include <string.h>

#include "interp/interp.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opt/opt.h"
#include "programs.h"

enum { RUNS = 4, MOST_STEPS = 10000 };

typedef struct {
  uint64_t first, count;
} seed_range;

static const struct {
  const char *name;
  ct_status (*run)(ct_func *);
} passes[] = {{"reducible", ct_make_reducible},
              {"structure", ct_structure},
              {"simplify", ct_simplify},
              {"dce", ct_dce},
              {"raise-loops", ct_raise_loops},
              {"simplify", ct_simplify},
              {"dce", ct_dce}};

// The result, or the error.
static const char *outcome(const ct_func *func, uint64_t seed, unsigned run, uint64_t steps) {
  generator g = seeded((seed * RUNS) + run);
  ct_datum args[2] = {0}, result;
  for (int i = 0; i < 2; i++) args[i].bits = run ? random_word(&g) : below(&g, 4);
  if (ct_interpret(func, args, &result, steps) != CT_OK) return take_message(func->module);
  return ct_datum_text(func->module->arena, &ct_i64, result);
}

// A run that never ends, or that depends on poison, may become anything.
static bool is_defined(const char *outcome) {
  return !strstr(outcome, "poison") && !strstr(outcome, "too long");
}

static const char *text_of(const ct_func *func) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  ct_print_func(out, func);
  assert_int_equal(fclose(out), 0);
  const char *copy = ct_copy_text(func->module->arena, text, length);
  free(text);
  return copy;
}

static const char *find_fault(const ct_func *func, uint64_t seed, const char *const *wanted) {
  if (ct_verify(func->module) != CT_OK) return take_message(func->module);
  for (unsigned run = 0; run < RUNS; run++) {
    const char *found = is_defined(wanted[run])
                            ? outcome(func, seed, run, 100 * (uint64_t)MOST_STEPS)
                            : wanted[run];
    if (strcmp(found, wanted[run]) != 0)
      return ct_format(func->module->arena, "'%s' became '%s'", wanted[run], found);
  }
  return NULL;
}

static size_t count_ops(const ct_func *func, ct_opcode code) {
  size_t count = 0;
  CT_EACH_NESTED(op, func->body) count += op->code == code;
  return count;
}

static void try_passes(ct_func *func, uint64_t seed, const char *const *wanted) {
  for (size_t i = 0; i < CT_COUNT(passes); i++) {
    assert_int_equal(passes[i].run(func), CT_OK);
    ct_arena_reset(func->module->scratch);
    const char *fault = find_fault(func, seed, wanted);
    if (!fault) continue;
    ct_print_func(stderr, random_program(func->module, seed));
    ct_print_func(stderr, func);
    fail_msg("seed %llu, pass %zu (%s): %s", (unsigned long long)seed, i, passes[i].name, fault);
  }
  assert_null(func->body->next);
}

static void passes_keep_the_meaning(void **state) {
  const seed_range *seeds = *state;
  size_t defined = 0, counted = 0;
  for (uint64_t seed = seeds->first; seed < seeds->first + seeds->count; seed++) {
    ct_module *module = open_module();
    ct_func *func = random_program(module, seed);
    if (ct_verify(module) != CT_OK) fail_msg("%s", take_message(module));
    const char *wanted[RUNS];
    for (unsigned run = 0; run < RUNS; run++) {
      wanted[run] = outcome(func, seed, run, MOST_STEPS);
      defined += is_defined(wanted[run]);
    }
    try_passes(func, seed, wanted);
    counted += count_ops(func, CT_OP_FOR);
    close_module(module);
  }
  assert_true(defined >= seeds->count * RUNS / 2);
  assert_true(counted >= seeds->count / 8);
}

static void expect_round_trip(const ct_func *func) {
  ct_module *module = open_module();
  const char *text = text_of(func);
  if (ct_parse(module, "text", text, strlen(text)) != CT_OK) fail_msg("%s", take_message(module));
  assert_string_equal(text_of(ct_lookup(module, func->name)), text);
  close_module(module);
}

TEST(text_reads_back_after_each_pass) {
  for (uint64_t seed = 0; seed < 100; seed++) {
    ct_module *module = open_module();
    ct_func *func = random_program(module, seed);
    for (size_t i = 0; i < CT_COUNT(passes); i++) {
      expect_round_trip(func);
      assert_int_equal(passes[i].run(func), CT_OK);
    }
    close_module(module);
  }
}

static void flood(const ct_block *block, const ct_block *removed, bool *reached) {
  if (!block || block == removed || reached[block->id]) return;
  reached[block->id] = true;
  for (int i = 0; i < 2; i++) flood(block->last->targets[i], removed, reached);
}

TEST(a_dominator_is_a_block_whose_removal_cuts_another_off) {
  for (uint64_t seed = 0; seed < 1000; seed++) {
    ct_module *module = open_module();
    const ct_func *func = random_program(module, seed);
    ct_dominance dominance = ct_find_dominance(module->arena, func);
    CT_EACH(i, dominance.order) {
      bool *reached = CT_NEW_ARRAY(module->arena, bool, module->block_count);
      flood(func->body, dominance.order.items[i], reached);
      CT_EACH(k, dominance.order) {
        const ct_block *lower = dominance.order.items[k];
        assert_int_equal(ct_block_dominates(&dominance, dominance.order.items[i], lower),
                         !reached[lower->id]);
      }
    }
    close_module(module);
  }
}

int main(int argc, char **argv) {
  seed_range seeds = {0, 1500};
  if (argc == 3) seeds = (seed_range){strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)};
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(passes_keep_the_meaning, &seeds),
      cmocka_unit_test(text_reads_back_after_each_pass),
      cmocka_unit_test(a_dominator_is_a_block_whose_removal_cuts_another_off),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
