// floats.c: constants as bit patterns, against the C compiler's own conversions.
#include <float.h>
#include <math.h>
#include <string.h>

#include "unit.h"

static ct_bits bits_at(const void *bytes, size_t size) {
  ct_bits bits = 0;
  memcpy(&bits, bytes, size);
  return bits;
}

static bool decode(const ct_type *type, ct_bits bits, double *out) {
  ct_op constant = {.code = CT_OP_CONSTANT, .bits = bits};
  return ct_float_value(&(ct_value){.type = type, .op = &constant}, out);
}

// Short significands make ties, and the exponents span the narrow types' subnormals and overflow.
static double random_real(generator *g) {
  static const double special[] = {0,       INFINITY, DBL_MAX, DBL_MIN, DBL_TRUE_MIN,
                                   FLT_MAX, 65504,    65520};
  static const int reaches[] = {30, 160, 1080};
  int digits = 1 + (int)below(g, 53), reach = PICK(g, reaches);
  double significand = (double)(random_word(g) >> (64 - digits));
  double real = ldexp(significand, (int)below(g, 2 * (size_t)reach) - reach - digits);
  if (one_in(g, 50)) real = PICK(g, special);
  return one_in(g, 2) ? -real : real;
}

TEST(rounding_agrees_with_the_compiler) {
  generator g = seeded(3);
  const ct_type *widest = LDBL_MANT_DIG == 64 ? &ct_f80 : &ct_f128;
  for (int i = 0; i < 100000; i++) {
    double real = random_real(&g);
    _Float16 half = (_Float16)real;
    float single = (float)real;
    long double wide = real;
    assert_int_equal(ct_float_bits(&ct_f16, real), bits_at(&half, 2));
    assert_int_equal(ct_float_bits(&ct_f32, real), bits_at(&single, 4));
    assert_int_equal(ct_float_bits(&ct_f64, real), bits_at(&real, 8));
    assert_true(ct_float_bits(widest, real) == bits_at(&wide, widest->size));
  }
}

TEST(every_bf16_is_the_top_of_a_float) {
  for (uint32_t bits = 0; bits < 1 << 16; bits++) {
    uint32_t whole = bits << 16;
    float single;
    double found;
    memcpy(&single, &whole, sizeof single);
    if (isnan(single)) continue;
    assert_true(decode(&ct_bf16, bits, &found) && found == single);
    assert_int_equal(ct_float_bits(&ct_bf16, single), bits);
  }
}

TEST(wide_constants_read_back_only_if_exact) {
  const ct_type *const types[] = {&ct_f80, &ct_f128};
  generator g = seeded(4);
  for (int i = 0; i < 10000; i++) {
    const ct_type *type = PICK(&g, types);
    double real = random_real(&g), found;
    assert_true(decode(type, ct_float_bits(type, real), &found) && found == real);
    assert_false(decode(type, ct_float_bits(type, real) | 1, &found));
  }
  assert_true(ct_float_bits(&ct_f128, -1.5) == (ct_bits)0xBFFF8 << 108);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rounding_agrees_with_the_compiler),
      cmocka_unit_test(every_bf16_is_the_top_of_a_float),
      cmocka_unit_test(wide_constants_read_back_only_if_exact),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
