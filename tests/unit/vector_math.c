// vector_math.c: the expanded math functions against the C library's for long doubles, compiled
// for the oldest processor of this family and for this one, so without and with fused operations.
// `vector_math COUNT` takes more samples, and prints the largest errors.
#include "cpu/vector_math.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ir/verify.h"
#include "jit.h"

typedef struct {
  ct_opcode code;
  long double (*exact)(long double);
  double ulps;
} function;

static const function functions[] = {
    {CT_OP_EXP, expl, 2},     {CT_OP_EXP2, exp2l, 2},   {CT_OP_EXPM1, expm1l, 2},
    {CT_OP_LOG, logl, 2},     {CT_OP_LOG2, log2l, 2},   {CT_OP_LOG10, log10l, 2},
    {CT_OP_LOG1P, log1pl, 2}, {CT_OP_TANH, tanhl, 2.5}, {CT_OP_SIN, sinl, 2},
    {CT_OP_COS, cosl, 2},     {CT_OP_ATAN, atanl, 2},   {CT_OP_ERF, erfl, 2},
    {CT_OP_ERFC, erfcl, 3},   {CT_OP_POWF, NULL, 4},
};

static const double edges[] = {
    0,          DBL_TRUE_MIN, DBL_MIN, FLT_TRUE_MIN, FLT_MIN,     0x1p-54,
    0.5,        1 - 0x1p-53,  1,       1 + 0x1p-52,  1.5,         2,
    3,          10.05,        27.2,    88.72,        88.73,       103.9,
    127.99,     128,          149.5,   709.78,       709.79,      745.1,
    1023.99,    1024,         1074.5,  0x1p20,       0x1p22 + .5, 0x1p23 + 1,
    0x1p24,     0x1p51 + .5,  0x1p52,  0x1p52 + 1,   0x1p53 - 1,  0x1p53,
    0x1p53 + 2, 1e22,         FLT_MAX, DBL_MAX,      INFINITY,    NAN};

enum { BATCH = 64 };

typedef void kernel(const void *x, const void *y, void *out, int64_t count);

typedef struct {
  const function *f;
  const ct_type *type;
  kernel *run;
  double worst;
} trial;

static const char *kernel_name(ct_module *module, const function *f, const ct_type *type) {
  return ct_format(module->arena, "%s_%s", ct_ops[f->code].libm, type->text);
}

// out[i] = f(x[i], y[i])
static void add_kernel(ct_module *module, const function *f, const ct_type *type) {
  ct_func *func = ct_add_symbol(module, kernel_name(module, f, type));
  func->is_public = true;
  for (int i = 0; i < 4; i++) CT_PUSH(module->arena, &func->params, i < 3 ? &ct_ptr : &ct_i64);
  ct_builder b = {.block = ct_add_body(func), .float_flags = CT_AFN, .group = 1};
  ct_value **args = b.block->args.items, *i, *inputs[2];
  ct_builder inside = ct_repeat(&b, args[3], &i);
  for (int k = 0; k < 2; k++)
    inputs[k] = ct_load(&inside, type, ct_element(&inside, args[k], i, type->size), 0);
  ct_value *result = ct_compute(&inside, f->code, type, 0, 0, f->exact ? 1 : 2, inputs);
  ct_store(&inside, result, ct_element(&inside, args[2], i, type->size), 0)->group = 2;
  ct_build(&b, CT_OP_RETURN, 0, NULL);
  inside.block->parent->flags |= CT_LOCKSTEP;
  assert_int_equal(ct_expand_math(func), CT_OK);
  size_t left = 0;
  CT_EACH_NESTED(op, func->body) left += op->code == f->code;
  assert_int_equal(left, f->code == CT_OP_SIN || f->code == CT_OP_COS);
}

static double rounded(const trial *t, long double x) {
  return t->type == &ct_f32 ? (float)x : (double)x;
}

static double error_in_ulps(const trial *t, double found, long double exact) {
  if (isnan(found) || isnan(exact)) return isnan(found) && isnan(exact) ? 0 : INFINITY;
  if (!signbit(found) != !signbit(exact)) return INFINITY;
  if (isinf(found) || isinf(exact) || exact == 0) return found == rounded(t, exact) ? 0 : INFINITY;
  int digits = t->type == &ct_f32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  int exponent = ilogbl(exact) + 1, least = t->type == &ct_f32 ? FLT_MIN_EXP : DBL_MIN_EXP;
  return (double)ldexpl(fabsl(found - exact), digits - (exponent < least ? least : exponent));
}

