// Loads a library twice, uses it from a thread, and calls an ifunc through a lazy stub.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static long (*greet_pointer)(long);
__thread int own = 5;

static int chosen(int value) {
    return value + 1; // mark: chosen
}

static void *choose(void) {
    return chosen;
}

int indirect(int value) __attribute__((ifunc("choose")));

static void *in_thread(void *unused) {
    own = 6;
    greet_pointer(2); // mark: in-thread
    return unused;
}

int main(int argc, char **argv) {
    for (int round = 0; round < 2 && argc > 1; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        *(void **)&greet_pointer = dlsym(library, "greet");
        greet_pointer(1); // mark: loaded
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
        dlclose(library);
    }
    int result = indirect(1); // mark: indirect
    printf("result %d\n", result);
}
