// model.c: ordinary C that knows nothing of derivatives.
#include "model.h"

// With hares u and lynx v:  u' = (a - b v) u  and  v' = (d u - c) v.
static populations slope(populations p, const double *rates) {
  double a = rates[0], b = rates[1], c = rates[2], d = rates[3];
  return (populations){(a - b * p.lynx) * p.hare, (d * p.hare - c) * p.lynx};
}

static populations moved(populations p, populations velocity, double time) {
  return (populations){p.hare + time * velocity.hare, p.lynx + time * velocity.lynx};
}

// The classical Runge-Kutta method.
populations advance(populations now, const double *rates) {
  const double h = 1.0 / STEPS_PER_YEAR;
  populations k1 = slope(now, rates);
  populations k2 = slope(moved(now, k1, h / 2), rates);
  populations k3 = slope(moved(now, k2, h / 2), rates);
  populations k4 = slope(moved(now, k3, h), rates);
  return moved(moved(moved(moved(now, k1, h / 6), k2, h / 3), k3, h / 3), k4, h / 6);
}

double squared_error(const double *rates, const census *data) {
  populations p = data->counts[0];
  double sum = 0;
  for (int year = 1; year < data->years; year++) {
    for (int step = 0; step < STEPS_PER_YEAR; step++) p = advance(p, rates);
    double hare = p.hare - data->counts[year].hare, lynx = p.lynx - data->counts[year].lynx;
    sum += hare * hare + lynx * lynx;
  }
  return sum;
}
