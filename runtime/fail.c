// fail.c: the end of a derivative that cannot go on. A program ends. A library returns to its
// caller.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

typedef struct {
  jmp_buf back;
  const char *volatile message;
} attempt;

static _Thread_local attempt *current;

__attribute__((cold, noinline)) void cotan_fail(const char *message) {
  if (current) {
    current->message = message;
    longjmp(current->back, 1);  // NOLINT(cert-err52-cpp)
  }
  (void)fflush(NULL);
  (void)dprintf(2, "cotan: %s\n", message);
  _Exit(1);
}

__attribute__((noinline)) const char *cotan_attempt(void (*work)(void *), void *argument) {
  attempt here = {.message = NULL}, *outer = current;
  current = &here;
  if (!setjmp(here.back)) work(argument);  // NOLINT(cert-err52-cpp)
  current = outer;
  return here.message;
}
