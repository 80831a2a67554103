! OpenMP's directives in Fortran. Every region runs in parallel, or it would warn.
! REQUIRES: flang, openmp
! RUN: %cotan_fortran -O2 -fopenmp %s -o %t 2>&1 | not grep 'one thread'
! RUN: env OMP_NUM_THREADS=1 %t && env OMP_NUM_THREADS=2 %t && env OMP_NUM_THREADS=4 %t
#include "../fortran/Inputs/checks.F90"

module cases
  use checks, only: dp
  use omp_lib
  implicit none
contains
  real(dp) function schedules(x) result(total)
    real(dp), intent(in) :: x(:)
    integer :: i
    total = 0
    !$omp parallel do reduction(+:total)
    do i = 1, size(x)
      total = total + sin(x(i)*x(1))*(omp_get_thread_num() + 1)
    end do
    !$omp parallel do reduction(+:total) schedule(dynamic, 2)
    do i = size(x), 2, -1
      total = total + x(i)*x(i - 1)
    end do
    !$omp parallel do reduction(+:total) schedule(static, 2) if (size(x) > 2) num_threads(3)
    do i = 1, size(x)
      total = total + x(i)**3*(omp_get_thread_num() + 1)
    end do
    !$omp parallel do reduction(+:total) schedule(static, 2)
    do i = 7, size(x)
      total = total + x(i)
    end do
  end function

  real(dp) function reductions(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: top, times
    real(dp), allocatable :: bins(:)
    integer :: i
    top = -9
    times = x(2)
    bins = [0, 0]
    !$omp parallel do reduction(max:top) reduction(*:times) reduction(+:bins)
    do i = 1, size(x)
      top = max(top, x(i)*x(1))
      times = times*x(i)
      bins(1 + mod(i, 2)) = bins(1 + mod(i, 2)) + x(i)**2
    end do
    reductions = top*times + bins(1)/bins(2)
  end function

  real(dp) function privates(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: scale, last, row(3), table(size(x), 3)
    real(dp), allocatable :: work(:)
    integer :: i, j
    scale = x(1)*x(2)
    allocate (work(size(x)))
    !$omp parallel do collapse(2) private(row, work) firstprivate(scale) lastprivate(last)
    do i = 1, size(x)
      do j = 1, 3
        row = scale*x(j:j + 2)
        work = sin(x*x(i))
        last = sum(row)*work(j)
        table(i, j) = last
      end do
    end do
    privates = sum(table**2) + last
  end function

  real(dp) function one_at_a_time(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: total, times, shared
    integer :: i
    total = 0
    times = 1
    !$omp parallel private(shared)
    !$omp single
    shared = x(1)*x(3)
    !$omp end single copyprivate(shared)
    !$omp do
    do i = 1, size(x)
      !$omp atomic
      total = total + x(i)*shared
      !$omp critical
      times = times*(x(i) + shared)
      !$omp end critical
    end do
    !$omp sections
    total = sin(total)
    !$omp section
    times = times*x(4)
    !$omp end sections
    !$omp end parallel
    one_at_a_time = total*times
  end function

  subroutine smooth(u, next)
    real(dp), intent(in) :: u(:)
    real(dp), intent(inout) :: next(:)
    integer :: i
    !$omp do
    do i = 2, size(u) - 1
      next(i) = u(i) + 0.3_dp*sin(u(i - 1) - u(i + 1))
    end do
  end subroutine

  real(dp) function steps(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: u(size(x)), next(size(x))
    integer :: t
    u = x
    next = x
    !$omp parallel private(t)
    do t = 1, size(x)
      call smooth(u, next)
      !$omp workshare
      u = 0.9_dp*next
      !$omp end workshare
    end do
    !$omp end parallel
    steps = sum(u**2)
  end function
end module

program directives
  use checks
  use cases
  implicit none
  CHECK(schedules)
  CHECK(reductions)
  CHECK(privates)
  CHECK(one_at_a_time)
  CHECK(steps)
  call finish()
end program
