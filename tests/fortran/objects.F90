! Derived types, polymorphism, and procedures as values.
! REQUIRES: flang
! RUN: %cotan_fortran -O2 %s -o %t && %t
#include "Inputs/checks.F90"

module cases
  use checks, only: dp, objective
  implicit none
  integer :: finished = 0

  type :: layer
    real(dp) :: bias = 0.5_dp
    real(dp), allocatable :: weights(:)
  end type
  type :: network
    type(layer), allocatable :: layers(:)
  contains
    final :: count_network
  end type

  type, abstract :: shape
  contains
    procedure(measure), deferred :: area
  end type
  abstract interface
    real(dp) function measure(self)
      import :: dp, shape
      class(shape), intent(in) :: self
    end function
  end interface
  type, extends(shape) :: circle
    real(dp) :: radius
  contains
    procedure :: area => circle_area
  end type
  type, extends(shape) :: polygon
    real(dp), allocatable :: sides(:)
  contains
    procedure :: area => polygon_area
  end type
contains
  subroutine count_network(self)
    type(network), intent(inout) :: self
    if (allocated(self%layers)) finished = finished + 1
  end subroutine

  real(dp) function components(x)
    real(dp), intent(in) :: x(:)
    type(network) :: net, copy
    integer :: i
    allocate (net%layers(2))
    do i = 1, 2
      net%layers(i)%weights = x(3*i - 2:3*i)
    end do
    copy = net
    net%layers(1)%weights = net%layers(2)%weights**2
    net%layers(2) = layer(x(1), x(2:4))
    components = 0
    do i = 1, 2
      associate (own => net%layers(i), old => copy%layers(i))
        components = components + own%bias*old%bias*dot_product(own%weights, old%weights)
      end associate
    end do
  end function

  real(dp) function circle_area(self)
    class(circle), intent(in) :: self
    circle_area = 3*self%radius**2
  end function

  real(dp) function polygon_area(self)
    class(polygon), intent(in) :: self
    polygon_area = product(self%sides)
  end function

  real(dp) function bindings(x)
    real(dp), intent(in) :: x(:)
    class(shape), allocatable :: s
    integer :: i
    bindings = 1
    do i = 1, 2
      if (x(i) > 0) then
        s = circle(x(i))
      else
        deallocate (s)
        allocate (s, source=polygon(x(i:)))
      end if
      bindings = bindings*s%area()
    end do
  end function

  real(dp) function unlimited(x)
    real(dp), intent(in) :: x(:)
    class(*), allocatable :: anything
    allocate (anything, source=x(1)*x(2))
    unlimited = 0
    select type (anything)
    type is (real(dp))
      unlimited = sin(anything)
    end select
  end function

  real(dp) function cubes(x)
    real(dp), intent(in) :: x(:)
    cubes = sum(x**3)
  end function

  real(dp) function procedure_pointers(x)
    real(dp), intent(in) :: x(:)
    procedure(objective), pointer :: p
    p => cubes
    if (x(1) < 0) p => unlimited
    procedure_pointers = p(x)*x(2)
  end function

  recursive real(dp) function halve(f, low, high, depth) result(area)
    interface
      real(dp) function f(t)
        import :: dp
        real(dp), intent(in) :: t
      end function
    end interface
    real(dp), intent(in) :: low, high
    integer, intent(in) :: depth
    real(dp) :: middle
    middle = (low + high)/2
    if (depth == 0) then
      area = f(middle)*(high - low)
    else
      area = halve(f, low, middle, depth - 1) + halve(f, middle, high, depth - 1)
    end if
  end function

  real(dp) function internal_procedures(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: rate
    rate = x(3)*x(4)
    internal_procedures = halve(integrand, x(1), x(6), 3)
  contains
    real(dp) function integrand(t)
      real(dp), intent(in) :: t
      integrand = exp(-rate*t)*x(2)
    end function
  end function

  recursive subroutine relax(step, y, rounds)
    interface
      subroutine step(y, rounds, flag)
        import :: dp
        real(dp), intent(inout) :: y
        integer, intent(in) :: rounds, flag
      end subroutine
    end interface
    real(dp), intent(inout) :: y
    integer, intent(in) :: rounds
    if (rounds == 0) return
    call relax(step, y, rounds - 1)
    call step(y, rounds, 0)
    call relax(step, y, rounds/2)
  end subroutine

  ! No plain procedure has the type of these two.
  real(dp) function only_internal_procedures(x) result(y)
    real(dp), intent(in) :: x(:)
    y = x(1)
    call relax(damp, y, 2)
    call relax(shift, y, 2)
  contains
    subroutine damp(y, rounds, flag)
      real(dp), intent(inout) :: y
      integer, intent(in) :: rounds, flag
      y = sin(y*x(2)) + rounds + flag
    end subroutine
    subroutine shift(y, rounds, flag)
      real(dp), intent(inout) :: y
      integer, intent(in) :: rounds, flag
      y = y + x(3)*x(rounds + flag)
    end subroutine
  end function
end module

program objects
  use checks
  use cases
  implicit none
  integer :: each
  value = components([1, 2, 3, 4, 5, 6]*1.0_dp)
  each = finished
  CHECK(components)
  if (finished /= 28*each) error stop "a derivative must finalize what its function does"
  CHECK(bindings)
  CHECK(unlimited)
  CHECK(procedure_pointers)
  CHECK(internal_procedures)
  CHECK(only_internal_procedures)
  call finish()
end program
