/* A stop at which every one of LLVM's API tests has something to look at. */
#include <omp.h>

#ifndef THREADS
#define THREADS 3
#endif

int main(void) {
  int count = 0;
#pragma omp parallel num_threads(THREADS)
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
