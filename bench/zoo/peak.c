// peak.c: prints the float32 operations a second that `peak THREADS` reach with multiply-adds
// alone.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __AVX512F__
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#else
enum { LANES = 4, CHAINS = 24 };
#endif
enum { STEPS = 20000000, MOST_THREADS = 256 };
typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static volatile float factor = 0.5F;

static void *work(void *result) {
  vector sums[CHAINS], scale = (vector){0} + factor, shift = scale + 1;
  for (int k = 0; k < CHAINS; k++) sums[k] = scale + (float)k;
  for (int i = 0; i < STEPS; i++) {
#pragma unroll
    for (int k = 0; k < CHAINS; k++) sums[k] = (sums[k] * scale) + shift;
  }
  for (int k = 1; k < CHAINS; k++) sums[0] += sums[k];
  *(vector *)result = sums[0];
  return NULL;
}

int main(int argc, char **argv) {
  static vector results[MOST_THREADS];
  pthread_t threads[MOST_THREADS];
  long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  struct timespec start = {0}, end = {0};
  if (count < 1 || count > MOST_THREADS) return 2;
  (void)clock_gettime(CLOCK_MONOTONIC, &start);
  for (long i = 0; i < count; i++)
    if (pthread_create(&threads[i], NULL, work, &results[i])) return 1;
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
  (void)clock_gettime(CLOCK_MONOTONIC, &end);
  double seconds =
      (double)(end.tv_sec - start.tv_sec) + (1e-9 * (double)(end.tv_nsec - start.tv_nsec));
  return printf("%g\n", 2.0 * LANES * CHAINS * STEPS * (double)count / seconds) < 0;
}
