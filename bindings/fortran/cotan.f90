! cotan.f90: derivatives of Fortran procedures. Build with `cotan fortran`.
!
!   call cotan_dup(x, dx)     ! dx is the shadow of x
!   call cotan_grad(energy)   ! the next call of energy also adds its gradient to dx
!   e = energy(x, n)
!
! The call itself is an ordinary one, so flang checks it and passes arguments of every kind. The
! procedures here are defined nowhere: cotan replaces them at the link.
module cotan
  use, intrinsic :: iso_c_binding, only: c_double, c_float
  implicit none
  private
  public :: cotan_dup, cotan_grad, cotan_jvp, cotan_inactive, cotan_stop_gradient

  ! Gives a variable a shadow of its own type and shape, for the next request. The variable is an
  ! argument of that call, or one of a module, a common block or the host.
  interface cotan_dup
    subroutine f__cotan_fortran_dup(variable, shadow)
      class(*), target :: variable(..), shadow(..)
    end subroutine
  end interface

  ! The next call of `f` runs in reverse mode, and adds to the shadows. A function's result is seeded
  ! with `seed`, or else with 1, and an output with what its shadow holds.
  interface cotan_grad
    subroutine f__cotan_fortran_grad(f, seed)
      external :: f
      class(*), intent(in), optional, target :: seed(..)
    end subroutine
  end interface

  ! The next call of `f` runs in forward mode, along the direction that the shadows hold. The
  ! derivative of a function's result goes to `tangent`, and that of an output to its shadow.
  interface cotan_jvp
    subroutine f__cotan_fortran_jvp(f, tangent)
      external :: f
      class(*), intent(inout), optional, target :: tangent(..)
    end subroutine
  end interface

  ! Declares, for the whole program, that no derivative passes through `f`.
  interface cotan_inactive
    subroutine f__cotan_fortran_inactive(f)
      external :: f
    end subroutine
  end interface

  ! The value of `x`, with a derivative of zero.
  interface cotan_stop_gradient
    pure real(c_float) function stop_float(x) bind(c, name="__cotan_stop_f32")
      import :: c_float
      real(c_float), value :: x
    end function
    pure real(c_double) function stop_double(x) bind(c, name="__cotan_stop_f64")
      import :: c_double
      real(c_double), value :: x
    end function
  end interface
end module
