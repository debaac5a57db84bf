/* Two regions, five tasks, four threads and one device. */
#include <omp.h>

static int count;

static void note(void) {
  __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED); // mark: note
}

int main(void) {
  count = 0;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    for (int i = 0; i < 3; i++) {
#pragma omp task
      note();
    }
#pragma omp task if (0)
    note();
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp task final(1)
      note();
    }
  }
  for (int i = 0; i < 2; i++) {
#pragma omp target data map(count)
    {}
  }
  /* Ends the workers, and waits for that. */
  return omp_pause_resource(omp_pause_hard, omp_get_initial_device());
}
