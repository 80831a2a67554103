// data_parallel.c: data-parallel training of a model library. Each rank has a copy of the weights
// and a part of the points. MPI_Allreduce adds up the gradients, so all take the step that one
// process would.
//
//   weights="--weight first=$(seq -s, 32) --weight bias=$(seq -s, 16) --weight last=$(seq -s, 16)"
//   cotan build network.mlir $weights --grad parameters -o out
//   mpicc data_parallel.c -Iout -Lout -lnetwork -lm -Wl,-rpath,out -o train
//   mpirun -n 3 ./train
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "network.h"

enum { POINTS = 250, STEPS = 300, STEPS_BETWEEN_REPORTS = 30, LONGEST_NAME = 256 };
static const float rate = 0.05F, momentum = 0.9F;

_Noreturn static void fail(const char *why) {
  (void)fprintf(stderr, "train: %s\n", why);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static void check(cotan_status status) {
  if (status != COTAN_OK) fail(network_error());
}

typedef struct {
  int count;
  float *values, *gradient, *velocity;
  char gradient_name[LONGEST_NAME];
} weight;

// All ranks start from the same small numbers, whatever the library came with.
static weight start_weight(network_instance *model, const char *name, int seed) {
  const DLTensor *tensor = network_weight(model, name);
  weight w = {.count = 1, .values = tensor->data};
  for (int i = 0; i < tensor->ndim; i++) w.count *= (int)tensor->shape[i];
  for (int i = 0; i < w.count; i++) w.values[i] = (float)(0.7 * sin((i * i) + seed));
  w.gradient = calloc(2 * (size_t)w.count, sizeof(float));
  if (!w.gradient) fail("out of memory");
  w.velocity = w.gradient + w.count;
  (void)snprintf(w.gradient_name, sizeof w.gradient_name, "grad.%s", name);
  return w;
}

static void descend(network_instance *model, const weight *w) {
  MPI_Allreduce(network_output(model, w->gradient_name)->data, w->gradient, w->count, MPI_FLOAT,
                MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < w->count; i++) {
    w->velocity[i] = (momentum * w->velocity[i]) + w->gradient[i];
    w->values[i] -= rate * w->velocity[i];
  }
}

// Gives how many points this rank has.
static int take_share(int rank, int ranks, float (*points)[2], float *targets) {
  int count = 0;
  for (int i = rank; i < POINTS; i += ranks, count++) {
    points[count][0] = (float)sin(1.3 * i);
    points[count][1] = (float)cos(2.9 * i);
    targets[count] = sinf(2 * points[count][0]) * points[count][1];
  }
  return count;
}

int main(int argc, char **argv) {
  static float points[POINTS][2], targets[POINTS];
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int count = take_share(rank, ranks, points, targets);

  network_instance *model;
  check(network_create(&model, NULL));
  network_set_threads(model, 1);  // the ranks have the processors
  const cotan_library *about = network_describe();
  weight *weights = calloc(about->weight_count, sizeof *weights);
  if (!weights) fail("out of memory");
  for (size_t i = 0; i < about->weight_count; i++)
    weights[i] = start_weight(model, about->weights[i].name, (int)i + 1);

  for (int step = 0; step <= STEPS; step++) {
    float error;  // the seed makes its gradient a part of that of the mean
    check(network_grad(model, count, *points, targets, 1.0F / POINTS, &error));
    for (size_t i = 0; i < about->weight_count; i++) descend(model, &weights[i]);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    if (!rank && step % STEPS_BETWEEN_REPORTS == 0)
      printf("step %d: loss %.7g\n", step, error / POINTS);
  }
  for (size_t i = 0; i < about->weight_count; i++) free(weights[i].gradient);
  free(weights);
  network_destroy(model);
  return MPI_Finalize();
}
