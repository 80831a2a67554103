// Code that prints derivatives' values and parses constants is not refused. A pointer that the
// library gives back leads to the object that it was given.
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <cotan/cotan.h>

#include <cstring>
#include <sstream>
#include <string>

#include "check.h"

static double one_buffer(double x) {
  char line[32];
  (void)snprintf(line, sizeof line, "%d.5", 1);
  double y = x * x * strtod(line, nullptr);
  (void)snprintf(line, sizeof line, "%g", y);
  return y;
}

static double two_streams(double x) {
  std::istringstream in("0.5 2 1.5");
  std::ostringstream log;
  std::string name = "1.0, and more than fits in the string itself", notes;
  double y = x * x;
  for (double factor = 0; in >> factor;) {
    y *= factor * std::stod(name);
    log << name << y << '\n';
    notes += name + std::to_string(y);
  }
  return y;
}

static double stopped(double x) { return x * std::stod(std::to_string(cotan_stop_gradient(x))); }

struct ledger : std::ostringstream {
  double total = 0;
};

static double downcast(double x) {
  ledger book;
  static_cast<ledger &>(book << 1 << "x").total += 1.5 * x * x;
  return book.total;
}

struct record {
  char key[8];
  double value;
};

static double by_member(double x) {
  record r = {"", 0};
  (void)snprintf(r.key, sizeof r.key, "%d:", 12);
  char *end = nullptr;
  (void)strtol(r.key, &end, 10);
  reinterpret_cast<record *>(end - 2)->value = x * x;
  return 1.5 * reinterpret_cast<record *>(strchr(r.key, ':') - 2)->value;
}

#define CHECK(f, want)                      \
  do {                                      \
    double dx = 0;                          \
    cotan_grad(f, cotan_wrt(3.0, &dx));     \
    check_close(#f, dx, (want), TOL_EXACT); \
  } while (0)

int main() {
  CHECK(one_buffer, 9);
  CHECK(two_streams, 9);
  CHECK(stopped, 3);
  CHECK(downcast, 9);
  CHECK(by_member, 9);
  return check_done();
}
