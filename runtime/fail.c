// fail.c: the end of a program whose derivative cannot go on.
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

__attribute__((cold, noinline)) void cotan_fail(const char *message) {
  (void)fflush(NULL);
  (void)dprintf(2, "cotan: %s\n", message);
  _Exit(1);
}
