// model.h: what the compiler offers to models, the C bodies of library functions.
// Inside differentiated code, a call to a bodiless function NAME goes to cotan_model_NAME if that
// has the same LLVM signature. The model is then differentiated like user code, to any order.
// Models use only libc and libm, and never look at the bits of a float.
#ifndef COTAN_MODEL_H
#define COTAN_MODEL_H

// The value of `value`, with the derivatives, of every order, of `model`.
float __cotan_surrogate_f32(float value, float model);
double __cotan_surrogate_f64(double value, double model);
long double __cotan_surrogate_long(long double value, long double model);

#define SURROGATE(value, model)      \
  _Generic((model),                  \
      float: __cotan_surrogate_f32,  \
      double: __cotan_surrogate_f64, \
      long double: __cotan_surrogate_long)(value, model)

// x = FROZEN(x) + DELTA(x): a constant, and a zero that carries the derivatives.
#define FROZEN(x) SURROGATE(x, (__typeof__(x))0)
#define DELTA(x) SURROGATE(0, x)

// How many requests differentiate the code that reads it.
long __cotan_order(long zero);
#define ORDER __cotan_order(0)

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

// cotan_real_NAME calls the true library function NAME, whose results count as constants. It may
// take active values, and write through pointers to fresh locals. A native build of the models,
// for testing, defines the prefix as empty.
#ifndef COTAN_REAL_PREFIX
#define COTAN_REAL_PREFIX cotan_real_
#endif
#define REAL(name) PASTE(COTAN_REAL_PREFIX, name)
#define MODEL(name) PASTE(cotan_model_, name)

// Gives both the type of the library's own declaration, so that a wrong signature cannot compile.
#define DECLARE(name) __typeof__(name) REAL(name), MODEL(name)

#endif
