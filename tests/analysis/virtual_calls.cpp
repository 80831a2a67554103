// The callbacks of the run time are no targets of a virtual call: they would join unrelated memory.
// plain.
// RUN: cotan c++ -O2 --cotan-print-after=import %s -o %t 2>&1 | FileCheck %s --implicit-check-not=cotan_tape
// RUN: %t
// CHECK: func.func private @_ZN10other_step3runEv
#include <cotan/cotan.h>

struct step {
  virtual void run() { values[0] *= values[0]; }
  double *values = nullptr;  // NOLINT(misc-non-private-member-variables-in-classes)
};

struct other_step : step {
  void run() override { values[0] *= values[1]; }
};

static double take(const double *x, int which) {
  step one;
  other_step other;
  double values[] = {x[0], x[1]};
  step *volatile chosen = which ? &other : &one;
  chosen->values = values;
  chosen->run();
  return values[0];
}

int main(int argc, char **) {
  double x[] = {2, 3}, dx[2] = {0};
  cotan_grad(take, cotan_dup(x, dx), argc);
  return dx[0] != 3 || dx[1] != 2;
}
