// Ways to hang, chosen by the first argument. With a second one, each is corrected.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static int fixed;
static volatile int work, flag;
omp_lock_t a, b, forks[3];
pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

// Makes the faulty version's threads all take their first lock before any takes its second.
static pthread_barrier_t meeting;
static __attribute__((noinline)) void meet(void) {
  if (!fixed) pthread_barrier_wait(&meeting);
}

static void locks(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == 0 || fixed) {
    omp_set_lock(&a); // mark: took-a
    meet();
    omp_set_lock(&b); // mark: wants-b
    work += 1;
    omp_unset_lock(&b);
    omp_unset_lock(&a);
  } else if (omp_get_thread_num() == 1) {
    omp_set_lock(&b); // mark: took-b
    meet();
    flag = 1; // Keeps the compiler from merging the two branches' calls.
    omp_set_lock(&a); // mark: wants-a
    work += 2;
    omp_unset_lock(&a);
    omp_unset_lock(&b);
    flag = 2;
  }
}

static void philosophers(void) {
  pthread_barrier_init(&meeting, NULL, 3);
#pragma omp parallel num_threads(3)
  {
    int left = omp_get_thread_num(), right = (left + 1) % 3;
    if (fixed && right == 0) left = 0, right = 2;
    omp_set_lock(&forks[left]);
    meet();
    omp_set_lock(&forks[right]); // mark: wants-fork
    work += 1;
    omp_unset_lock(&forks[right]);
    omp_unset_lock(&forks[left]);
  }
}

struct account {
  long balance;
  omp_nest_lock_t lock;
};

static __attribute__((noinline)) void enter(struct account *account) {
  omp_set_nest_lock(&account->lock); // mark: wants-account
  account->balance += 1;
}

static __attribute__((noinline)) void transfer(struct account *from, struct account *to) {
  enter(from); // mark: took-account
  meet();
  enter(to);
  omp_unset_nest_lock(&to->lock);
  omp_unset_nest_lock(&from->lock);
  work += 1;
}

static struct account bank[2];
static void nest(void) {
  omp_init_nest_lock(&bank[0].lock);
  omp_init_nest_lock(&bank[1].lock);
#pragma omp parallel num_threads(2)
  {
    int own = fixed ? 0 : omp_get_thread_num();
    transfer(&bank[own], &bank[1 - own]);
  }
}

static __attribute__((noinline)) void in_unnamed(void) {
#pragma omp critical // mark: wants-unnamed
  work += 1;
}

static __attribute__((noinline)) void in_update(void) {
#pragma omp critical(update) // mark: wants-update
  work += 2;
}

static void critical(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0 || fixed) {
#pragma omp critical(update) // mark: took-update
    {
      meet();
      in_unnamed();
    }
  } else {
#pragma omp critical // mark: took-unnamed
    {
      meet();
      in_update();
    }
  }
}

static void *backwards(void *unused) {
  pthread_mutex_lock(fixed ? &first : &second);
  meet();
  pthread_mutex_lock(fixed ? &second : &first); // mark: wants-first
  pthread_mutex_unlock(&first);
  pthread_mutex_unlock(&second);
  return unused;
}

static void mutexes(void) {
  pthread_t other;
  pthread_create(&other, NULL, backwards, NULL);
  pthread_mutex_lock(&first);
  meet();
  pthread_mutex_lock(&second); // mark: wants-second
  pthread_mutex_unlock(&second);
  pthread_mutex_unlock(&first);
  pthread_join(other, NULL);
}

static void own(void) {
  omp_lock_t local;
  omp_init_lock(&local);
  omp_set_lock(&local); // mark: took-own
  work += 1;
  if (fixed) omp_unset_lock(&local);
  omp_set_lock(&local); // mark: wants-own
  omp_unset_lock(&local);
}

static void leak(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    omp_set_lock(&a);
    if (fixed) omp_unset_lock(&a);
  }
  omp_set_lock(&a); // mark: wants-leaked
  work += 1;
}

