// blas.inc: the BLAS models in one precision. B(name) adds the precision's letter.
// BLAS ignores the operands of a zero alpha or beta, even if they hold NaN. The derivative by that
// factor still needs them, so such a term is "muted": it adds its derivatives, but no value.

// The kernels take pointers to first elements, and strides of either sign.
static T B(inner)(long n, const T *x, long incx, const T *y, long incy) {
#pragma clang fp reassociate(on)
  T sum = 0;
  if (incx == 1 && incy == 1)
    for (long i = 0; i < n; i++) sum += x[i] * y[i];
  else
    for (long i = 0; i < n; i++) sum += x[i * incx] * y[i * incy];
  return sum;
}

static T B(finite_or_zero)(T x) { return F(fabs)(x) <= LIMIT(MAX) ? x : 0; }

static T B(muted)(T zero, T x) { return DELTA(zero * B(finite_or_zero)(x)); }

// y += alpha factor x
static void B(add_multiple)(long n, T alpha, T factor, const T *x, long incx, T *y, long incy) {
  T a = alpha * factor;
  if (alpha == 0)
    for (long i = 0; i < n; i++)
      y[i * incy] += B(muted)(alpha, B(finite_or_zero)(factor) * B(finite_or_zero)(x[i * incx]));
  else if (incx == 1 && incy == 1)
    for (long i = 0; i < n; i++) y[i] += a * x[i];
  else
    for (long i = 0; i < n; i++) y[i * incy] += a * x[i * incx];
}

static void B(multiply)(long n, T factor, T *x, long incx) {
  if (incx == 1)
    for (long i = 0; i < n; i++) x[i] *= factor;
  else
    for (long i = 0; i < n; i++) x[i * incx] *= factor;
}

static void B(apply_beta)(long n, T beta, T *y, long incy) {
  if (beta == 0)
    for (long i = 0; i < n; i++) y[i * incy] = B(muted)(beta, y[i * incy]);
  else B(multiply)(n, beta, y, incy);
}

// y = alpha op(A) x + beta y, where op(A) has the given rows and columns. Either way, the inner
// loop runs down a column of A.
static void B(matrix_vector)(bool transpose, long rows, long columns, T alpha, const T *a, long lda,
                             const T *x, long incx, T beta, T *y, long incy) {
  B(apply_beta)(rows, beta, y, incy);
  if (!transpose) {
    for (long j = 0; j < columns; j++)
      B(add_multiple)(rows, alpha, x[j * incx], a + j * lda, 1, y, incy);
    return;
  }
  for (long i = 0; i < rows; i++) {
    T sum = B(inner)(columns, a + i * lda, 1, x, incx);
    y[i * incy] += alpha == 0 ? B(muted)(alpha, sum) : alpha * sum;
  }
}

static void B(column_gemv)(bool transpose, long m, long n, T alpha, const T *a, long lda,
                           const T *x, long incx, T beta, T *y, long incy) {
  if (m <= 0 || n <= 0) return;
  long rows = transpose ? n : m, columns = transpose ? m : n;
  B(matrix_vector)(transpose, rows, columns, alpha, a, lda, x + first_index(columns, incx), incx,
                   beta, y + first_index(rows, incy), incy);
}

static void B(column_gemm)(bool transpose_a, bool transpose_b, long m, long n, long k, T alpha,
                           const T *a, long lda, const T *b, long ldb, T beta, T *c, long ldc) {
  long down = transpose_b ? ldb : 1, across = transpose_b ? 1 : ldb;
  for (long j = 0; j < n; j++)
    B(matrix_vector)(transpose_a, m, k, alpha, a, lda, b + j * across, down, beta, c + j * ldc, 1);
}

static void B(column_ger)(long m, long n, T alpha, const T *x, long incx, const T *y, long incy,
                          T *a, long lda) {
  x += first_index(m, incx);
  y += first_index(n, incy);
  for (long j = 0; j < n; j++) B(add_multiple)(m, alpha, y[j * incy], x, incx, a + j * lda, 1);
}

// A divisor that keeps squares, and their derivatives, in range. It is 1 for ordinary vectors.
static T B(norm_unit)(T largest) {
  const T margin = LIMIT(EPSILON) * F(sqrt)(LIMIT(EPSILON));
  if (largest > LIMIT(EPSILON) && largest < 1 / LIMIT(EPSILON)) return 1;
  return F(fmin)(F(fmax)(largest, LIMIT(MIN) / margin), LIMIT(MAX) * margin);
}

T CBLAS(nrm2)(int n, const T *x, int incx) {
  x += first_index(n, incx);
  T largest = 0, sum = 0;
  for (long i = 0; i < n; i++) largest = F(fmax)(largest, F(fabs)(FROZEN(x[i * incx])));
  T unit = B(norm_unit)(largest);
  if (unit == 1) return F(sqrt)(B(inner)(n, x, incx, x, incx));
  for (long i = 0; i < n; i++) sum += (x[i * incx] / unit) * (x[i * incx] / unit);
  return sum == 0 ? 0 : unit * F(sqrt)(sum);
}