static void check_batch(trial *t, const double *x, const double *y, int count) {
  float narrow[3][BATCH] = {0};
  double out[BATCH] = {0};
  for (int i = 0; i < count; i++) narrow[0][i] = (float)x[i], narrow[1][i] = (float)y[i];
  if (t->type == &ct_f32) t->run(narrow[0], narrow[1], narrow[2], count);
  else t->run(x, y, out, count);
  for (int i = 0; i < count; i++) {
    double a = rounded(t, x[i]), b = rounded(t, y[i]);
    double found = t->type == &ct_f32 ? narrow[2][i] : out[i];
    long double exact = t->f->exact ? t->f->exact(a) : powl(a, b);
    double error = error_in_ulps(t, found, exact);
    if (error > t->f->ulps && error > t->worst)
      print_error("%s(%a, %a) in %s: %a, not %La\n", ct_ops[t->f->code].libm, a, b, t->type->text,
                  found, exact);
    t->worst = fmax(t->worst, error);
  }
}

static double signed_edge(size_t i) { return i % 2 ? -edges[i / 2] : edges[i / 2]; }

static void check_edges(trial *t) {
  for (size_t i = 0; i < 2 * CT_COUNT(edges); i++)
    for (size_t k = 0; k < (t->f->exact ? 1 : 2 * CT_COUNT(edges)); k++)
      check_batch(t, &(double){signed_edge(i)}, &(double){signed_edge(k)}, 1);
}

static double up_to_one(generator *g) { return ldexp((double)(int64_t)random_word(g), -63); }

// A batch has one kind of sample, since a single huge angle sends it all to the C library.
static double sample(generator *g, const trial *t, size_t kind) {
  double range = t->type == &ct_f32 ? 150 : 1075;
  switch (kind % 8) {
    case 0: return exp2(range * up_to_one(g));
    case 1: return -exp2(range * up_to_one(g));
    case 2: return range * up_to_one(g);
    case 3: return 30 * up_to_one(g);
    case 4: return 1 + ldexp(up_to_one(g), -(int)below(g, 54));
    case 5: return (double)(M_PI_2l * (long double)below(g, 660000));
    case 6: return ldexp(up_to_one(g), 20 - (int)below(g, 40));
    default: return 2.5 * up_to_one(g);
  }
}

// Most exponents put the power anywhere in the range of the type.
static double exponent_for(generator *g, const trial *t, double x) {
  double y = sample(g, t, 2) / log2(fabs(rounded(t, x)));
  return one_in(g, 4) ? sample(g, t, random_word(g)) : x < 0 ? round(y) : y;
}

static void check_samples(trial *t, size_t count) {
  generator g = seeded(t->f->code);
  for (size_t batch = 0; batch < count / BATCH; batch++) {
    double x[BATCH], y[BATCH] = {0};
    for (int i = 0; i < BATCH; i++) x[i] = sample(&g, t, batch);
    for (int i = 0; i < BATCH && !t->f->exact; i++) y[i] = exponent_for(&g, t, x[i]);
    check_batch(t, x, y, BATCH);
  }
}

static void check_all(size_t samples, bool is_native) {
  const ct_type *const types[] = {&ct_f32, &ct_f64};
  ct_module *module = open_module();
  for (size_t i = 0; i < 2 * CT_COUNT(functions); i++)
    add_kernel(module, &functions[i / 2], types[i % 2]);
  if (ct_verify(module) != CT_OK) fail_msg("%s", take_message(module));
  LLVMOrcLLJITRef jit = compile(module, is_native);
  size_t failures = 0;
  for (size_t i = 0; i < 2 * CT_COUNT(functions); i++) {
    trial t = {.f = &functions[i / 2], .type = types[i % 2]};
    t.run = (kernel *)address_of(jit, kernel_name(module, t.f, t.type));
    check_edges(&t);
    check_samples(&t, samples ? samples : 20000);
    if (samples) print_message("%-10s %.2f ulp\n", kernel_name(module, t.f, t.type), t.worst);
    failures += t.worst > t.f->ulps;
  }
  expect_success(LLVMOrcDisposeLLJIT(jit));
  close_module(module);
  assert_int_equal(failures, 0);
}

static void accurate_on_the_oldest_processor(void **samples) {
  check_all(*(size_t *)*samples, false);
}
static void accurate_on_this_processor(void **samples) { check_all(*(size_t *)*samples, true); }

int main(int argc, char **argv) {
  size_t samples = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(accurate_on_the_oldest_processor, &samples),
      cmocka_unit_test_prestate(accurate_on_this_processor, &samples),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
