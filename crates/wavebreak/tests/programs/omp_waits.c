/* Puts one thread into each kind of wait, and stops once all of them are asleep. */
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "omp_asleep.h"

omp_lock_t door;
static int is_held;

int main(void) {
  omp_init_lock(&door);
  omp_set_lock(&door);
#pragma omp parallel num_threads(5) // mark: pragma
  {
    int number = omp_get_thread_num();
    if (number == 0) {
#pragma omp critical(tally)
      {
        __atomic_store_n(&is_held, 1, __ATOMIC_SEQ_CST);
        for (int other = 1; other < 5; other++)
          while (!is_asleep(other)) sched_yield();
#ifdef LINGER
        puts("ready");
        fflush(stdout);
        pause();
#endif
        _exit(0); // mark: all-asleep
      }
    }
    while (!__atomic_load_n(&is_held, __ATOMIC_SEQ_CST)) sched_yield();
    __atomic_store_n(&lwps[number], gettid(), __ATOMIC_SEQ_CST);
    if (number == 1) {
      omp_set_lock(&door); // mark: lock
    } else if (number == 2) {
#pragma omp critical(tally) // mark: critical
      lwps[0]++;
    } else if (number == 3) {
#pragma omp barrier // mark: barrier
    }
  }
  return 1;
}
