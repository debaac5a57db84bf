#include <omp.h>

int total;

static void spawn(int mine) {
#pragma omp task // mark: orphan-pragma
  total += 1; // mark: orphan
  total += mine;
}

int main(void) {
  int answer = 42;
#pragma omp parallel num_threads(1) // mark: region-pragma
  {
    int local = 7;
#pragma omp task if (0) final(1) // mark: undeferred-pragma
    total += 2; // mark: undeferred
    for (int i = 0; i < 3; i++) {
#pragma omp task // mark: awaited-pragma
      total += 3; // mark: awaited
    }
#pragma omp taskwait // mark: taskwait
    spawn(local);
#pragma omp task
    total += 4; // mark: last
  }
  return total + answer - 65; // mark: end
}
