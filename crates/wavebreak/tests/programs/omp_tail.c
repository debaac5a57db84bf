/* Functions that end in their constructs, whose primary thread is first at the closing barrier. */
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include "omp_asleep.h"

volatile int count, has_started;

static void sign_in(int slot) { __atomic_store_n(&lwps[slot], gettid(), __ATOMIC_SEQ_CST); }

__attribute__((noinline)) void outlast(void) {
#pragma omp parallel num_threads(2) // mark: outlast-pragma
  {
    if (omp_get_thread_num() == 0) {
      sign_in(0); // mark: primary
    } else {
      while (!is_asleep(0)) sched_yield();
      count++; // mark: worker
    }
  }
}

/* The primary thread runs the task, while its creator waits for it. */
__attribute__((noinline)) void delegate(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp task
    {
      has_started = 1;
      while (!is_asleep(1)) sched_yield();
      count++; // mark: task
    }
    while (!has_started) sched_yield();
    sign_in(1);
#pragma omp taskwait
    count++; // mark: awaited
  }
}

int main(void) {
  outlast(); // mark: call-outlast
  delegate(); // mark: call-delegate
  return count != 3;
}
