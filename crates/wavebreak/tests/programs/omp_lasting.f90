! Variables that outlast a region: the threads' own, declared in the procedure, and the opener's.
program lasting
  use omp_lib
  implicit none
  integer, save :: saved
  integer :: before, member, later
  common /block/ before, member
  !$omp threadprivate(saved, /block/)

  later = 0
  !$omp parallel num_threads(2)
  saved = 100 + omp_get_thread_num()
  member = 200 + omp_get_thread_num()
  !$omp barrier
  before = saved + member ! mark: inside
  !$omp end parallel
  later = 9
  print *, later
  call greet('hello')
contains
  subroutine greet(name)
    character(*), intent(in) :: name
    !$omp parallel num_threads(2)
    print *, name ! mark: greeting
    !$omp end parallel
  end subroutine
end program
