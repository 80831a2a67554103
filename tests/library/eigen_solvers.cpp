// Decompositions and complex matrices, with the SIMD that every processor of the family has.
// REQUIRES: eigen
// RUN: %cotan_cxx -O0 %s -o %t && %t
#include <eigen3/Eigen/Eigenvalues>
#include <eigen3/Eigen/LU>

#include "Inputs/gradient.h"

static double decomposed(const double *x, int n) {
  Eigen::Matrix2d a = Eigen::Map<const Eigen::Matrix2d>(x);
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix2d> modes;
  modes.computeDirect(a + a.transpose());
  Eigen::Vector2d solution = a.fullPivLu().solve(Eigen::Map<const Eigen::Vector2d>(x + n - 2));
  return modes.eigenvalues().dot(solution) + a.jacobiSvd().singularValues()(1);
}
DEFINE_CHECK(decomposed)

static double in_complex(const double *x, int n) {
  Eigen::Map<const Eigen::Matrix2cd> a(reinterpret_cast<const std::complex<double> *>(x + n - 8));
  return (a * a.adjoint() * a).trace().imag() + a.cwiseAbs2().sum();
}
DEFINE_CHECK(in_complex)

int main() {
  check_decomposed(6);
  check_in_complex(8);
  return check_done();
}
