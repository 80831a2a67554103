! A request that would give no derivative, or the wrong one, is an error at its line.
! REQUIRES: flang
! RUN: mkdir -p %t.modules && not cotan fortran -module-dir %t.modules %s -o %t 2>&1 | FileCheck %s
module cases
  use cotan
  implicit none
  real :: x(2), dx(2), y
  type :: model
    real :: rate
    real, allocatable :: state(:)
  end type
contains
  real function f(v)
    real, intent(in) :: v(:)
    f = sum(v**2)
  end function

  subroutine without_shadows()
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: this request has no variable with a shadow
    call cotan_grad(f)
    y = f(x)
  end subroutine

  subroutine without_a_call()
    call cotan_dup(x, dx)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: no call of this procedure follows
    call cotan_grad(f)
  end subroutine

  subroutine with_an_expression(v, dv)
    real :: v(2), dv(2)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: {{.*}} does not get the variable
    call cotan_dup(v, dv)
    call cotan_grad(f)
    y = f(2*v)
  end subroutine

  subroutine with_another_kind()
    call cotan_dup(x, dx)
    call cotan_grad(f, 1d0)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: the seed or tangent must have the type and kind
    y = f(x)
  end subroutine

  subroutine with_two_calls()
    call cotan_dup(x, dx)
    call cotan_grad(f)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: this statement calls {{.*}} twice
    y = f([f(x)])
    call cotan_dup(x, dx)
    call cotan_grad(f)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: this statement calls {{.*}} twice
    y = f(x) + &
        f(x)
  end subroutine

  function doubled(v)
    real, intent(in) :: v(:)
    real, allocatable :: doubled(:)
    doubled = 2*v
  end function

  subroutine with_an_allocatable_result()
    real :: z(2)
    call cotan_dup(x, dx)
    call cotan_grad(doubled, [1.0, 1.0])
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: the result of {{.*}} is allocatable
    z = doubled(x)
  end subroutine

  subroutine without_a_request()
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: no cotan_grad or cotan_jvp follows
    call cotan_dup(x, dx)
  end subroutine

  subroutine under_a_condition(wanted)
    logical, intent(in) :: wanted
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: this statement does not always run
    if (wanted) call cotan_dup(x, dx)
    call cotan_grad(f)
    y = f(x)
  end subroutine

  subroutine with_a_computed_shadow()
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: the shadow of this cotan_dup is an expression
    call cotan_dup(x, 2*dx)
    call cotan_grad(f)
    y = f(x)
  end subroutine

  complex function wave(v)
    real, intent(in) :: v(:)
    wave = cmplx(v(1), v(2))
  end function

  subroutine without_a_complex_seed()
    complex :: z
    call cotan_dup(x, dx)
    call cotan_grad(wave)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: {{.*}} is complex; give cotan_grad a seed
    z = wave(x)
  end subroutine

  function squares(v)
    real, intent(in) :: v(2)
    real :: squares(2)
    squares = v**2
  end function

  subroutine without_seeds()
    real :: z(2)
    call cotan_dup(x, dx)
    call cotan_grad(squares)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: {{.*}} returns several numbers; give
    z = squares(x)
  end subroutine

  subroutine advance(m)
    type(model), intent(inout) :: m
    m%state = m%rate*m%state
  end subroutine

  subroutine with_a_needless_seed(m, dm)
    type(model) :: m, dm
    call cotan_dup(m, dm)
    call cotan_grad(advance, 1.0)
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: {{.*}} has no real or complex result
    call advance(m)
  end subroutine

  subroutine with_a_part(m, dm)
    type(model) :: m, dm
    ! CHECK-DAG: refusals.F90:[[@LINE+1]]:{{.*}} error: this cotan_dup names a part of a variable
    call cotan_dup(m%state(2:), dm%state(2:))
    call cotan_grad(advance)
    call advance(m)
  end subroutine

  subroutine with_a_component(m, dm)
    type(model) :: m, dm
    call cotan_dup(m, dm)
    call cotan_grad(f)
    ! CHECK-DAG: refusals.F90:{{.*}} error: {{.*}} give that component a cotan_dup of its own
    y = f(m%state)
  end subroutine
end module

program refusals
end program
