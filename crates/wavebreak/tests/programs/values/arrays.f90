! Fortran's types, arrays and scopes.
module physics
  implicit none
  integer :: steps = 12
  real(8), parameter :: gravity = 9.81d0
  real, allocatable :: field(:)
  type :: point
    real :: x, y
  end type
  type :: body
    character(len=6) :: name
    type(point) :: at
    integer :: tags(3)
    real(8), allocatable :: mass(:)
    type(body), pointer :: next => null()
  end type
  type, extends(point) :: point3
    real :: z
  end type
contains
  integer function doubled(n)
    integer, intent(in) :: n
    doubled = 2 * n
  end function

  subroutine relax(u, v, n, w, label, form, maybe)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(:, :)
    integer, intent(in) :: v(n), w(*)
    character(len=*), intent(in) :: label
    class(point), intent(in) :: form
    integer, intent(in), optional :: maybe
    integer :: i
    u(1, 1) = u(1, 1) + v(1) + w(1) + len(label) + form%x ! mark: relax
    if (present(maybe)) u(1, 1) = maybe
    !$omp parallel do num_threads(1)
    do i = 1, 2
      u(i, 2) = u(i, 2) + steps ! mark: region
    end do
  end subroutine
end module

program arrays
  use physics
  implicit none
  integer :: i, j, vector(5), matrix(2, 3), shifted(-1:1), zeros(50), ramp(300), wide(30, 12)
  integer(1) :: tiny = 65
  integer(8) :: huge_one = 12345678901_8
  real :: light = 1.5
  real(8) :: heavy = 0.1d0
  complex :: z = (1.0, -2.0)
  logical :: yes = .true., no = .false.
  character(len=8) :: word = "it's"
  character(len=3) :: words(2) = ['abc', 'def']
  character :: letter = 'q'
  character(len=:), allocatable :: grown
  real(8), allocatable, target :: grid(:, :), unset(:)
  real(8), pointer :: column(:), loose(:) => null()
  integer, target :: goal = 4
  integer, pointer :: aim
  type(body), target :: earth, moon
  type(point) :: path(2)
  type(point3) :: high
  integer :: first
  real :: second
  common /shared/ first, second
  ! Keeps them in memory in an optimised build.
  volatile :: grid, unset, column, loose, goal, aim, earth, moon, path, high, grown, first, second

  vector = [(i * i, i = 1, 5)]
  matrix = reshape([(i, i = 1, 6)], [2, 3])
  shifted = [7, 8, 9]
  zeros = 0
  ramp = [(i, i = 1, 300)]
  wide = 1
  grown = 'grown'
  allocate(grid(0:2, 2), field(2))
  do j = 1, 2
    grid(:, j) = [(i + 10 * j, i = 0, 2)]
  end do
  field = 2.5
  column => grid(1, :)
  aim => goal
  earth = body('earth', point(1, 2), [1, 2, 3], [5.9d0], moon)
  moon%name = 'moon'
  moon%at = point(3, 4)
  moon%tags = 0
  path = [point(1, 2), point(3, 4)]
  high = point3(1, 2, 3)
  first = 1
  second = 2
  call flush()
  call flush() ! mark: filled
  call relax(grid(0:2:2, :), vector, 3, vector, word, high)
  print *, tiny, huge_one, light, heavy, z, yes, no, words, letter, grown, column, aim, earth%name, path, &
    allocated(unset), associated(loose), matrix, shifted, zeros(1), ramp(1), wide(1, 1), doubled(2), gravity
end program
