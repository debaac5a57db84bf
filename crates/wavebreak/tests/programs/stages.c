// A kernel with private memory and a call. With an argument, a forked child then runs it anew.
#include <omp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 256 };

#pragma omp declare target
static int cube(int value) {
    int square = value * value;
    int cubed = square * value;
    return cubed; // mark: cubed
}
#pragma omp end declare target

int main(int argc, char **argv) {
    int cubes[N], on_host = 1;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(128) map(from : cubes, on_host)
    for (int i = 0; i < N; i++) {
        cubes[i] = cube(i);
        on_host = omp_is_initial_device();
    }
    printf("cube %d on the %s\n", cubes[200], on_host ? "host" : "GPU");
    fflush(stdout);
    if (argc > 1 && fork() == 0)
        execl(argv[0], argv[0], (char *)NULL);
    wait(NULL);
}
