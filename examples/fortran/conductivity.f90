! Finds the conductivities of a wall's three layers from the temperatures that it reaches.
!
!   cotan fortran -O2 conductivity.f90 -o conductivity && ./conductivity
module wall
  implicit none
  integer, parameter :: dp = kind(1d0), layers = 3, cells = 4*layers
contains
  ! The wall starts cold, with one face held hot.
  subroutine simulate(conductivity, temperature)
    real(dp), intent(in) :: conductivity(:)
    real(dp), intent(out) :: temperature(0:)
    real(dp) :: k(cells), flux(cells)
    integer :: step
    k = reshape(spread(conductivity, 1, cells/layers), [cells])
    temperature = 0
    temperature(0) = 1
    do step = 1, 150
      flux = k*(temperature(:cells - 1) - temperature(1:))
      temperature(1:cells - 1) = temperature(1:cells - 1) + 0.2_dp*(flux(:cells - 1) - flux(2:))
    end do
  end subroutine

  real(dp) function misfit(conductivity, measured)
    real(dp), intent(in) :: conductivity(:), measured(:)
    real(dp) :: temperature(size(measured))
    call simulate(conductivity, temperature)
    misfit = sum((temperature - measured)**2)
  end function
end module

program fit
  use cotan
  use wall
  implicit none
  real(dp) :: measured(0:cells), guess(layers), slope(layers), velocity(layers), loss
  integer :: iteration

  call simulate([1.2_dp, 0.4_dp, 0.8_dp], measured)
  guess = 0.7_dp
  velocity = 0
  do iteration = 1, 5000
    slope = 0
    call cotan_dup(guess, slope)
    call cotan_grad(misfit)
    loss = misfit(guess, measured)
    velocity = 0.9_dp*velocity - 0.2_dp*slope
    guess = guess + velocity
  end do
  print '(a, 3f7.4, a, es8.1)', "conductivities", guess, ", misfit", loss
end program
