// A kernel that waits for a flag that nobody sets. With an argument the flag is set, and ever longer
// kernels compute until one has taken a second.
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int flag[1] = {argc > 1 && argv[1]};
  unsigned state[1] = {1};
  double seconds = 0;
  for (long rounds = 100000; seconds < 1; rounds *= 3) {
    double start = omp_get_wtime();
#pragma omp target map(tofrom : flag, state) // mark: launch
    {
      while (!*(volatile int *)flag) {} // mark: spins
      for (long round = 0; round < rounds; round++) state[0] = state[0] * 1664525 + 1013904223;
    }
    seconds = omp_get_wtime() - start;
  }
  puts("done");
  return 0;
}
