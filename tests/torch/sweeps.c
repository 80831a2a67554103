// A backward call goes on from what its forward call kept, whatever has run since.
// RUN: rm -rf %t && %python %S/Inputs/programs.py %t
// RUN: cotan build %t/layer.pt2 --grad x,bias -o %t
// RUN: clang -DHAS_LIBRARY -I %t %s -o %t/sweeps -L %t -llayer -Wl,-rpath,%t && %t/sweeps
#ifdef HAS_LIBRARY
#include <assert.h>

#include "layer.h"

enum { MOST = 40, CALLS = 3 };

typedef struct {
  double x[MOST], seed[MOST], y[MOST], slope[MOST], by_bias;
} call;

static int size_of(int k) { return MOST - (7 * k); }
static double *number(layer_instance *m, const char *name) { return layer_weight(m, name)->data; }
static double by_bias(layer_instance *m) { return *(double *)layer_output(m, "grad.bias")->data; }

static bool are_equal(const double *x, const double *y, int count) {
  while (count--)
    if (x[count] != y[count]) return false;
  return true;
}

static void call_at_once(layer_instance *m, call *c, int k) {
  for (int i = 0; i < MOST; i++) c->x[i] = (i * i * 37 % 101) + k, c->seed[i] = i - (3 * k);
  assert(!layer_grad(m, size_of(k), c->x, c->seed, c->y, c->slope));
  c->by_bias = by_bias(m);
}

static void a_replaced_weight_spoils_the_tape(layer_instance *m, const call *c) {
  double out[MOST];
  layer_tape *tape;
  assert(!layer_forward(m, MOST, c->x, out, &tape));
  assert(!layer_set_weight(m, "bias", layer_weight(m, "bias")));
  assert(layer_backward(m, tape, c->seed, out) == COTAN_BAD_ARGUMENT);
}

int main(void) {
  layer_instance *whole, *m;
  layer_tape *tapes[CALLS];
  call calls[CALLS];
  double out[MOST];
  assert(!layer_create(&whole, NULL) && !layer_create(&m, NULL));
  for (int k = 0; k < CALLS; k++) {
    call_at_once(whole, &calls[k], k);
    assert(!layer_forward(m, size_of(k), calls[k].x, out, &tapes[k]));
    assert(are_equal(out, calls[k].y, size_of(k)) && !layer_output(m, "grad.bias"));
    calls[k].x[0] = out[0] = 0;
  }
  *number(m, "bias") = 100;  // only a second forward sweep would read it
  for (int turn = 0, k = 1; turn < CALLS; turn++, k = (k + 1) % CALLS) {
    assert(!layer_backward(m, tapes[k], calls[k].seed, out));
    assert(are_equal(out, calls[k].slope, size_of(k)));
    assert(by_bias(m) == calls[k].by_bias && by_bias(m) != 0);
  }
  assert(*number(m, "mean") == *number(whole, "mean"));
  assert(*(int64_t *)layer_weight(m, "cotan.seed")->data == CALLS);
  a_replaced_weight_spoils_the_tape(m, calls);
  layer_destroy(whole);
  layer_destroy(m);
}
#endif
