// remat.c: a random kernel computes the same after its pressure is lowered, with no hazard.
// Its loads meet stores that may alias them, and barriers after which other threads have written.
// `remat FIRST COUNT` tries other seeds.
#include <stdlib.h>

#include "gpu/remat.h"
#include "interp/interp.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "pipeline_programs.h"

enum { THREADS = 4, ROWS = 6, ARRAYS = 3 };

typedef struct {
  author a;
  ct_value *thread, *shared;
} writer;

static ct_value *some_value(writer *w) {
  size_t count = w->a.pool.len;
  return w->a.pool
      .items[one_in(&w->a.g, 2) ? below(&w->a.g, count) : count - 1 - below(&w->a.g, 2)];
}

static void offer(writer *w, ct_value *value) { CT_PUSH(w->a.module->arena, &w->a.pool, value); }

// Each thread has a column of each array to itself. The first two arrays are the same memory.
static ct_value *own_place(writer *w, ct_builder *b, size_t array) {
  ct_value *column = ct_element(b, argument(b, 3 + array), w->thread, (int64_t)WORD * ROWS);
  return ct_field(b, column, (int64_t)(WORD * below(&w->a.g, ROWS)));
}

static void exchange(writer *w, ct_builder *b) {
  ct_value *value = some_value(w), *other = ct_binary_imm(b, CT_OP_XORI, w->thread, 1);
  ct_build(b, CT_OP_BARRIER, 0, NULL);
  ct_store(b, value, ct_element(b, w->shared, w->thread, WORD), 0);
  ct_build(b, CT_OP_BARRIER, 0, NULL);
  offer(w, ct_load(b, &ct_i32, ct_element(b, w->shared, other, WORD), 0));
}

static void write_ops(writer *w, ct_builder *b, size_t count, int depth, bool is_uniform);

static ct_value *write_region(writer *w, ct_builder *b, int depth, bool is_uniform, size_t outer) {
  write_ops(w, b, 2 + below(&w->a.g, 8), depth + 1, is_uniform);
  ct_value *result = some_value(w);
  for (size_t i = outer; i < w->a.pool.len; i++) result = mix(b, result, w->a.pool.items[i]);
  w->a.pool.len = outer;
  return result;
}

static void write_loop(writer *w, ct_builder *b, int depth, bool is_uniform) {
  size_t outer = w->a.pool.len;
  ct_value *trips = ct_binary_imm(b, CT_OP_ANDI, some_value(w), 3);
  bool is_fixed = one_in(&w->a.g, 2);
  ct_op *loop = ct_for(b, is_fixed ? ct_index(b, 2) : ct_resize(b, trips, &ct_i64, false));
  ct_builder each = ct_builder_in(loop->regions[0], b);
  offer(w, ct_carry(loop, some_value(w)));
  ct_value *next = write_region(w, &each, depth, is_uniform && is_fixed, outer);
  ct_build(&each, CT_OP_YIELD, CT_VALUES(next));
  offer(w, ct_result(loop));
}

static void write_branch(writer *w, ct_builder *b, int depth) {
  ct_value *x = some_value(w);
  ct_op *branch = ct_if(b, ct_compare(b, CT_SLT, x, some_value(w)));
  CT_EACH_BLOCK(arm, branch) {
    ct_builder inside = ct_builder_in(arm, b);
    ct_value *result = write_region(w, &inside, depth, false, w->a.pool.len);
    ct_build(&inside, CT_OP_YIELD, CT_VALUES(result));
  }
  offer(w, ct_add_result(branch, &ct_i32));
}

static void write_ops(writer *w, ct_builder *b, size_t count, int depth, bool is_uniform) {
  static const ct_opcode codes[] = {CT_OP_ADDI, CT_OP_MULI, CT_OP_XORI, CT_OP_SUBI};
  while (count--) {
    size_t kind = below(&w->a.g, 24);
    ct_value *x = some_value(w), *y = some_value(w);
    if (kind < 5) offer(w, ct_load(b, &ct_i32, own_place(w, b, below(&w->a.g, ARRAYS)), 0));
    else if (kind == 5) ct_store(b, x, own_place(w, b, below(&w->a.g, 2)), 0);
    else if (kind == 6 && is_uniform) exchange(w, b);
    else if (kind == 7 && depth < 2) write_loop(w, b, depth, is_uniform);
    else if (kind == 8 && depth < 2) write_branch(w, b, depth);
    else if (kind < 16) offer(w, ct_binary_imm(b, CT_OP_ADDI, x, (int64_t)kind));
    else offer(w, ct_binary(b, PICK(&w->a.g, codes), x, y));
  }
}

static ct_func *random_kernel(writer *w) {
  ct_builder b = open_function(&w->a, "kernel", ARRAYS);
  ct_func *kernel = b.block->func;
  kernel->gpu = (__typeof__(kernel->gpu)){.is_kernel = true, .block = {THREADS, 1, 1}};
  kernel->restricted = (uint64_t)one_in(&w->a.g, 2) << (3 + 2);
  w->shared = ct_shared(&b, (int64_t)WORD * THREADS, WORD);
  offer(w, ct_gpu_index(&b, CT_OP_THREAD_ID, 0));
  offer(w, ct_resize(&b, argument(&b, 0), &ct_i32, false));
  w->thread = ct_resize(&b, w->a.pool.items[0], &ct_i64, false);
  write_ops(w, &b, 40, 0, true);
  ct_value *total = write_region(w, &b, 0, true, 2);
  ct_store(&b, total, own_place(w, &b, 0), 0);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  return kernel;
}

