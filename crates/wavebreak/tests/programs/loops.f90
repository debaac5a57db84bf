! Worksharing loops of six iterations each. gfortran gives their set-up the line of their last statement.
program loops
  implicit none
  integer :: i, j, k, n
  real :: v(6), w(3, 6), x

  n = 6 + command_argument_count()
  v = 1
  !$omp parallel do
  do i = 1, n
    v(i) = v(i) + i ! mark: only
  end do
  !$omp parallel do schedule(dynamic) private(x)
  do i = 1, n
    x = i ! mark: first
    if (x > 0) v(i) = x ! mark: last
  end do
  !$omp parallel do schedule(static, 2)
  do i = 1, n
    w(:, i) = i ! mark: array
  end do
  !$omp parallel do simd
  do i = 1, n
    v(i) = max(v(i), 2.0) ! mark: simd
  end do
  !$omp parallel private(x) num_threads(6)
  if (n < 0) x = 0 ! mark: no-loop
  !$omp do
  do i = 1, n
    if (i > 0) then ! mark: block
      v(i) = v(i) + w(1, i)
    end if
  end do
  !$omp end parallel
  !$omp target teams distribute parallel do map(tofrom: v)
  do i = 1, n
    v(i) = v(i) * 2 ! mark: kernel
  end do
  !$omp parallel do
  do i = 1, n / 3
    do j = 1, 3
      w(j, i) = 0 ! mark: inner
    end do
  end do
  !$omp target teams distribute parallel do map(tofrom: w)
  do i = 1, n / 6
    do j = 1, 3
      do k = 1, 2
        w(j, k) = w(j, k) + i ! mark: innermost
      end do
    end do
  end do
  !$omp target teams distribute parallel do private(x) map(tofrom: w)
  do i = 1, 2
    x = 0
    do j = 1, 3
      x = x + w(j, i) ! mark: sum
    end do
    w(1, i) = x
  end do
  print '(a, i0)', 'sum ', nint(sum(v))
end program
