/* Does the one thing that its argument names. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma omp declare target
int factor = 2;
volatile int released;
int probe(int i) { return i * factor; }
int descend(int depth) { return depth ? descend(depth - 1) + 1 : 0; }
#pragma omp end declare target

static int sum_of_probes(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(4) reduction(+ : sum) \
    map(tofrom : sum)
  for (int i = 0; i < 40; i++) sum += probe(i);
  return sum;
}

static void store_to(uintptr_t address) {
  printf("%lu\n", (unsigned long)address);
  fflush(stdout);
#pragma omp target
  *(volatile int *)address = 1; // cppcheck-suppress nullPointer
}

static void spin(void) {
#pragma omp target teams num_teams(2) thread_limit(2)
#pragma omp parallel
  while (!released) {}
  puts("released");
}

static int status_of_child(int uses_gpu) {
  int status = 0;
  fflush(stdout);
  if (fork() == 0) exit(uses_gpu ? sum_of_probes() : 7);
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int main(int argc, char **argv) {
  const char *what = argc > 1 ? argv[1] : "";
  int on_host = 0;
  if (!strcmp(what, "sum")) printf("%d\n", sum_of_probes());
  if (!strcmp(what, "spin")) spin();
  if (!strcmp(what, "null")) store_to(0);
  if (!strcmp(what, "host-pointer")) store_to((uintptr_t)&on_host);
  if (!strcmp(what, "wild")) store_to(0xdeadbeefdeadbee0);
  if (!strcmp(what, "past-the-end")) store_to((uintptr_t)omp_target_alloc(4096, 0) + 4096);
  if (!strcmp(what, "freed")) {
    void *memory = omp_target_alloc(64, 0);
    uintptr_t address = (uintptr_t)memory;
    omp_target_free(memory, 0);
    store_to(address);
  }
  if (!strcmp(what, "device-pointer")) return *(volatile int *)omp_target_alloc(4, 0);
  if (!strcmp(what, "overflow")) {
#pragma omp target
    descend(100000);
  }
  if (!strcmp(what, "abort")) {
#pragma omp target
    abort();
  }
  if (!strcmp(what, "fork")) {
    printf("%d", sum_of_probes());
    printf(" %d", status_of_child(0));
    printf(" %d", status_of_child(1));
    printf(" %d\n", sum_of_probes());
  }
  if (!strcmp(what, "each-device")) {
    for (int device = 0; device < omp_get_num_devices(); device++) {
      int seen = -1;
#pragma omp target device(device) map(from : seen)
      seen = omp_get_device_num() * 10 + factor++;
      printf("%d\n", seen);
    }
  }
}
