! Module procedures, contained procedures and a common block.
module physics
  implicit none
  real :: gravity = 9.5
contains
  subroutine fall(height, steps)
    real, intent(inout) :: height
    integer, intent(in) :: steps
    integer :: step
    do step = 1, steps
      height = height - gravity ! mark: module
    end do
    print *, height
  end subroutine fall
end module physics

program drop
  use physics
  implicit none
  real :: start
  integer :: rounds
  common /shared/ rounds
  start = 100.0
  rounds = command_argument_count() + 3
  call report(rounds)
contains
  subroutine report(times)
    integer, intent(in) :: times
    call fall(start, times)
    print *, times ! mark: contained
  end subroutine report
end program drop
