// numbers.c: reductions, products and the scalar intrinsics, in kinds 4 and 8.
#include <float.h>
#include <math.h>

#include "arrays.h"

typedef enum { SUM, PRODUCT, LARGEST, SMALLEST, NORM } reduction;

// A mask is a scalar, or has the rank of its array.
INLINE view mask_like(const descriptor *mask, const view *array) {
  if (!mask) return (view){0};
  view v = {mask->base, .rank = array->rank};
  EACH_DIMENSION(v.rank, {
    v.dimensions[k].extent = array->dimensions[k].extent;
    v.dimensions[k].stride = mask->rank ? mask->dimensions[k].stride : 0;
  });
  return v;
}

#define T float
#define N(name) name##Real4
#define CODE REAL32
#define IS_REAL 1
#include "numbers.inc"

#define T double
#define N(name) name##Real8
#define CODE REAL64
#define IS_REAL 1
#include "numbers.inc"

#define T float _Complex
#define N(name) name##Complex4
#define CODE COMPLEX32
#define IS_REAL 0
#include "numbers.inc"

#define T double _Complex
#define N(name) name##Complex8
#define CODE COMPLEX64
#define IS_REAL 0
#include "numbers.inc"

float FLANG(Norm2_4)(forms known, const descriptor *array) {
  return reduce_allReal4(NORM, FORM(known, 0), array, NULL);
}

double FLANG(Norm2_8)(forms known, const descriptor *array) {
  return reduce_allReal8(NORM, FORM(known, 0), array, NULL);
}

INLINE bool is_floating(int code) { return code >= 25 && code <= 38; }
INLINE bool is_complex(int code) { return code == COMPLEX32 || code == COMPLEX64; }

// False if the elements are no floating-point numbers, and so are the library's to reduce.
INLINE bool reduce_along(forms known, reduction kind, descriptor *result, const descriptor *array,
                         int dim, const char *file, int line, const descriptor *mask) {
  view v = VIEW(array, 1), chosen = mask_like(mask, &v), to = v;
  if (!is_floating(v.code)) return false;
  to.rank--;
  EACH_DIMENSION(
      to.rank, to.dimensions[k] = k + 1 < dim ? v.dimensions[k] : v.dimensions[(k + 1) % MAX_RANK]);
  to = new_result(result, FORM(known, 0), to);
  lines l = lines_along(&v, dim);
  if (v.code == REAL32) reduce_linesReal4(kind, &to, &v, &chosen, l);
  else if (v.code == REAL64) reduce_linesReal8(kind, &to, &v, &chosen, l);
  else if (v.code == COMPLEX32 && kind <= PRODUCT) reduce_linesComplex4(kind, &to, &v, &chosen, l);
  else if (v.code == COMPLEX64 && kind <= PRODUCT) reduce_linesComplex8(kind, &to, &v, &chosen, l);
  else
    cotan_opaque_stop(file, line, "cannot differentiate this intrinsic in this kind; write a loop");
  return true;
}

#define ALONG descriptor *result, const descriptor *array, int dim, const char *file, int line
#define REDUCTION(name, kind)                                             \
  void LIBRARY(name)(ALONG, const descriptor *mask);                      \
  void FLANG(name)(forms known, ALONG, const descriptor *mask) {          \
    if (!reduce_along(known, kind, result, array, dim, file, line, mask)) \
      LIBRARY(name)(result, array, dim, file, line, mask);                \
  }
REDUCTION(SumDim, SUM)
REDUCTION(ProductDim, PRODUCT)
REDUCTION(MaxvalDim, LARGEST)
REDUCTION(MinvalDim, SMALLEST)

void FLANG(Norm2Dim)(forms known, ALONG) {
  reduce_along(known, NORM, result, array, dim, file, line, NULL);
}

