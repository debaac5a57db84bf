/* Valid as C and as C++. */
#include <omp.h>

int own;
#pragma omp threadprivate(own)

static int work(int size) {
  int unused = 7, sum = 1000, first = 3, scratch = -1, table[3] = {1, 2, 3};
  size++; // mark: before
#pragma omp parallel num_threads(3) firstprivate(first) private(scratch) reduction(+ : sum) // mark: pragma
  {
    scratch = 10 * omp_get_thread_num(); // mark: first-line
    own = scratch + 1;
    first += scratch;
    sum += table[omp_get_thread_num()];
#pragma omp barrier
    if (omp_get_thread_num() == 2)
      table[0] = first; // mark: inside
  }
  return sum + unused + size + scratch; // mark: after
}

int main(void) { return work(4) != 1017; }
