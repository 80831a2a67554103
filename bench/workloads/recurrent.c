/* Next-step prediction loss of an LSTM cell over one sequence, by its weights. */
#include "workload.h"

struct problem {
  int width, length;
  const double *sequence;
};

static struct problem *setup(int scale, double **parameters, size_t *count) {
  struct problem *p = malloc(sizeof *p);
  *p = (struct problem){48, 1500 * scale, NULL};
  p->sequence = uniform_array((size_t)(p->length + 1) * p->width, -1, 1);
  *count = 4 * (size_t)p->width * (2 * p->width + 1);
  *parameters = uniform_array(*count, -0.1, 0.1);
  return p;
}

static double sigmoid(double v) { return 1 / (1 + exp(-v)); }

double objective(const struct problem *p, const double *weights) {
  int w = p->width;
  double *hidden = calloc(w, sizeof(double)), *cell = calloc(w, sizeof(double));
  double *gate = malloc(4 * w * sizeof(double));
  double loss = 0;
  for (int t = 0; t < p->length; t++) {
    const double *input = p->sequence + t * w;
    for (int g = 0; g < 4 * w; g++) {
      const double *row = weights + g * (2 * w + 1);
      double sum = row[2 * w];
      for (int i = 0; i < w; i++) sum += row[i] * input[i] + row[w + i] * hidden[i];
      gate[g] = sum;
    }
    for (int i = 0; i < w; i++) {
      cell[i] = sigmoid(gate[i]) * cell[i] + sigmoid(gate[w + i]) * tanh(gate[2 * w + i]);
      hidden[i] = sigmoid(gate[3 * w + i]) * tanh(cell[i]);
      loss += (hidden[i] - input[w + i]) * (hidden[i] - input[w + i]);
    }
  }
  free(hidden);
  free(cell);
  free(gate);
  return loss / p->length;
}
