// functions.h: calls of every math function, each with a point where it is smooth.
// A row is X(expression, a, b, ...). The expression may use the reals a, b, c and d, the complex
// z = a + bi and w = c + di, an int k that starts at 0, and its outputs y[0] and y[1]. T is the
// precision, and F(name) the function of that precision.
#ifndef FUNCTIONS_H
#define FUNCTIONS_H

// clang-format off
#define BUILT_IN(X) \
  X(F(fabs)(a), -0.7) \
  X(F(floor)(a), 1.3) \
  X(F(ceil)(a), 1.3) \
  X(F(trunc)(a), -1.3) \
  X(F(round)(a), 1.3) \
  X(F(roundeven)(a), 1.3) \
  X(F(rint)(a), 1.3) \
  X(F(nearbyint)(a), 1.3) \
  X(F(sqrt)(a), 1.7) \
  X(F(cbrt)(a), -1.7) \
  X(F(exp)(a), 0.7) \
  X(F(exp2)(a), 0.7) \
  X(F(expm1)(a), 0.3) \
  X(F(log)(a), 1.7) \
  X(F(log2)(a), 1.7) \
  X(F(log10)(a), 1.7) \
  X(F(log1p)(a), 0.7) \
  X(F(sin)(a), 0.7) \
  X(F(cos)(a), 0.7) \
  X(F(tan)(a), 0.7) \
  X(F(asin)(a), 0.3) \
  X(F(acos)(a), 0.3) \
  X(F(atan)(a), 0.7) \
  X(F(sinh)(a), 0.7) \
  X(F(cosh)(a), 0.7) \
  X(F(tanh)(a), 0.7) \
  X(F(asinh)(a), -0.7) \
  X(F(acosh)(a), 1.7) \
  X(F(atanh)(a), 0.3) \
  X(F(erf)(a), 0.7) \
  X(F(erfc)(a), 0.7) \
  X(a * (T)F(lrint)(a), 5.3) \
  X(a * (T)F(llrint)(a), 5.3) \
  X(a * (T)F(lround)(a), 5.3) \
  X(a * (T)F(llround)(a), 5.3) \
  X(a * (T)F(ilogb)(a), 5.3) \
  X(a * (T)F(logb)(a), 5.3) \
  X(F(fmod)(a, b), 8.2, 2.9) \
  X(F(fmod)(a, b), -8.2, 2.9) \
  X(F(fmin)(a, b), 0.3, 0.7) \
  X(F(fmin)(a, b), 0.7, 0.3) \
  X(F(fmax)(a, b), 0.3, 0.7) \
  X(F(fmax)(a, b), 0.7, 0.3) \
  X(F(copysign)(a, b), 0.7, -0.3) \
  X(F(copysign)(a, b), -0.7, -0.3) \
  X(F(pow)(a, b), 1.7, 0.6) \
  X(F(atan2)(a, b), 0.7, -1.3) \
  X(F(pow)(a, 3), -1.3) \
  X(F(fma)(a, b, c), 0.7, -1.3, 0.4) \
  X(isfinite(a) && !isnan(a) && signbit(a) && fpclassify(a) == FP_NORMAL ? a * a : F(nan)(""), -0.7)

#define MODELED(X) \
  X(F(hypot)(a, b), 0.7, -1.3) \
  X(F(hypot)(a * (T)1e20, b * (T)1e20) / (T)1e20, 0.7, -1.3) \
  X(F(hypot)(a * (T)1e-20, b * (T)1e-20) * (T)1e20, -1.7, 0.3) \
  X(F(lgamma)(a), 0.6) \
  X(F(lgamma)(a), 2.7) \
  X(F(lgamma)(a), 41.5) \
  X(F(lgamma)(a), -1.4) \
  X(F(lgamma)(a), -6.5) \
  X(F(tgamma)(a), 0.6) \
  X(F(tgamma)(a), 3.7) \
  X(F(tgamma)(a), -1.4) \
  X((y[0] = LGAMMA_R(a, &k), y[0] * (T)k), -0.5) \
  X(F(fdim)(a, b), 1.3, 0.7) \
  X(F(fdim)(a, b), 0.7, 1.3) \
  X(F(remainder)(a, b), 8.2, 2.9) \
  X((y[0] = F(remquo)(a, b, &k), y[0] * (T)k), -8.2, 2.9) \
  X((y[0] = F(frexp)(a, &k), y[0] * y[0] * (T)k), 11.3) \
  X(F(ldexp)(a * a, 3), 0.7) \
  X(F(scalbn)(a * a, -3), 0.7) \
  X(F(scalbln)(a * a, 1), 0.7) \
  X(F(modf)(a, &y[1]), -3.3) \
  X(F(nextafter)(a, b), 0.7, 2) \
  X(F(nexttoward)(a, b), 0.7, -2) \
  X((F(sincos)(a, &y[0], &y[1]), y[0]), 0.7) \
  X(F(exp10)(a), 0.3) \
  X(POWI(a, 5 + k), -0.7) \
  X(POWI(a, -2 + k), 1.3)

