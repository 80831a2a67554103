// tensors.c: random functions of tensors keep their values through the passes, and have the first
// and second derivatives that finite differences give. `tensors FIRST COUNT` tries other seeds.
//
// Each is tested along a line through its inputs, by a weighted sum of its results.
#include <math.h>
#include <stdlib.h>

#include "driver/pipeline.h"
#include "interp/interp.h"
#include "ir/print.h"
#include "ir/signature.h"
#include "ir/verify.h"
#include "tensor_programs.h"

static const int64_t sizes[] = {3, 4};

typedef struct {
  uint64_t first, count;
} seed_range;

// A function of the position on the line, and of the two sizes.
static ct_builder open_probe(ct_module *module) {
  ct_func *func = ct_add_symbol(module, "probe");
  const ct_type *params[] = {&ct_f64, &ct_i64, &ct_i64};
  for (size_t i = 0; i < 3; i++) CT_PUSH(module->arena, &func->params, params[i]);
  CT_PUSH(module->arena, &func->results, &ct_f64);
  func->is_public = true;
  return (ct_builder){.block = ct_add_body(func)};
}

static ct_func *close_probe(ct_builder *b, ct_value *result) {
  return ct_build(b, CT_OP_RETURN, CT_VALUES(result))->block->func;
}

static ct_value *wave(ct_builder *b, ct_value *const *index, double pace) {
  ct_value *position =
      index ? ct_binary(b, CT_OP_ADDI, ct_binary_imm(b, CT_OP_MULI, index[0], 7), index[1])
            : ct_index(b, 5);
  ct_value *phase = ct_cast(b, CT_OP_SITOFP, ct_binary_imm(b, CT_OP_ADDI, position, 1), &ct_f64);
  return ct_unary(b, CT_OP_SIN, ct_binary(b, CT_OP_MULF, phase, ct_constf(b, &ct_f64, pace)));
}

static ct_value *sample(ct_builder *b, ct_value *const *index, double pace, ct_value *position) {
  if (!position) return wave(b, index, pace);
  ct_value *start = wave(b, index, pace + 0.37);
  return ct_binary(b, CT_OP_ADDF, start, ct_binary(b, CT_OP_MULF, position, wave(b, index, pace)));
}

// The direction of the line, or with a position, the point there.
static ct_value *pattern(ct_builder *b, const ct_type *type, const ct_shape *shape, double pace,
                         ct_value *position) {
  if (type == &ct_f64) return sample(b, NULL, pace, position);
  ct_kernel k = ct_open_kernel(b, shape);
  return ct_cast_tensor(b, ct_close_map(&k, sample(&k.b, k.index, pace, position)), type);
}

static ct_value *input(ct_builder *b, const ct_func *f, size_t i, bool is_direction) {
  ct_value **args = b->block->args.items;
  ct_shape shape = {2, {args[1 + (i == 1)], args[1 + (i != 1)]}};
  for (unsigned k = 0; k < f->params.items[i]->rank; k++)
    if (f->params.items[i]->dims[k] != CT_DYNAMIC)
      shape.sizes[k] = ct_index(b, f->params.items[i]->dims[k]);
  return pattern(b, f->params.items[i], &shape, 1.0 + (double)i, is_direction ? NULL : args[0]);
}

static ct_value *weights(ct_builder *b, ct_value *like, size_t i) {
  ct_shape shape = ct_shape_of(b, like);
  return pattern(b, like->type, &shape, 0.6 + (double)i, NULL);
}

static ct_value *add_dot(ct_builder *b, ct_value *sum, ct_value *x, ct_value *y) {
  if (!ct_is_tensor(x)) return ct_binary(b, CT_OP_ADDF, sum, ct_binary(b, CT_OP_MULF, x, y));
  ct_shape shape = ct_shape_of(b, x);
  ct_kernel k = ct_open_kernel(b, &shape);
  ct_value *left = ct_extract(&k.b, x, k.index),
           *product = ct_binary(&k.b, CT_OP_MULF, left, ct_extract(&k.b, y, k.index));
  return ct_binary(b, CT_OP_ADDF, sum,
                   ct_extract(b, ct_close_reduction(&k, CT_ADD, 3, product), NULL));
}

static ct_value **call_on_line(ct_builder *b, ct_func *f) {
  ct_value *args[3];
  for (size_t i = 0; i < 3; i++) args[i] = input(b, f, i, false);
  return ct_call(b, f, 3, args)->results.items;
}

// The matrices go through memory, as they do out of a library.
static ct_func *value_probe(ct_func *f) {
  ct_builder b = open_probe(f->module);
  ct_value *sum = ct_zero(&b, &ct_f64), *bytes = ct_index(&b, 8 * sizes[1] * sizes[1]), *memory[2];
  for (size_t i = 0; i < 2; i++) memory[i] = ct_reserve(&b, CT_OP_TAPE_ALLOC, bytes, 0);
  ct_value **results = call_on_line(&b, f);
  for (size_t i = 0; i < 2; i++) ct_write_tensor(&b, results[i], memory[i])->flags = CT_PRIVATE;
  for (size_t i = 0; i < 3; i++) {
    ct_shape shape = ct_shape_of(&b, results[i]);
    ct_value *found = i < 2 ? ct_tensor_at(&b, memory[i], &ct_f64, &shape) : results[i];
    sum = add_dot(&b, sum, found, weights(&b, results[i], i));
  }
  return close_probe(&b, sum);
}

