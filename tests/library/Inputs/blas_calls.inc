// blas_calls.inc: one call of each BLAS routine, in the precision T, as blas.c's `call` describes.
T FORTRAN(dot)(const int *, const T *, const int *, const T *, const int *);
T FORTRAN(nrm2)(const int *, const T *, const int *);
T FORTRAN(asum)(const int *, const T *, const int *);
void FORTRAN(axpy)(const int *, const T *, const T *, const int *, T *, const int *);
void FORTRAN(scal)(const int *, const T *, T *, const int *);
void FORTRAN(copy)(const int *, const T *, const int *, T *, const int *);
void FORTRAN(swap)(const int *, T *, const int *, T *, const int *);
void FORTRAN(ger)(const int *, const int *, const T *, const T *, const int *, const T *,
                  const int *, T *, const int *);
void FORTRAN(gemv)(const char *, const int *, const int *, const T *, const T *, const int *,
                   const T *, const int *, const T *, T *, const int *);
void FORTRAN(gemm)(const char *, const char *, const int *, const int *, const int *, const T *,
                   const T *, const int *, const T *, const int *, const T *, T *, const int *);

typedef struct {
  T a[SIZE], b[SIZE], c[SIZE], alpha, beta;
} NAME(operands);

// NOLINTBEGIN(bugprone-narrowing-conversions): T may be float
// The factors are active, and have exactly the values in `call` at the point under test.
static void NAME(load)(NAME(operands) * o, const double *x, int n) {
  for (int i = 0; i < SIZE; i++) {
    o->a[i] = x[i];
    o->b[i] = x[SIZE + i];
    o->c[i] = x[2 * SIZE + i];
  }
  o->alpha = call.alpha + (x[n - 2] - spread(n - 2));
  o->beta = call.beta + (x[n - 1] - spread(n - 1));
}
// NOLINTEND(bugprone-narrowing-conversions)

static double NAME(summarize)(const NAME(operands) * o) {
  double sum = 0;
  for (int i = 0; i < SIZE; i++) sum += heading(i) * (o->a[i] + 0.5 * o->b[i] - 0.7 * o->c[i]);
  return sum;
}

static double NAME(cblas)(const double *x, int n) {
  NAME(operands) o;
  NAME(load)(&o, x, n);
  int layout = call.layout, incx = call.incx, incy = call.incy;
  int option_a = option(call.transpose_a), option_b = option(call.transpose_b);
  double sum = CBLAS(dot)(K, o.a, incx, o.b, incy);
  sum += CBLAS(nrm2)(K, o.b, abs(incx)) + CBLAS(asum)(K, o.c, incy);
  CBLAS(gemm)(layout, option_a, option_b, M, N, K, o.alpha, o.a, LEAD, o.b, LEAD, o.beta, o.c,
              LEAD);
  CBLAS(gemv)(layout, option_a, M, N, o.alpha, o.a, LEAD, o.c, incx, o.beta, o.b, incy);
  CBLAS(ger)(layout, M, N, o.alpha, o.b, incx, o.c, incy, o.a, LEAD);
  CBLAS(axpy)(K, o.alpha, o.a, incx, o.c, incy);
  sum += NAME(summarize)(&o);
  CBLAS(scal)(K, o.beta, o.a, incx);
  CBLAS(swap)(K, o.a, incx, o.b, incy);
  CBLAS(copy)(N, o.c, incx, o.b, incy);
  return sum + NAME(summarize)(&o);
}

static double NAME(fortran)(const double *x, int count) {
  NAME(operands) o;
  NAME(load)(&o, x, count);
  const int m = M, n = N, k = K, lead = LEAD, incx = call.incx, incy = call.incy, step = abs(incx);
  const char *option_a = letter(call.transpose_a), *option_b = letter(call.transpose_b);
  double sum = FORTRAN(dot)(&k, o.a, &incx, o.b, &incy);
  sum += FORTRAN(nrm2)(&k, o.b, &step) + FORTRAN(asum)(&k, o.c, &incy);
  FORTRAN(gemm)(option_a, option_b, &m, &n, &k, &o.alpha, o.a, &lead, o.b, &lead, &o.beta, o.c,
                &lead);
  FORTRAN(gemv)(option_a, &m, &n, &o.alpha, o.a, &lead, o.c, &incx, &o.beta, o.b, &incy);
  FORTRAN(ger)(&m, &n, &o.alpha, o.b, &incx, o.c, &incy, o.a, &lead);
  FORTRAN(axpy)(&k, &o.alpha, o.a, &incx, o.c, &incy);
  sum += NAME(summarize)(&o);
  FORTRAN(scal)(&k, &o.beta, o.a, &incx);
  FORTRAN(swap)(&k, o.a, &incx, o.b, &incy);
  FORTRAN(copy)(&n, o.c, &incx, o.b, &incy);
  return sum + NAME(summarize)(&o);
}

#undef T
#undef NAME
#undef CBLAS
#undef FORTRAN
