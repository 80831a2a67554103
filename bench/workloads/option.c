/* Monte Carlo price of a smoothed Asian option, by its volatility curve. The random numbers are
 * drawn inside the objective. */
#include "workload.h"

struct problem {
  int paths, dates;
};

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){20000 * scale, 64};
  *count = (size_t)p->dates;
  *parameters = uniform_array(*count, 0.15, 0.35);
  return p;
}

/* Mean zero and unit variance: the scaled sum of four 16-bit uniform draws. */
static double shock(uint64_t *state) {
  uint64_t s = *state;
  s ^= s << 13;
  s ^= s >> 7;
  s ^= s << 17;
  *state = s;
  uint64_t sum = (s & 0xffff) + (s >> 16 & 0xffff) + (s >> 32 & 0xffff) + (s >> 48);
  return ((double)sum / 65535 - 2) * sqrt(3.0);
}

double objective(const struct problem *p, const double *volatility) {
  uint64_t state = 0x9e3779b97f4a7c15u;
  double dt = 1.0 / p->dates, price = 0;
  for (int path = 0; path < p->paths; path++) {
    double spot = 100, average = 0;
    for (int t = 0; t < p->dates; t++) {
      double v = volatility[t] * sqrt(100 / spot);
      spot *= exp((0.03 - 0.5 * v * v) * dt + v * sqrt(dt) * shock(&state));
      average += spot * dt;
    }
    double gain = average - 100;
    price += 0.5 * (gain + sqrt(gain * gain + 0.01));
  }
  return exp(-0.03) * price / p->paths;
}