static ct_value **ask(ct_builder *b, ct_func *f, ct_request request, size_t count,
                      ct_value *const *operands) {
  ct_request *kept = CT_NEW(f->module->arena, ct_request);
  *kept = request;
  ct_op *op = ct_build(b, CT_OP_DERIVATIVE, count, operands);
  op->symbol = f;
  op->request = kept;
  ct_type_vec taken = {0}, given = {0};
  assert_null(ct_request_types(f->module->arena, f, kept, &taken, &given));
  CT_EACH(i, given) ct_add_result(op, given.items[i]);
  return op->results.items;
}

// Both modes take two directions, of which the first is zero.
static ct_func *forward_probe(ct_func *f) {
  ct_builder b = open_probe(f->module);
  ct_value *operands[9], *sum = ct_zero(&b, &ct_f64);
  for (size_t i = 0; i < 9; i++)
    operands[i] = i % 3 == 1 ? ct_zeros_like(&b, operands[i - 1]) : input(&b, f, i / 3, i % 3);
  ct_value **results =
      ask(&b, f, (ct_request){.mode = CT_FORWARD, .width = 2, .arguments = "ddd", .results = "ddd"},
          9, operands);
  for (size_t i = 0; i < 9; i++)
    if (i % 3) sum = add_dot(&b, sum, results[i], weights(&b, results[i], i / 3));
  return close_probe(&b, sum);
}

static ct_func *reverse_probe(ct_func *f) {
  ct_builder b = open_probe(f->module);
  ct_value *operands[9], *sum = ct_zero(&b, &ct_f64), **values = call_on_line(&b, f);
  for (size_t i = 0; i < 3; i++) {
    operands[i] = input(&b, f, i, false);
    operands[3 + (2 * i)] = ct_zeros_like(&b, values[i]);
    operands[4 + (2 * i)] = weights(&b, values[i], i);
  }
  ct_value **results =
      ask(&b, f, (ct_request){.mode = CT_REVERSE, .width = 2, .arguments = "aaa", .results = "aaa"},
          9, operands);
  for (size_t i = 0; i < 6; i++) sum = add_dot(&b, sum, results[3 + i], input(&b, f, i / 2, true));
  return close_probe(&b, sum);
}

static ct_func *slope_probe(ct_func *probe, ct_mode mode) {
  ct_builder b = open_probe(probe->module);
  ct_value **args = b.block->args.items, *one = ct_constf(&b, &ct_f64, 1);
  ct_request forward = {.mode = mode, .width = 1, .arguments = "dcc", .results = "d"},
             reverse = {.mode = mode, .width = 1, .arguments = "acc", .results = "a"};
  if (mode == CT_FORWARD)
    return close_probe(&b, ask(&b, probe, forward, CT_VALUES(args[0], one, args[1], args[2]))[1]);
  return close_probe(&b, ask(&b, probe, reverse, CT_VALUES(args[0], args[1], args[2], one))[1]);
}

static double run(const ct_func *probe, double position, uint64_t seed) {
  ct_datum args[] = {ct_real_datum(&ct_f64, position),
                     {(ct_bits)sizes[0], 0},
                     {(ct_bits)sizes[1], 0}},
           result;
  if (ct_interpret(probe, args, &result, 0) != CT_OK)
    fail_msg("seed %llu, %s: %s", (unsigned long long)seed, probe->name,
             take_message(probe->module));
  return result.poison ? NAN : (double)ct_real_of(&ct_f64, result);
}

static double difference(const ct_func *probe, uint64_t seed) {
  const double step = 1e-6;
  return (run(probe, step, seed) - run(probe, -step, seed)) / (2 * step);
}

static void expect_close(const char *what, uint64_t seed, double found, double wanted,
                         double tolerance) {
  if (!(fabs(found - wanted) <= tolerance * fmax(1, fabs(wanted))))
    fail_msg("seed %llu: %s is %.15g, not %.15g", (unsigned long long)seed, what, found, wanted);
}

static void check_program(uint64_t seed) {
  ct_module *module = open_module();
  int64_t dims[] = {seed % 3 ? sizes[0] : CT_DYNAMIC, seed % 2 ? sizes[1] : CT_DYNAMIC};
  ct_func *f = random_tensor_function(module, seed, dims), *value = value_probe(f);
  ct_func *first[] = {forward_probe(f), reverse_probe(f), slope_probe(value, CT_REVERSE)};
  ct_func *second = slope_probe(first[seed / 6 % 2], seed / 12 % 2 ? CT_FORWARD : CT_REVERSE);
  if (ct_verify(module) != CT_OK)
    fail_msg("seed %llu: %s", (unsigned long long)seed, take_message(module));
  double wanted = run(value, 0, seed), slope = difference(value, seed);
  ct_trace trace = {.print_after = getenv("COTAN_PRINT_AFTER"), .verify_each = true, .log = stderr};
  if (ct_run_passes(module, "default", &trace) != CT_OK)
    fail_msg("seed %llu: %s", (unsigned long long)seed, module->diag->messages.items[0].text);
  expect_close("the value", seed, run(value, 0, seed), wanted, 1e-12);
  for (size_t i = 0; i < CT_COUNT(first); i++)
    expect_close(first[i]->name, seed, run(first[i], 0, seed), slope, 1e-6);
  expect_close("the second derivative", seed, run(second, 0, seed), difference(first[0], seed),
               1e-6);
  close_module(module);
}

static void random_functions_keep_their_values_and_have_derivatives(void **state) {
  const seed_range *seeds = *state;
  for (uint64_t i = 0; i < seeds->count; i++) check_program(seeds->first + i);
}

int main(int argc, char **argv) {
  seed_range seeds = {0, 120};
  if (argc == 3) seeds = (seed_range){strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)};
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(random_functions_keep_their_values_and_have_derivatives, &seeds)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
