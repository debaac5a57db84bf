/* Three regions, four tasks, four threads and two target regions. */
#include <omp.h>
#include <sched.h>
#include <sys/stat.h>

static int count;

static void recurse(int depth) {
#pragma omp parallel num_threads(2)
  if (depth > 0 && omp_get_thread_num() == 0) recurse(depth - 1);
}

/* The folder has a link for each thread, and two more. */
static int is_alone(void) {
  struct stat threads;
  return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3;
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
  /* Ends the pool's workers. The others are detached, and exit would not wait for them. */
  int failed = omp_pause_resource(omp_pause_hard, omp_get_initial_device());
  while (!is_alone()) sched_yield();
  return failed;
}
