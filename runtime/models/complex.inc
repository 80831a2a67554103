// complex.inc: models of complex functions, in one precision (see precisions.h).
// Each splits its argument into a constant z0 and a zero d that carries the derivatives, and writes
// f(z0 + d) by an addition theorem. The library evaluates everything at z0, with its care for
// branch cuts and overflow. What we differentiate stays next to 0 or 1, where plain formulas hold.
#define C _Complex T
#define MAKE(re, im) __builtin_complex((T)(re), (T)(im))
#define RE(z) (__real__(z))
#define IM(z) (__imag__(z))
#define MULTIPLY PASTE(PASTE(__mul, MODE), c3)
#define DIVIDE PASTE(PASTE(__div, MODE), c3)

C MULTIPLY(T a, T b, T c, T d);
C DIVIDE(T a, T b, T c, T d);

DECLARE(MULTIPLY);
DECLARE(DIVIDE);
DECLARE(F(creal));
DECLARE(F(cimag));
DECLARE(F(conj));
DECLARE(F(cproj));
DECLARE(F(cabs));
DECLARE(F(carg));
DECLARE(F(cexp));
DECLARE(F(clog));
DECLARE(F(csqrt));
DECLARE(F(cpow));
DECLARE(F(csin));
DECLARE(F(ccos));
DECLARE(F(ctan));
DECLARE(F(csinh));
DECLARE(F(ccosh));
DECLARE(F(ctanh));
DECLARE(F(casin));
DECLARE(F(cacos));
DECLARE(F(catan));
DECLARE(F(casinh));
DECLARE(F(cacosh));
DECLARE(F(catanh));

static C F(surrogate)(C value, C model) {
  return MAKE(SURROGATE(RE(value), RE(model)), SURROGATE(IM(value), IM(model)));
}
static C F(frozen)(C z) { return F(surrogate)(z, 0); }
static C F(delta)(C z) { return F(surrogate)(0, z); }

static C F(turn_left)(C z) { return MAKE(-IM(z), RE(z)); }
static C F(turn_right)(C z) { return MAKE(IM(z), -RE(z)); }
static C F(plus_one)(C z) { return MAKE(RE(z) + 1, IM(z)); }
static C F(minus_one)(C z) { return MAKE(RE(z) - 1, IM(z)); }
static C F(constant_inverse)(C z0) { return REAL(DIVIDE)(1, 0, RE(z0), IM(z0)); }

// C's own product would test for NaN and call the support library.
static C F(times)(C a, C b) {
  return MAKE(RE(a) * RE(b) - IM(a) * IM(b), RE(a) * IM(b) + IM(a) * RE(b));
}

// The functions named small_ are for arguments next to zero. This one is a / (1 + d).
static C F(small_quotient)(C a, C d) {
  T re = 1 + RE(d), im = IM(d), norm = re * re + im * im;
  return F(times)(a, MAKE(re / norm, -im / norm));
}

static C F(small_exp)(C d) {
  T length = F(exp)(RE(d));
  return MAKE(length * F(cos)(IM(d)), length * F(sin)(IM(d)));
}

static C F(small_log1p)(C d) {
  T re = 1 + RE(d), im = IM(d);
  return MAKE(F(log)(re * re + im * im) / 2, F(atan)(im / re));
}

static C F(small_sinh)(C d) {
  return MAKE(F(sinh)(RE(d)) * F(cos)(IM(d)), F(cosh)(RE(d)) * F(sin)(IM(d)));
}

static C F(small_cosh)(C d) {
  return MAKE(F(cosh)(RE(d)) * F(cos)(IM(d)), F(sinh)(RE(d)) * F(sin)(IM(d)));
}

// The functions named like_ have the derivatives of their namesakes, and any value.
// This one is log((z0 + d) / z0).
static C F(like_log)(C z0, C d) { return F(small_log1p)(F(times)(d, F(constant_inverse)(z0))); }

static C F(like_sinh)(C z) {
  C z0 = F(frozen)(z), d = F(delta)(z);
  return F(times)(REAL(F(csinh))(z0), F(small_cosh)(d)) +
         F(times)(REAL(F(ccosh))(z0), F(small_sinh)(d));
}

static C F(like_cosh)(C z) {
  C z0 = F(frozen)(z), d = F(delta)(z);
  return F(times)(REAL(F(ccosh))(z0), F(small_cosh)(d)) +
         F(times)(REAL(F(csinh))(z0), F(small_sinh)(d));
}

// tanh(z0 + d) - tanh z0 = sech^2 z0 tanh d / (1 + tanh z0 tanh d)
static C F(like_tanh)(C z) {
  C z0 = F(frozen)(z), d = F(delta)(z);
  C sech = F(constant_inverse)(REAL(F(ccosh))(z0));
  C step = F(small_quotient)(F(small_sinh)(d), F(minus_one)(F(small_cosh)(d)));
  return F(times)(F(times)(sech, sech),
                  F(small_quotient)(step, F(times)(REAL(F(ctanh))(z0), step)));
}

// atanh(z0 + d) - atanh z0 = atanh(q / (1 - z0 q)), where q = d / (1 - z0^2)
static C F(like_atanh)(C z) {
  C z0 = F(frozen)(z);
  C slope = -F(times)(F(constant_inverse)(F(minus_one)(z0)), F(constant_inverse)(F(plus_one)(z0)));
  C q = F(times)(F(delta)(z), slope);
  C w = F(small_quotient)(q, -F(times)(z0, q));
  return (F(small_log1p)(w) - F(small_log1p)(-w)) * 0.5F;
}

