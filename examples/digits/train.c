// train.c: train the classifier of model.py on handwritten digits, by gradient descent with
// momentum. Every fifth image is held out for the test.
//
//   python model.py digits.pt2 && cotan build digits.pt2 --grad parameters -o out
//   cc train.c -Iout -Lout -ldigits -Wl,-rpath,out -o train && ./train digits.csv
//   trained.safetensors
#include <stdio.h>
#include <stdlib.h>

#include "digits.h"

enum { PIXELS = 64, CLASSES = 10, MOST_IMAGES = 2000, BATCH = 32, EPOCHS = 10, LINE = 256 };
static const float rate = 0.05F, momentum = 0.9F;

typedef struct {
  int count;
  float images[MOST_IMAGES][PIXELS];
  int64_t labels[MOST_IMAGES];
} set;

static int failure(const char *text) {
  (void)fprintf(stderr, "train: %s\n", text);
  return EXIT_FAILURE;
}

static void check(cotan_status status) {
  if (status != COTAN_OK) exit(failure(digits_error()));
}

static void add_image(set *s, char *row) {
  if (s->count >= MOST_IMAGES) exit(failure("there are too many images"));
  for (int i = 0; i < PIXELS; i++, row++) {
    s->images[s->count][i] = (float)strtol(row, &row, 10) / 16;
    if (*row != ',') exit(failure("a row needs 64 pixels and a digit"));
  }
  s->labels[s->count++] = strtol(row, NULL, 10);
}

static void read_images(const char *path, set *training, set *test) {
  FILE *file = fopen(path, "r");
  char row[LINE];
  if (!file) exit(failure("cannot read the images"));
  for (int seen = 0; fgets(row, sizeof row, file);)
    if (*row != '#') add_image(seen++ % 5 ? training : test, row);
  (void)fclose(file);
  if (!training->count) exit(failure("there are too few images"));
}

static size_t count_elements(const DLTensor *tensor) {
  size_t count = 1;
  for (int i = 0; i < tensor->ndim; i++) count *= (size_t)tensor->shape[i];
  return count;
}

// The gradients stay in the instance, and the weights change in place.
static void descend(digits_instance *model, float **velocities, float step) {
  const cotan_library *about = digits_describe();
  for (size_t w = 0; w < about->weight_count; w++) {
    char name[LINE];
    (void)snprintf(name, sizeof name, "grad.%s", about->weights[w].name);
    const DLTensor *weight = digits_weight(model, about->weights[w].name);
    const float *gradient = digits_output(model, name)->data;
    size_t count = count_elements(weight);
    if (!velocities[w]) velocities[w] = calloc(count, sizeof(float));
    if (!velocities[w]) exit(failure("out of memory"));
    for (size_t i = 0; i < count; i++) {
      velocities[w][i] = (momentum * velocities[w][i]) + gradient[i];
      ((float *)weight->data)[i] -= step * velocities[w][i];
    }
  }
}

static float train_once(digits_instance *model, const set *s, float **velocities, float step) {
  float loss, total = 0, scores[BATCH][CLASSES];
  for (int first = 0; first < s->count; first += BATCH) {
    int size = s->count - first < BATCH ? s->count - first : BATCH;
    // The loss has the seed 1, and the scores have none.
    check(digits_grad(model, size, s->images[first], &s->labels[first], 1, NULL, &loss, *scores));
    descend(model, velocities, step);
    total += loss * (float)size;
  }
  return total / (float)s->count;
}

static double accuracy(digits_instance *model, const set *s) {
  static float scores[MOST_IMAGES][CLASSES];
  float loss;
  int right = 0;
  check(digits_value(model, s->count, *s->images, s->labels, &loss, *scores));
  for (int i = 0; i < s->count; i++) {
    int best = 0;
    for (int k = 1; k < CLASSES; k++) best = scores[i][k] > scores[i][best] ? k : best;
    right += best == s->labels[i];
  }
  return 100.0 * right / s->count;
}

int main(int argc, char **argv) {
  static set training, test;
  digits_instance *model;
  if (argc != 3) exit(failure("usage: train digits.csv trained.safetensors"));
  read_images(argv[1], &training, &test);
  check(digits_create(&model, NULL));
  size_t count = digits_describe()->weight_count;
  float **velocities = (float **)calloc(count, sizeof *velocities);
  if (!velocities) exit(failure("out of memory"));
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    float loss = train_once(model, &training, velocities, rate * (float)(EPOCHS - epoch) / EPOCHS);
    printf("epoch %d: loss %.4f\n", epoch + 1, loss);
  }
  printf("%.1f%% of %d test images are right\n", accuracy(model, &test), test.count);
  check(digits_save_weights(model, argv[2]));
  while (count) free(velocities[--count]);
  free((void *)velocities);
  digits_destroy(model);
  return 0;
}
