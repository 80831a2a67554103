// The count that weak_ptr::lock steps is an integer, also where its memory is merged with floats.
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <memory>

#include "../library/Inputs/gradient.h"

struct body {
  float scale = 2;
  virtual ~body() = default;
  virtual double energy() const = 0;
};

struct tethered : virtual body {
  std::shared_ptr<double> length;
};

struct moving : virtual body {
  double speed = 0;
};

struct pendulum : tethered, moving {
  double energy() const override { return scale * speed * *length; }
};

static double through_lock(const double *x, int n) {
  auto owner = std::make_shared<double>(x[0]);
  const std::weak_ptr<double> weak = owner;
  auto bob = std::make_shared<pendulum>();
  bob->scale = (float)x[1];
  bob->speed = x[n - 1];
  bob->length = weak.lock();
  const std::shared_ptr<body> any = bob;
  return any->energy();
}

static double product(const double *x, int n) { return x[0] * x[1] * x[n - 1]; }
DEFINE_CHECK_AGAINST(through_lock, product, TOL_FLOAT)

int main() {
  check_through_lock(3);
  return check_done();
}
