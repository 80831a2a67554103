// fit.c: fits the Lotka-Volterra equations to yearly counts of hares and lynx, by BFGS.
//
//   cotan cc -O2 fit.c model.c plot.c -o fit -lm && ./fit hare_lynx.csv fit.svg
//
// The gradient is one line, in `evaluate`. It goes through the integrator in model.c.
#include <cotan/cotan.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"
#include "plot.h"

enum { MAX_ITERATIONS = 200, MAX_HALVINGS = 40, FIRST_YEARS = 5 };

// The search is over the logarithms of the rates, which keeps them positive and alike in scale.
typedef struct {
  double logs[RATES], gradient[RATES], loss;
} point;

static double loss(const double *logs, const census *data) {
  double rates[RATES];
  for (int i = 0; i < RATES; i++) rates[i] = exp(logs[i]);
  return squared_error(rates, data);
}

static void evaluate(point *p, const census *data) {
  for (int i = 0; i < RATES; i++) p->gradient[i] = 0;
  p->loss = cotan_grad(loss, cotan_dup(p->logs, p->gradient), data);
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < RATES; i++) sum += a[i] * b[i];
  return sum;
}

// Steps along `direction`, at most by 0.5, and halves the step until the loss falls enough.
static bool search_line(const point *from, const double *direction, const census *data, point *to) {
  double step = fmin(1, 0.5 / sqrt(dot(direction, direction)));
  for (int halvings = 0; halvings < MAX_HALVINGS; halvings++) {
    for (int i = 0; i < RATES; i++) to->logs[i] = from->logs[i] + step * direction[i];
    evaluate(to, data);
    if (to->loss < from->loss + 1e-4 * step * dot(from->gradient, direction)) return true;
    step /= 2;
  }
  return false;
}

// The BFGS update of the inverse Hessian, skipped where the loss curves downwards.
static void learn_curvature(double inverse[RATES][RATES], const point *from, const point *to) {
  double s[RATES], y[RATES], hy[RATES];
  for (int i = 0; i < RATES; i++) {
    s[i] = to->logs[i] - from->logs[i];
    y[i] = to->gradient[i] - from->gradient[i];
  }
  double sy = dot(s, y);
  if (sy <= 0) return;
  for (int i = 0; i < RATES; i++) hy[i] = dot(inverse[i], y);
  double weight = 1 + dot(y, hy) / sy;
  for (int i = 0; i < RATES; i++)
    for (int j = 0; j < RATES; j++)
      inverse[i][j] += (weight * s[i] * s[j] - hy[i] * s[j] - s[i] * hy[j]) / sy;
}

static point minimize(point now, const census *data, bool show) {
  double inverse[RATES][RATES] = {{0}}, direction[RATES];
  evaluate(&now, data);
  for (int i = 0; i < RATES; i++) inverse[i][i] = 1 / now.loss;
  for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    if (show) printf("iteration %2d     loss %10.3f\n", iteration, now.loss);
    if (sqrt(dot(now.gradient, now.gradient)) < 1e-5 * now.loss) break;
    for (int i = 0; i < RATES; i++) direction[i] = -dot(inverse[i], now.gradient);
    point next;
    if (!search_line(&now, direction, data, &next)) break;
    learn_curvature(inverse, &now, &next);
    now = next;
  }
  return now;
}

// Rates under which the first counts would never change. They say nothing of cycles.
static point steady_start(const census *data) {
  populations first = data->counts[0];
  return (point){.logs = {0, -log(first.lynx), 0, -log(first.hare)}};
}

// Over several cycles the loss has many local minima, one for each wrong period. Over the first few
// years it has far fewer, so a fit to those leads into the right valley.
static point fit(const census *data) {
  point start = steady_start(data);
  printf("steady start     loss %10.3f\n", loss(start.logs, data));
  census early = *data;
  if (early.years > FIRST_YEARS) early.years = FIRST_YEARS;
  return minimize(minimize(start, &early, false), data, true);
}

// Takes a row "year,hare,lynx", if it is for the next year.
static bool add_row(census *data, const char *row) {
  double fields[3];
  for (int i = 0; i < 3; i++) {
    char *end = NULL;
    fields[i] = strtod(row, &end);
    if (!(fields[i] > 0 && fields[i] < 1e9) || (i < 2 && *end != ',')) return false;
    row = end + 1;
  }
  if (!data->years) data->first_year = (int)fields[0];
  if (data->years == MAX_YEARS || fields[0] != data->first_year + data->years) return false;
  data->counts[data->years++] = (populations){fields[1], fields[2]};
  return true;
}

// Lines that do not start with a digit are comments or the heading.
static bool read_census(const char *path, census *data) {
  FILE *in = fopen(path, "r");
  if (!in) return false;
  char line[1024];
  bool ok = true;
  while (ok && fgets(line, sizeof line, in))
    if (line[0] >= '0' && line[0] <= '9') ok = add_row(data, line);
  return fclose(in) == 0 && ok && data->years > 2;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    (void)fputs("usage: fit COUNTS.csv PLOT.svg\n", stderr);
    return 2;
  }
  census data = {0};
  if (!read_census(argv[1], &data)) {
    (void)fprintf(stderr,
                  "fit: cannot read 3 to %d rows year,hare,lynx of successive years in %s\n",
                  MAX_YEARS, argv[1]);
    return 1;
  }
  point best = fit(&data);
  double rates[RATES];
  for (int i = 0; i < RATES; i++) rates[i] = exp(best.logs[i]);
  printf("a = %.4f  b = %.4f  c = %.4f  d = %.4f\n", rates[0], rates[1], rates[2], rates[3]);
  printf("squared error = %.1f\n", best.loss);
  if (!write_plot(argv[2], &data, rates)) {
    perror(argv[2]);
    return 1;
  }
  printf("plot: %s\n", argv[2]);
  return 0;
}
