// Derivatives do not come back from a file, and a function that may expect them to is warned.
// RUN: %cotan_cc -O2 %s -DPATH='"%t.bin"' -o %t 2>&1 | FileCheck %s && %t
#include <stdio.h>

#ifndef PATH
#define PATH "scratch.bin"
#endif

double __enzyme_autodiff(void *, ...);

// CHECK-NOT: warning
static double only_writes(double x) {
  FILE *file = tmpfile();
  (void)fwrite(&x, sizeof x, 1, file);
  (void)fclose(file);
  return x * x;
}

static double reads_back(double x) {
  FILE *file = fopen(PATH, "wb");
  double again = 0;
  // CHECK: scratch_file.c:[[@LINE+1]]:{{.*}} warning: this writes values that carry derivatives
  (void)fwrite(&x, sizeof x, 1, file);
  (void)fclose(file);
  file = fopen(PATH, "rb");
  (void)fread(&again, sizeof again, 1, file);
  (void)fclose(file);
  return x * again;
}
// CHECK-NOT: warning

int main(void) {
  return __enzyme_autodiff((void *)only_writes, 3.0) != 6 ||
         __enzyme_autodiff((void *)reads_back, 3.0) != 3;
}
