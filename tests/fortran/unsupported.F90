! What the models of flang's library leave out is an error, at the link or as the derivative runs.
! REQUIRES: flang
! RUN: %cotan_fortran %s -o %t
! RUN: for c in a f r; do not %t $c; done 2>&1 | FileCheck %s
! RUN: mkdir -p %t.modules
! RUN: not cotan fortran -module-dir %t.modules -DKIND %s -o %t 2>&1 | FileCheck %s --check-prefix=KIND
#define GRAD(f) call cotan_dup(x, dx); call cotan_grad(f); e = f(x)
module cases
  use cotan
  implicit none
  type :: inner
    real :: v
  contains
    procedure :: set
    generic :: assignment(=) => set
  end type
  type :: outer
    type(inner) :: part
  end type
  type :: ending
    real :: v
  contains
    final :: finish
  end type
contains
  elemental subroutine set(to, from)
    class(inner), intent(inout) :: to
    type(inner), intent(in) :: from
    to%v = 2*from%v
  end subroutine

  subroutine finish(all)
    type(ending), intent(inout) :: all(:)
    all%v = 0
  end subroutine

  real function assigns(x)
    real, intent(in) :: x
    type(outer) :: a, b
    a%part%v = x
    ! CHECK: unsupported.F90:[[@LINE+1]]:{{.*}} a component has a defined assignment
    b = a
    assigns = b%part%v
  end function

  ! CHECK: a FINAL procedure that takes an array
  real function finalizes(x)
    real, intent(in) :: x
    type(ending) :: a(2)
    a%v = x
    finalizes = a(1)%v*a(2)%v
  end function

  ! CHECK: an array of more than 7 dimensions
  real function eight(x)
    real, intent(in) :: x
    real :: a(2, 1, 1, 1, 1, 1, 1, 1)
    a = x
    eight = norm2(a)
  end function

#ifdef KIND
  real function extended(x)
    real, intent(in) :: x
    real(selected_real_kind(18)) :: a(2)
    a = x
    ! KIND: unsupported.F90:[[@LINE+1]]:{{.*}} error: cannot differentiate the call to {{.*}}Norm2
    extended = real(norm2(a))
  end function
#endif
end module

program unsupported
  use cases
  implicit none
  real :: x = 3, dx = 0, e
  character :: which
  call get_command_argument(1, which)
  select case (which)
#ifdef KIND
  case default; GRAD(extended)
#else
  case ("a"); GRAD(assigns)
  case ("f"); GRAD(finalizes)
  case ("r"); GRAD(eight)
#endif
  end select
end program
