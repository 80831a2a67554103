// detail.h: how cotan.h works. Nothing here is for use outside that header.
// A request calls the pointer that a marker returns, cast back to the function's own type. So clang
// checks the arguments and passes them as the function expects. The markers are defined nowhere:
// cotan replaces them at the link. They must be in the same function as the call, hence the macros.
#ifndef COTAN_DETAIL_H
#define COTAN_DETAIL_H

#ifdef __cplusplus
#include "type_checks.hpp"
#define COTAN_MARKER_ extern "C" __attribute__((nothrow))
#define COTAN_ASSERT_ static_assert
#define COTAN_NONE_ nullptr
#define COTAN_FUNCTION_(name, f) const auto name = +(f)
#define COTAN_POINTER_TYPE_(p) decltype(cotan_::decay(p))
#define COTAN_VALUE_TYPE_(x) decltype(+(x))
#define COTAN_SAME_TARGET_(p, q) decltype(cotan_::same_target(p, q))::value
#define COTAN_FITS_RESULT_(p, f, ...) decltype(cotan_::fits_result(f, p))::value
#else
#define COTAN_MARKER_ __attribute__((nothrow))
#define COTAN_ASSERT_ _Static_assert
#define COTAN_NONE_ ((void *)0)
#define COTAN_FUNCTION_(name, f) __typeof__(*(f)) *const name = (f)
#define COTAN_POINTER_TYPE_(p) __typeof__(&*(p))
#define COTAN_VALUE_TYPE_(x) __typeof__(+(x))
#define COTAN_SAME_TARGET_(p, q) __builtin_types_compatible_p(__typeof__(*(p)), __typeof__(*(q)))
#define COTAN_FITS_RESULT_(p, f, ...)    \
  (COTAN_SAME_TARGET_(p, COTAN_NONE_) || \
   __builtin_types_compatible_p(__typeof__(*(p)), __typeof__((f)(__VA_ARGS__))))
// C cannot take a function type apart, so these wait for the link.
#define COTAN_CHECK_FORWARD_RULE_(f, rule)
#define COTAN_CHECK_REVERSE_RULE_(f, augmented, reverse)
#endif

COTAN_MARKER_ void *__cotan_reverse(void *f, int width, void *seeds);
COTAN_MARKER_ void *__cotan_forward(void *f, int width, void *tangents);
COTAN_MARKER_ void *__cotan_begin(void *f, void **tape);
COTAN_MARKER_ void *__cotan_end(void *f, void *tape, void *seeds);
COTAN_MARKER_ void *__cotan_dup(void *pointer, ...);
COTAN_MARKER_ void __cotan_global(void *global, ...);
COTAN_MARKER_ float __cotan_scalar_f32(float x, float *shadows);
COTAN_MARKER_ double __cotan_scalar_f64(double x, double *shadows);
COTAN_MARKER_ long double __cotan_scalar_long(long double x, long double *shadows);
COTAN_MARKER_ void __cotan_extent(const void *pointer, size_t bytes);
COTAN_MARKER_ float __cotan_stop_f32(float x);
COTAN_MARKER_ double __cotan_stop_f64(double x);
COTAN_MARKER_ long double __cotan_stop_long(long double x);

// Inlining makes the function of a request a constant.
#define COTAN_INLINE_ static __inline__ __attribute__((always_inline))

#define COTAN_FOR_TYPE_(x, stem) \
  __extension__ _Generic((x), float: stem##f32, double: stem##f64, long double: stem##long)

#define COTAN_CHECK_(condition, message) __extension__({ COTAN_ASSERT_(condition, message); })

// The list of shadows is padded to 16 with the pointer itself.
#define COTAN_CHECK_SHADOWS_(p, ...)                                                            \
  COTAN_CHECK_(COTAN_ALL_SAME_(p, __VA_ARGS__, p, p, p, p, p, p, p, p, p, p, p, p, p, p, p, p), \
               "a shadow must have the type of its pointer")
#define COTAN_ALL_SAME_(p, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, q, ...) \
  (COTAN_FOUR_SAME_(p, a, b, c, d) && COTAN_FOUR_SAME_(p, e, f, g, h) &&        \
   COTAN_FOUR_SAME_(p, i, j, k, l) && COTAN_FOUR_SAME_(p, m, n, o, q))
#define COTAN_FOUR_SAME_(p, a, b, c, d)                                                \
  (COTAN_SAME_TARGET_(p, a) && COTAN_SAME_TARGET_(p, b) && COTAN_SAME_TARGET_(p, c) && \
   COTAN_SAME_TARGET_(p, d))

#define COTAN_CHECK_RESULT_(p, ...)                           \
  COTAN_ASSERT_(COTAN_FITS_RESULT_(p, cotan_f_, __VA_ARGS__), \
                "a seed or tangent must be NULL or point to the type of the function's result")

#define COTAN_CALL_(marked, ...) ((__typeof__(&*cotan_f_))(marked))(__VA_ARGS__)

#define COTAN_REQUEST_(marker, width, results, f, ...)                              \
  __extension__({                                                                   \
    COTAN_FUNCTION_(cotan_f_, f);                                                   \
    COTAN_ASSERT_((width) >= 1 && (width) <= 16, "the width must be from 1 to 16"); \
    COTAN_CHECK_RESULT_(results, __VA_ARGS__);                                      \
    COTAN_CALL_(marker((void *)cotan_f_, width, (void *)(results)), __VA_ARGS__);   \
  })

#define COTAN_BEGIN_(tape, f, ...)                                   \
  __extension__({                                                    \
    COTAN_FUNCTION_(cotan_f_, f);                                    \
    COTAN_ASSERT_(COTAN_SAME_TARGET_((void **)0, tape),              \
                  "the tape must be a `void *`, by address");        \
    COTAN_CALL_(__cotan_begin((void *)cotan_f_, tape), __VA_ARGS__); \
  })

#define COTAN_END_(tape, seed, f, ...)                                                   \
  __extension__({                                                                        \
    COTAN_FUNCTION_(cotan_f_, f);                                                        \
    COTAN_ASSERT_(COTAN_SAME_TARGET_((void *)0, tape), "the tape must be a `void *`");   \
    COTAN_CHECK_RESULT_(seed, __VA_ARGS__);                                              \
    (void)COTAN_CALL_(__cotan_end((void *)cotan_f_, tape, (void *)(seed)), __VA_ARGS__); \
  })

// The label keeps C++ from mangling the name. The second macro lets __COUNTER__ expand.
#define COTAN_REGISTER_(kind, ...)                                        \
  COTAN_ALLOW_COUNTER_ COTAN_REGISTER_AT_(kind, __COUNTER__, __VA_ARGS__) \
      _Pragma("clang diagnostic pop")
#define COTAN_ALLOW_COUNTER_ \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"")
#define COTAN_REGISTER_AT_(kind, number, ...) COTAN_REGISTER_AS_(kind, number, __VA_ARGS__)
#define COTAN_REGISTER_AS_(kind, number, ...)                                    \
  __attribute__((used)) static void *const cotan_##kind##_##number##_[] __asm__( \
      "__cotan_" #kind "_" #number) = {__VA_ARGS__}

#endif
