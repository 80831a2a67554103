! The mixture workload: the log-likelihood of a Gaussian mixture with full covariances.
! It has the data of bench/workloads/mixture.c, and prints what that does.
module mixture
  implicit none
  integer, parameter :: dp = kind(1d0)
contains
  pure real(dp) function log_sum_exp(v)
    real(dp), intent(in) :: v(:)
    real(dp) :: top
    top = maxval(v)
    log_sum_exp = top + log(sum(exp(v - top)))
  end function

  ! A component is a log weight, a mean, and the packed rows of a triangular precision factor.
  real(dp) function objective(points, components) result(total)
    real(dp), intent(in) :: points(:, :), components(:, :)
    real(dp) :: centred(size(points, 1)), score(size(components, 2)), z
    integer :: dim, n, k, i, row
    dim = size(points, 1)
    total = 0
    do n = 1, size(points, 2)
      do k = 1, size(components, 2)
        centred = points(:, n) - components(2:dim + 1, k)
        score(k) = components(1, k)
        row = dim + 1
        do i = 1, dim
          z = (1 + components(row + i, k)**2)*centred(i) &
              + dot_product(components(row + 1:row + i - 1, k), centred(:i - 1))
          score(k) = score(k) - 0.5_dp*z**2
          row = row + i
        end do
      end do
      total = total + log_sum_exp(score)
    end do
    total = total/size(points, 2)
  end function
end module

program benchmark
  use, intrinsic :: iso_fortran_env, only: int64
  use cotan
  use mixture
  implicit none
  integer, parameter :: dim = 32, stride = 1 + dim + dim*(dim + 1)/2
  real(dp), parameter :: step = 1e-6_dp
  real(dp), allocatable :: points(:, :), x(:, :), dx(:, :), direction(:, :)
  real(dp) :: value, best, start, slope, error
  integer(int64) :: state = 1
  integer :: scale = 1, run
  character(16) :: text

  call get_command_argument(1, text)
  if (text /= "") read (text, *) scale
  points = uniform(dim, 2000*scale, 1.0_dp)
  x = uniform(stride, 16, 0.2_dp)
  allocate (dx, mold=x)
  best = huge(best)
  do run = 1, 20
    start = now()
    dx = 0
    call cotan_dup(x, dx)
    call cotan_grad(objective)
    value = objective(points, x)
    best = min(best, now() - start)
  end do
  direction = uniform(stride, 16, 1.0_dp)
  slope = (objective(points, x + step*direction) - objective(points, x - step*direction))/(2*step)
  error = abs(slope - sum(dx*direction))/norm2(dx)
  print '(a, g0.6, a, g0.2)', "seconds=", best, " error=", error
  if (.not. error < 1e-4_dp) error stop 1
contains
  function uniform(rows, columns, limit)
    integer, intent(in) :: rows, columns
    real(dp), intent(in) :: limit
    real(dp) :: uniform(rows, columns)
    integer :: i, j
    do j = 1, columns
      do i = 1, rows
        state = int(state*6364136223846793005_16 + 1442695040888963407_16, int64)
        uniform(i, j) = limit*(2*(shiftr(state, 11)/2.0_dp**53) - 1)
      end do
    end do
  end function

  real(dp) function now()
    integer(int64) :: count, rate
    call system_clock(count, rate)
    now = real(count, dp)/rate
  end function
end program
