! Arrays with bounds and strides of their own, and a derived type.
program editor
  implicit none
  type particle
    character(len=3) :: kind
    real :: place(2)
  end type
  integer, allocatable, target :: grid(:, :)
  integer, allocatable :: unset(:)
  integer, pointer :: odd(:)
  type(particle) :: swarm(2)

  allocate(grid(-1:1, 5:6))
  grid(:, :) = reshape([1, 2, 3, 4, 5, 6], [3, 2])
  odd => grid(-1:1:2, 6)
  swarm = particle('ion', [1.5, 2.5])
  if (allocated(unset)) stop 1
  print '(i0, 1x, i0, 1x, a)', sum(grid), sum(odd), swarm(2)%kind ! mark: shown
end program
