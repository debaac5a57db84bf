! Pulls the device's Fortran library into the image.
program arrays
  implicit none
  real(8) :: a(8, 8), b(8, 8), total
  call random_number(a)
  !$omp target map(to: a) map(from: b, total)
  b = matmul(a, transpose(a))
  total = sum(sqrt(b)) + maxval(b)
  write (*, *) total
  !$omp end target
end program
