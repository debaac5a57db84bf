! A Fortran kernel over a two-dimensional array.
program relax
  use omp_lib
  implicit none
  real :: grid(4, 8), cell
  integer :: i, j
  logical :: on_host

  grid = 1
  !$omp target teams distribute parallel do num_teams(2) private(i, cell) map(tofrom: grid)
  do j = 1, 8
    do i = 1, 4
      cell = real(10 * j + i)
      grid(i, j) = grid(i, j) + cell ! mark: kernel
    end do
  end do
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  print '(a, i0, a, l1)', 'sum ', nint(sum(grid)), ' on host ', on_host
end program