// acosh z = log(z + root), where root = sqrt(z - 1) sqrt(z + 1). Halves keep the sum finite.
static C F(like_acosh)(C z) {
  C z0 = F(frozen)(z), d = F(delta)(z), below = F(minus_one)(z0), above = F(plus_one)(z0);
  C half_root = F(times)(REAL(F(csqrt))(below) * 0.5F, REAL(F(csqrt))(above));
  C growth = F(small_exp)((F(like_log)(below, d) + F(like_log)(above, d)) * 0.5F);
  return F(like_log)(z0 * 0.5F + half_root, d * 0.5F + F(times)(half_root, F(minus_one)(growth)));
}

static C F(like_acos)(C z) {
  C hyperbolic = F(like_acosh)(z);
  return F(copysign)(1, FROZEN(IM(z))) < 0 ? F(turn_left)(hyperbolic) : F(turn_right)(hyperbolic);
}

// At zero, a whole power is a product, and any other above the first is flat.
static C F(like_power_of_zero)(C z, C w0) {
  enum { HIGHEST_ORDER = 64 };
  if (IM(w0) != 0 || RE(w0) != F(floor)(RE(w0)) || RE(w0) > HIGHEST_ORDER)
    return RE(w0) > 1 ? 0 : z * (T)INFINITY;
  C product = 1;
  for (int k = 0; k < (int)RE(w0); k++) product = F(times)(product, z);
  return product;
}

C MODEL(MULTIPLY)(T a, T b, T c, T d) {
  return F(surrogate)(REAL(MULTIPLY)(a, b, c, d), F(times)(MAKE(a, b), MAKE(c, d)));
}

// (p0 + dp) / (q0 + dq) - value = (dp - value dq) / (q0 + dq)
C MODEL(DIVIDE)(T a, T b, T c, T d) {
  C value = F(frozen)(REAL(DIVIDE)(a, b, c, d));
  C inverse = F(constant_inverse)(F(frozen)(MAKE(c, d)));
  C dp = F(times)(F(delta)(MAKE(a, b)), inverse), dq = F(times)(F(delta)(MAKE(c, d)), inverse);
  return F(surrogate)(value, F(small_quotient)(dp - F(times)(value, dq), dq));
}

T MODEL(F(creal))(C z) { return RE(z); }
T MODEL(F(cimag))(C z) { return IM(z); }
C MODEL(F(conj))(C z) { return MAKE(RE(z), -IM(z)); }
T MODEL(F(cabs))(C z) { return F(as_length)(REAL(F(cabs))(z), RE(z), IM(z)); }

C MODEL(F(cproj))(C z) {
  if (F(fabs)(RE(z)) > LIMIT(MAX) || F(fabs)(IM(z)) > LIMIT(MAX)) return REAL(F(cproj))(z);
  return z;
}

T MODEL(F(carg))(C z) {
  T value = REAL(F(carg))(z);
  C z0 = F(frozen)(z);
  if (z0 == 0) return value;
  return SURROGATE(value, IM(F(like_log)(z0, F(delta)(z))));
}

C MODEL(F(cexp))(C z) {
  C value = REAL(F(cexp))(F(frozen)(z));
  return F(surrogate)(value, F(times)(value, F(small_exp)(F(delta)(z))));
}

C MODEL(F(clog))(C z) {
  return F(surrogate)(REAL(F(clog))(z), F(like_log)(F(frozen)(z), F(delta)(z)));
}

C MODEL(F(csqrt))(C z) {
  C z0 = F(frozen)(z), value = REAL(F(csqrt))(z0);
  return F(surrogate)(value, F(times)(value, F(small_exp)(F(like_log)(z0, F(delta)(z)) * 0.5F)));
}

C MODEL(F(cpow))(C z, C w) {
  C z0 = F(frozen)(z), w0 = F(frozen)(w), value = REAL(F(cpow))(z0, w0);
  if (z0 == 0 && RE(w0) >= 0) return F(surrogate)(value, F(like_power_of_zero)(z, w0));
  C exponent = F(times)(w, F(like_log)(z0, F(delta)(z))) + F(times)(F(delta)(w), REAL(F(clog))(z0));
  return F(surrogate)(value, F(times)(value, F(small_exp)(exponent)));
}

#define HOLOMORPHIC(name, like) \
  C MODEL(F(name))(C z) { return F(surrogate)(REAL(F(name))(z), like); }

HOLOMORPHIC(csinh, F(like_sinh)(z))
HOLOMORPHIC(ccosh, F(like_cosh)(z))
HOLOMORPHIC(ctanh, F(like_tanh)(z))
HOLOMORPHIC(csin, F(turn_right)(F(like_sinh)(F(turn_left)(z))))
HOLOMORPHIC(ccos, F(like_cosh)(F(turn_left)(z)))
HOLOMORPHIC(ctan, F(turn_right)(F(like_tanh)(F(turn_left)(z))))
HOLOMORPHIC(casinh, F(turn_left)(F(like_acos)(F(turn_left)(z))))
HOLOMORPHIC(cacosh, F(like_acosh)(z))
HOLOMORPHIC(catanh, F(like_atanh)(z))
HOLOMORPHIC(casin, -F(like_acos)(z))
HOLOMORPHIC(cacos, F(like_acos)(z))
HOLOMORPHIC(catan, F(turn_right)(F(like_atanh)(F(turn_left)(z))))

#undef HOLOMORPHIC
#undef C
#undef MAKE
#undef RE
#undef IM
#undef MULTIPLY
#undef DIVIDE
