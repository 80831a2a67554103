! REQUIRES: flang
! RUN: %cotan_fortran -O2 %s -o %t 2>&1 | FileCheck %s
! RUN: %t
#include "Inputs/checks.F90"

module cases
  use checks, only: dp
  implicit none
contains
  real(dp) function allocatables(x)
    real(dp), intent(in) :: x(:)
    real(dp), allocatable :: w(:), v(:), m(:, :)
    integer :: i, k
    w = x*x(1)
    allocate (v, source=sin(w))
    do i = 1, 2
      w = [w(2:), v(i)*w(1), (x(k)*k, k=1, i)]
    end do
    call move_alloc(w, v)
    allocate (m(0:1, 3))
    m = reshape(v(1:6), [2, 3])
    allocatables = sum(v**2) + m(0, 2)*m(1, 3)
    deallocate (m)
  end function

  real(dp) function sections(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: automatic(size(x))
    automatic = x
    automatic(2:) = automatic(:size(x) - 1)*automatic(2:)
    automatic(6:1:-1) = automatic
    automatic([1, 3]) = automatic([3, 2])
    call square(3, automatic(1:5:2))
    sections = dot_product(automatic, x)
  end function

  subroutine square(n, y)
    integer, intent(in) :: n
    real(dp), intent(inout) :: y(n)
    y = y*y
  end subroutine

  real(dp) function masks(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: y(size(x))
    integer :: i
    y = x
    where (y > 0)
      y = log(y)
    elsewhere
      y = y*y(size(y):1:-1)
    end where
    forall (i=2:size(y), x(i) < 1.5) y(i) = y(i - 1)*y(i)
    do concurrent(i=1:size(y))
      y(i) = y(i) + i*x(i)
    end do
    masks = sum(y**2)
  end function

  real(dp) function pointers(x)
    real(dp), intent(in) :: x(:)
    real(dp), pointer :: heap(:), odd(:), matrix(:, :)
    allocate (heap(size(x)))
    heap = x
    odd => heap(1::2)
    matrix(1:2, 1:3) => heap
    odd = odd*matrix(2, :)
    pointers = sum(heap**2)
    deallocate (heap)
  end function

  real(dp) function input_and_output(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: y(size(x)), noise(2)
    character(40) :: text
    y = x**2
    ! CHECK: arrays.F90:[[@LINE+1]]:{{.*}} warning: this writes values that carry derivatives
    write (text, "(7f5.1)") y(1), y
    call random_number(noise)
    text = "2.5 3.5 4.5"
    read (text, *) y(1), y(3:4)
    if (any(noise > 1)) error stop
    input_and_output = dot_product(x, y)
  end function

  real(dp) function same_storage(x)
    real(dp), intent(in) :: x(:)
    real(dp), save :: kept(6)
    real(dp) :: flat(6), grid(2, 3)
    equivalence(flat, grid)
    kept = x**3
    flat = transfer(kept, flat)
    same_storage = grid(1, 2)*grid(2, 3)
  end function
end module

program arrays
  use checks
  use cases
  implicit none
  CHECK(allocatables)
  CHECK(sections)
  CHECK(masks)
  CHECK(pointers)
  CHECK(input_and_output)
  CHECK(same_storage)
  call finish()
end program
