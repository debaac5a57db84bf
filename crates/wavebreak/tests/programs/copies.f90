! Arrays whose copies on the host and on the GPU differ.
module store
  implicit none
  integer :: table(3)
  !$omp declare target(table)
  integer :: plain(3)
  integer, allocatable :: pool(:)
contains
  subroutine work(shaped)
    integer, intent(inout) :: shaped(:, :)
    integer, allocatable :: grown(:)
    integer :: total

    allocate(grown(2:4), pool(3))
    shaped = reshape([1, 2, 3, 4], [2, 2])
    grown = [5, 6, 7]
    table = [8, 9, 10]
    plain = [11, 12, 13]
    pool = [14, 15, 16]
    !$omp target update to(table)
    !$omp target data map(to: shaped, grown, plain, pool)
    shaped = -1
    grown = -1
    table = -1
    plain = -1
    pool = -1
    !$omp target map(from: total) ! mark: target
    total = shaped(2, 2) + grown(4) + table(3) + plain(3) + pool(3)
    total = total + 1 ! mark: kernel
    !$omp end target
    !$omp end target data
    print '(a, i0)', 'total ', total
    deallocate(grown)
  end subroutine
end module

program copies
  use store
  implicit none
  integer :: grid(2, 2)

  call work(grid)
end program
