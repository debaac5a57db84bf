! Two OpenACC regions in one procedure.
program accelerated
  implicit none
  integer :: numbers(4)

  numbers = 0
  call update(numbers) ! mark: call
  print '(a, i0)', 'last ', numbers(4)
contains
  subroutine update(cells)
    integer, intent(inout) :: cells(4)
    integer :: i, j, square, twice

    !$acc parallel loop gang num_gangs(2) private(square) copy(cells) ! mark: first
    do i = 1, 4
      square = i * i
      cells(i) = square + 3 ! mark: parallel
    end do
    !$acc kernels copy(cells) ! mark: second
    do j = 1, 4
      twice = 2 * cells(j)
      cells(j) = twice + 1 ! mark: kernels
    end do
    !$acc end kernels
  end subroutine
end program
