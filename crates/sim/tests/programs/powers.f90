! OpenACC. Prints the same whether its regions run on the GPU or on the host.
program powers
  implicit none
  integer, parameter :: rows = 30, columns = 6
  integer(8) :: table(rows, columns), largest
  integer :: base, power

  largest = 0
  !$acc data copyout(table)
  !$acc parallel loop collapse(2)
  do power = 1, columns
    do base = 1, rows
      table(base, power) = mod(int(base, 8) * base * base * power, 1009_8)
    end do
  end do
  !$acc parallel loop reduction(max: largest)
  do base = 1, rows
    largest = max(largest, sum(table(base, :)))
  end do
  !$acc end data
  print *, largest, table(7, 5)
end program powers
