! A request that would give no derivative, or the wrong one, is an error at its line.
! REQUIRES: flang
! RUN: mkdir -p %t.modules && not cotan fortran -module-dir %t.modules %s -o %t 2>&1 | FileCheck %s
module cases
  use cotan
  implicit none
  real :: x(2), dx(2), y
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
end module

program refusals
end program
