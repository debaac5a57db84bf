// OpenMP or OpenACC. Prints the same whether its regions run on the GPU or on the host.
#include <cstdio>

int main() {
  constexpr int rows = 12, columns = 200;
  static float cells[rows][columns];
  long total = 0;
#pragma acc data copyout(cells)
#pragma omp target data map(from : cells)
  {
#pragma acc parallel loop gang async(1)
#pragma omp target teams distribute
    for (int row = 0; row < rows; row++) {
#pragma acc loop worker vector
#pragma omp parallel for simd
      for (int column = 0; column < columns; column++) cells[row][column] = row * column;
    }
#pragma acc wait(1)
#pragma acc parallel loop gang worker reduction(+ : total)
#pragma omp target teams distribute parallel for reduction(+ : total) map(tofrom : total)
    for (int row = 0; row < rows; row++) total += static_cast<long>(cells[row][row + 100]);
  }
  std::printf("%ld %.1f\n", total, cells[11][199]);
}
