// plot.c: dots for the counts, lines for the solution. Write errors are checked once, at the end.
#include "plot.h"

#include <math.h>
#include <stdio.h>

enum { LEFT = 60, RIGHT = 770, TOP = 50, BOTTOM = 390, YEAR_TICK = 5, COUNT_TICKS = 5 };

typedef struct {
  FILE *out;
  const census *data;
  double ceiling;
} plot;

#define DRAW(p, ...) (void)fprintf((p)->out, __VA_ARGS__)

static double x_of(const plot *p, double year) {
  return LEFT + (RIGHT - LEFT) * year / (p->data->years - 1);
}

static double y_of(const plot *p, double count) {
  return BOTTOM - (BOTTOM - TOP) * count / p->ceiling;
}

static double count_of(populations both, bool lynx) { return lynx ? both.lynx : both.hare; }

static void draw_axes(const plot *p) {
  for (int tick = 0; tick <= COUNT_TICKS; tick++) {
    double count = p->ceiling * tick / COUNT_TICKS, y = y_of(p, count);
    DRAW(p, "<path d='M%d %.1fH%d' stroke='#ddd'/>\n", LEFT, y, RIGHT);
    DRAW(p, "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", LEFT - 10, y + 4, count);
  }
  for (int year = 0; year < p->data->years; year += YEAR_TICK)
    DRAW(p, "<text x='%.1f' y='%d' text-anchor='middle'>%d</text>\n", x_of(p, year), BOTTOM + 22,
         p->data->first_year + year);
}

static void draw_species(const plot *p, const double *rates, bool lynx) {
  const char *color = lynx ? "#c8551b" : "#1f6fb2";
  populations now = p->data->counts[0];
  DRAW(p, "<polyline fill='none' stroke='%s' stroke-width='2' points='", color);
  for (int step = 0; step <= (p->data->years - 1) * STEPS_PER_YEAR; step++) {
    DRAW(p, "%.1f,%.1f ", x_of(p, (double)step / STEPS_PER_YEAR), y_of(p, count_of(now, lynx)));
    now = advance(now, rates);
  }
  DRAW(p, "'/>\n");
  for (int year = 0; year < p->data->years; year++)
    DRAW(p, "<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>\n", x_of(p, year),
         y_of(p, count_of(p->data->counts[year], lynx)), color);
  DRAW(p, "<text x='%d' y='30' fill='%s' font-weight='bold'>%s</text>\n", RIGHT - (lynx ? 35 : 90),
       color, lynx ? "lynx" : "hare");
}

// A round number with some room above the highest count.
static double ceiling_of(const census *data) {
  double highest = 1;
  for (int year = 0; year < data->years; year++)
    highest = fmax(highest, fmax(data->counts[year].hare, data->counts[year].lynx));
  return 50 * ceil(1.1 * highest / 50);
}

bool write_plot(const char *path, const census *data, const double *rates) {
  const plot p = {fopen(path, "w"), data, ceiling_of(data)};
  if (!p.out) return false;
  DRAW(&p,
       "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='430' "
       "font-family='sans-serif' font-size='14'>\n"
       "<rect width='800' height='430' fill='white'/>\n"
       "<text x='%d' y='30'>Pelts in thousands: counts (dots) and the fitted "
       "Lotka-Volterra model (lines)</text>\n",
       LEFT);
  draw_axes(&p);
  draw_species(&p, rates, false);
  draw_species(&p, rates, true);
  DRAW(&p, "</svg>\n");
  bool written = !ferror(p.out);
  return fclose(p.out) == 0 && written;
}
