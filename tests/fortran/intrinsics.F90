! At -O0 flang calls its library for these, and at -O2 it writes most of them out.
! REQUIRES: flang
! RUN: %cotan_fortran -O0 %s -o %t && %t
! RUN: %cotan_fortran -O2 %s -o %t && %t
#include "Inputs/checks.F90"

module cases
  use checks, only: dp
  implicit none
contains
  real(dp) function reductions(x)
    real(dp), intent(in) :: x(:)
    reductions = sum(x**2)*product(x(1:5:2)) + dot_product(x(1:3), x(6:4:-1)) + norm2(x) &
                 + maxval(x)*minval(x) + sum(x, mask=x > 0)*maxval(x, mask=x < 1) + x(maxloc(x, 1))
  end function

  real(dp) function along_dimensions(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: a(2, 3)
    a = reshape(x, [2, 3])
    along_dimensions = dot_product(sum(a, dim=1), maxval(a, dim=1)) &
                       + dot_product(norm2(a, dim=2), product(a, dim=2, mask=a > -1))
  end function

  real(dp) function products(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: a(2, 3), b(3, 2)
    a = reshape(x, [2, 3])
    b = transpose(sin(a))
    products = sum(matmul(a, b)**2) + sum(matmul(x(1:2), a)*matmul(transpose(a), x(5:6)))
  end function

  real(dp) function shuffles(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: a(3, 2)
    a = reshape(x(1:4), [3, 2], pad=x(5:5), order=[2, 1])*spread(x(4:6), 2, 2)
    shuffles = sum(cshift(x, 2)*eoshift(x, -1, x(2))) + sum(a*cshift(a, [1, 2], 1)) &
               + sum(unpack(pack(x, x > 0)**2, x < 1, x)*x)
  end function

  real(dp) function scalars(x)
    real(dp), intent(in) :: x(:)
    integer :: n
    n = size(x) - 3
    scalars = mod(x(4), x(1)) + modulo(x(2), x(3)) + sign(x(1), x(2))*dim(x(4), x(6)) + x(5)**n &
              + x(6)**x(1) + atan2(x(1), x(2)) + hypot(x(3), x(4)) + erfc_scaled(x(1)) + gamma(x(6)) &
              + max(x(1), x(2))*merge(x(3), x(4), n > 0) + scale(x(2), n)*fraction(x(4))
  end function

  real(dp) function complex_numbers(x)
    real(dp), intent(in) :: x(:)
    complex(dp) :: z(3), w
    z = cmplx(x(1:3), x(4:6), dp)
    w = sum(z)*exp(z(1))/z(2) + dot_product(z, z**2) + sqrt(z(3))**size(z)
    complex_numbers = abs(w) + aimag(conjg(w)*z(1))
  end function
end module

program intrinsics
  use checks
  use cases
  implicit none
  CHECK(reductions)
  CHECK(along_dimensions)
  CHECK(products)
  CHECK(shuffles)
  CHECK(scalars)
  CHECK(complex_numbers)
  call finish()
end program
