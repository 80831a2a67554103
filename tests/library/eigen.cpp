// Eigen with its SIMD on, in fixed and dynamic sizes.
// REQUIRES: eigen
// RUN: %cotan_cxx -O2 -march=native -I/usr/include/eigen3 %s -o %t && %t
#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/Geometry>

#include "Inputs/gradient.h"

static double fixed_size(const double *x, int n) {
  Eigen::Map<const Eigen::Matrix4d> a(x);
  Eigen::Map<const Eigen::Vector3d> v(x + n - 3);
  Eigen::Matrix4d b = a * a.transpose() + Eigen::Matrix4d::Identity();
  Eigen::Vector3d turned = Eigen::Quaterniond(a.col(1)).normalized() * v;
  return b.inverse().trace() + turned.cross(v).norm() + a.cwiseAbs().maxCoeff();
}
DEFINE_CHECK(fixed_size)

// Ten rows are enough for the blocked matrix product.
static double dynamic_size(const double *x, int n) {
  Eigen::MatrixXd a = Eigen::Map<const Eigen::MatrixXd>(x, 10, n / 10);
  Eigen::MatrixXd b = a * a.transpose();
  b.diagonal().array() += 1;
  Eigen::VectorXd v = a.col(0).array().exp();
  return v.dot(b * v) / 100 + b.llt().solve(v).squaredNorm();
}
DEFINE_CHECK(dynamic_size)

int main() {
  check_fixed_size(19);
  check_dynamic_size(40);
  return check_done();
}
