// pipelines.c: a random loop under a random schedule must compute the same, with no hazard, or else
// stay as it was. And nothing that the schedules leave of waits, barriers and slots may be spare.
// `pipelines FIRST COUNT` tries other seeds.
#include <stdlib.h>
#include <string.h>

#include "gpu/pipeline.h"
#include "interp/interp.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opt/opt.h"
#include "pipeline_programs.h"

enum { MOST_TRIPS = 11, RUNS = 5 };

typedef struct {
  uint64_t first, count;
} seed_range;

static const char *outcome(const ct_func *func, bounds r) {
  ct_datum args[] = {{(uint64_t)r.lower, 0}, {(uint64_t)r.upper, 0}, {(uint64_t)r.step, 0}}, result;
  if (ct_interpret(func, args, &result, 0) != CT_OK) return take_message(func->module);
  return ct_datum_text(func->module->arena, &ct_i32, result);
}

static const char *text_of(const ct_module *module) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  ct_print_module(out, module);
  assert_int_equal(fclose(out), 0);
  const char *copy = ct_copy_text(module->arena, text, length);
  free(text);
  return copy;
}

static void run_pass(ct_module *module, ct_status (*pass)(ct_func *)) {
  CT_EACH(i, module->symbols) assert_int_equal(pass(module->symbols.items[i]), CT_OK);
  ct_arena_reset(module->scratch);
}

static bool is_refused(ct_module *module) {
  bool is_any_done = false, is_any_refused = false;
  while (module->diag->messages.len) {
    const char *remark = take_message(module);
    is_any_done |= strstr(remark, "this loop is pipelined") != NULL;
    is_any_refused |= strstr(remark, "this loop is not pipelined: ") != NULL;
  }
  assert_true(is_any_done || is_any_refused);
  return !is_any_done;
}

// Tells whether the loop was pipelined.
static bool compare_runs(author *a, const ct_func *program, uint64_t seed) {
  ct_module *module = a->module;
  bounds ranges[RUNS];
  const char *wanted[RUNS], *before = text_of(module);
  size_t runs = a->fixed ? 1 : RUNS;
  for (size_t i = 0; i < runs; i++) {
    int64_t trips = (int64_t)(i < 2 ? below(&a->g, 3) : below(&a->g, MOST_TRIPS + 1));
    ranges[i] = a->fixed ? *a->fixed : random_bounds(&a->g, a->index, trips);
    wanted[i] = outcome(program, ranges[i]);
    if (strpbrk(wanted[i], "ep"))
      fail_msg("seed %d is no valid program: %s\n%s", (int)seed, wanted[i], before);
  }
  module->options.gpu.remarks = true;
  run_pass(module, ct_pipeline_loops);
  if (is_refused(module)) {
    assert_string_equal(text_of(module), before);
    return false;
  }
  if (ct_verify(module) != CT_OK)
    fail_msg("seed %d: %s\n%s", (int)seed, take_message(module), before);
  if (one_in(&a->g, 2)) run_pass(module, ct_simplify), run_pass(module, ct_dce);
  for (size_t i = 0; i < runs; i++) {
    const char *found = outcome(program, ranges[i]);
    if (strcmp(found, wanted[i]) == 0) continue;
    printf("%s\nbecame\n%s\n", before, text_of(module));
    fail_msg("seed %d, %d iterations: %s, not %s", (int)seed, (int)trips_of(ranges[i]), found,
             wanted[i]);
  }
  return true;
}

static author open_author(uint64_t seed, bounds *fixed) {
  static const ct_type *const types[] = {&ct_i64, &ct_i64, &ct_i32, &ct_i8};
  author a = {seeded(seed), .module = open_module()};
  a.index = PICK(&a.g, types);
  *fixed = random_bounds(&a.g, a.index, (int64_t)below(&a.g, MOST_TRIPS + 1));
  if (one_in(&a.g, 2) && trips_of(*fixed)) *fixed = (bounds){3, 3 + trips_of(*fixed), 1};
  a.fixed = one_in(&a.g, 3) ? fixed : NULL;
  a.module->options.gpu.epilogue = one_in(&a.g, 2) ? CT_PEELED : CT_PREDICATED;
  return a;
}

static bool try_scalar_loop(author *a, uint64_t seed) {
  return compare_runs(a, random_scalar_loop(a), seed);
}

static bool try_schedule(author *a, uint64_t seed) {
  ct_gpu_options *options = &a->module->options.gpu;
  options->chip = one_in(&a->g, 4) ? "gfx90a" : "sm_80";
  options->schedule = (ct_schedule)below(&a->g, CT_TENSOR_CORE + 1);
  options->depth = one_in(&a->g, 6) ? 0 : 2 + (unsigned)below(&a->g, 4);
  return compare_runs(a, launching_program(a, random_shape(&a->g, ct_is_amd(options->chip))), seed);
}

