! Launches one kernel as often as its argument says. Each item calls `probe` for each step.
module probes
  implicit none
  integer, parameter :: items = 24, steps = 3
contains
  subroutine probe(i, step, x, grid, total)
    !$omp declare target
    integer, value :: i, step
    real, value :: x
    integer, intent(in) :: grid(0:items - 1, -1:steps - 2)
    real, intent(inout) :: total
    total = total + x + grid(i, step - 1) ! mark: probe
  end subroutine

  subroutine next_round()
    flush (6) ! mark: round
  end subroutine
end module

program conditions
  use probes
  implicit none
  character(8) :: argument
  integer :: i, step, round, rounds, grid(0:items - 1, -1:steps - 2)
  real, allocatable :: sums(:)

  call get_command_argument(1, argument)
  read (argument, *) rounds
  grid = reshape([((100 * step + i, i = 0, items - 1), step = 0, steps - 1)], shape(grid))
  allocate (sums(0:items - 1))
  do round = 1, rounds
    call next_round()
    sums = 0
    !$omp target teams distribute parallel do num_teams(2) thread_limit(2) private(step) map(sums)
    do i = 0, items - 1
      do step = 0, steps - 1
        call probe(i, step, i * 0.5 + step, grid, sums(i)) ! mark: loop
        sums(i) = max(sums(i), 0.0)
      end do
    end do
    print '(a, f0.1)', 'last ', sums(items - 1)
  end do
end program
