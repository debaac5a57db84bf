// Works in rounds until SIGUSR2, and then prints sums that any lost or repeated step would change.
// Its teams shrink and grow, so threads come and go, and it loads a library in every round.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

enum { ITEMS = 1000, TASKS = 8, ANNOUNCED = 10, LONGEST_LIFE = 3600 };

static volatile sig_atomic_t told_to_end;
static unsigned long rounds, total, tasks, offloaded;

static void end_on_signal(int number) { told_to_end = number; }

static __attribute__((noinline)) unsigned long weigh(unsigned long item) {
  unsigned long weight = item * rounds; // mark: weigh
  return weight + 1;
}

static void on_host(void) {
#pragma omp parallel num_threads(2 + rounds % 3)
  {
#pragma omp for schedule(dynamic, 50) reduction(+ : total)
    for (int item = 0; item < ITEMS; item++) total += weigh(item);
#pragma omp single
    for (int task = 0; task < TASKS; task++) {
#pragma omp task
#pragma omp critical
      tasks += 1; // mark: task
    }
  }
}

#ifdef __HIP__
static __global__ void fill(unsigned long *cells, unsigned long round) {
  unsigned long value = round + threadIdx.x; // mark: hip-kernel
  cells[threadIdx.x] = value;
}

static void on_device(void) {
  unsigned long cells[TASKS], *copy;
  if (hipMalloc(&copy, sizeof cells)) abort();
  hipLaunchKernelGGL(fill, 1, TASKS, 0, 0, copy, rounds);
  if (hipMemcpy(cells, copy, sizeof cells, hipMemcpyDeviceToHost) || hipFree(copy)) abort();
  for (int cell = 0; cell < TASKS; cell++) offloaded += cells[cell];
}
#else
static void on_device(void) {
  unsigned long cells[TASKS], round = rounds;
#ifdef OFFLOAD
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) map(from : cells)
#endif
  for (int cell = 0; cell < TASKS; cell++) {
    unsigned long value = round + cell; // mark: kernel
    cells[cell] = value;
  }
  for (int cell = 0; cell < TASKS; cell++) offloaded += cells[cell];
}
#endif

int main(void) {
  // A test that fails must not leave it busy for ever.
  alarm(LONGEST_LIFE);
  signal(SIGUSR2, end_on_signal);
  while (!told_to_end) {
    rounds += 1; // mark: round
    on_host();
    on_device();
    void *library = dlopen("libanl.so.1", RTLD_NOW);
    if (!library || dlclose(library)) abort();
    if (rounds <= ANNOUNCED) dprintf(STDOUT_FILENO, "a round is done\n");
  }
  printf("after %lu rounds: %lu %lu %lu.\n", rounds, total, tasks, offloaded);
}
