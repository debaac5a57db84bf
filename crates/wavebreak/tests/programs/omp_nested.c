#include <omp.h>

static int probe(int thread, int threads, int level, int team) {
  return thread + threads + level + team; // mark: probe
}

static void here(void) {
  volatile int sum = probe(omp_get_thread_num(), omp_get_num_threads(), omp_get_level(), omp_get_team_num());
  (void)sum;
}

static int inner(int outer_number) {
  int unused = 100 + outer_number, hits = 0;
#pragma omp parallel num_threads(2) // mark: inner-pragma
  {
    here();
#pragma omp barrier
    if (omp_get_thread_num() == 1 && outer_number == 2)
      hits++; // mark: innermost
#pragma omp barrier
  }
  return hits + unused;
}

int main(void) {
  int answer = 42;
  omp_set_max_active_levels(2);
  omp_set_schedule(omp_sched_guided, 13);
  here(); // mark: before
#pragma omp parallel num_threads(3) // mark: outer-pragma
  {
    here();
#pragma omp task
    here();
#pragma omp barrier
    if (omp_get_thread_num() == 2)
      inner(2); // mark: call-inner
#pragma omp barrier
  }
  answer++; // mark: after
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(2)
  here();
  return answer - 43;
}
