// Buffers and the seed of random numbers change from call to call.
// RUN: rm -rf %t && %python %S/Inputs/programs.py %t
// RUN: cotan build %t/training.pt2 -o %t && cotan build %t/noise.pt2 --grad x -o %t
// RUN: clang -DHAS_LIBRARIES -I %t %s -o %t/state -L %t -ltraining -lnoise -lm -Wl,-rpath,%t
// RUN: %t/state
#ifdef HAS_LIBRARIES
#include <assert.h>
#include <math.h>
#include <string.h>

#include "noise.h"
#include "training.h"

enum { COUNT = 40000 };

static void statistics_follow_the_batches(void) {
  training_instance *m;
  float x[] = {1, 5}, y[2];
  assert(!training_create(&m, NULL));
  for (int call = 0; call < 2; call++) assert(!training_value(m, x, y));
  assert(y[0] == -1 && y[1] == 1);
  assert(*(float *)training_weight(m, "mean")->data == 2.25);
  assert(*(float *)training_weight(m, "var")->data == 6.25);
  assert(*(int64_t *)training_weight(m, "calls")->data == 9);
  training_destroy(m);
}

static double mean_product(const double *x, const double *y) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++) sum += x[i] * (y ? y[i] : 1);
  return sum / COUNT;
}

static void noise_is_fresh_and_repeatable(void) {
  static double first[COUNT], second[COUNT], normal[COUNT], later[COUNT];
  noise_instance *m;
  double slope;
  assert(!noise_create(&m, NULL));
  assert(!noise_grad(m, 3, NULL, NULL, NULL, first, second, normal, &slope));
  for (int i = 0; i < COUNT; i++) assert(first[i] == 0 || first[i] == 4);
  assert(fabs(mean_product(first, NULL) - 3) < 0.04);
  assert(fabs(mean_product(first, second) - 9) < 0.2);  // 12 if the masks were the same
  assert(fabs((slope * 3 / COUNT) - mean_product(first, NULL)) < 1e-9);
  assert(fabs(mean_product(normal, NULL)) < 0.02 && fabs(mean_product(normal, normal) - 1) < 0.03);

  assert(!noise_value(m, 3, later, second, normal));
  assert(fabs(mean_product(first, later) - 9) < 0.2);
  DLTensor seed = {&(int64_t){0}, {kDLCPU, 0}, 0, {kDLInt, 64, 1}, NULL, NULL, 0};
  assert(!noise_set_weight(m, "cotan.seed", &seed));
  assert(!noise_value(m, 3, later, second, normal));
  assert(!memcmp(first, later, sizeof first));
  noise_destroy(m);
}

int main(void) {
  statistics_follow_the_batches();
  noise_is_fresh_and_repeatable();
}
#endif
