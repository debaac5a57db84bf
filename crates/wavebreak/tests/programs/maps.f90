! Mistakes in mapping. The arguments name the cases to run, and after `fixed` they run corrected.
module mistakes
  use iso_c_binding
  implicit none
  integer, parameter :: n = 12
  logical :: fixed = .false.
  integer, allocatable :: field(:,:)
  type grid
    integer, pointer :: cells(:)
  end type
contains
  logical function listed(u)
    integer :: u(:,:), v(-2:n)
    v = 1
    !$omp target enter data map(to: field) ! mark: enter
    !$omp target data map(to: u) & ! mark: data
    !$omp& map(to: v(2:5))
    field(3,2) = -1
    listed = .true. ! mark: inside
    !$omp end target data
    !$omp target exit data map(delete: field)
  end function

  logical function section(u)
    integer :: u(:,:), last, seen
    last = merge(3, 2, fixed)
    !$omp target map(to: u(:,1:last)) map(from: seen) ! mark: section-map
    seen = u(1,3) ! mark: section
    !$omp end target
    section = seen == 1
  end function

  logical function stale()
    integer :: seen
    !$omp target data map(to: field) ! mark: stale-map
    field(3,2) = 70
    if (fixed) then
      !$omp target update to(field)
    end if
    !$omp target map(from: seen)
    seen = field(3,2) ! mark: stale
    !$omp end target
    !$omp end target data
    stale = seen == 70
  end function

  logical function lost()
    integer, allocatable :: a(:)
    allocate(a(n), source=1)
    !$omp target data if (fixed) map(tofrom: a)
    !$omp target map(to: a) ! mark: lost-map
    a(5) = 10 ! mark: lost
    !$omp end target
    !$omp end target data
    lost = a(5) == 10
  end function

  logical function deep()
    type(grid) :: mesh
    integer :: seen
    allocate(mesh%cells(n), source=3)
    !$omp target data map(to: mesh) ! mark: deep-map
    !$omp target data if (fixed) map(to: mesh%cells)
    !$omp target map(from: seen)
    seen = mesh%cells(4) ! mark: deep
    !$omp end target
    !$omp end target data
    !$omp end target data
    deep = seen == 3
    deallocate(mesh%cells)
  end function

  integer function fetch(device)
    integer :: device(n), seen
    !$omp target is_device_ptr(device) map(from: seen)
    seen = device(4) ! mark: fetch
    !$omp end target
    fetch = seen
  end function

  logical function through_device_pointer(on_host)
    logical :: on_host
    integer, target :: a(n)
    integer, pointer, contiguous :: device(:)
    type(c_ptr) :: address
    integer :: seen
    a = 3
    seen = 0
    !$omp target enter data map(to: a) ! mark: unmapped-map
    !$omp target data use_device_addr(a)
    address = c_loc(a)
    !$omp end target data
    call c_f_pointer(address, device, [n])
    if (fixed) seen = fetch(device)
    if (.not. fixed .and. on_host) seen = device(4) ! mark: on_host
    !$omp target exit data map(delete: a) ! mark: unmapped-end
    if (.not. fixed .and. .not. on_host) seen = fetch(device)
    through_device_pointer = seen == 3
  end function
end module

program maps
  use mistakes
  implicit none
  integer :: i, block(4,3)
  character(16) :: name
  logical :: right
  allocate(field(4,0:2), source=1)
  block = 1
  do i = 1, command_argument_count()
    call get_command_argument(i, name)
    select case (name)
    case ('listed'); right = listed(block)
    case ('section'); right = section(block)
    case ('stale'); right = stale()
    case ('lost'); right = lost()
    case ('deep'); right = deep()
    case ('unmapped', 'on_host'); right = through_device_pointer(name == 'on_host')
    case default
      fixed = .true.
      cycle
    end select
    print '(a, 1x, a)', trim(name), merge('right', 'wrong', right)
  end do
end program
