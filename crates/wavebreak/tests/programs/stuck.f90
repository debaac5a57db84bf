! Ways to hang or crash, chosen by the first argument. With a second one, each is corrected.
module ways
  use omp_lib
  implicit none
  logical :: fixed
  integer, volatile :: work = 0
  integer(omp_nest_lock_kind) :: outer, inner
contains
  subroutine meet()
    if (.not. fixed) then
      !$omp barrier
    end if
  end subroutine

  subroutine locks()
    integer(omp_lock_kind) :: rows(2)
    integer :: own
    call omp_init_lock(rows(1))
    call omp_init_lock(rows(2))
    !$omp parallel num_threads(2) private(own)
    own = merge(1, 1 + omp_get_thread_num(), fixed)
    call omp_set_lock(rows(own)) ! mark: took-row
    call meet()
    call omp_set_lock(rows(3 - own)) ! mark: wants-row
    call omp_unset_lock(rows(3 - own))
    call omp_unset_lock(rows(own))
    !$omp end parallel
  end subroutine

  subroutine nest()
    call omp_init_nest_lock(outer)
    call omp_init_nest_lock(inner)
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0 .or. fixed) then
      call omp_set_nest_lock(outer)
      call meet()
      call omp_set_nest_lock(inner) ! mark: wants-inner
      work = 1
    else
      call omp_set_nest_lock(inner)
      call meet()
      call omp_set_nest_lock(outer) ! mark: wants-outer
      work = 2
    end if
    call omp_unset_nest_lock(inner)
    call omp_unset_nest_lock(outer)
    !$omp end parallel
  end subroutine

  subroutine barrier()
    !$omp parallel num_threads(3)
    if (omp_get_thread_num() == 0 .or. fixed) then
      !$omp barrier ! mark: barrier
      work = 3
    end if
    !$omp end parallel
  end subroutine

  recursive subroutine large()
    real(8), volatile :: table(400000)
    integer :: at
    do at = size(table), 1, -100; table(at) = at; end do ! mark: large
    work = int(table(100))
  end subroutine

  subroutine worker_stack()
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) call large()
    !$omp end parallel
  end subroutine
end module

program stuck
  use ways
  implicit none
  character(16) :: way
  call get_command_argument(1, way)
  fixed = command_argument_count() > 1
  if (way == 'locks') call locks()
  if (way == 'nest') call nest()
  if (way == 'barrier') call barrier()
  if (way == 'worker-stack') call worker_stack()
  print '(a)', 'done'
end program
