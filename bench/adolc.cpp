// A workload's gradient by ADOL-C: c++ -DWORKLOAD='"workloads/heat.c"' adolc.cpp -ladolc
// The source is compiled twice, the second time with `adouble` for every `double`. Each gradient
// records a tape in memory and reverses it once.
#include <adolc/adolc.h>

#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <vector>

#ifndef WORKLOAD
#define WORKLOAD "workloads/option.c"
#endif

// An `adouble` must be constructed, assigned and destroyed.
struct new_memory {
  size_t bytes;
  template <class T>
  operator T *() const {
    return new T[bytes / sizeof(T)];
  }
};

struct zeroed_memory {
  size_t bytes;
  template <class T>
  operator T *() const {
    T *objects = new_memory{bytes};
    std::fill_n(objects, bytes / sizeof(T), T{});
    return objects;
  }
};

#define malloc(bytes) (new_memory{(size_t)(bytes)})
#define calloc(count, size) (zeroed_memory{(size_t)(count) * (size)})
#define free(objects) (delete[] (objects))
#define memcpy(to, from, bytes) std::copy_n(from, (bytes) / sizeof *(to), to)

#define main workload_main
#include WORKLOAD  // NOLINT(bugprone-suspicious-include)
#undef main

namespace taped {
static adouble *uniform_array(size_t count, double low, double high) {
  auto *array = new adouble[count];
  for (size_t i = 0; i < count; i++) array[i] = uniform(low, high);
  return array;
}

#define double adouble
#include WORKLOAD  // NOLINT(bugprone-suspicious-include)
#undef double

static problem *instance;
static adouble *parameters;
static size_t count;
}  // namespace taped

int enzyme_const, enzyme_dup;

void __enzyme_autodiff(void *function, ...) {  // NOLINT(cert-dcl50-cpp): workload.h declares it
  enum { TAPE = 1, KEEPS_VALUES = 1, MOST_INDICES = 1 << 29, MOST_DOUBLES = 1 << 28 };
  va_list rest;
  va_start(rest, function);
  va_arg(rest, int);
  va_arg(rest, const problem *);
  va_arg(rest, int);
  const double *x = va_arg(rest, const double *);
  double *dx = va_arg(rest, double *), value, seed = 1;
  va_end(rest);
  trace_on(TAPE, KEEPS_VALUES, MOST_INDICES, MOST_INDICES, MOST_DOUBLES, MOST_DOUBLES);
  for (size_t i = 0; i < taped::count; i++) taped::parameters[i] <<= x[i];
  adouble result = taped::objective(taped::instance, taped::parameters);
  result >>= value;
  trace_off();
  fos_reverse(TAPE, 1, (int)taped::count, &seed, dx);
}

int main(int argc, char **argv) {
  uint64_t first_state = random_state;
  int scale = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 1;
  taped::instance = taped::setup(scale, &taped::parameters, &taped::count);
  random_state = first_state;
  return workload_main(argc, argv);
}
