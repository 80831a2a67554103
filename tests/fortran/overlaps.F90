! A variable that reaches its call by a way that has no shadow stops the program. Near misses do not.
! REQUIRES: flang
! DEFINE: %{run} = %t && for c in 1 2 3 4 5 6 7 8 9 10 11 12; do not %t $c; done 2>&1 | FileCheck %s
! RUN: %cotan_fortran -O0 %s -o %t && %{run}
! RUN: %cotan_fortran -O2 %s -o %t && %{run}
#define GRAD(f) call cotan_dup(x, dx); call cotan_grad(f); e = f
module cases
  use cotan
  implicit none
  type :: box
    integer :: n = 0
    real, pointer :: p(:) => null()
    real, allocatable :: w(:)
  end type
  real, pointer :: shared(:) => null()
contains
  real function dot(a, b)
    real, intent(in) :: a(:), b(:)
    dot = sum(a*b)
  end function

  real function fixed(b)
    real, intent(in) :: b(2)
    fixed = sum(b*b)
  end function

  real function mixed(a, b)
    real, intent(in) :: a, b(2)
    mixed = a*b(2)
  end function

  real function boxed(a, b)
    real, intent(in) :: a(:)
    type(box), intent(in) :: b
    boxed = sum(a*b%p)
  end function

  real function by_name(a)
    real, intent(in) :: a(:)
    by_name = sum(a*shared)
  end function

  ! Two dummies are two variables, even if the caller passes one for both.
  subroutine partial(x, dx, y)
    real :: x(:), dx(:), y(:), e
    GRAD(dot)(x, y)
  end subroutine

  subroutine expect(got, want)
    real :: got(:)
    integer :: want(:)
    if (any(got /= want)) print *, "got", got, "want", want
    if (any(got /= want)) error stop 1
    got = 0
  end subroutine
end module

program overlaps
  use cases
  implicit none
  real, target :: x(3), y(3)
  real, pointer :: p(:)
  real :: dx(3), rows(2, 3), long(4), e
  type(box) :: b, db
  integer :: order(3), which
  character(2) :: word
  x = [1, 2, 3]; y = [4, 5, 6]; long = [1, 2, 3, 4]; order = [3, 2, 1]; dx = 0; rows = 0
  p => x; b%p => x; shared => x; b%w = x; db%w = dx
  call get_command_argument(1, word)
  read (word, '(i2)') which
  select case (which)
  case (1)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} is copied or computed with
    GRAD(fixed)(x(1:3:2))
  case (2)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} is copied or computed with
    GRAD(dot)(x, x(order))
  case (3)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} is copied or computed with
    GRAD(dot)(x, 2*p)
  case (4)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} is copied or computed with
    GRAD(dot)(x, cshift(x, 1))
  case (5)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} is copied or computed with
    call cotan_dup(b, db); call cotan_grad(boxed); e = boxed(b%w(order), b)
  case (6)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} by a pointer or a target
    GRAD(dot)(x, p)
  case (7)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} by a pointer or a target
    GRAD(boxed)(x, b)
  case (8)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} by a pointer or a target
    GRAD(by_name)(x)
  case (9)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} by a pointer or a target
    GRAD(by_host)(x)
  case (10)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} by a pointer or a target
    call cotan_dup(p, dx); call cotan_grad(dot); e = dot(p, x)
  case (11)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} overlaps that of an earlier one
    call cotan_dup(y, dx); GRAD(dot)(x, y)
  case (12)  ! CHECK: overlaps.F90:[[@LINE+1]]:{{.*}} overlaps that of an earlier one
    call cotan_dup(x, rows(2, :)); call cotan_dup(e, rows(2, 3)); call cotan_grad(mixed); e = mixed(e, x)
  case default
    call cotan_dup(x, rows(1, :)); call cotan_dup(p, rows(2, :)); call cotan_grad(dot); e = dot(x, p)
    call expect(rows(1, :), [1, 2, 3]); call expect(rows(2, :), [1, 2, 3])
    call cotan_dup(shared, rows(1, :)); GRAD(by_name)(x)
    call expect(dx, [1, 2, 3]); call expect(rows(1, :), [1, 2, 3])
    call cotan_dup(b%p, rows(1, :)); GRAD(boxed)(x, b)
    call expect(dx, [1, 2, 3]); call expect(rows(1, :), [1, 2, 3])
    p => y; b%p => y
    GRAD(dot)(x, size(x)*p(order)); e = dot(y, y)
    call expect(dx, [18, 15, 12])
    GRAD(boxed)(x, b)
    call expect(dx, [4, 5, 6])
    GRAD(dot)(x, cotan_stop_gradient(x(2))*y)
    call expect(dx, [8, 10, 12])
    GRAD(fixed)(x(2:which + 3:which + 1))
    call expect(dx, [0, 4, 6])
    call cotan_dup(long(1), dx(1)); call cotan_grad(mixed); e = mixed(long(1), long(2:4:2))
    call expect(dx, [4, 0, 0])
    call partial(x, dx, x)
    call expect(dx, [1, 2, 3])
  end select
contains
  real function by_host(a)
    real, intent(in) :: a(:)
    by_host = sum(a*p)
  end function
end program