T CBLAS(dot)(int n, const T *x, int incx, const T *y, int incy) {
  return B(inner)(n, x + first_index(n, incx), incx, y + first_index(n, incy), incy);
}

T CBLAS(asum)(int n, const T *x, int incx) {
#pragma clang fp reassociate(on)
  T sum = 0;
  if (incx == 1)
    for (long i = 0; i < n; i++) sum += F(fabs)(x[i]);
  else if (incx > 0)
    for (long i = 0; i < n; i++) sum += F(fabs)(x[i * incx]);
  return sum;
}

void CBLAS(axpy)(int n, T alpha, const T *x, int incx, T *y, int incy) {
  B(add_multiple)(n, alpha, 1, x + first_index(n, incx), incx, y + first_index(n, incy), incy);
}

void CBLAS(scal)(int n, T alpha, T *x, int incx) {
  if (incx > 0) B(multiply)(n, alpha, x, incx);
}

void CBLAS(copy)(int n, const T *x, int incx, T *y, int incy) {
  x += first_index(n, incx);
  y += first_index(n, incy);
  for (long i = 0; i < n; i++) y[i * incy] = x[i * incx];
}

void CBLAS(swap)(int n, T *x, int incx, T *y, int incy) {
  x += first_index(n, incx);
  y += first_index(n, incy);
  for (long i = 0; i < n; i++) {
    T old = x[i * incx];
    x[i * incx] = y[i * incy];
    y[i * incy] = old;
  }
}

// A row-major matrix is the transpose of the column-major one in the same memory.
void CBLAS(gemv)(int layout, int option, int m, int n, T alpha, const T *a, int lda, const T *x,
                 int incx, T beta, T *y, int incy) {
  bool transpose = option != NO_TRANSPOSE;
  if (layout == ROW_MAJOR) B(column_gemv)(!transpose, n, m, alpha, a, lda, x, incx, beta, y, incy);
  else B(column_gemv)(transpose, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

void CBLAS(gemm)(int layout, int option_a, int option_b, int m, int n, int k, T alpha, const T *a,
                 int lda, const T *b, int ldb, T beta, T *c, int ldc) {
  bool transpose_a = option_a != NO_TRANSPOSE, transpose_b = option_b != NO_TRANSPOSE;
  if (layout == ROW_MAJOR)
    B(column_gemm)(transpose_b, transpose_a, n, m, k, alpha, b, ldb, a, lda, beta, c, ldc);
  else B(column_gemm)(transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

void CBLAS(ger)(int layout, int m, int n, T alpha, const T *x, int incx, const T *y, int incy, T *a,
                int lda) {
  if (layout == ROW_MAJOR) B(column_ger)(n, m, alpha, y, incy, x, incx, a, lda);
  else B(column_ger)(m, n, alpha, x, incx, y, incy, a, lda);
}

T FORTRAN(nrm2)(const int *n, const T *x, const int *incx) { return CBLAS(nrm2)(*n, x, *incx); }

T FORTRAN(asum)(const int *n, const T *x, const int *incx) { return CBLAS(asum)(*n, x, *incx); }

T FORTRAN(dot)(const int *n, const T *x, const int *incx, const T *y, const int *incy) {
  return CBLAS(dot)(*n, x, *incx, y, *incy);
}

void FORTRAN(axpy)(const int *n, const T *alpha, const T *x, const int *incx, T *y,
                   const int *incy) {
  CBLAS(axpy)(*n, *alpha, x, *incx, y, *incy);
}

void FORTRAN(scal)(const int *n, const T *alpha, T *x, const int *incx) {
  CBLAS(scal)(*n, *alpha, x, *incx);
}

void FORTRAN(copy)(const int *n, const T *x, const int *incx, T *y, const int *incy) {
  CBLAS(copy)(*n, x, *incx, y, *incy);
}

void FORTRAN(swap)(const int *n, T *x, const int *incx, T *y, const int *incy) {
  CBLAS(swap)(*n, x, *incx, y, *incy);
}

void FORTRAN(gemv)(const char *option, const int *m, const int *n, const T *alpha, const T *a,
                   const int *lda, const T *x, const int *incx, const T *beta, T *y,
                   const int *incy) {
  B(column_gemv)(transposes(option), *m, *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);
}

void FORTRAN(gemm)(const char *option_a, const char *option_b, const int *m, const int *n,
                   const int *k, const T *alpha, const T *a, const int *lda, const T *b,
                   const int *ldb, const T *beta, T *c, const int *ldc) {
  B(column_gemm)(transposes(option_a), transposes(option_b), *m, *n, *k, *alpha, a, *lda, b, *ldb,
                 *beta, c, *ldc);
}

void FORTRAN(ger)(const int *m, const int *n, const T *alpha, const T *x, const int *incx,
                  const T *y, const int *incy, T *a, const int *lda) {
  B(column_ger)(*m, *n, *alpha, x, *incx, y, *incy, a, *lda);
}
