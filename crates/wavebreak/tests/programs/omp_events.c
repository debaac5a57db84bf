/* Three regions, four tasks, four threads and two target regions. */
#include <omp.h>

static int count;

static void recurse(int depth) {
#pragma omp parallel num_threads(2)
  if (depth > 0 && omp_get_thread_num() == 0) recurse(depth - 1);
}

int main(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3) // mark: pragma
  {
#pragma omp single
    for (int i = 0; i < 4; i++) {
#pragma omp task if (i > 0)
      __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    }
  }
  recurse(1);
  for (int i = 0; i < 2; i++) {
#pragma omp target if (0) // mark: target
    count++;
  }
  /* Ends the workers, and waits for that. */
  return omp_pause_resource(omp_pause_hard, omp_get_initial_device());
}
