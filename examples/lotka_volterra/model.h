// model.h: the Lotka-Volterra equations, and how far their solution is from the counts.
#ifndef MODEL_H
#define MODEL_H

enum { MAX_YEARS = 200, RATES = 4, STEPS_PER_YEAR = 32 };

typedef struct {
  double hare, lynx;
} populations;

// One count for each year, from `first_year` on.
typedef struct {
  int first_year, years;
  populations counts[MAX_YEARS];
} census;

// The populations one step later, under the rates a, b, c and d.
populations advance(populations now, const double *rates);

// The sum of squared differences between the counts and the solution that starts at the first.
double squared_error(const double *rates, const census *data);

#endif
