// What threads and signals can do to a debugger. The argument chooses the scene.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 500 };

static atomic_int handled, finished, told_to_end;
static pthread_barrier_t barrier;
static pthread_t leader;
static const char *self;
struct __attribute__((packed, aligned(8))) {
    char before[7];
    int value;
} unaligned;

static void count_signal(int number) {
    handled += number != 0; // mark: handler
}

static void end_on_signal(int number) {
    told_to_end = number;
}

__attribute__((noinline)) void visit(long id) {
    __asm__ volatile("" : : "r"(id)); // mark: visit
}

static void *visit_often(void *id) {
    for (int round = 0; round < ROUNDS; round++)
        visit((long)id);
    finished++;
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void *meet(void *id) {
    long before = (long)id; // mark: before-barrier
    pthread_barrier_wait(&barrier); // mark: barrier
    if (before == 3) // mark: after-barrier
        unaligned.value = 0x01020304; // mark: store
    return NULL; // mark: stored
}

static void *outlive_leader(void *unused) {
    pthread_join(leader, NULL);
    visit(1);
    return unused;
}

static void *replace_program(void *unused) {
    execl(self, self, "replaced", (char *)NULL);
    return unused;
}

static void *visit_once(void *id) {
    visit((long)id);
    return NULL;
}

static void *keep_spawning(void *unused) {
    while (!told_to_end) {
        pthread_t child;
        pthread_create(&child, NULL, visit_once, NULL);
        pthread_join(child, NULL);
    }
    return unused;
}

static void start(pthread_t *threads, int count, void *(*work)(void *)) {
    for (long id = 0; id < count; id++)
        pthread_create(&threads[id], NULL, work, (void *)id);
}

static void join(const pthread_t *threads, int count) {
    for (int id = 0; id < count; id++)
        pthread_join(threads[id], NULL);
}

// Real-time signals queue, so each that is sent must be handled.
static void storm(pthread_t *threads) {
    int sent = 0;
    signal(SIGRTMIN + 2, count_signal);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    start(threads, THREADS, visit_often);
    while (finished < THREADS || handled < sent) {
        if (finished < THREADS && sent - handled < THREADS)
            sent += pthread_kill(threads[sent % THREADS], SIGRTMIN + 2) == 0;
        usleep(100);
    }
    pthread_barrier_wait(&barrier);
    join(threads, THREADS);
    printf("sent %s signals, lost %d\n", sent > THREADS ? "many" : "few", sent - handled);
}

static void tick(void) {
    signal(SIGALRM, count_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    int before = handled; // mark: ticking
    while (handled < before + 20) {} // mark: wait-for-ticks
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL); // mark: ticked
    signal(SIGUSR1, count_signal);
    raise(SIGUSR1);
    int *volatile nowhere = NULL; // mark: raised
    // cppcheck-suppress nullPointer
    *nowhere = 1; // mark: fault
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    pthread_t threads[THREADS];
    self = argv[0];
    leader = pthread_self();
    if (strcmp(scene, "storm") == 0) {
        storm(threads);
    } else if (strcmp(scene, "tick") == 0) {
        tick();
    } else if (strcmp(scene, "meet") == 0) {
        pthread_barrier_init(&barrier, NULL, 4);
        start(threads, 4, meet);
        join(threads, 4);
    } else if (strcmp(scene, "leader-exits") == 0) {
        start(threads, 1, outlive_leader);
        pthread_exit(NULL);
    } else if (strcmp(scene, "exec") == 0) {
        start(threads, 1, replace_program);
        join(threads, 1);
    } else if (strcmp(scene, "replaced") == 0) {
        visit(2);
    } else if (strcmp(scene, "suspend") == 0) {
        printf("suspending %d\n", getpid());
        fflush(stdout);
        raise(SIGSTOP); // mark: suspend
        visit(3); // mark: resumed
    } else if (strcmp(scene, "spawn") == 0) {
        signal(SIGUSR2, end_on_signal);
        start(threads, 3, keep_spawning);
        printf("spawning %d\n", getpid());
        fflush(stdout);
        join(threads, 3);
        visit(0);
    }
    printf("%s is done\n", scene);
}
