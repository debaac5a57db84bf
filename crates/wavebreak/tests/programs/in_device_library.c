// Kernels that fault, or with an argument wait for ever, inside the GPU's own libraries.
#include <omp.h>
#include <string.h>

static void wait_on_two_lines(void) {
#pragma omp target
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(3)
    {
      if (omp_get_thread_num() == 1)
        omp_set_lock(&lock); // mark: one
      omp_set_lock(&lock); // mark: two
    }
  }
}

int main(int argc, char **argv) {
  unsigned long address = 16, size = 8;
  if (argc > 1)
    wait_on_two_lines();
#pragma omp target
  memset((void *)address, 0, size); // mark: memset
}
