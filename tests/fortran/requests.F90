! Each way in which a variable reaches a procedure, against closed forms.
! REQUIRES: flang
! RUN: %cotan_fortran -O2 %s -o %t && %t
#include "Inputs/checks.F90"

module cases
  use checks
  implicit none
  real(dp) :: stiffness, table(2)
  real(dp), allocatable :: masses(:)
  type :: model
    integer :: power = 2
    real(dp) :: gain
    real(dp), allocatable :: weights(:)
  contains
    procedure :: loss
  end type
contains
  real(dp) function cubes(x)
    real(dp), intent(in) :: x(:)
    cubes = sum(x**3)
  end function

  subroutine scaled(n, x, y, factor, label, shift)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n)
    real(dp), intent(out) :: y(n)
    real(dp), value :: factor
    character(*), intent(in) :: label
    real(dp), intent(in), optional :: shift
    y = factor*x**len(label)
    if (present(shift)) y = y + shift
  end subroutine

  function pair(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: pair(2)
    pair = [x(1)*x(2), x(2) + cotan_stop_gradient(x(1))]
  end function

  real(dp) function loss(self)
    class(model), intent(in) :: self
    loss = self%gain*sum(self%weights**self%power)
  end function

  real(dp) function energy()
    energy = stiffness*table(2)*sum(masses**2)
  end function

  real function single(x)
    real, allocatable, intent(in) :: x(:)
    single = norm2(x)
  end function

  subroutine outputs_and_values()
    real(dp) :: x(2), dx(2), y(2), dy(2), k, dk
    x = [2, 3]; dx = 0; dy = [1, 10]; k = 5; dk = 0
    call cotan_dup(x, dx)
    call cotan_dup(y, dy)
    call cotan_dup(k, dk)
    call cotan_grad(scaled)
    call scaled(2, x, y, label="ab", factor=k)
    call expect("outputs", [y, dx, dy, dk], [20d0, 45d0, 20d0, 300d0, 0d0, 0d0, 94d0])
  end subroutine

  ! The rows are not contiguous, and x is a dummy argument.
  subroutine jacobians(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: rows(2, 2), columns(2, 2), unit(2, 2), y(2)
    integer :: i
    rows = 0
    unit = reshape([1, 0, 0, 1], [2, 2])
    do i = 1, 2
      call cotan_dup(x, rows(i, :))
      call cotan_grad(pair, unit(:, i))
      y = pair(x)
      call cotan_dup(x, unit(:, i))
      call cotan_jvp(pair, columns(:, i))
      y = pair(x)
    end do
    call expect("jacobians", [rows, columns, y], [3, 0, 2, 1, 3, 0, 2, 1, 6, 5]*1d0)
  end subroutine

  subroutine derived_types()
    type(model) :: m, dm
    real(dp) :: dw(2)
    m = model(gain=2, weights=[1, 3])
    dm = model(gain=0, weights=[0, 0])
    dw = 0
    call cotan_dup(m, dm)
    call cotan_grad(loss, 0.5_dp)
    value = m%loss()
    call cotan_dup(m%weights, dw)
    call cotan_grad(loss)
    value = loss(m)
    call expect("derived types", [value, dm%gain, dm%weights, dw], [20, 5, 2, 6, 4, 12]*1d0)
  end subroutine

  subroutine module_variables()
    real(dp) :: dk, dt, dm(2)
    stiffness = 2; table = [7, 3]; masses = [1, 2]; dk = 0; dt = 0; dm = 0
    call cotan_dup(stiffness, dk)
    call cotan_dup(table(2), dt)
    call cotan_dup(masses, dm)
    call cotan_grad(energy)
    value = energy()
    call expect("module variables", [value, dk, dt, dm], [30, 15, 10, 12, 24]*1d0)
  end subroutine

  subroutine allocatable_dummies()
    real, allocatable :: x(:), dx(:)
    real :: length
    x = [3, 4]; dx = [0, 0]
    call cotan_dup(x, dx)
    call cotan_grad(single)
    length = single(x)
    call expect("allocatable dummies", real([length, dx], dp), [5d0, 0.6d0, 0.8d0], 1d-6)
  end subroutine

  real(dp) function apply(f, x)
    procedure(objective) :: f
    real(dp), intent(in) :: x(:)
    apply = f(x)**2
  end function

  subroutine hosts(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: a, da, dx(size(x))
    procedure(objective), pointer :: p
    a = 2; da = 0; dx = 0
    call cotan_dup(a, da)
    call cotan_dup(x, dx)
    call cotan_grad(inner)
    value = inner(x)
    call expect("host", [value, da, dx], [12, 6, 6, 4]*1d0)
    da = 0
    call cotan_dup(a, da)
    call cotan_grad(apply)
    value = apply(inner, x)
    call expect("passed with its host", [value, da], [144, 144]*1d0)
    p => cubes
    dx = 0
    call cotan_dup(x, dx)
    call cotan_grad(p)
    value = p(x)
    call expect("pointer", dx, 3*x**2)
  contains
    real(dp) function inner(y)
      real(dp), intent(in) :: y(:)
      inner = a*y(1)*x(2)
    end function
  end subroutine

  subroutine gradient_of_cubes(x, g)
    real(dp), intent(in) :: x(:)
    real(dp), intent(out) :: g(:)
    real(dp) :: total
    g = 0
    call cotan_dup(x, g)
    call cotan_grad(cubes)
    total = cubes(x)
  end subroutine

  subroutine second_order()
    real(dp) :: x(2), v(2), g(2), product(2)
    x = [2, 3]; v = [1, -1]
    call cotan_dup(x, v)
    call cotan_dup(g, product)
    call cotan_jvp(gradient_of_cubes)
    call gradient_of_cubes(x, g)
    call expect("second order", [g, product], [3*x**2, 6*x*v])
  end subroutine
end module

program requests
  use cases
  implicit none
  call outputs_and_values()
  call jacobians([2d0, 3d0])
  call derived_types()
  call module_variables()
  call allocatable_dummies()
  call hosts([2d0, 3d0])
  call second_order()
  call finish()
end program