// A vector on the left is a row, and on the right a column.
INLINE void multiply(forms known, descriptor *result, view x, view y, const char *file, int line) {
  const dimension one = {1, 1, 0};
  bool is_wide = x.code == REAL64 || x.code == COMPLEX64 || y.code == REAL64 || y.code == COMPLEX64;
  view to = {.code = (is_complex(x.code) || is_complex(y.code) ? COMPLEX32 : REAL32) + is_wide,
             .rank = x.rank + y.rank - 2};
  if (x.rank == 1) x.dimensions[1] = x.dimensions[0], x.dimensions[0] = one;
  if (y.rank == 1) y.dimensions[1] = one;
  if (x.dimensions[1].extent != y.dimensions[0].extent)
    cotan_opaque_stop(file, line, "the shapes in this MATMUL do not fit");
  to.length = length_for(to.code, 0);
  to.dimensions[0] = x.rank == 1 ? y.dimensions[1] : x.dimensions[0];
  to.dimensions[1] = y.dimensions[1];
  void *out = new_result(result, FORM(known, 0), to).base;
  if (to.code == REAL32) multiplyReal4(out, &x, &y);
  else if (to.code == REAL64) multiplyReal8(out, &x, &y);
  else if (to.code == COMPLEX32) multiplyComplex4(out, &x, &y);
  else multiplyComplex8(out, &x, &y);
}

void FLANG(Matmul)(forms known, descriptor *result, const descriptor *x, const descriptor *y,
                   const char *file, int line) {
  multiply(known, result, VIEW(x, 1), VIEW(y, 2), file, line);
}

void FLANG(MatmulTranspose)(forms known, descriptor *result, const descriptor *x,
                            const descriptor *y, const char *file, int line) {
  view left = VIEW(x, 1), turned = left;
  turned.dimensions[0] = left.dimensions[1];
  turned.dimensions[1] = left.dimensions[0];
  multiply(known, result, turned, VIEW(y, 2), file, line);
}

// ---- Scalars. The library gives the value, and a formula the derivatives. ----

#define SCALAR(T, name, params, args, formula) \
  T REAL(name) params;                         \
  T MODEL(name) params {                       \
    T value = REAL(name) args;                 \
    return SURROGATE(value, (T)(formula));     \
  }

// x - p * n, for the whole number n that gives the value.
#define REMAINDER(T, name)                                                    \
  SCALAR(T, name, (T x, T p, const char *file, int line), (x, p, file, line), \
         x - p * FROZEN(__builtin_round((x - value) / p)))
#define SCALED(T, name, params, args) \
  SCALAR(T, name, params, args, x == 0 ? x : x * FROZEN(value / x))

#define POWER(T, name, I) SCALAR(T, name, (T x, I n), (x, n), __builtin_pow(x, (double)n))

// exp(x^2) erfc(x). For large x both factors leave the range, and a continued fraction serves.
INLINE double scaled_erfc(double x) {
  const double root_of_pi = 1.7724538509055160273;
  if (x < 6) return __builtin_exp(x * x) * erfc(x);
  double rest = x;
  for (int n = 24; n > 0; n--) rest = x + 0.5 * n / rest;
  return 1 / (root_of_pi * rest);
}

#define SCALARS(T, K)                                                                  \
  REMAINDER(T, _FortranAModReal##K)                                                    \
  REMAINDER(T, _FortranAModuloReal##K)                                                 \
  POWER(T, _FortranAFPow##K##i, int)                                                   \
  POWER(T, _FortranAFPow##K##k, int64_t)                                               \
  SCALED(T, _FortranAFraction##K, (T x), (x))                                          \
  SCALED(T, _FortranASetExponent##K, (T x, int64_t n), (x, n))                         \
  SCALAR(T, _FortranAScale##K, (T x, int64_t n), (x, n), x *__builtin_exp2((double)n)) \
  SCALAR(T, _FortranANearest##K, (T x, bool upwards), (x, upwards), x)                 \
  SCALAR(T, _FortranAErfcScaled##K, (T x), (x), scaled_erfc(x))
SCALARS(float, 4)
SCALARS(double, 8)

#define COMPLEX_POWER(T, name, I)             \
  T _Complex MODEL(name)(T _Complex z, I n) { \
    T _Complex power = 1;                     \
    for (I left = n; left; left /= 2) {       \
      if (left % 2) power *= z;               \
      if (left / 2) z *= z;                   \
    }                                         \
    return n < 0 ? 1 / power : power;         \
  }
COMPLEX_POWER(float, _FortranAcpowi, int)
COMPLEX_POWER(float, _FortranAcpowk, int64_t)
COMPLEX_POWER(double, _FortranAzpowi, int)
COMPLEX_POWER(double, _FortranAzpowk, int64_t)
