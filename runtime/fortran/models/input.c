// input.c: READ and RANDOM_NUMBER, into variables that may carry derivatives.
// The library fills a constant copy of the variable, which is then copied back.
#include "arrays.h"

typedef union {
  descriptor head;
  char bytes[sizeof(descriptor) + (MAX_RANK + 1) * sizeof(dimension)];
} any_descriptor;

INLINE view start_filling(const view *v, any_descriptor *d) {
  view copy = new_like(*v);
  for (int64_t i = 0; i < count_of(v); i++)
    cotan_opaque_copy(element(&copy, i), element(v, i), v->length);
  describe(&d->head, &copy, v->has_addendum);
  d->head.attribute = 0;
  return copy;
}

INLINE void end_filling(const view *v, const view *copy) {
  copy_elements(v, copy);
  free(copy->base);
}

bool LIBRARY(ioInputDescriptor)(void *statement, const descriptor *variable);
bool FLANG(ioInputDescriptor)(forms known, void *statement, const descriptor *variable) {
  any_descriptor d;
  view v = VIEW(variable, 1), copy = start_filling(&v, &d);
  bool ok = LIBRARY(ioInputDescriptor)(statement, &d.head);
  end_filling(&v, &copy);
  return ok;
}

void LIBRARY(RandomNumber)(const descriptor *harvest, const char *file, int line);
void FLANG(RandomNumber)(forms known, const descriptor *harvest, const char *file, int line) {
  any_descriptor d;
  view v = VIEW(harvest, 0), copy = start_filling(&v, &d);
  LIBRARY(RandomNumber)(&d.head, file, line);
  end_filling(&v, &copy);
}

// No input gives this NaN, so it shows that a null value or an error left the variable alone.
#define INPUT(name, T, parts)                                             \
  bool LIBRARY(name)(void *statement, void *variable);                    \
  bool FLANG(name)(forms known, void *statement, void *variable) {        \
    (void)known;                                                          \
    T numbers[parts], unset[parts];                                       \
    memset(unset, 0xff, sizeof unset);                                    \
    memset(numbers, 0xff, sizeof numbers);                                \
    bool ok = LIBRARY(name)(statement, numbers);                          \
    if (!memcmp((char *)numbers, (char *)unset, sizeof unset)) return ok; \
    for (int i = 0; i < (parts); i++) ((T *)variable)[i] = numbers[i];    \
    return ok;                                                            \
  }
INPUT(ioInputReal32, float, 1)
INPUT(ioInputReal64, double, 1)
INPUT(ioInputComplex32, float, 2)
INPUT(ioInputComplex64, double, 2)