#define COMPLEX(X) \
  X(F(creal)(z), 0.7, -0.4) \
  X(F(cimag)(z), 0.7, -0.4) \
  X(F(conj)(z), 0.7, -0.4) \
  X(F(cproj)(z), 0.7, -0.4) \
  X(F(cabs)(z), 0.7, -0.4) \
  X(F(carg)(z), -0.7, -0.4) \
  X(F(cexp)(z), -0.7, 0.9) \
  X(F(clog)(z), -0.7, 0.9) \
  X(F(csqrt)(z), -0.7, 0.9) \
  X(F(csin)(z), -0.7, 0.9) \
  X(F(ccos)(z), -0.7, 0.9) \
  X(F(ctan)(z), -0.7, 0.9) \
  X(F(csinh)(z), -0.7, 0.9) \
  X(F(ccosh)(z), -0.7, 0.9) \
  X(F(ctanh)(z), -0.7, 0.9) \
  X(F(casin)(z), 0.5, 0.4) \
  X(F(casin)(z), -1.7, -0.6) \
  X(F(casin)(z), -0.6, 1.9) \
  X(F(casin)(z), 30, -20) \
  X(F(cacos)(z), 0.5, 0.4) \
  X(F(cacos)(z), -1.7, -0.6) \
  X(F(cacos)(z), -0.6, 1.9) \
  X(F(cacos)(z), 30, -20) \
  X(F(catan)(z), 0.5, 0.4) \
  X(F(catan)(z), -1.7, -0.6) \
  X(F(catan)(z), -0.6, 1.9) \
  X(F(catan)(z), 30, -20) \
  X(F(casinh)(z), 0.5, 0.4) \
  X(F(casinh)(z), -1.7, -0.6) \
  X(F(casinh)(z), -0.6, 1.9) \
  X(F(casinh)(z), 30, -20) \
  X(F(cacosh)(z), 0.5, 0.4) \
  X(F(cacosh)(z), -1.7, -0.6) \
  X(F(cacosh)(z), -0.6, 1.9) \
  X(F(cacosh)(z), 30, -20) \
  X(F(catanh)(z), 0.5, 0.4) \
  X(F(catanh)(z), -1.7, -0.6) \
  X(F(catanh)(z), -0.6, 1.9) \
  X(F(catanh)(z), 30, -20) \
  X(F(cpow)(z, w), -0.7, 0.9, 1.3, -0.4) \
  X(MULTIPLY(z, w), -0.7, 0.9, 1.3, -0.4) \
  X(DIVIDE(z, w), -0.7, 0.9, 1.3, -0.4)
// clang-format on

enum { INPUTS = 4, OUTPUTS = 2 };

typedef struct {
  const char *text;
  double point[INPUTS];
} table_row;

#define AS_ROW(expression, ...) {#expression, {__VA_ARGS__}},

#define AS_BRANCH(expression, ...) \
  if (row-- == 0) result = (expression);

// Defines a function that evaluates one row of a table, with the current meaning of T and F.
#define DEFINE_EVALUATOR(name, table)                                                  \
  static void name(int row, const T *x, T *y) {                                        \
    T a = x[0], b = x[1], c = x[2], d = x[3];                                          \
    _Complex T z = __builtin_complex(a, b), w = __builtin_complex(c, d), result = NAN; \
    int k = 0;                                                                         \
    (void)z, (void)w, (void)k;                                                         \
    y[1] = 0;                                                                          \
    table(AS_BRANCH);                                                                  \
    y[0] = __real__ result;                                                            \
    y[1] += __imag__ result;                                                           \
  }

#endif
