module grid
  implicit none
  integer :: own
  !$omp threadprivate(own)
contains
  subroutine relax(u, scale)
    use omp_lib
    real, intent(inout) :: u(:, :)
    real, intent(in) :: scale
    integer :: total, first, scratch, unused
    integer :: row(size(u, 1), 2)
    total = 1000
    first = 3
    unused = 7
    !$omp parallel num_threads(3) firstprivate(first) private(scratch, row) reduction(+:total)
    scratch = 10 * omp_get_thread_num()
    own = scratch + 1
    row = own
    first = first + scratch
    total = total + 3
    !$omp barrier
    if (scratch == 20) then
      u(2, 1) = real(first + row(1, 1)) ! mark: inside
    end if
    !$omp end parallel
    u(1, 1) = scale * real(total + unused)
  end subroutine
end module

program main
  use grid
  implicit none
  real :: whole(4, 2)
  whole = reshape([1, 2, 3, 4, 5, 6, 7, 8], [4, 2])
  call relax(whole(1:4:2, :), 0.5)
end program