static ct_func *program_of(author *a, ct_func *kernel) {
  ct_builder b = open_function(a, "main", 0);
  ct_value *words = ct_index(&b, (int64_t)THREADS * ROWS), *n = argument(&b, 0);
  ct_value *written = new_array(&b, words, 1), *read = new_array(&b, words, 2);
  ct_value *one = ct_index(&b, 1), *hash = ct_zero(&b, &ct_i32);
  ct_launch(&b, kernel, (ct_value *[]){one, one, one}, NULL,
            CT_VALUES(n, n, n, written, written, read));
  for (int64_t i = 0; i < (int64_t)THREADS * ROWS; i++)
    hash = mix(&b, hash, ct_load(&b, &ct_i32, ct_field(&b, written, WORD * i), 0));
  ct_build(&b, CT_OP_RETURN, CT_VALUES(hash));
  return b.block->func;
}

static uint64_t hash_of(ct_func *program, uint64_t seed) {
  ct_datum args[3] = {{seed, 0}}, result = {0};
  if (ct_verify(program->module) != CT_OK || ct_interpret(program, args, &result, 0) != CT_OK) {
    ct_print_module(stdout, program->module);
    fail_msg("seed %d: %s", (int)seed, take_message(program->module));
  }
  assert_int_equal(result.poison, 0);
  return (uint64_t)result.bits;
}

static void random_kernels(void **state) {
  const uint64_t *seeds = *state;
  uint64_t lowered = 0, reloaded = 0, reordered = 0;
  for (uint64_t seed = seeds[0]; seed < seeds[0] + seeds[1]; seed++) {
    writer w = {.a = {seeded(seed), .module = open_module()}};
    const ct_gpu *gpu = &ct_gpus[below(&w.a.g, ct_gpu_count)];
    w.a.module->options.gpu.chip = gpu->chip;
    ct_func *kernel = random_kernel(&w), *program = program_of(&w.a, kernel);
    uint64_t wanted = hash_of(program, seed);
    ct_pressure_goal goal = {
        .vector = 4 + (unsigned)below(&w.a.g, 12), .scalar = one_in(&w.a.g, 4), .vector_limit = 32};
    goal.stride = 4 + (unsigned)below(&w.a.g, 30);
    goal.work_limit = one_in(&w.a.g, 4) ? 0.2 : 4;
    ct_pressure_report report = ct_lighten(gpu, kernel, goal);
    if (hash_of(program, seed) != wanted) fail_msg("seed %d: the results differ", (int)seed);
    assert_true(report.added_work <= goal.work_limit + 1e-9);
    lowered += report.after.vector < report.before.vector;
    reloaded += report.recomputed[CT_OP_LOAD] > 0;
    reordered += report.regions_reordered > 0;
    close_module(w.a.module);
  }
  assert_true(lowered >= seeds[1] * 3 / 4 && reloaded >= seeds[1] / 3 && reordered >= seeds[1] / 4);
}

// Round the loop live a pointer, the count, the index, four sums and a value from before.
TEST(classes_are_counted_apart) {
  author a = {.module = open_module()};
  ct_builder b = open_function(&a, "kernel", 1);
  ct_value *thread = ct_gpu_index(&b, CT_OP_THREAD_ID, 0), *zero = ct_zero(&b, &ct_f32);
  ct_op *loop = ct_for(&b, argument(&b, 0));
  ct_builder each = ct_builder_in(loop->regions[0], &b);
  ct_value *factors[] = {thread, thread}, *sums[4];
  for (size_t i = 0; i < 4; i++) sums[i] = ct_carry(loop, zero);
  ct_op *mma = ct_mma(&each, CT_MMA_F16, (ct_value_vec){factors, 2, 2},
                      (ct_value_vec){factors, 1, 1}, (ct_value_vec){sums, 4, 4});
  ct_build(&each, CT_OP_YIELD, 4, mma->results.items);
  ct_store_wide(&b, argument(&b, 3), 4, loop->results.items);
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  for (size_t i = 0; i < ct_gpu_count; i++) {
    ct_liveness l = ct_find_liveness(a.module->scratch, &ct_gpus[i], b.block->func);
    ct_registers inside = ct_point_of(&l, mma)->pressure;
    assert_int_equal(inside.vector, 1);
    assert_int_equal(inside.accumulator, 4);
    assert_int_equal(inside.scalar, ct_gpus[i].vendor == CT_AMD ? 6 : 2);
    assert_int_equal(ct_point_of(&l, loop->next)->pressure.vector, 0);
  }
  close_module(a.module);
}

int main(int argc, char **argv) {
  uint64_t seeds[] = {1, 80};
  for (int i = 1; i < argc && i < 3; i++) seeds[i - 1] = strtoull(argv[i], NULL, 10);
  const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(random_kernels, seeds),
                                     cmocka_unit_test(classes_are_counted_apart)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
