// plot.h: the counts and the fitted solution, as an SVG picture.
#ifndef PLOT_H
#define PLOT_H

#include <stdbool.h>

#include "model.h"

bool write_plot(const char *path, const census *data, const double *rates);

#endif
