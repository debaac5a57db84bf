! Races, undefined values and barriers in target regions. With "faulty", each routine makes its
! mistake; with "correct", none does. "abort" and "overflow" end the program.
module cases
  use omp_lib
  implicit none
  integer, parameter :: n = 2048
contains
  subroutine missing_reduction(bad)
    logical, value :: bad
    integer :: i, total
    total = 0
    if (bad) then
      !$omp target parallel do map(tofrom: total)
      do i = 1, n
        total = total + i ! mark: race-sum
      end do
    else
      !$omp target teams distribute parallel do reduction(+: total)
      do i = 1, n
        total = total + i
      end do
      print '(a, i0)', 'sum ', total
    end if
  end subroutine

  subroutine missing_copy(bad)
    logical, value :: bad
    real :: x(n), y(n)
    integer :: i
    x = 1
    !$omp target data map(alloc: x) map(from: y)
    !$omp target update to(x) if(.not. bad)
    !$omp target teams distribute parallel do simd
    do i = 1, n
      y(i) = 3 * x(i) ! mark: undefined-product
    end do
    !$omp end target data
  end subroutine

  subroutine divergent_barrier(bad)
    logical, value :: bad
    integer :: x(0:15), me
    !$omp target parallel map(from: x) private(me) num_threads(4)
    me = omp_get_thread_num()
    if (bad .and. me < 2) then
      !$omp barrier ! mark: barrier-one
      x(me) = 2
    else
      x(me) = 3
      !$omp barrier ! mark: barrier-other
    end if
    !$omp end target parallel
  end subroutine

  recursive integer function descend(depth) result(total)
    !$omp declare target
    integer, value :: depth
    integer, volatile :: room(0:63)
    room(mod(depth, 64)) = depth
    total = 0
    if (depth > 0) total = descend(depth - 1) ! mark: descend
    total = total + room(mod(depth, 64))
  end function

  subroutine deep(depth, limit)
    integer, value :: depth, limit
    integer :: total
    !$omp target map(from: total)
    total = descend(depth)
    if (total > limit) error stop 3 ! mark: abort
    !$omp end target
    print '(a, i0)', 'descended ', total
  end subroutine
end module

program check_threads
  use cases
  implicit none
  character(16) :: mode
  call get_command_argument(1, mode)
  call deep(merge(100000, 1, mode == 'overflow'), merge(0, 100, mode == 'abort'))
  call missing_reduction(mode == 'faulty')
  call missing_copy(mode == 'faulty')
  call divergent_barrier(mode == 'faulty')
end program
