! Comparisons and finite differences. A test includes this file first.
! CHECK(f) compares both modes of a function of six numbers with finite differences.
#define CHECK(f) call start(); call cotan_dup(at, gradient); call cotan_grad(f); value = f(at); call cotan_dup(at, direction); call cotan_jvp(f, tangent); value = f(at); call compare(#f, f)

module checks
  use cotan
  implicit none
  integer, parameter :: dp = kind(1d0)
  integer :: failures = 0
  real(dp), allocatable :: at(:), gradient(:), direction(:)
  real(dp) :: value, tangent
  abstract interface
    real(dp) function objective(x)
      import :: dp
      real(dp), intent(in) :: x(:)
    end function
  end interface
contains
  subroutine start()
    at = [0.7_dp, -1.3_dp, 0.4_dp, 1.9_dp, -0.6_dp, 1.1_dp]
    direction = [0.3_dp, 1.0_dp, -0.8_dp, 0.5_dp, 0.9_dp, -0.2_dp]
    gradient = 0*at
  end subroutine

  subroutine expect(what, got, want, tolerance)
    character(*), intent(in) :: what
    real(dp), intent(in) :: got(:), want(:)
    real(dp), intent(in), optional :: tolerance
    real(dp) :: limit
    limit = 1e-12_dp
    if (present(tolerance)) limit = tolerance
    if (all(abs(got - want) <= limit*max(1.0_dp, abs(want)))) return
    print *, what, ": got", got, "want", want
    failures = failures + 1
  end subroutine

  ! Fourth-order central differences.
  subroutine compare(what, f)
    character(*), intent(in) :: what
    procedure(objective) :: f
    real(dp), parameter :: h = 1e-4_dp
    real(dp) :: slopes(size(at)), step(size(at))
    integer :: i
    do i = 1, size(at)
      step = 0
      step(i) = h
      slopes(i) = (8*(f(at + step) - f(at - step)) - f(at + 2*step) + f(at - 2*step))/(12*h)
    end do
    call expect(what//" value", [value], [f(at)])
    call expect(what//" gradient", gradient, slopes, 1e-8_dp)
    call expect(what//" tangent", [tangent], [dot_product(slopes, direction)], 1e-8_dp)
    if (all(abs(slopes) < 1e-6_dp)) error stop "this case has no slope"
  end subroutine

  subroutine finish()
    if (failures > 0) error stop 1
  end subroutine
end module
