// numbers.inc: reductions and products for one type, T, whose code is CODE.
// N(name) ends a name with the type's as flang spells it, and IS_REAL tells reals from complex.

INLINE T N(number_at)(const view *v, const char *at) {
  switch (v->code) {
    case REAL32: return (T)*(const float *)at;
    case REAL64: return (T)*(const double *)at;
    case COMPLEX32: return (T)*(const float _Complex *)at;
    case COMPLEX64: return (T)*(const double _Complex *)at;
    default: return (T)integer_in(at, v->length);
  }
}

#define AT(i) (*(const T *)element(v, first + (i) * l.step))

#if IS_REAL
// Scaled, so that no square overflows. At the origin the derivative is zero.
INLINE T N(norm)(const view *v, lines l, int64_t first) {
  T largest = 0, sum = 0;
  for (int64_t i = 0; i < l.extent; i++) {
    T size = FROZEN(AT(i) < 0 ? -AT(i) : AT(i));
    largest = size <= largest || isnan(largest) ? largest : size;
  }
  if (largest == 0 || !isfinite(largest)) return largest;
  for (int64_t i = 0; i < l.extent; i++) sum += (AT(i) / largest) * (AT(i) / largest);
  return largest * _Generic(sum, float: sqrtf, default: sqrt)(sum);
}

// The first of equal elements gets the derivative, as in the loops that flang writes out.
INLINE T N(extreme)(T sign, const view *v, const view *mask, lines l, int64_t first) {
  T best = -sign * _Generic(sign, float: FLT_MAX, default: DBL_MAX);
  bool is_first = true;
  for (int64_t i = 0; i < l.extent; i++) {
    if (!selects(mask, first + i * l.step)) continue;
    if (is_first || isnan(best) || sign * AT(i) > sign * best) best = AT(i);
    is_first = false;
  }
  return best;
}
#endif

INLINE T N(reduce)(reduction kind, const view *v, const view *mask, lines l, int64_t first) {
#if IS_REAL
  if (kind == NORM) return N(norm)(v, l, first);
  if (kind == LARGEST || kind == SMALLEST)
    return N(extreme)(kind == LARGEST ? 1 : -1, v, mask, l, first);
#endif
  T total = kind == PRODUCT ? 1 : 0;
  for (int64_t i = 0; i < l.extent; i++)
    if (selects(mask, first + i * l.step)) total = kind == PRODUCT ? total * AT(i) : total + AT(i);
  return total;
}

#undef AT

INLINE T N(reduce_all)(reduction kind, unsigned form, const descriptor *array,
                       const descriptor *mask) {
  view v = view_of(array, (form & 0xff) | CODE << 8), chosen = mask_like(mask, &v);
  return N(reduce)(kind, &v, &chosen, (lines){1, count_of(&v), 1}, 0);
}

INLINE void N(reduce_lines)(reduction kind, const view *to, const view *v, const view *mask,
                            lines l) {
  for (int64_t i = 0; i < l.count; i++)
    ((T *)to->base)[i] = N(reduce)(kind, v, mask, l, first_of(l, i));
}

INLINE T N(dot)(view x, view y) {
  T sum = 0;
  for (int64_t i = 0; i < x.dimensions[0].extent; i++) {
    T left = N(number_at)(&x, x.base + i * x.dimensions[0].stride);
#if !IS_REAL
    __imag__ left = -__imag__ left;
#endif
    sum += left * N(number_at)(&y, y.base + i * y.dimensions[0].stride);
  }
  return sum;
}

// Column by column, so that the innermost loop has unit strides.
INLINE void N(multiply)(T *restrict out, const view *x, const view *y) {
  dimension rows = x->dimensions[0], terms = x->dimensions[1], columns = y->dimensions[1];
  for (int64_t j = 0; j < columns.extent; j++) {
    for (int64_t i = 0; i < rows.extent; i++) out[j * rows.extent + i] = 0;
    for (int64_t k = 0; k < terms.extent; k++) {
      T factor = N(number_at)(y, y->base + k * y->dimensions[0].stride + j * columns.stride);
      for (int64_t i = 0; i < rows.extent; i++)
        out[j * rows.extent + i] +=
            N(number_at)(x, x->base + i * rows.stride + k * terms.stride) * factor;
    }
  }
}

#define WHOLE const descriptor *array, const char *file, int line, int dim, const descriptor *mask
#define UNUSED (void)file, (void)line, (void)dim

#if IS_REAL
#define REDUCTION(name, kind)                                       \
  T FLANG(N(name))(forms known, WHOLE) {                            \
    return UNUSED, N(reduce_all)(kind, FORM(known, 0), array, mask); \
  }
REDUCTION(Sum, SUM)
REDUCTION(Product, PRODUCT)
REDUCTION(Maxval, LARGEST)
REDUCTION(Minval, SMALLEST)

T FLANG(N(DotProduct))(forms known, const descriptor *x, const descriptor *y) {
  return N(dot)(VIEW(x, 0), VIEW(y, 1));
}
#else
#define REDUCTION(name, kind)                                            \
  void FLANG(N(name))(forms known, T * result, WHOLE) {                  \
    *result = (UNUSED, N(reduce_all)(kind, FORM(known, 1), array, mask)); \
  }
REDUCTION(CppSum, SUM)
REDUCTION(CppProduct, PRODUCT)

void FLANG(N(CppDotProduct))(forms known, T *result, const descriptor *x, const descriptor *y) {
  *result = N(dot)(VIEW(x, 1), VIEW(y, 2));
}
#endif

#undef REDUCTION
#undef WHOLE
#undef UNUSED
#undef T
#undef N
#undef CODE
#undef IS_REAL
