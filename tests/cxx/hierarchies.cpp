// Virtual bases, casts at run time, pointers to members, and objects that come with a shadow.
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <map>
#include <memory>
#include <vector>

#include "../library/Inputs/gradient.h"

struct body {
  double mass = 0;
  virtual ~body() = default;
  virtual double energy() const { return mass; }
  double weight() const { return 2 * mass * mass; }
};

struct moving : virtual body {
  double speed = 0;
  double energy() const override { return mass * speed * speed; }
};

struct charged : virtual body {
  double charge = 0;
};

struct ion : moving, charged {
  double energy() const override { return moving::energy() + charge * mass; }
};

static double in_diamond(const double *x, int n) {
  std::vector<std::unique_ptr<body>> all;
  for (int i = 0; i < n; i++) {
    all.emplace_back(i % 2 ? new ion : new moving);
    all.back()->mass = x[i];
    dynamic_cast<moving &>(*all.back()).speed = x[0];
    if (auto *c = dynamic_cast<charged *>(all.back().get())) c->charge = x[n - 1];
  }
  double (body::*const measures[])() const = {&body::energy, &body::weight};
  double sum = 0;
  for (int i = 0; i < 2 * n; i++) sum += (all[i / 2].get()->*measures[i % 2])();
  return sum;
}
DEFINE_CHECK(in_diamond)

using registry = std::map<int, std::shared_ptr<moving>>;

static registry make_registry(double scale) {
  registry all;
  for (int i = 1; i <= 3; i++) {
    all[i] = std::make_shared<moving>();
    all[i]->mass = scale * i;
    all[i]->speed = scale * (i + 1);
  }
  return all;
}

static double total_energy(const registry *all) {
  double sum = 0;
  for (registry::value_type entry : *all) sum += entry.second->energy();
  return sum;
}

int main() {
  check_in_diamond(4);
  registry all = make_registry(1), shadow = make_registry(0);
  __enzyme_autodiff((void *)total_energy, enzyme_dup, &all, &shadow);
  for (int i = 1; i <= 3; i++) {
    check_close("by mass", shadow[i]->mass, (i + 1) * (i + 1), 0);
    check_close("by speed", shadow[i]->speed, 2 * i * (i + 1), 0);
    check_int("owners", all[i].use_count() + shadow[i].use_count(), 2);
  }
  return check_done();
}
