// A rule that does not fit its function is refused at the call.
// REQUIRES: x86_64
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>

typedef struct {
  double value;
  long count;
} tally;

double short_of_one(double), silent(double), forgetful(double), sum(const double *), bump(double *);
tally count(double);

static double one_parameter(double x) { return x; }
static void no_result(double x, double dx) { (void)x, (void)dx; }
static double sum_forward(const double *x, const double *dx) { return *x * *dx; }
static double bump_forward(double *x, const double *dx) { return ++*x * *dx; }
static tally count_forward(double x, double dx) { return (tally){x * dx, 1}; }
COTAN_FORWARD_RULE(short_of_one, one_parameter);
COTAN_REVERSE_RULE(short_of_one, NULL, one_parameter);
COTAN_FORWARD_RULE(silent, no_result);
COTAN_REVERSE_RULE(forgetful, NULL, no_result);
COTAN_FORWARD_RULE(sum, sum_forward);
COTAN_FORWARD_RULE(bump, bump_forward);
COTAN_FORWARD_RULE(count, count_forward);

// CHECK-DAG: rules.c:[[#@LINE+1]]:{{.*}} 'count_forward' {{.*}} mixed types; have it fill in an
static double counted(double x) { return count(x).value; }

static double via_workspace(double x, double *work) {
  *work = x;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} it is given a constant workspace {{.*}}; give that a shadow
  return sum(work);
}

int main(void) {
  double x = 1, dx[2] = {0}, t[2];
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'short_of_one': its parameters {{.*}} or floating-point
  cotan_jvp(t, short_of_one, cotan_wrt(x, dx));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'short_of_one': its parameters {{.*}} then the seed
  cotan_grad(short_of_one, cotan_wrt(x, dx));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'silent': it must return the tangent
  cotan_jvp(t, silent, cotan_wrt(x, dx));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'forgetful': it must return the adjoint
  cotan_grad(forgetful, cotan_wrt(x, dx));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'sum': {{.*}} one direction at a time; use a width of 1
  cotan_jvp_n(2, t, sum, cotan_dup(&x, dx, dx + 1));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} rule for 'bump': it writes {{.*}}; return a struct that holds
  cotan_jvp(t, bump, cotan_dup(&x, dx));
  cotan_jvp(t, counted, cotan_wrt(x, dx));
  cotan_jvp(t, via_workspace, cotan_wrt(x, dx), &x);
}
