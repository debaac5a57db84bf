// Races and undefined values in OpenACC. With "faulty", each function makes its mistake; with
// "correct", none does. "abort" and "overflow" end the program.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 2048 };
static float x[N], y[N];

static void missing_reduction(int bad) {
  int sum = 0;
  if (bad) {
#pragma acc parallel loop gang worker copy(sum) num_gangs(2) num_workers(4)
    for (int i = 0; i < N; i++)
      sum += i; // mark: race-sum
  } else {
#pragma acc parallel loop gang worker reduction(+ : sum) num_gangs(2) num_workers(4)
    for (int i = 0; i < N; i++)
      sum += i;
    printf("sum %d\n", sum);
  }
}

static void missing_copy(int bad) {
#pragma acc data create(x) copyout(y)
  {
#pragma acc update device(x) if (!bad)
#pragma acc parallel loop gang num_gangs(4) num_workers(4)
    for (int row = 0; row < N; row += 256) {
      float scale = row + 3;
#pragma acc loop worker vector
      for (int i = row; i < row + 256; i++)
        y[i] = scale * x[i]; // mark: undefined-product
    }
  }
}

#pragma acc routine seq
static __attribute__((noinline)) int descend(int depth) {
  volatile int room[64];
  room[depth % 64] = depth;
  int below = depth == 0 ? 0 : descend(depth - 1); // mark: descend
  return below + room[depth % 64];
}

static void deep(int depth, int limit) {
  int result = 0;
#pragma acc serial copyout(result)
  {
    result = descend(depth);
    if (result > limit)
      abort(); // mark: abort
  }
  printf("descended %d\n", result);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  deep(strcmp(mode, "overflow") ? 1 : 100000, strcmp(mode, "abort") ? 100 : 0);
  missing_reduction(!strcmp(mode, "faulty"));
  missing_copy(!strcmp(mode, "faulty"));
}
