// bessel.inc: Taylor's series, to as many terms as the code is differentiated (see precisions.h).
// For both kinds 2 f'(n) = f(n - 1) - f(n + 1), so higher derivatives are binomial differences.
DECLARE(F(j0));
DECLARE(F(j1));
DECLARE(F(jn));
DECLARE(F(y0));
DECLARE(F(y1));
DECLARE(F(yn));

static T F(difference)(bool is_second_kind, int n, int order, T x) {
  T sum = 0, binomial = 1;
  for (int k = 0; k <= order; k++) {
    int index = n - order + 2 * k;
    sum += binomial * (is_second_kind ? REAL(F(yn))(index, x) : REAL(F(jn))(index, x));
    binomial *= (T)(k - order) / (T)(k + 1);
  }
  return sum;
}

static T F(as_bessel)(T value, bool is_second_kind, int n, T x) {
  T sum = 0, power = 1;
  for (int order = 1; order <= ORDER; order++) {
    power *= DELTA(x) / (T)(2 * order);
    sum += power * F(difference)(is_second_kind, n, order, FROZEN(x));
  }
  return SURROGATE(value, sum);
}

T MODEL(F(j0))(T x) { return F(as_bessel)(REAL(F(j0))(x), false, 0, x); }
T MODEL(F(j1))(T x) { return F(as_bessel)(REAL(F(j1))(x), false, 1, x); }
T MODEL(F(jn))(int n, T x) { return F(as_bessel)(REAL(F(jn))(n, x), false, n, x); }
T MODEL(F(y0))(T x) { return F(as_bessel)(REAL(F(y0))(x), true, 0, x); }
T MODEL(F(y1))(T x) { return F(as_bessel)(REAL(F(y1))(x), true, 1, x); }
T MODEL(F(yn))(int n, T x) { return F(as_bessel)(REAL(F(yn))(n, x), true, n, x); }