static bool try_given_stages(author *a, uint64_t seed) {
  kernel_shape shape = random_shape(&a->g, false);
  shape.k_groups = 0;
  shape.threads = 3;
  const ct_func *program = launching_program(a, shape);
  give_stages(a);
  return compare_runs(a, program, seed);
}

// At least `percent` of the loops must be pipelined, or refusing all of them would pass.
static void try_seeds(seed_range seeds, bool (*attempt)(author *, uint64_t), uint64_t percent) {
  uint64_t done = 0;
  for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
    bounds fixed;
    author a = open_author(seed, &fixed);
    done += attempt(&a, seed);
    close_module(a.module);
  }
  printf("%d of %d loops were pipelined\n", (int)done, (int)seeds.count);
  assert_true(100 * done >= percent * seeds.count);
}

static void scalar_loops_keep_their_meaning(void **state) {
  const seed_range *seeds = *state;
  try_seeds((seed_range){seeds->first, 4 * seeds->count}, try_scalar_loop, 25);
}

static void schedules_keep_the_meaning_of_kernels(void **state) {
  try_seeds(*(seed_range *)*state, try_schedule, 70);
}

static void given_stages_keep_the_meaning_of_kernels(void **state) {
  try_seeds(*(seed_range *)*state, try_given_stages, 25);
}

static void expect_hazard(const ct_func *program, const char *fault) {
  for (int64_t trips = 1; trips <= MOST_TRIPS; trips++) {
    const char *found = outcome(program, (bounds){0, trips, 1});
    if (strstr(found, "this is a race") || strstr(found, "in flight") ||
        strstr(found, "uninitialized"))
      return;
  }
  printf("%s", text_of(program->module));
  fail_msg("%s goes unnoticed", fault);
}

// That is the loop as it was written.
static bool is_for_short_runs(const ct_op *op) {
  const ct_op *loop = op->block->parent;
  return loop && loop->block->parent && loop->block == loop->block->parent->regions[1];
}

static void drop_each_barrier(const ct_func *kernel, const ct_func *program) {
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code != CT_OP_BARRIER || is_for_short_runs(op)) continue;
    op->code = CT_OP_FENCE;
    expect_hazard(program, "a dropped barrier");
    op->code = CT_OP_BARRIER;
  }
}

// The wait after a predicated loop is for copies that nothing here reads.
static void raise_each_wait(const ct_func *kernel, const ct_func *program) {
  bool is_predicated = kernel->module->options.gpu.epilogue == CT_PREDICATED;
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code != CT_OP_WAIT || is_for_short_runs(op)) continue;
    if (is_predicated && op->next->code == CT_OP_YIELD) continue;
    op->imm++;
    expect_hazard(program, "a wait count that is one too high");
    op->imm--;
  }
}

static void use_one_slot(const ct_func *kernel, const ct_func *program, int64_t slot_bytes) {
  CT_EACH_NESTED(op, kernel->body) {
    if (op->code == CT_OP_OFFSET && op->imm == slot_bytes) op->imm = 0;
  }
  expect_hazard(program, "a single buffer");
}

static void inject_faults(ct_gpu_options options, fill how) {
  author a = {.module = open_module(), .index = &ct_i32};
  kernel_shape shape = {.threads = 3, .buffers = 2, .fills = {how, how}};
  if (options.schedule == CT_TENSOR_CORE) shape.threads = 32, shape.k_groups = 2;
  a.module->options.gpu = options;
  const ct_func *program = launching_program(&a, shape), *kernel = ct_lookup(a.module, "kernel");
  run_pass(a.module, ct_pipeline_loops);
  assert_string_equal(take_message(a.module), "");
  drop_each_barrier(kernel, program);
  raise_each_wait(kernel, program);
  use_one_slot(kernel, program, (int64_t)(shape.threads + 1) * CHUNK);
  close_module(a.module);
}

TEST(injected_faults_are_caught) {
  for (ct_schedule schedule = CT_LOAD_FIRST; schedule <= CT_TENSOR_CORE; schedule++) {
    for (unsigned depth = schedule == CT_TENSOR_CORE ? 3 : 2; depth <= 5; depth++) {
      for (ct_epilogue epilogue = CT_PEELED; epilogue <= CT_PREDICATED; epilogue++) {
        ct_gpu_options options = {.depth = depth, .schedule = schedule, .epilogue = epilogue};
        inject_faults(options, BY_COPY);
        if (schedule != CT_TENSOR_CORE) inject_faults(options, BY_WIDE_LOAD);
      }
    }
  }
}

int main(int argc, char **argv) {
  seed_range seeds = {1, 400};
  if (argc == 3) seeds = (seed_range){strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)};
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(scalar_loops_keep_their_meaning, &seeds),
      cmocka_unit_test_prestate(schedules_keep_the_meaning_of_kernels, &seeds),
      cmocka_unit_test_prestate(given_stages_keep_the_meaning_of_kernels, &seeds),
      cmocka_unit_test(injected_faults_are_caught),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
