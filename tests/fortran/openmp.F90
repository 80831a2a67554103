! Directives of OpenMP, on three threads.
! REQUIRES: flang, openmp
! RUN: %cotan_fortran -O2 -fopenmp %s -o %t && env OMP_NUM_THREADS=3 %t
#include "Inputs/checks.F90"

module cases
  use checks, only: dp
  use omp_lib
  implicit none
contains
  real(dp) function sums(x) result(s)
    real(dp), intent(in) :: x(:)
    real(dp) :: t
    integer :: i
    s = 0
    !$omp parallel do private(t) reduction(+:s)
    do i = 1, 100
      t = x(mod(i, 6) + 1)*x(1)
      s = s + sin(t*i/50)
    end do
  end function

  real(dp) function stencil(x)
    real(dp), intent(in) :: x(:)
    real(dp), allocatable :: u(:,:), v(:,:)
    integer :: i, j, k
    allocate(u(0:9,0:9), v(0:9,0:9))
    u = x(1); u(3:8,4) = x; v = u
    !$omp parallel private(k)
    do k = 1, 5
      !$omp do collapse(2) schedule(dynamic)
      do j = 1, 8
        do i = 1, 8
          v(i,j) = u(i,j) + 0.1_dp*x(3)*(u(i-1,j)+u(i+1,j)+u(i,j-1)+u(i,j+1)-4*u(i,j))
        end do
      end do
      !$omp workshare
      u = v
      !$omp end workshare
    end do
    !$omp end parallel
    stencil = sum(u**2)
  end function

  real(dp) function arrays(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: f(3), top, a, c, w(size(x))
    real(dp), allocatable :: t(:)
    integer :: i
    f = 0; top = -huge(top); a = 0; c = 1; t = x
    !$omp parallel do reduction(+:f) reduction(max:top) firstprivate(t) private(w)
    do i = 1, 12
      w = t*i/10
      f = f + sin(w(1:3))*w(4:6)
      top = max(top, cos(w(2)))
      !$omp atomic
      a = a + w(1)*w(2)
      !$omp critical
      c = c*(1 + w(3)/10)
      !$omp end critical
    end do
    arrays = product(f) + top + a*c + 0*omp_get_max_threads()
  end function

  real(dp) function by_thread(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: part(0:2)
    integer :: me
    part = 0
    !$omp parallel num_threads(3) private(me)
    me = omp_get_thread_num()
    part(me) = product(x(me+1::omp_get_num_threads()))
    !$omp barrier
    !$omp single
    by_thread = sum(part**2)
    !$omp end single
    !$omp end parallel
  end function
end module

program openmp
  use checks
  use cases
  implicit none
  CHECK(sums)
  CHECK(stencil)
  CHECK(arrays)
  CHECK(by_thread)
  call finish()
end program
