// Input that overwrites active memory makes it constant; what it does not reach stays active.
// RUN: %cotan_cxx -O0 %s -o %t && %t
// RUN: %cotan_cxx -O2 %s -o %t && %t
#include <cstdio>
#include <sstream>
#include <vector>

#include "Inputs/gradient.h"

static double chained(const std::vector<double> &v, const double *x) {
  double y = 1;
  for (size_t i = 0; i < v.size(); i++) y = y * v[i] + x[i];
  return y;
}

static double scanned(const double *x, int n) {
  std::vector<double> v(x, x + n);
  char word[8];
  int used = 0;
  (void)sscanf("1.5 7 ab% 2 stop", "%lf %*d %7[^]%]%%%n %lg %lf", v.data(), word, &used, &v[2],
               &v[3]);
  return used * chained(v, x);
}
DEFINE_CHECK(scanned)

static double from_file(const double *x, int n) {
  std::vector<double> v(x, x + n);
  const double stored[] = {2, 3};
  FILE *file = tmpfile();
  (void)fwrite(stored, sizeof stored, 1, file);
  (void)fseek(file, 0, SEEK_SET);
  size_t got = fread(v.data(), sizeof(double), v.size(), file);
  (void)fclose(file);
  return (double)got * chained(v, x);
}
DEFINE_CHECK(from_file)

static double from_streams(const double *x, int n) {
  std::vector<double> v(x, x + n);
  const double stored = 0.75;
  std::istringstream text("1.5 no"), binary(std::string((const char *)&stored, sizeof stored));
  text >> v[1] >> v[2] >> v[3];
  binary.read((char *)v.data(), 2 * sizeof(double));
  return chained(v, x) + v[0] * v[1] * x[2];
}
DEFINE_CHECK(from_streams)

int main() {
  check_scanned(5);
  check_from_file(4);
  check_from_streams(5);
  return check_done();
}
