! Prints the same whether its regions run on the GPU or on the host.
program stencil
  implicit none
  integer, parameter :: n = 24
  real(8), allocatable :: u(:, :), v(:, :)
  real(8) :: total
  integer :: i, j

  allocate (u(n, n), v(n, n))
  u = reshape([(real(mod(i, 11), 8), i = 1, n * n)], [n, n])
  v = 0
  total = 0
  !$omp target data map(to: u) map(tofrom: v)
  !$omp target teams distribute parallel do collapse(2)
  do j = 2, n - 1
    do i = 2, n - 1
      v(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4
    end do
  end do
  !$omp target teams distribute parallel do reduction(+: total) map(tofrom: total)
  do j = 1, n
    total = total + sum(v(:, j))
  end do
  !$omp end target data
  print '(2f12.3)', total, v(5, 7)
end program stencil
