/* Two regions, five tasks, four threads and one device. */
#include <omp.h>
#include <sched.h>
#include <sys/stat.h>

static int count;

static void note(void) {
  __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED); // mark: note
}

/* The folder has a link for each thread, and two more. */
static int is_alone(void) {
  struct stat threads;
  return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3;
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
  /* Ends the pool's workers. The others are detached, and exit would not wait for them. */
  int failed = omp_pause_resource(omp_pause_hard, omp_get_initial_device());
  while (!is_alone()) sched_yield();
  return failed;
}
