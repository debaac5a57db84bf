// An MPI job that sums on the GPU. The arguments name a fault, and the rank that has it or lacks it.
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 64 };

struct part {
  long *values;
};

static long sum_on_gpu(struct part part, int maps_values) {
  long sum = 0, *values = part.values;
#pragma omp target map(to : values[0 : COUNT], part) map(tofrom : sum)
  for (int i = 0; i < COUNT; i++)
    sum += (maps_values ? values : part.values)[i]; // mark: sum
  return sum;
}

static void exchange(int rank, int size) {
  int token;
  MPI_Recv(&token, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // mark: receive
}

static atomic_int has_reduced;

// Shows progress, so that a wait for a rank that is slow to start is not the hang that is found.
static void *keep_moving(void *unused) {
  while (!has_reduced) usleep(100000);
  return unused;
}

int main(int argc, char **argv) {
  int rank, size;
  pthread_t mover;
  pthread_create(&mover, NULL, keep_moving, NULL);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char *fault = argc > 2 ? argv[1] : "";
  int is_odd = argc > 2 && atoi(argv[2]) == rank;

  long values[COUNT], total = 0;
  for (int i = 0; i < COUNT; i++) values[i] = rank * COUNT + i;
  long sum = sum_on_gpu((struct part){values}, strcmp(fault, "unmapped") != 0 || is_odd);
  MPI_Allreduce(&sum, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD); // mark: reduce
  has_reduced = 1;
  pthread_join(mover, NULL);

  if (is_odd && strcmp(fault, "hang") == 0) exchange(rank, size);
  // cppcheck-suppress nullPointer
  if (is_odd && strcmp(fault, "crash") == 0) *(volatile int *)NULL = 1; // mark: crash
  MPI_Barrier(MPI_COMM_WORLD); // mark: barrier
  if (rank == 0) printf("total %ld\n", total);
  MPI_Finalize();
  return 0;
}
