! The comments say what each line must be.
module model
  implicit none
contains
  real(8) function chain(x, k, n)
    real(8), intent(in) :: x, k
    integer, intent(in) :: n
    real(8) :: rate
    integer :: i
    rate = sqrt(k)                ! is: constant
    chain = x
    do i = 1, n
      chain = sin(chain * rate)   ! is: active saved checkpointed 8
    end do
  end function
end module

program main
  use cotan
  use model
  implicit none
  real(8) :: x = 0.5, dx = 0, k = 2, y
  call cotan_dup(x, dx)
  call cotan_grad(chain)
  y = chain(x, k, 10 + command_argument_count())
  print *, y, dx                  ! is: unmarked
end program
