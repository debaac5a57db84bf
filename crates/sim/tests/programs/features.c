/* Prints the same whether its regions run on the GPU or on the host. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, LINES = 1500 };

#pragma omp declare target
int table[4] = {3, 1, 4, 1};
int *middle = &table[2];
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
#pragma omp end declare target

static double x[N], y[N];

static void teams_and_reduction(void) {
  double sum = 0;
  for (int i = 0; i < N; i++) x[i] = i, y[i] = i % 7;
#pragma omp target teams distribute parallel for simd map(to : x) map(tofrom : y)
  for (int i = 0; i < N; i++) y[i] += 2 * x[i];
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : y) map(tofrom : sum)
  for (int i = 0; i < N; i++) sum += sqrt(y[i] * y[i]);
  printf("sum %.3f\n", sum);
}

static void barriers(void) {
  int ring[4] = {1, 2, 3, 4};
#pragma omp target parallel num_threads(4) map(tofrom : ring)
  for (int round = 0; round < 5; round++) {
    int me = omp_get_thread_num(), next = ring[(me + 1) % 4];
#pragma omp barrier
    ring[me] = 3 * next + me;
#pragma omp barrier
  }
  printf("ring %d %d %d %d\n", ring[0], ring[1], ring[2], ring[3]);
}

static void atomics_and_critical(void) {
  long counted = 0;
  volatile long guarded = 0; /* clang 19 may hoist a plain load out of a critical section */
#pragma omp target teams distribute parallel for map(tofrom : counted, guarded)
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    counted += i;
#pragma omp critical
    guarded += fibonacci(i % 8);
  }
  printf("counted %ld guarded %ld\n", counted, guarded);
}

/* More lines than the ring between the GPU and the host holds. */
static void output(void) {
#ifndef __clang__ /* whose device printf does not link */
#pragma omp target
#endif
  for (int i = 0; i < LINES; i++) printf("line %d\n", i);
}

static void heap_and_globals(void) {
  int total = 0;
  table[2] = 40;
#pragma omp target update to(table)
#pragma omp target map(from : total)
  {
    int *squares = malloc(N * sizeof *squares);
    if (!squares) __builtin_trap();
    for (int i = 0; i < N; i++) squares[i] = i * i;
    total = squares[table[2]] + squares[table[0]];
    table[1] = 59;
    free(squares);
  }
#pragma omp target update from(table)
  printf("total %d table %d %d\n", total, table[1], *middle);
}

static void nowait(void) {
  int first = 0, second = 0;
#pragma omp target nowait map(from : first) depend(out : first)
  first = fibonacci(10);
#pragma omp target nowait map(to : first) map(from : second) depend(in : first)
  second = first + 1;
#pragma omp taskwait
  printf("nowait %d %d\n", first, second);
}

/* Larger than what a runtime copies through its staging buffers. */
static void large_copy(void) {
  static int large[1 << 20];
  large[999999] = 5;
#pragma omp target map(tofrom : large)
  large[1 << 19] = large[999999] + 1;
  printf("large %d\n", large[1 << 19]);
}

int main(void) {
  teams_and_reduction();
  barriers();
  atomics_and_critical();
  output();
  heap_and_globals();
  nowait();
  large_copy();
}
