// Derivatives that would leave by a way which they cannot follow, and come back as constants.
// RUN: not %cotan_cxx -O2 %s -o %t 2>&1 | FileCheck %s
#include <cotan/cotan.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

static double through_buffer(double x) {
  char text[32];
  (void)snprintf(text, sizeof text, "%.17g", x);
  // CHECK-DAG: detours.cpp:[[#@LINE+1]]:{{.*}} numbers that are read back from text, {{.*}} cotan_stop_gradient
  return strtod(text, nullptr);
}

static double through_file(double x) {
  FILE *file = tmpfile();
  double again = 0;
  if (!file) return 0;
  (void)fwrite(&x, sizeof x, 1, file);
  (void)fseek(file, 0, SEEK_SET);
  // CHECK-DAG: detours.cpp:[[#@LINE+1]]:
  (void)fread(&again, sizeof again, 1, file);
  (void)fclose(file);
  return x * again;
}

static double through_stream(double x) {
  std::stringstream stream;
  stream << "  " << x;
  // CHECK-DAG: detours.cpp:[[#@LINE+1]]:
  stream >> x;
  return x;
}

// CHECK-DAG: detours.cpp:[[#@LINE+1]]:
static double through_string(double x) { return std::stod(std::to_string(x)); }

static double as_bytes(double x) {
  std::string bytes = "tag:";
  bytes.append(reinterpret_cast<const char *>(&x), sizeof x);
  double again = 0;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} numbers that are read back
  memcpy(&again, bytes.data() + 4, sizeof again);
  return again;
}

struct doubler : std::streambuf {
  double value = 0;  // NOLINT(misc-non-private-member-variables-in-classes)

 protected:
  int overflow(int c) override { return value *= 2, c; }
};

static double called_back(double x) {
  doubler buffer;
  buffer.value = x;
  // CHECK-DAG: a stream whose buffer holds values that carry derivatives
  std::ostream(&buffer).put('a');
  return buffer.value;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static double in_pieces(double x) {
  auto address = reinterpret_cast<uintptr_t>(&x);
  volatile uint32_t low = address >> 3, high = address >> 35;
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} a pointer that is computed from narrower integers
  return *reinterpret_cast<double *>(static_cast<uintptr_t>(high) << 35 |
                                     static_cast<uintptr_t>(low) << 3);
}

static double rebased(double x) {
  auto *old = static_cast<double *>(malloc(sizeof x));
  if (!old) return 0;
  *old = x;
  auto before = reinterpret_cast<intptr_t>(old);
  auto *grown = static_cast<double *>(realloc(old, 100 * sizeof x));
  // CHECK-DAG: :[[#@LINE+1]]:{{.*}} the distance between two separate objects; {{.*}} to + (p - from)
  volatile intptr_t distance = reinterpret_cast<intptr_t>(grown) - before;
  x = *reinterpret_cast<double *>(before + distance);
  free(grown);
  return x;
}
// NOLINTEND(performance-no-int-to-ptr)

int main() {
  double dx = 0;
  cotan_grad(through_buffer, cotan_wrt(3.0, &dx));
  cotan_grad(through_file, cotan_wrt(3.0, &dx));
  cotan_grad(through_stream, cotan_wrt(3.0, &dx));
  cotan_grad(through_string, cotan_wrt(3.0, &dx));
  cotan_grad(as_bytes, cotan_wrt(3.0, &dx));
  cotan_grad(called_back, cotan_wrt(3.0, &dx));
  cotan_grad(in_pieces, cotan_wrt(3.0, &dx));
  cotan_grad(rebased, cotan_wrt(3.0, &dx));
}
