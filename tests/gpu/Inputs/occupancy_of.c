// Prints the model's occupancy for each "vector scalar accumulator shared threads" that it reads.
#include <stdio.h>
#include <stdlib.h>

#include "gpu/occupancy.h"

int main(int argc, char **argv) {
  const ct_gpu *gpu = ct_find_gpu(argv[argc - 1]);
  for (char line[100]; fgets(line, sizeof line, stdin);) {
    unsigned n[5];
    char *at = line;
    for (int i = 0; i < 5; i++) n[i] = (unsigned)strtoul(at, &at, 10);
    printf("%u\n", ct_occupancy(gpu, (ct_gpu_usage){{n[0], n[1], n[2]}, n[3], n[4]}));
  }
  return 0;
}