static void barrier(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() != 2 || fixed) {
    work += 1;
#pragma omp barrier // mark: barrier
  }
}

static void late(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) {
      while (!flag) {} // mark: polls
    } else {
      flag = fixed;
    }
#pragma omp barrier // mark: late-barrier
    work += 1;
  }
}

static void region(void) {
#pragma omp parallel num_threads(2) // mark: region
  work += 1;
}

static void forked(void) {
  if (!fixed) region();
  if (fork() == 0) {
    region();
    _exit(0);
  }
  wait(NULL);
}

static __attribute__((noinline)) void large(void) {
  volatile char buffer[3 << 20];
  for (size_t at = sizeof buffer; at > 0; at -= 1024) buffer[at - 1] = 1; // mark: large
  work += buffer[1023];
}

static void worker_stack(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) large();
}

// Each way to be slow takes a second, in which the other thread waits at a barrier.
static __attribute__((noinline)) void slowly(void (*step)(void)) {
#pragma omp parallel num_threads(2)
  {
#pragma omp master
    step();
#pragma omp barrier
    work += 1;
  }
}

static void nap(void) {
  static int rounds;
  while (rounds++ < 50) usleep(20000);
}

static void compute(void) {
  for (double end = omp_get_wtime() + 1; omp_get_wtime() < end;) work += 1;
}

static void delegate(void) {
  if (system("for n in $(seq 20); do sleep 0.05; done")) abort();
}

// One call that reads a trickle. It comes from the kernel, which no load holds up.
static void trickle(void) {
  unsigned long ticks[50];
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(timer, 0, &(struct itimerspec){{0, 20000000}, {0, 20000000}}, NULL);
  FILE *stream = fdopen(timer, "r");
  if (fread(ticks, sizeof ticks, 1, stream) != 1) abort();
  fclose(stream);
}

static void drain(void) {
  char text[20];
  if (fread(text, 1, sizeof text, stdin) != sizeof text) abort();
}

static void naps(void) { slowly(nap); }
static void computes(void) { slowly(compute); }
static void delegates(void) { slowly(delegate); }
static void trickles(void) { slowly(trickle); }
static void drains(void) { slowly(drain); }

// Nearly all of its time is spent in the runtime's barriers.
static void barriers(void) {
  double end = omp_get_wtime() + 1;
#pragma omp parallel num_threads(2)
  for (int goes_on = 1; goes_on;) {
#pragma omp single copyprivate(goes_on)
    goes_on = omp_get_wtime() < end;
  }
}

static void asleep(void) {
  for (;;) sleep(1); // mark: asleep
}

static __attribute__((noinline)) int descend(int depth) {
  volatile char scratch[256] = {0};
  if (fixed && depth > 100) return 0;
  return descend(depth + 1) + scratch[depth % 256];
}

static void recursion(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) work = descend(0);
}

static void execs(void) { execl("/proc/self/exe", "stuck", "execs", (char *)NULL); }

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {{"locks", locks},       {"philosophers", philosophers},
               {"nest", nest},         {"critical", critical},
               {"mutexes", mutexes},   {"own", own},
               {"leak", leak},         {"barrier", barrier},
               {"late", late},         {"fork", forked},
               {"naps", naps},         {"worker-stack", worker_stack},
               {"drains", drains},     {"primary-stack", large},
               {"barriers", barriers}, {"delegates", delegates},
               {"asleep", asleep},     {"computes", computes},
               {"execs", execs},       {"recursion", recursion},
               {"trickles", trickles}};
  fixed = argc > 2;
  omp_init_lock(&a);
  omp_init_lock(&b);
  for (int at = 0; at < 3; at++) omp_init_lock(&forks[at]);
  pthread_barrier_init(&meeting, NULL, 2);
  for (size_t at = 0; at < sizeof cases / sizeof *cases; at++)
    if (argc > 1 && strcmp(argv[1], cases[at].name) == 0) cases[at].run();
  puts("done");
  return 0;
}
