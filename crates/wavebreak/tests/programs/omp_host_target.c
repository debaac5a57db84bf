/* The last member of a team runs a target region on the host, once the others are in the body. */
#include <omp.h>
#include <sched.h>

int arrived, count;

int main(void) {
#pragma omp parallel num_threads(SIZE) // mark: pragma
  {
    __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < SIZE) sched_yield();
    if (omp_get_thread_num() == SIZE - 1) {
#pragma omp target if (0) map(count)
      count++; // mark: target
    }
  }
  return count != 1;
}
