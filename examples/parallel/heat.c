// heat.c: heat spreads from the hot edge of a plate, whose rows are split over the ranks. Prints
// how a cost that depends on the final temperatures changes with the conductivity of each cell.
//
//   OMPI_CC=cotan-cc mpicc -O2 heat.c -o heat -lm && mpirun -n 3 ./heat
#include <cotan/cotan.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 26, COLUMNS = 16, STEPS = 400 };
static const double step = 0.1, hot = 1, wanted = 0.3;

typedef double row[COLUMNS];

// A rank's rows are 1 to `rows`. The halos, 0 and `rows + 1`, mirror those of its neighbours.
typedef struct {
  int first, rows, above, below;
} strip;

static int first_row(int rank, int ranks) { return ROWS * rank / ranks; }

static row *new_field(const strip *s) {
  row *field = calloc((size_t)s->rows + 2, sizeof *field);
  if (!field) abort();
  return field;
}

static void exchange_halos(const strip *s, row *field) {
  MPI_Request requests[4];
  MPI_Irecv(field[0], COLUMNS, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(field[s->rows + 1], COLUMNS, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(field[1], COLUMNS, MPI_DOUBLE, s->above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(field[s->rows], COLUMNS, MPI_DOUBLE, s->below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

// The first column stays hot, and the other edges cold.
static void advance(const strip *s, row *k, row *u, row *next) {
  for (int i = 1; i <= s->rows; i++) {
    next[i][0] = hot;
    for (int j = 1; j < COLUMNS - 1; j++) {
      double inflow = ((k[i][j] + k[i - 1][j]) * (u[i - 1][j] - u[i][j])) +
                      ((k[i][j] + k[i + 1][j]) * (u[i + 1][j] - u[i][j])) +
                      ((k[i][j] + k[i][j - 1]) * (u[i][j - 1] - u[i][j])) +
                      ((k[i][j] + k[i][j + 1]) * (u[i][j + 1] - u[i][j]));
      next[i][j] = u[i][j] + (0.5 * step * inflow);
    }
  }
}

// The first rank gets the cost and the others zero, since the gradient is that of their sum.
static double cost(const strip *s, row *conductivity) {
  row *u = new_field(s), *next = new_field(s);
  exchange_halos(s, conductivity);
  for (int t = 0; t < STEPS; t++) {
    exchange_halos(s, u);
    advance(s, conductivity, u, next);
    row *old = u;
    u = next;
    next = old;
  }
  double own = 0, all = 0;
  for (int i = 1; i <= s->rows; i++)
    for (int j = 0; j < COLUMNS; j++) own += (u[i][j] - wanted) * (u[i][j] - wanted);
  MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  free(u);
  free(next);
  return all;
}

static void set_conductivity(const strip *s, row *k, double shift) {
  for (int i = 1; i <= s->rows; i++)
    for (int j = 0; j < COLUMNS; j++)
      k[i][j] = 1 + shift + (0.5 * sin(0.7 * (s->first + i)) * cos(j));
}

// The slope of the cost when all conductivities rise together, from two plain runs.
static double difference(const strip *s, row *k) {
  const double shift = 1e-5;
  set_conductivity(s, k, shift);
  double above = cost(s, k);
  set_conductivity(s, k, -shift);
  return (above - cost(s, k)) / (2 * shift);
}

static void print_gradient(const strip *s, row *own, int rank, int ranks, double slope) {
  static row whole[ROWS];
  int counts[ROWS], starts[ROWS];
  for (int r = 0; r < ranks; r++) {
    starts[r] = first_row(r, ranks) * COLUMNS;
    counts[r] = (first_row(r + 1, ranks) * COLUMNS) - starts[r];
  }
  MPI_Gatherv(own[1], s->rows * COLUMNS, MPI_DOUBLE, whole, counts, starts, MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
  if (rank) return;
  double sum = 0;
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < COLUMNS; j++) {
      printf("%.15g%c", whole[i][j], j + 1 < COLUMNS ? ' ' : '\n');
      sum += whole[i][j];
    }
  }
  printf("these add up to %.5f, and finite differences give %.5f\n", sum, slope);
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > ROWS) {
    if (!rank) (void)fprintf(stderr, "heat: there are rows for at most %d ranks\n", ROWS);
    MPI_Finalize();
    return 1;
  }
  strip s = {first_row(rank, ranks), first_row(rank + 1, ranks) - first_row(rank, ranks),
             rank ? rank - 1 : MPI_PROC_NULL, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
  row *conductivity = new_field(&s), *gradient = new_field(&s);
  set_conductivity(&s, conductivity, 0);
  double value = cotan_grad(cost, &s, cotan_dup(conductivity, gradient));
  if (!rank) printf("the cost is %.15g, and its gradient\n", value);
  print_gradient(&s, gradient, rank, ranks, difference(&s, conductivity));
  free(conductivity);
  free(gradient);
  return MPI_Finalize();
}
