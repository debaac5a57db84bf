/* The corners of ptrace. The first argument chooses one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_t leader;
static sem_t begun, signalled;
static char *program;

int twice(int n) { return 2 * n; }

static void say(const char *text) {
  puts(text);
  fflush(stdout);
}

static void on_user(int number) {
  say(gettid() == getpid() ? "the leader got it" : "the worker got it");
  sem_post(&signalled);
}

static void on_fault(int number, siginfo_t *info, void *context) {
  printf("fault at %p, %s\n", info->si_addr, info->si_code == SEGV_MAPERR ? "unmapped" : "sent");
  exit(0);
}

static void *idle(void *unused) {
  sem_post(&begun);
  for (;;) pause();
}

static void *outlive(void *execs) {
  pthread_join(leader, NULL);
  say("the leader is gone"); // mark: alone
  getchar();
  if (execs) execl(program, program, "done", NULL);
  exit(3);
}

int main(int count, char **words) {
  pthread_t worker;
  program = words[0];
  leader = pthread_self();
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (!strcmp(words[1], "done")) return 4;
  if (!strcmp(words[1], "signal")) {
    signal(SIGUSR1, on_user);
    sem_init(&signalled, 0, 0);
    sem_init(&begun, 0, 0);
    pthread_create(&worker, NULL, idle, NULL);
    /* A thread is born with every signal blocked. */
    sem_wait(&begun);
    return sem_wait(&signalled); // mark: waiting
  }
  if (!strcmp(words[1], "fault")) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    return *(volatile int *)0x1234;
  }
  int execs = !strcmp(words[1], "exec");
  pthread_create(&worker, NULL, outlive, execs ? program : NULL);
  if (!execs) {
    say("ready");
    getchar();
  }
  pthread_exit(NULL);
}
