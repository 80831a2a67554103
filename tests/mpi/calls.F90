! MPI's calls from Fortran. The gradient is that of the sum of all ranks' results.
! REQUIRES: flang, mpi
! RUN: %cotan_fortran -O2 -w %s -o %t %mpi_flags -lmpi_mpifh && %mpirun 3 %t
#include "../fortran/Inputs/checks.F90"
#define CHECK_RANKS(f) call start(); at = at + 0.1_dp*rank; call cotan_dup(at, gradient); call cotan_grad(f); value = f(at); call cotan_dup(at, direction); call cotan_jvp(f, tangent); value = f(at); call compare_ranks(#f, f)

module mpi
  include 'mpif-config.h'
  include 'mpif-constants.h'
  include 'mpif-handles.h'
  include 'mpif-externals.h'
  include 'mpif-sentinels.h'
end module

module cases
  use checks
  use mpi
  implicit none
  integer, parameter :: world = MPI_COMM_WORLD, double = MPI_DOUBLE_PRECISION
  integer :: rank, ranks, left, right, column, code
contains
  subroutine compare_ranks(what, f)
    character(*), intent(in) :: what
    procedure(objective) :: f
    real(dp) :: step(size(at)), slope, sums(2)
    step = 1e-4_dp*direction
    slope = (8*(f(at + step) - f(at - step)) - f(at + 2*step) + f(at - 2*step))/12e-4_dp
    call MPI_Allreduce([dot_product(gradient, direction), slope], sums, 2, double, MPI_SUM, world, code)
    call expect(what//" value", [value], [f(at)])
    call expect(what//" gradient", sums(1:1), sums(2:2), 1e-8_dp)
    call expect(what//" tangent", [tangent], [slope], 1e-8_dp)
  end subroutine

  real(dp) function pairs(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: y(6), grid(2, 3)
    integer :: status(MPI_STATUS_SIZE), count
    y = x*x
    if (rank > 0) call MPI_Recv(y, 6, double, left, 0, world, MPI_STATUS_IGNORE, code)
    y = y*x
    if (right > 0) call MPI_Send(y, 6, double, right, 0, world, code)
    grid = reshape(x, [2, 3])
    call MPI_Sendrecv(x(1::2), 3, double, right, 2, grid(2, 1), 1, column, MPI_ANY_SOURCE, 2, world, status, code)
    call MPI_Get_count(status, double, count, code)
    pairs = sum(sin(y)) + count*dot_product(grid(1, :), grid(2, :))*(status(MPI_SOURCE) + 1)
  end function

  real(dp) function halos(x)
    real(dp), intent(in) :: x(:)
    real(dp), allocatable, asynchronous :: u(:)
    integer :: requests(4), n, t, which
    n = size(x)
    allocate (u(0:n + 1))
    u(1:n) = x
    do t = 1, 2*n
      call MPI_Irecv(u(0), 1, double, left, 0, world, requests(1), code)
      call MPI_Irecv(u(n + 1), 1, double, right, 1, world, requests(2), code)
      call MPI_Isend(u(n), 1, double, right, 0, world, requests(3), code)
      call MPI_Issend(u(1), 1, double, left, 1, world, requests(4), code)
      call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, code)
      if (requests(which) /= MPI_REQUEST_NULL) error stop "a request outlives its wait"
      call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE, code)
      u(1:n) = u(1:n) + 0.2_dp*sin(u(0:n - 1) - u(2:n + 1))
    end do
    halos = u(1)*u(n)
  end function

  real(dp) function collectives(x)
    real(dp), intent(in) :: x(:)
    real(dp) :: y(6), z(8), top, part(2)
    complex(dp) :: turn, turns
    y = x*x
    z = 1
    top = x(1)*x(2)
    turn = cmplx(x(3), x(4), dp)
    turns = 0
    call MPI_Bcast(y, 2, double, ranks - 1, world, code)
    call MPI_Allreduce(MPI_IN_PLACE, top, 1, double, MPI_MAX, world, code)
    call MPI_Reduce(turn, turns, 1, MPI_DOUBLE_COMPLEX, MPI_SUM, 0, world, code)
    call MPI_Barrier(world, code)
    call MPI_Allgather(y(2), 2, double, z, 2, double, world, code)
    call MPI_Gather(top, 1, double, y, 1, double, 0, world, code)
    call MPI_Scatter(z, 2, double, part, 2, double, 0, world, code)
    collectives = sum(sin(y*z(1:6))) + top*product(part) + real(turns*turns)
  end function
end module

program calls
  use cases
  implicit none
  call MPI_Init(code)
  call MPI_Comm_rank(world, rank, code)
  call MPI_Comm_size(world, ranks, code)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  call MPI_Type_vector(3, 1, 2, double, column, code)
  call MPI_Type_commit(column, code)
  CHECK_RANKS(pairs)
  CHECK_RANKS(halos)
  CHECK_RANKS(collectives)
  call MPI_Finalize(code)
  call finish()
end program
