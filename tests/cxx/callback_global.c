// Code without a body may reach a static global through a callback, or an address that it has kept.
// RUN: clang -DOUTSIDE -c %s -o %t.o
// RUN: not %cotan_cc -O2 %s %t.o -o %t 2>&1 | FileCheck %s
// RUN: %cotan_cc -O2 -DUNRELATED %s %t.o -o %t && %t
double midpoint_rule(double (*f)(double));
void watch(const double *value);
double watched(void);

#ifdef OUTSIDE
static const double zero, *kept = &zero;
double midpoint_rule(double (*f)(double)) { return f(0.5); }
void watch(const double *value) { kept = value; }
double watched(void) { return *kept; }
#else
double __enzyme_autodiff(void *, ...);
static double rate, level;

#ifdef UNRELATED
static double alone(double x) {
  level = x;
  rate = watched();
  return rate + level * level;
}

int main(void) { return __enzyme_autodiff((void *)alone, 2.0) != 4; }
#else
static double scaled(double t) { return rate * t; }
static double integrand(double t) { return scaled(t) + 1; }

static double integral(double x) {
  rate = x;
  // CHECK-DAG: callback_global.c:[[@LINE+1]]:{{.*}} call to 'midpoint_rule': {{.*}} global 'rate'
  return midpoint_rule(integrand);
}

static double observed(double x) {
  level = x;
  // CHECK-DAG: callback_global.c:[[@LINE+1]]:{{.*}} call to 'watched': {{.*}} global 'level'
  return watched();
}

int main(void) {
  watch(&level);
  return __enzyme_autodiff((void *)integral, 2.0) != __enzyme_autodiff((void *)observed, 2.0);
}
#endif
#endif
