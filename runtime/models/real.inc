// real.inc: models of real functions, in one precision (see precisions.h).
#define LGAMMA_R PASTE(F(lgamma), _r)
#define POWI PASTE(PASTE(__powi, MODE), f2)

T POWI(T x, int n);

DECLARE(F(hypot));
DECLARE(F(lgamma));
DECLARE(LGAMMA_R);
DECLARE(F(tgamma));
DECLARE(F(fdim));
DECLARE(F(remainder));
DECLARE(F(remquo));
DECLARE(F(frexp));
DECLARE(F(ldexp));
DECLARE(F(scalbn));
DECLARE(F(scalbln));
DECLARE(F(modf));
DECLARE(F(nextafter));
DECLARE(F(nexttoward));
DECLARE(F(sincos));
DECLARE(F(exp10));
DECLARE(POWI);
T MODEL(F(powi))(T x, int n);

// Where squares would overflow or vanish, turn the axes so that one runs along (x, y). The length
// is then a step along it, plus a correction of second order for the step across.
static T F(extreme_length)(T x, T y, T length) {
  T x0 = FROZEN(x), y0 = FROZEN(y), dx = DELTA(x), dy = DELTA(y);
  T larger = F(fmax)(F(fabs)(x0), F(fabs)(y0));
  T unit = REAL(F(hypot))(x0 / larger, y0 / larger);
  T cosine = x0 / larger / unit, sine = y0 / larger / unit;
  T along = cosine * dx + sine * dy, across = cosine * dy - sine * dx;
  T inverse = 1 / F(fmax)(FROZEN(length), LIMIT(MIN));
  T slope = across * inverse / (1 + along * inverse);
  return along + across * slope / (1 + F(sqrt)(1 + slope * slope));
}

static T F(as_length)(T length, T x, T y) {
  if (length > LIMIT(EPSILON) && length < 1 / LIMIT(EPSILON))
    return SURROGATE(length, F(sqrt)(x * x + y * y));
  if (length == 0) return length;
  return SURROGATE(length, F(extreme_length)(x, y, length));
}

T MODEL(F(hypot))(T x, T y) { return F(as_length)(REAL(F(hypot))(x, y), x, y); }

// Stirling's series, without its constant term. The coefficients are B(2k) / (2k (2k - 1)).
static T F(stirling)(T x) {
  T r = 1 / x, q = r * r;
  T sum = (T)43867 / 244188 - q * ((T)174611 / 125400);
  sum = (T)1 / 156 + q * ((T)-3617 / 122400 + q * sum);
  sum = (T)1 / 1188 + q * ((T)-691 / 360360 + q * sum);
  sum = (T)1 / 1260 + q * ((T)-1 / 1680 + q * sum);
  sum = (T)1 / 12 + q * ((T)-1 / 360 + q * sum);
  return (x - 0.5F) * (F(log)(x) - 1) + r * sum;
}

// Gamma(x) = Gamma(x + 1) / x climbs to where the series is exact to rounding.
static T F(log_gamma_positive)(T x) {
  const int far = LIMIT(DIG) + 4;
  int steps = x < (T)far ? far - (int)x : 0;
  T sum = F(stirling)(x + (T)steps);
  for (int k = steps - 1; k >= 0; k--) sum -= F(log)(x + (T)k);
  return sum;
}

// log |Gamma(x)| up to a constant. Below zero, Gamma(x) Gamma(1 - x) = pi / sin(pi x).
static T F(log_gamma)(T x) {
  if (!(x < 0)) return F(log_gamma_positive)(x);
  T sine = F(sin)((T)M_PIl * (x - F(round)(x)));
  return -F(log)(F(fabs)(sine)) - F(log_gamma_positive)(1 - x);
}

T MODEL(F(lgamma))(T x) { return SURROGATE(REAL(F(lgamma))(x), F(log_gamma)(x)); }

T MODEL(LGAMMA_R)(T x, int *sign) {
  int local;
  T value = REAL(LGAMMA_R)(x, &local);
  *sign = local;
  return SURROGATE(value, F(log_gamma)(x));
}

T MODEL(F(tgamma))(T x) {
  T value = REAL(F(tgamma))(FROZEN(x));
  return SURROGATE(value, value * F(exp)(DELTA(F(log_gamma)(x))));
}

T MODEL(F(fdim))(T x, T y) { return SURROGATE(REAL(F(fdim))(x, y), x <= y ? 0 : x - y); }

static T F(as_remainder)(T rest, T x, T y) {
  T quotient = FROZEN(F(round)(x / y - rest / y));
  return SURROGATE(rest, x - quotient * y);
}

T MODEL(F(remainder))(T x, T y) { return F(as_remainder)(REAL(F(remainder))(x, y), x, y); }

T MODEL(F(remquo))(T x, T y, int *quotient) {
  int local = 0;
  T rest = REAL(F(remquo))(x, y, &local);
  *quotient = local;
  return F(as_remainder)(rest, x, y);
}

// In two steps, since the power of two alone may not fit where the product does.
static T F(as_scaled)(T value, T x, long exponent) {
  T first = REAL(F(scalbln))(1, exponent / 2);
  T second = REAL(F(scalbln))(1, exponent - exponent / 2);
  return SURROGATE(value, x * first * second);
}

T MODEL(F(ldexp))(T x, int n) { return F(as_scaled)(REAL(F(ldexp))(x, n), x, n); }
T MODEL(F(scalbn))(T x, int n) { return F(as_scaled)(REAL(F(scalbn))(x, n), x, n); }
T MODEL(F(scalbln))(T x, long n) { return F(as_scaled)(REAL(F(scalbln))(x, n), x, n); }

T MODEL(F(frexp))(T x, int *exponent) {
  int local;
  T mantissa = REAL(F(frexp))(x, &local);
  *exponent = local;
  return F(as_scaled)(mantissa, x, -local);
}

T MODEL(F(modf))(T x, T *whole) {
  T local;
  T fraction = REAL(F(modf))(x, &local);
  *whole = local;
  return SURROGATE(fraction, x);
}

T MODEL(F(nextafter))(T x, T y) { return SURROGATE(REAL(F(nextafter))(x, y), x); }
T MODEL(F(nexttoward))(T x, long double y) { return SURROGATE(REAL(F(nexttoward))(x, y), x); }

// The angle sum formulas, around the values that the library has just computed.
void MODEL(F(sincos))(T x, T *sine, T *cosine) {
  T s, c, d = DELTA(x);
  REAL(F(sincos))(FROZEN(x), &s, &c);
  *sine = SURROGATE(s, s * F(cos)(d) + c * F(sin)(d));
  *cosine = SURROGATE(c, c * F(cos)(d) - s * F(sin)(d));
}

T MODEL(F(exp10))(T x) {
  T value = REAL(F(exp10))(FROZEN(x));
  return SURROGATE(value, value * F(exp)((T)M_LN10l * DELTA(x)));
}

T MODEL(POWI)(T x, int n) { return SURROGATE(REAL(POWI)(x, n), F(pow)(x, (T)n)); }

// For the llvm.powi intrinsic.
T MODEL(F(powi))(T x, int n) { return MODEL(POWI)(x, n); }

#undef LGAMMA_R
#undef POWI
