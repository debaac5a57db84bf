/* A stop at which every one of LLVM's API tests has something to look at. */
#include <omp.h>

int main(void) {
  int count = 0;
#pragma omp parallel num_threads(3)
  {
#pragma omp barrier
#pragma omp master
    {
#pragma omp task if (0) shared(count)
      count++; // mark: task
    }
#pragma omp barrier
  }
  return count - 1;
}
