! Control flow for stepping: module, contained and recursive procedures. An argument plants an error.
module numbers
  implicit none
  integer, volatile :: seed = 4, sink
contains
  recursive function triangle(n) result(total)
    integer, intent(in) :: n
    integer :: total
    if (n <= 1) then
      total = 1 ! mark: bottom
    else
      total = n + triangle(n - 1)
      sink = total
    end if
  end function

  subroutine fill(values, last)
    integer, intent(out) :: values(:)
    integer, intent(in) :: last
    integer :: i
    do i = 1, last
      values(i) = i * seed ! mark: fill
    end do
  end subroutine
end module

program walk
  use numbers
  implicit none
  integer :: values(4), status
  character(8) :: text
  sink = triangle(seed) ! mark: start
  call fill(values, 3)
  call report(values(2))
  sink = 0 ! mark: end
  call get_command_argument(1, text)
  read (text, *, iostat=status) values(1)
  if (text == 'bounds') call fill(values, 5)
  if (text == 'input') read (text, *) values(1) ! mark: read
  stop 3
contains
  subroutine report(value)
    integer, intent(in) :: value
    sink = value
  end subroutine
end program
