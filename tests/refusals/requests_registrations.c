// Registrations of a wrong shape, of an unknown kind, and in conflict.
// RUN: not %cotan_cc -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>

// CHECK-DAG: :[[#@LINE+2]]:1: error: the registration '__enzyme_register_gradient_twice' must list
// CHECK-DAG: :[[#@LINE+1]]:1: error: the registration '__enzyme_register_splitderivative' is not
static double twice(double x) { return 2 * x; }
static double rule(double x, double dx) { return 0 * x + 2 * dx; }
static double other_rule(double x, double dx) { return 0 * x + dx + dx; }

void *__enzyme_register_gradient_twice[] = {twice, rule};
void *__enzyme_register_splitderivative[] = {twice, rule, rule};

// CHECK-DAG: error: 'twice' has two rules for one mode
COTAN_FORWARD_RULE(twice, rule);
COTAN_FORWARD_RULE(twice, other_rule);

int main(void) { return (int)cotan_grad(twice, 0.0); }
