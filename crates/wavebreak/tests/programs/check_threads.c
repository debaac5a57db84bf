// Races, undefined values and barriers in target regions. With "faulty", each function makes its
// mistake; with "correct", none does. "abort" and "overflow" end the program.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 2048, THREADS = 128 };
static int faulty;
static int x[2 * N], y[2 * N];

static void missing_reduction(void) {
  int sum = 0;
  if (faulty) {
#pragma omp target parallel for map(tofrom : sum) num_threads(THREADS)
    for (int i = 0; i < N; i++)
      sum += i; // mark: race-sum
  } else {
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(3)
    for (int i = 0; i < N; i++)
      sum += i;
    printf("sum %d\n", sum);
  }
}

static void between_teams(int bad) {
  int last[2] = {0, 0};
#pragma omp target teams num_teams(2) map(tofrom : last)
  last[bad ? 0 : omp_get_team_num()] = omp_get_team_num() + 1; // mark: race-teams
}

static void missing_barrier(int bad) {
#pragma omp target parallel map(from : x, y) num_threads(THREADS)
  {
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      x[i] = i + 1; // mark: race-early
    if (!bad) {
#pragma omp barrier
    }
#pragma omp for
    for (int i = 0; i < N; i++)
      y[i] = x[N - 1 - i]; // mark: race-late
  }
}

static void synchronised(void) {
  int counted = 0, guarded = 0, flag = 0, once = 0;
  float total = 0;
  char bytes[N];
#pragma omp target teams num_teams(2) thread_limit(THREADS) map(tofrom : counted, total, flag) map(from : bytes)
#pragma omp distribute parallel for schedule(static, 1)
  for (int i = 0; i < N; i++) {
    bytes[i] = (char)i;
#pragma omp atomic
    counted++;
#pragma omp atomic
    total += 1;
#pragma omp atomic write
    flag = i + 1;
  }
#pragma omp target parallel map(tofrom : guarded, once) num_threads(THREADS)
  {
#pragma omp critical
    *(volatile int *)&guarded += 1;
#pragma omp single
    once++;
  }
#pragma omp target map(tofrom : counted)
  {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop shared(counted)
    for (int i = 0; i < THREADS; i++) {
#pragma omp atomic
      counted++;
    }
  }
  printf("counted %d %.0f %d %d %d\n", counted, total, guarded > 1, once, bytes[5]);
}

static void missing_copy(int bad) {
#pragma omp target data map(alloc : x) map(from : y)
  {
#pragma omp target update to(x) if (!bad)
#pragma omp target teams distribute parallel for num_teams(2)
    for (int i = 0; i < N; i++)
      y[i] = 3 * x[i]; // mark: undefined-product
#pragma omp target
    {
      int kept = x[7]; // mark: undefined-kept
      y[1] = 0;
      for (int i = 0; i < kept % 4; i++) // mark: undefined-branch
        y[0] += y[i];
    }
  }
}

struct padded {
  char tag;
  double value;
  short spare[3];
  unsigned low : 3, high : 9;
};

static void copied_padding(void) {
  static struct padded from[THREADS], to[THREADS];
  int found = 0;
#pragma omp target data map(alloc : from, to)
  {
#pragma omp target parallel for
    for (int i = 0; i < THREADS; i++) {
      from[i].tag = 1;
      from[i].value = i;
      from[i].low = 5;
      to[i] = from[i];
    }
#pragma omp target parallel for reduction(+ : found)
    for (int i = 0; i < THREADS; i++) {
      struct padded copy = to[i];
      found += copy.tag == 1 && copy.value == i && copy.low == 5;
    }
  }
  printf("found %d\n", found);
}

static void divergent_barrier(int bad) {
#pragma omp target parallel map(from : x[0 : THREADS]) num_threads(THREADS)
  {
    int me = omp_get_thread_num();
    if (bad && me < omp_get_num_threads() / 2) {
      x[me] = 1;
#pragma omp barrier // mark: barrier-one
      x[me] = 2;
    } else {
      x[me] = 3;
#pragma omp barrier // mark: barrier-other
    }
  }
}

#pragma omp declare target
static __attribute__((noinline)) int descend(int depth) {
  volatile int room[64];
  room[depth % 64] = depth;
  int below = depth == 0 ? 0 : descend(depth - 1); // mark: descend
  return below + room[depth % 64];
}
#pragma omp end declare target

static void deep(int depth, int limit) {
  int result = 0;
#pragma omp target map(from : result)
  {
    result = descend(depth);
    if (result > limit)
      __builtin_trap(); // mark: abort
  }
  printf("descended %d\n", result);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  faulty = !strcmp(mode, "faulty");
  deep(strcmp(mode, "overflow") ? 1 : 100000, strcmp(mode, "abort") ? 100 : 0);
  missing_reduction();
  between_teams(faulty);
  missing_barrier(faulty);
  synchronised();
  missing_copy(faulty);
  copied_padding();
  divergent_barrier(faulty);
}
